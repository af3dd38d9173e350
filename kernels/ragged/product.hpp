// What the host tells the kernels that multiply entries of any sizes.
//
// The first launch reads the entries, and multiplies those that one warp can take. It cuts the
// others into tiles for whole blocks, and puts these in a queue, or if they are very many or very
// deep, on the list. The second launch works off both, and the third adds up the pieces of long
// sums.
#pragma once

#include "kernels/matmul/tensor.hpp"
#include "kernels/ragged/launch.hpp"

namespace gbio::detail::ragged {

constexpr int kProductWarps = 4;
constexpr int kProductThreads = 32 * kProductWarps;
constexpr int kBlockTileElements = kProductWarps * kTile * kTile;

// An entry has up to this many tasks in the queue, which take its tiles in turn.
constexpr int kQueuedTasks = 4;

// Where a slice of an input lies in a team's shared memory. All three are in bytes.
struct SliceLayout {
  int offset, outer_step, depth_step;

  // That of the slice which starts at (outer, depth). If it is one run, it keeps its place in a
  // line of the cache, which makes the copy much cheaper.
  GBIO_INLINE SliceLayout at(int outer, int depth) const {
    constexpr unsigned kMask = level3::kCacheLineBytes - 1;
    const unsigned moved = offset + 1U * outer * outer_step + 1U * depth * depth_step;
    return {static_cast<int>((offset & ~kMask) | (moved & kMask)), outer_step, depth_step};
  }
};

// An entry, and how it is cut into tiles and slices.
struct alignas(16) TiledJob {
  Job job;
  SliceLayout a, b;
  int tiles, across;                // All of them, and those side by side.
  std::uint16_t rows, cols, depth;  // Of a whole tile and slice.
  std::uint8_t warp_row_bits;       // 2^this warps of a block lie above each other.
  bool is_for_warp;
};

// What follows the counter of the list. The queue is filled from both ends, and the upper half of
// kQueued counts the tasks at the back.
enum Counter { kQueued = 1, kDrawn, kProductCounters };

struct ProductArgs {
  Problem problem;
  TaskList list;
  TiledJob* jobs;  // For each entry of the launch. After them, the tasks of the queue.
  void* parts;     // For each block of the second launch, the sums of a tile.
  int first_entry, entries;
  int block_bytes;           // The shared memory of the second launch.
  std::uint16_t warp_bytes;  // That of a warp in the first. The jobs follow that of all warps.
  std::uint8_t block_entries;
  std::uint8_t most_units;  // Of a task in the queue.

  // Each is the number of its job times kQueuedTasks, plus its first tile.
  GBIO_INLINE int* queue() const { return reinterpret_cast<int*>(jobs + entries); }
  GBIO_INLINE int queue_room() const { return entries * kQueuedTasks; }
};

// The blocks of each of the first two launches that share a multiprocessor.
struct Residency {
  int by_warps, by_blocks;
};

GBIO_INLINE constexpr Residency residency_of(int element_bytes, bool is_complex) {
  if (is_complex) return {2, element_bytes == 8 ? 3 : 2};
  return element_bytes == 2 ? Residency{6, 5} : Residency{4, 4};
}

// A warp's shared memory must hold its real results, and the thinnest slices.
constexpr int least_warp_bytes(int element_bytes) {
  return element_bytes == 16 ? 7680 : element_bytes == 8 ? 8448 : 4608;
}

struct ProductKernels {
  Kernel<ProductArgs> by_warps, by_blocks, merge;
};

ProductKernels product_kernels(NumberType type);

}  // namespace gbio::detail::ragged
