// The state of a barrier whose members come and go, in one word. convoy.cuh says what it is for.
#pragma once

#include <cstdint>

#include "gbio/span.hpp"

namespace gbio::detail::poa {

// It starts as 0, without members.
struct Gate {
  std::uint32_t word;

  GBIO_HOST_DEVICE unsigned awaited() const { return word & 0xFF; }
  GBIO_HOST_DEVICE unsigned waiting() const { return word >> 8 & 0xFF; }
  GBIO_HOST_DEVICE unsigned openings() const { return word >> 16; }

  // After a warp has come to wait, or has left. The gate opens once no member is awaited, and those
  // that have waited are then its members.
  GBIO_HOST_DEVICE Gate after(bool was_member, bool waits) const {
    const Gate next{word - (was_member ? 1 : 0) + (waits ? 1 << 8 : 0)};
    return next.awaited() != 0 ? next : Gate{(openings() + 1) << 16 | next.waiting()};
  }
};

}  // namespace gbio::detail::poa
