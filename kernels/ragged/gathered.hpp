// What the planner tells the kernels that multiply entries of one shape at any addresses.
#pragma once

#include "kernels/ragged/uniform.hpp"

namespace gbio::detail::ragged {

// Where a box of entries x lines x elements lies in shared memory. It moves as *runs* of bytes,
// which are whole entries or single lines. No two runs share a chunk of 16 bytes.
struct Placement {
  // A run has the gaps of its entry. A tiny one is a whole entry, and a few whole chunks long. A
  // bulk one is left to Hopper's copy engine.
  enum class Way : std::uint8_t { lines, run, tiny_run, bulk_run };

  int offset, line_pitch, entry_pitch;  // In bytes.
  int line_step;                        // In bytes of global memory.
  std::uint8_t alignment;               // An entry that has less moves element by element.
  std::uint8_t phase_mask;              // The bits that its start has alike in both memories.
  std::uint8_t swizzle;                 // As in level3::Slots.
  Way way;
  Divisor lines, length;  // Of a whole tile or slice.
  Divisor chunks;         // The most that a line touches, or those of a tiny run.
  Divisor team;           // The adjacent threads that move an entry.
  std::int16_t teams;
  std::int16_t
      period;  // The lines that a team moves at once. Those so far apart lie alike in chunks.

  GBIO_INLINE bool is_one_run() const { return way != Way::lines; }
};

// The terms are those of level3::TensorTiling.
struct Gathering {
  level3::Split split;
  int task_rows, task_cols;
  Divisor row_tasks, col_tasks, entries_at_once, warps;
  Placement a, b, c;
  int depth, stage_bytes;
  // In shared memory, of the unit's addresses of a, then of b and of c. The counter of the bulk
  // loads follows them.
  int addresses_offset;
  int shared_bytes;
  bool is_sliced, mirrors, has_aligned_inputs, has_bulk_runs;
  bool has_strips_of_rows;  // Those of a transpose are of columns otherwise.
};

constexpr int kCounterBytes = 8;

template <class T>
struct GatheredArgs {
  UniformProduct product;
  level3::Scalars<Wide<T>> scalars;
  Gathering gathering;
};

// An entry of any operand spans no more bytes than this.
constexpr std::int64_t kMostGatheredBytes = 1 << 29;

// `call` gives the type and the scalars. The threads take only whole entries.
void launch_on_threads(const UniformProduct& product, const level3::ProductCall& call,
                       const Gathering& gathering, Plan& plan);
void launch_on_tensor_cores(const UniformProduct& product, const level3::ProductCall& call,
                            const Gathering& gathering, Plan& plan);

// The columns, or rows, of a transpose's task.
constexpr int kStripWidth = 8;

// For elements of 2, 4 or 8 bytes, which are aligned to their size.
void launch_transpose(const UniformProduct& shape, int element_bytes, const Gathering& gathering,
                      Plan& plan);

}  // namespace gbio::detail::ragged
