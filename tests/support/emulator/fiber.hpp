// Stacks that take turns on one thread. swapcontext makes a system call for each switch, which
// would dominate a kernel's run time.
#pragma once

#include <cstddef>
#include <memory>

namespace gbio::emulator {

class Fiber {
 public:
  // Makes the next switch to this fiber call `entry`, which must leave through `switch_to`.
  // A fiber that is never started stands for the thread's own stack.
  void start(void (*entry)());

  // Suspends this fiber, which must be the running one.
  void switch_to(Fiber& next);

 private:
  static void begin();
  void arrive();

  std::unique_ptr<std::byte[]> stack_;
  void (*entry_)() = nullptr;
  void* stack_pointer_ = nullptr;
  const void* stack_bottom_ = nullptr;
  std::size_t stack_bytes_ = 0;
};

}  // namespace gbio::emulator
