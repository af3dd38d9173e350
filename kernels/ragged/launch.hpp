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
constexpr int kInFlight = 8;         // The elements of a vector that a lane loads at once.
constexpr int kGemvRows = 4;         // That a team sums at once along their elements.
constexpr int kReduceItems = 8192;   // Of one task.
constexpr int kMostParts = 1 << 16;  // Of all listed reductions, beyond one for each.

// The list's counter holds the number of its entries above that of their tasks, so that one atomic
// addition gives an entry its place and its first task, and the list is sorted by both.
constexpr int kTaskBits = 36;
constexpr std::int64_t kMostEntries = (std::int64_t{1} << (64 - kTaskBits)) - 1;

// Whether the team of a gemv spreads along the rows of a, rather than across them.
GBIO_INLINE bool sums_along_lanes(const Problem& problem) {
  return (problem.a.view.form == AnyRagged::Form::row_major) != problem.a.is_turned;
}

// The tasks of a valid entry of m x n, for teams of `lanes` threads, which is a power of two.
GBIO_INLINE std::int64_t tasks_of(const Problem& problem, Kind kind, int m, int n, int lanes) {
  const auto parts = [](int extent, int size) -> std::int64_t {
    return (static_cast<unsigned>(extent) + size - 1) / size;
  };
  switch (kind) {
    case Kind::map:
      return parts(m, lanes * kInFlight);
    case Kind::reduce:
      return m == 0 ? 1 : parts(m, kReduceItems);
    case Kind::gemv:
      return parts(m, sums_along_lanes(problem) ? kGemvRows : lanes);
    case Kind::solve:
      return m == 0 ? 0 : parts(n, lanes);
    default:
      return lanes == 1 ? parts(m, 2) * parts(n, 2) : parts(m, kTile) * parts(n, kTile);
  }
}

// A warp takes 2^this tasks of the list at a time, which is worth the search for them.
GBIO_INLINE constexpr int turn_bits(Kind kind) {
  return kind == Kind::map ? 4 : kind == Kind::gemv || kind == Kind::transpose ? 2 : 0;
}

struct Listed {
  std::int64_t entry, first_task;
};

struct TaskList {
  unsigned long long* counter;
  Listed* entries;
};

enum class Phase : std::uint8_t { blocks, list, merge };

struct Args {
  Problem problem;
  TaskList list;
  void* parts;     // The folds of the listed reductions.
  int entries;     // Of a block.
  int most_tasks;  // Of an entry that stays in its block, for whole warps.
  Phase phase;
};

struct RaggedKernel {
  Kernel<Args> handle;
  int warp_bytes;  // The shared memory of each warp. The jobs of the block follow that of all.
  int resident_threads;  // That a multiprocessor has registers for.
};

RaggedKernel vector_kernel(const Problem& problem, NumberType type);
RaggedKernel product_kernel(NumberType type);
RaggedKernel solve_kernel(NumberType type);
RaggedKernel transpose_kernel(int element_bytes);

}  // namespace gbio::detail::ragged
