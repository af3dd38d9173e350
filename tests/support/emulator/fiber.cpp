#include "tests/support/emulator/fiber.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

// Saves the registers that the x86-64 calling convention preserves, and swaps stacks.
extern "C" void gbio_swap_stacks(void** save, void* load);
asm(R"(
  .pushsection .text
  .globl gbio_swap_stacks
  .hidden gbio_swap_stacks
gbio_swap_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace gbio::emulator {
namespace {

constexpr std::size_t kStackBytes = 256 * 1024;
constexpr int kSavedRegisters = 6;

Fiber* leaving = nullptr;
Fiber* entering = nullptr;

}  // namespace

void Fiber::start(void (*entry)()) {
  if (!stack_) stack_ = std::make_unique_for_overwrite<std::byte[]>(kStackBytes);
#ifdef __SANITIZE_ADDRESS__
  // The frames from which the fiber last left never returned.
  if (auto* left = static_cast<std::byte*>(stack_pointer_)) {
    __asan_unpoison_memory_region(left, stack_.get() + kStackBytes - left);
  }
#endif
  entry_ = entry;
  stack_bottom_ = stack_.get();
  stack_bytes_ = kStackBytes;
  auto** top = reinterpret_cast<void**>(stack_.get() + kStackBytes);
  top[-1] = nullptr;  // Where a caller's return address would be, which keeps the alignment.
  top[-2] = reinterpret_cast<void*>(&begin);
  stack_pointer_ = top - 2 - kSavedRegisters;
}

void Fiber::switch_to(Fiber& next) {
  leaving = this;
  entering = &next;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(nullptr, next.stack_bottom_, next.stack_bytes_);
#endif
  gbio_swap_stacks(&stack_pointer_, next.stack_pointer_);
  arrive();
}

void Fiber::begin() {
  entering->arrive();
  entering->entry_();
}

void Fiber::arrive() {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(nullptr, &leaving->stack_bottom_, &leaving->stack_bytes_);
#endif
}

}  // namespace gbio::emulator
