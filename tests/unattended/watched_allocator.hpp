// An allocator that counts what is in use, and refuses what a test tells it to.
#pragma once

#include <algorithm>
#include <functional>
#include <mutex>

#include "gbio/context.hpp"
#include "gbio/error.hpp"

namespace gbio::test {

class WatchedAllocator final : public Allocator {
 public:
  struct Request {
    int number;  // From 0.
    Memory memory;
    std::size_t device_bytes;  // In use, if this request is granted.
  };

  explicit WatchedAllocator(Backend backend) : inner_(default_allocator(backend)) {}

  void* allocate(std::size_t bytes, Memory memory, Stream stream) override {
    {
      const std::lock_guard lock{mutex_};
      const std::size_t after = device_bytes + (memory == Memory::device ? bytes : 0);
      if (refuses({requests++, memory, after})) {
        ++refusals;
        throw OutOfMemory("refused", 0);  // A caller's allocator need not give the size.
      }
      device_bytes = after;
      peak_device_bytes = std::max(peak_device_bytes, after);
      all_bytes += bytes;
    }
    return inner_->allocate(bytes, memory, stream);
  }

  void deallocate(void* pointer, std::size_t bytes, Memory memory, Stream s) noexcept override {
    inner_->deallocate(pointer, bytes, memory, s);
    const std::lock_guard lock{mutex_};
    if (memory == Memory::device) device_bytes -= bytes;
    all_bytes -= bytes;
  }

  void grant_all() { refuses = never; }

  // For use between calls.
  std::function<bool(const Request&)> refuses = never;
  int requests = 0;
  int refusals = 0;
  std::size_t device_bytes = 0;
  std::size_t peak_device_bytes = 0;
  std::size_t all_bytes = 0;

 private:
  static bool never(const Request&) { return false; }

  std::shared_ptr<Allocator> inner_;
  std::mutex mutex_;
};

}  // namespace gbio::test
