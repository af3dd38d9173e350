#include "tests/support/emulator/fiber.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace gbio::emulator {
namespace {

namespace context = boost::context;

constexpr std::size_t kStackBytes = 256 * 1024;

[[maybe_unused]] Fiber* leaving = nullptr;

// Boost's stack allocator, for a stack that the Fiber owns.
struct OwnStack {
  std::byte* bottom;

  // Stacks whose tops were whole pages apart would all compete for the same cache sets.
  context::stack_context allocate() const {
    static std::size_t started = 0;
    context::stack_context stack;
    stack.size = kStackBytes - started++ % 16 * 256;
    stack.sp = bottom + stack.size;
    return stack;
  }
  void deallocate(context::stack_context&) const noexcept {}
};

}  // namespace

void Fiber::start(void (*entry)()) {
  if (!stack_) stack_ = std::make_unique_for_overwrite<std::byte[]>(kStackBytes);
#ifdef __SANITIZE_ADDRESS__
  __asan_unpoison_memory_region(stack_.get(), kStackBytes);  // Of frames that never returned.
#endif
  stack_bottom_ = stack_.get();
  stack_bytes_ = kStackBytes;
  std::construct_at(&suspended_, std::allocator_arg, OwnStack{stack_.get()},
                    [entry](context::fiber&&) {
                      arrive();
                      entry();
                      return context::fiber{};
                    });
}

// `resume` ends in a jump and not a return, after which the processor mispredicts every return.
void Fiber::switch_to(Fiber& next) {
#ifdef __SANITIZE_ADDRESS__
  leaving = this;
  __sanitizer_start_switch_fiber(nullptr, next.stack_bottom_, next.stack_bytes_);
#endif
  std::move(next.suspended_).resume_with([this](context::fiber&& own) {
    suspended_.swap(own);
    return context::fiber{};
  });
  arrive();
}

void Fiber::arrive() {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(nullptr, &leaving->stack_bottom_, &leaving->stack_bytes_);
#endif
}

}  // namespace gbio::emulator
