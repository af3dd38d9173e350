// Stacks that take turns on one thread.
#pragma once

#include <boost/context/fiber.hpp>
#include <cstddef>
#include <memory>

namespace gbio::emulator {

class Fiber {
 public:
  Fiber() : suspended_() {}
  // A suspended fiber is dropped without unwinding, which kernels do not need.
  ~Fiber() {}  // NOLINT(modernize-use-equals-default): the union would delete it.
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // Makes the next switch to this fiber call `entry`, which must never return, wherever the fiber
  // was before. One that is never started stands for the thread's own stack.
  void start(void (*entry)());
  bool is_started() const { return stack_ != nullptr; }

  // Suspends this fiber, which must be the running one.
  void switch_to(Fiber& next);

 private:
  static void arrive();

  std::unique_ptr<std::byte[]> stack_;
  union {
    boost::context::fiber suspended_;
  };
  // For AddressSanitizer.
  const void* stack_bottom_ = nullptr;
  std::size_t stack_bytes_ = 0;
};

}  // namespace gbio::emulator
