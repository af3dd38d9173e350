// Decides where in a warp's ring the rows of a fill lie, 32 rows at a time.
//
// Only the rows that are kept for a successor other than the next row take a place, each in turn. A
// row that loses its place before its last reader comes is also spilled to global memory. That has
// to be known when the row is filled, so this looks one chunk ahead.
#pragma once

#include "kernels/poa/rows.cuh"

namespace gbio::detail::poa {

// What the ring means to one row. Places count from 1, and masks are as in RowLinks::near.
struct RingView {
  int places;
  int own_place;
  unsigned kept;     // The rows before it that have taken a place.
  unsigned spilled;  // Its predecessors that have lost theirs.
  bool spills;

  GBIO_DEVICE int place_of(int distance) const {
    const int place = own_place - __popc(kept << (kLanes - distance));
    return place > 0 ? place : place + places;
  }
};

// A lane has a row of each chunk.
class Ring {
 public:
  GBIO_DEVICE void start(int places, const RowLinks& first) {
    *this = {};
    reciprocal_ = (1 << kFractionBits) / static_cast<unsigned>(places) + 1;
    advance(places, first);
  }

  // Returns the view of the row that the call before was given.
  GBIO_DEVICE RingView advance(int places, const RowLinks& next) {
    const int turn = first_turn_ + warp::count_below(kept_);
    const int place = turn - places * (turn * reciprocal_ >> kFractionBits);
    RingView view{places, place + 1, rows_before(kept_before_, kept_), spilled_, false};
    first_turn_ = warp::from(place, kLanes - 1) + static_cast<int>(kept_ >> (kLanes - 1));

    kept_before_ = kept_;
    kept_ = warp::ballot(next.has(RowLinks::kKept));
    unsigned lost = rows_before(kept_before_, kept_);
#pragma unroll 1
    for (int left = places; left > 0; --left) lost &= lost - 1;
    spilled_ = next.near() & lost;
    const ReadRows read = rows_read(spilled_);
    view.spills = ((spills_ | read.in_chunk_before) >> warp::lane() & 1) != 0;
    spills_ = read.in_own_chunk;
    return view;
  }

 private:
  static constexpr int kFractionBits = 16;

  static GBIO_DEVICE unsigned rows_before(unsigned chunk_before, unsigned own_chunk) {
    return __funnelshift_lc(__brev(own_chunk), __brev(chunk_before), warp::lane());
  }

  int reciprocal_ = 0;
  int first_turn_ = 0;
  unsigned spilled_ = 0;
  // These have a bit for each row of a chunk.
  unsigned kept_before_ = 0;
  unsigned kept_ = 0;
  unsigned spills_ = 0;
};

}  // namespace gbio::detail::poa
