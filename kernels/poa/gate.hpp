// The state of a barrier whose members come and go, in one word. convoy.cuh says what it is
// for.
#pragma once

#include <cstdint>

#include "gbio/span.hpp"

namespace gbio::detail::poa {

// It starts as 0. A warp adds kMember while it is one, and kWaiting when it begins to wait.
struct Gate {
  static constexpr std::uint32_t kMember = 1;
  static constexpr std::uint32_t kWaiting = 1 << 8;
  static constexpr std::uint32_t kRound = 1 << 16;

  std::uint32_t word;

  GBIO_HOST_DEVICE unsigned members() const { return word % kWaiting; }
  GBIO_HOST_DEVICE unsigned waiting() const { return word % kRound / kWaiting; }
  GBIO_HOST_DEVICE unsigned round() const { return word / kRound; }

  GBIO_HOST_DEVICE bool may_open() const { return waiting() >= members(); }
  GBIO_HOST_DEVICE Gate opened() const { return {word - waiting() * kWaiting + kRound}; }
};

}  // namespace gbio::detail::poa
