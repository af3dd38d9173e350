// The memory of one thread's alignment matrices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

// Ends the work on one window.
struct Unsolvable {
  PoaStatus status;
  std::size_t bytes_needed = 0;
};

class Workspace {
 public:
  explicit Workspace(std::size_t limit) : limit_(limit) {}

  std::size_t limit() const { return limit_; }

  // At least `bytes` bytes, aligned for any vector. What they held before may be lost.
  void* reserve(std::size_t bytes) {
    if (bytes <= size_) return memory_.get();
    size_ = 0;
    memory_.reset();
    if (bytes > limit_) throw Unsolvable{PoaStatus::out_of_memory, bytes};
    // Graphs grow a little with every layer.
    const std::size_t size = std::min(bytes + bytes / 2, limit_);
    memory_.reset(::operator new(size, kAlignment, std::nothrow));
    if (!memory_) throw Unsolvable{PoaStatus::out_of_memory, bytes};
    size_ = size;
    return memory_.get();
  }

 private:
  static constexpr std::align_val_t kAlignment{128};

  struct Free {
    void operator()(void* memory) const { ::operator delete(memory, kAlignment); }
  };

  std::size_t limit_;
  std::size_t size_ = 0;
  std::unique_ptr<void, Free> memory_;
};

}  // namespace gbio::detail::poa
