// The group of lanes that folds one part of one result.
#pragma once

#include "kernels/blas/access.cuh"
#include "kernels/blas/reduce.hpp"
#include "kernels/common/warp.cuh"

namespace gbio::detail::blas {

struct Group {
  int lanes;
  int lane;
  int count;   // The groups of the block.
  int number;  // This one among them.

  GBIO_DEVICE explicit Group(const ReduceArgs& args)
      : lanes(1 << args.lane_bits),
        lane(static_cast<int>(threadIdx.x >> args.spread_bits) & (lanes - 1)),
        count(static_cast<int>(blockDim.x >> args.lane_bits)),
        number(static_cast<int>(args.spread_bits > 0 ? threadIdx.x & (count - 1)
                                                     : threadIdx.x >> args.lane_bits)) {}
};

// How many of `count` things, dealt out in turn, go to this lane.
GBIO_DEVICE int share_of(int count, const Group& group, const ReduceArgs& args) {
  return (count - group.lane + group.lanes - 1) >> args.lane_bits;
}

GBIO_DEVICE int items_of_part(const ReduceArgs& args, std::int64_t part) {
  return static_cast<int>(min(args.part_items, args.problem.extent.item - part * args.part_items));
}

// Leaves the fold of the whole group in its lane 0. Every thread of the block must call it.
template <class Fold>
GBIO_DEVICE void merge_lanes(Fold& fold, const ReduceArgs& args) {
  static_assert(sizeof(Fold) <= kMaxFoldBytes);
  const unsigned nearest = 1U << args.spread_bits;
  unsigned distance = (nearest << args.lane_bits) / 2;
#pragma unroll 1
  for (; distance >= nearest && distance >= warp::kLanes; distance /= 2) {
    // The two threads of a pair differ in one bit, and share the slot without that bit.
    const unsigned below = distance - 1;
    Fold& slot = dynamic_shared<Fold>()[((threadIdx.x / 2) & ~below) | (threadIdx.x & below)];
    const bool sends = (threadIdx.x & distance) != 0;
    if (sends) slot = fold;
    __syncthreads();
    if (!sends) fold.merge(slot);
    __syncthreads();
  }
#pragma unroll 1
  for (; distance >= nearest; distance /= 2) {
    auto words = bit_cast<Pack<std::uint32_t, sizeof(Fold) / 4>>(fold);
#pragma unroll
    for (std::uint32_t& word : words.items) word = warp::from_xor(word, static_cast<int>(distance));
    fold.merge(bit_cast<Fold>(words));
  }
}

// Writes the result, or leaves the fold of one part for the merging kernel.
template <class Fold>
GBIO_DEVICE void deliver(Fold fold, const ReduceArgs& args, const Index& index, std::int64_t part) {
  if (args.parts == 1) return fold.emit(args.problem, index);
  fold.rebase(part * args.part_items);
  const std::int64_t result = index.entry * args.rows.value() + index.row;
  static_cast<Fold*>(args.partials)[result * args.parts + part] = fold;
}

}  // namespace gbio::detail::blas
