// What a fill does with a row. The lanes work this out for 32 rows at once, which leaves the loop
// over the rows with little but the recurrence.
#pragma once

#include "kernels/poa/rows.cuh"

namespace gbio::detail::poa {

// A single row in the ring is given by its address in shared memory, or 0 for none.
struct alignas(16) MergePlan {
  enum Flag : unsigned {
    kClear = 1U << kNearRows,  // The row before is no predecessor.
    kSource = 2U << kNearRows,
    kFar = 4U << kNearRows,
  };

  int first;  // Replaces the row before, which is no predecessor. Never set along with `rest`.
  unsigned others;  // Places in the ring, four bits each and counted from 1.
  unsigned rest;    // Further predecessors as in RowLinks, and flags.
  Word key;
};

struct alignas(16) StorePlan {
  // The other flags are those of RowLinks.
  enum Flag : unsigned {
    kPassOn = 1,  // A strip follows.
    kLast = 2,    // In its chunk.
    kSpills = 4,
  };

  Word left_score;
  unsigned band_lanes;
  int own;
  unsigned rare;
};

struct RowPlan {
  MergePlan merge;
  StorePlan store;
};

struct RowPlanWithGaps : RowPlan {
  alignas(16) Word left_horizontal[2];
};

// Removes the farthest predecessor from a mask, and returns its distance.
GBIO_DEVICE int take_distance(unsigned& near) {
  const int bit = 31 - __clz(static_cast<int>(near));
  near ^= 1U << bit;
  return bit + 1;
}

constexpr int kPlaceBits = 4;
static_assert(kMostRingRows * kPlaceBits <= 32);

GBIO_DEVICE int take_place(unsigned& places) {
  const auto place = static_cast<int>(places % (1 << kPlaceBits));
  places >>= kPlaceBits;
  return place;
}

// `at_hand` has the predecessors that the registers and the ring hold. `place_of` gives the place
// for a distance, and `address_of` the address for a place. An absent row repeats the recurrence on
// whatever is in the registers.
template <class PlaceOf, class AddressOf>
GBIO_DEVICE MergePlan plan_merge(const RowLinks& record, Word key, unsigned at_hand,
                                 const PlaceOf& place_of, const AddressOf& address_of) {
  const bool follows = (record.near() & at_hand & 1) != 0;
  unsigned held = record.near() & at_hand & ~1U;
  MergePlan plan{0, 0, 0, key};
#pragma unroll 1
  while (held != 0) plan.others = plan.others << kPlaceBits | place_of(take_distance(held));
  plan.rest = record.near() & ~at_hand;
  if (record.has(RowLinks::kHasFarPredecessor)) plan.rest |= MergePlan::kFar;
  if (record.has(RowLinks::kSource)) plan.rest = MergePlan::kSource;
  if (!follows && plan.rest != 0) {
    plan.rest |= MergePlan::kClear;
  } else if (!follows && plan.others != 0) {
    plan.first = address_of(take_place(plan.others));
  }
  return plan;
}

}  // namespace gbio::detail::poa
