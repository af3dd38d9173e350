// How the entries of a ragged call are cut into tasks, and what the host tells the kernels.
//
// The first launch gives each block some consecutive entries, which it checks and works off. It
// puts those with too many tasks on a list instead, and in the second launch the whole GPU shares
// the tasks of the list. A reduction has a third, which merges the parts of the listed entries.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/ragged/problem.hpp"

namespace gbio::detail::ragged {

constexpr int kMostThreads = 128;
constexpr int kTile = 32;            // The side of a warp's tile of a matrix.
constexpr int kSmallSide = 12;       // Up to here, single threads take the tasks of a matrix.
constexpr int kMapItems = 32;        // Of one task, for each lane.
constexpr int kGemvRows = 4;         // That a team sums at once along their elements.
constexpr int kReduceItems = 8192;   // Of one task.
constexpr int kMostParts = 1 << 16;  // Of all listed reductions, beyond one for each.

// The list's counter holds the number of its entries above that of their tasks, so that one atomic
// addition gives an entry its place and its first task, and the list is sorted by both.
constexpr int kTaskBits = 36;
constexpr std::int64_t kMostTasks = (std::int64_t{1} << kTaskBits) - 1;
constexpr std::int64_t kMostEntries = (std::int64_t{1} << (64 - kTaskBits)) - 1;

struct Rectangle {
  int row, col, rows, cols;
};

GBIO_INLINE int parts_of(int extent, int size) {
  return static_cast<int>((static_cast<unsigned>(extent) + size - 1) / size);
}

// The work of a product is counted in units: a tile, times this many depths.
constexpr int kUnitDepth = 256;

// For the list, whose counter must hold that of all entries.
GBIO_INLINE std::int64_t product_work(int tiles, int k, std::int64_t batch_count) {
  const std::int64_t units = std::int64_t{tiles} * (k > 0 ? parts_of(k, kUnitDepth) : 1);
  return units < kMostTasks / batch_count ? units : kMostTasks / batch_count;
}

// Whether the team of a gemv spreads along the rows of a, rather than across them.
GBIO_INLINE bool sums_along_lanes(const Problem& problem) {
  return (problem.a.view.form == AnyRagged::Form::row_major) != problem.a.is_turned;
}

// The columns of a transpose's tile, which has as many elements as a square one. Rows that would be
// cut within a sector stay whole, if they can.
GBIO_INLINE int transpose_cols(int n) {
  return n <= kTile || n > 4 * kTile || n % 16 == 0 ? kTile
         : n <= 2 * kTile                           ? 2 * kTile
                                                    : 4 * kTile;
}

// The tasks of a valid entry of m x n, for teams of `lanes` threads, which is a power of two.
GBIO_INLINE std::int64_t tasks_of(const Problem& problem, Kind kind, int m, int n, int lanes) {
  switch (kind) {
    case Kind::map:
      return parts_of(m, lanes * kMapItems);
    case Kind::reduce:
      return m == 0 ? 1 : parts_of(m, kReduceItems);
    case Kind::gemv:
      return parts_of(m, sums_along_lanes(problem) ? kGemvRows : lanes);
    case Kind::solve:
      return m == 0 ? 0 : parts_of(n, lanes);
    default:
      if (lanes == 1) return std::int64_t{parts_of(m, 2)} * parts_of(n, 2);
      const int cols = transpose_cols(n);
      return std::int64_t{parts_of(m, kTile * kTile / cols)} * parts_of(n, cols);
  }
}

// A warp takes 2^this tasks of the list at a time, which is worth the search for them.
GBIO_INLINE constexpr int turn_bits(Kind kind) {
  return kind == Kind::map || kind == Kind::transpose ? 2 : 0;
}

// The unknowns that a warp solves at once.
GBIO_INLINE constexpr int solve_rows_of(int element_bytes) { return element_bytes == 16 ? 8 : 16; }

struct Listed {
  std::int64_t entry, first_task;
};

struct TaskList {
  // The tasks of a solve wait for each other, so its counter is followed by the number of those
  // that have been drawn, and by a ring of kRingTasks places, which count those that are done.
  unsigned long long* counter;
  Listed* entries;
};

constexpr int kRingTasks = 8192;

enum class Phase : std::uint8_t { blocks, list, merge };

struct Args {
  Problem problem;
  TaskList list;
  void* parts;     // The folds of the listed reductions.
  int entries;     // Of a block.
  int most_tasks;  // Of an entry that stays in its block, for whole warps.
  int longest;     // The same for the sums of a gemv, and the order of a system.
  Phase phase;

  // What a valid entry puts on the list, or 0 if it stays. A system that is too long has a task for
  // each group of unknowns, and a gemv has the work of a product, whose kernel takes its list.
  GBIO_INLINE std::int64_t listed_tasks(Kind kind, int m, int n, int k) const {
    const std::int64_t tasks = tasks_of(problem, kind, m, n, 32);
    const bool is_long = (kind == Kind::gemv || kind == Kind::solve) && k > longest;
    if (tasks == 0 || (tasks <= most_tasks && !is_long)) return 0;
    if (kind == Kind::gemv) return product_work(parts_of(m, 4 * kTile), k, problem.batch_count);
    return is_long ? tasks * parts_of(m, solve_rows_of(problem.a.view.element_bytes)) : tasks;
  }
};

struct RaggedKernel {
  Kernel<Args> handle;
  int warp_bytes;  // The shared memory of each warp. The jobs of the block follow that of all.
  int resident_threads;  // That a multiprocessor has registers for.
};

RaggedKernel vector_kernel(const Problem& problem, NumberType type);
RaggedKernel solve_kernel(NumberType type);
RaggedKernel transpose_kernel(int element_bytes);

}  // namespace gbio::detail::ragged
