// A tie spoils only its own piece of a read. So the GPU leaves the parents that it has found in the
// spare bits of the read's anchors, and the host repeats no other piece.
#pragma once

#include "kernels/map/chaining.hpp"

namespace gbio::detail::map {

// A hint is 1 more than the distance to the parent, which is 0 if there is none.
constexpr int kHintShift = 44;
constexpr int kNoHint = 0;
constexpr int kGreatestHint = (1 << (64 - kHintShift)) - 1;
// The score of the first anchor of a piece with a tie.
constexpr int kUnsettledScore = -1;

GBIO_HOST_DEVICE inline int hint_for(const Link& link, int index) {
  const std::int64_t hint = link.parent == kNoParent ? 1 : std::int64_t{index} - link.parent + 1;
  const bool is_known = link.score != kUnsettledScore && hint > 0 && hint <= kGreatestHint;
  return is_known ? static_cast<int>(hint) : kNoHint;
}

GBIO_HOST_DEVICE inline int hint_of(const Anchor& anchor) {
  return static_cast<int>(anchor.read_word >> kHintShift);
}

GBIO_HOST_DEVICE inline void set_hint(Anchor& anchor, int hint) {
  anchor.read_word ^= static_cast<std::uint64_t>(hint_of(anchor) ^ hint) << kHintShift;
}

}  // namespace gbio::detail::map
