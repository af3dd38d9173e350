// What the planner tells the kernel for the tensor cores, and its launch.
#pragma once

#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {

// The tensor cores multiply *blocks* of 8 outers, two of a with one of b.
constexpr int kBlockSide = 8;
constexpr int kMostTaskRows = 32;
GBIO_INLINE constexpr int most_task_cols(bool is_complex) { return is_complex ? 16 : 32; }
// A *long* task is two blocks down, and spans a whole entry of 16-bit numbers that is a little too
// wide for a usual one. Its inputs are neither aligned nor sliced.
constexpr int kMostLongTaskCols = 48;
// Slices of depth are a multiple of this, so that all have one alignment.
constexpr int kSliceStep = 8;
constexpr int kRingStages = 3;
// A copy that keeps the place of every byte in its line of the cache takes a quarter of the passes
// through the banks.
constexpr int kCacheLineBytes = 128;
constexpr int kSectorBytes = 32;

// Where a box of entries x lines x elements lies in shared memory. As in a Stage, aligned chunks
// stay aligned. Unlike there, no two runs share a chunk, so each run is loaded as whole chunks.
struct Slots {
  int offset, line_pitch, entry_pitch;  // In bytes. The last is 0 if all entries are the same.
  unsigned line_step;                   // In bytes of global memory.
  std::uint8_t alignment;               // Of the start of every line.
  std::uint8_t phase_mask;  // The bits that the first element has alike in both memories.
  bool is_reread;           // The operand is small, and every block reads it.
  bool joins_entries;       // The lines of all entries are evenly spaced in both memories.
  bool is_one_run;          // The box moves as one run, gaps and all. If not, each line is a run.
  // Aligned lines of a slice may be *swizzled*. They need no padding then: they fill rows of
  // kCacheLineBytes, and trade parts of so many bytes within each to avoid conflicts in the banks.
  int swizzle;
  Divisor lines;   // Of one entry.
  Divisor chunks;  // The most that a line touches.
  int period;      // The lines that move at once. Those so far apart have one alignment.
  // The address of the chunk within which the operand ends, if it does not end with one.
  std::uintptr_t last_chunk = UINTPTR_MAX;

  // What to combine with an address in `line` by exclusive or.
  GBIO_INLINE int turn_of(int line) const { return line * swizzle & (kCacheLineBytes - 1); }
};

struct TensorTiling {
  Split split;
  int task_rows, task_cols;
  Divisor row_tasks, col_tasks, warps;
  Divisor entries_at_once;  // Warps that have one place in the tile take so many adjacent entries.
  // If set, a unit has one entry and a warp one task. Slices of `depth` then pass through a ring of
  // stages, whose place c takes at the end. If not, all of k is staged at once, beside c.
  bool is_sliced;
  int depth, stage_bytes;
  // A slice of 8-byte elements is multiplied in 2^sweep_bits *sweeps*, which take its depths in
  // turn. The lines that a warp reads at once then meet in no bank, whatever their pitch.
  int sweep_bits;
  Slots a, b, c;
  int shared_bytes;
  bool has_host_scalars;
  bool mirrors;             // A tile on the diagonal has the same box of a and of b.
  bool has_aligned_inputs;  // Every line of a and b starts on a chunk.
};

// Elements must be aligned to their size, and k and the bytes from line to line fit an int.
void launch_tensor(const ProductCall& call, const TensorTiling& tiling, Plan& plan);

}  // namespace gbio::detail::level3
