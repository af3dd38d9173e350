// Pinned memory that the lanes borrow for their bases and weights.
//
// Pinning is slow, and these arrays are large but needed only until they are uploaded. Chunks are
// packed in turn, so two buffers serve all lanes: one is filled while the other is copied.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

#include "gbio/buffer.hpp"

namespace gbio::detail::poa {

class Relay {
 public:
  struct Loan {
    std::unique_lock<std::mutex> lock;
    std::byte* bytes;
  };

  // Waits until the buffer for this turn is free. If that must grow, it makes room for the
  // `foreseen` bytes of later turns too, since freeing pinned memory waits for all kernels.
  Loan borrow(const Context& ctx, std::size_t turn, std::size_t bytes, std::size_t foreseen) {
    auto& [mutex, buffer] = slots_.at(turn % slots_.size());
    std::unique_lock lock{mutex};
    if (!buffer || buffer->bytes() < bytes) {
      const std::size_t room = std::max(bytes, foreseen);
      buffer.emplace(ctx, room + room / 8, Memory::pinned);
    }
    return {std::move(lock), buffer->data()};
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::optional<Buffer<std::byte>> buffer;
  };

  std::array<Slot, 2> slots_;
};

}  // namespace gbio::detail::poa
