// What a fill does with a row. The lanes work this out for 32 rows at once, which leaves the loop
// over the rows with little but the recurrence.
#pragma once

#include "kernels/poa/rows.cuh"

namespace gbio::detail::poa {

// Rows in the ring are given by their address in shared memory, or 0 for none.
struct alignas(16) MergePlan {
  enum Flag : unsigned {
    kClear = 1U << kNearRows,  // The row before is no predecessor.
    kSource = 2U << kNearRows,
    kFar = 4U << kNearRows,
  };

  int first;  // Replaces the row before, which is no predecessor. Never set along with `rest`.
  int second;
  unsigned rest;  // Further predecessors as in RowLinks, and flags.
  Word key;
};

struct alignas(16) StorePlan {
  // The other flags are those of RowLinks.
  enum Flag : unsigned {
    kPassOn = 1,  // A strip follows.
    kLast = 2,    // In its chunk.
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

// `at_hand` has the predecessors that the registers and the ring hold, and `address_of` gives the
// address for a distance. An absent row repeats the recurrence on whatever is in the registers.
template <class AddressOf>
GBIO_DEVICE MergePlan plan_merge(const RowLinks& record, Word key, unsigned at_hand,
                                 const AddressOf& address_of) {
  const bool follows = (record.near() & at_hand & 1) != 0;
  unsigned held = record.near() & at_hand & ~1U;
  MergePlan plan{0, 0, record.near() & ~at_hand, key};
  const bool has_rest = plan.rest != 0 || __popc(held) > (follows ? 1 : 2) ||
                        record.has(RowLinks::kHasFarPredecessor);
  if (!follows && (has_rest || held == 0)) {
    plan.rest |= MergePlan::kClear;
  } else if (!follows) {
    plan.first = address_of(take_distance(held));
  }
  if (held != 0) plan.second = address_of(take_distance(held));
  plan.rest |= held;
  if (record.has(RowLinks::kSource)) plan.rest = MergePlan::kSource;
  if (record.has(RowLinks::kHasFarPredecessor)) plan.rest |= MergePlan::kFar;
  if (record.has(RowLinks::kAbsent)) plan.rest = 0;
  return plan;
}

}  // namespace gbio::detail::poa
