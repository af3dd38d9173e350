// The kernels of the reduction family, and how they divide the work.
//
// The items of each result are cut into parts, and a group of lanes folds one part. With more than
// one part, the folds go to scratch memory and a second kernel merges them. Lane l takes the items
// l, l + lanes, ... in turn, and the lanes merge by halving, so the order of a sum depends on
// `lane_bits`, `part_items` and `Staging::wide` alone.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/blas/folds.hpp"

namespace gbio::detail::blas {

constexpr int kMaxReduceThreads = 512;
// A copy to shared memory is fastest if it keeps the position of every byte in its cache line.
constexpr int kLineBytes = 128;

// An operand's place in shared memory.
struct Window {
  Axes<int> step;  // 0 along an axis on which a tile has one index.
  int offset;      // In bytes; a multiple of kLineBytes.
};

// A tile is a box of indices whose operands a block copies to shared memory. It is one of: whole
// entries, whole rows of one entry, or some items of one row.
struct Staging {
  Axes<int> tile;
  Window a, x;
  WideDivisor tiles_per_entry;
  std::uint32_t row_reciprocal;  // 2^31 / tile.row, rounded up.
  bool wide;                     // Every row of a tile is contiguous and starts on a pack.
};

struct ReduceArgs {
  ReduceProblem problem;
  WideDivisor rows;
  WideDivisor tiles;  // The blocks that share a part number.
  std::int64_t parts;
  std::int64_t part_items;  // Below 2^31.
  void* partials;           // parts folds for each result.
  int lane_bits;            // A group has 2^lane_bits lanes,
  int spread_bits;          // whose threads are 2^spread_bits apart.
  Staging staging;
};

// The shared memory, at offset 0, through which the warps of a group merge.
constexpr int exchange_bytes(int threads, int lane_bits, int spread_bits) {
  return lane_bits > 0 && lane_bits + spread_bits > 5 ? threads / 2 * kMaxFoldBytes : 0;
}

Kernel<ReduceArgs> staged_kernel(ReduceOp op, NumberType type);
// A group of a wide kernel forms as many adjacent results as a pack has elements.
Kernel<ReduceArgs> direct_kernel(ReduceOp op, NumberType type, bool wide);
// For groups of one lane and few, narrow items. A thread forms kShortProducts results.
constexpr int kShortProducts = 4, kMostShortItems = 16, kMostShortBytes = 4;
Kernel<ReduceArgs> short_product_kernel(NumberType type);
Kernel<ReduceArgs> merge_kernel(ReduceOp op, NumberType type);

}  // namespace gbio::detail::blas
