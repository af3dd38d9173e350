// What the planners tell the kernels, and the launch of each kernel.
#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>

#include "gbio/plan.hpp"
#include "kernels/common/divisor.hpp"
#include "kernels/matmul/problem.hpp"

namespace gbio::detail::level3 {

// The unit in which operands move between global and shared memory.
constexpr int kChunkBytes = 16;

// Where a box of entries x lines x elements lies in shared memory. The pitches equal the steps in
// global memory modulo kChunkBytes, so each aligned chunk there is an aligned chunk here, whatever
// the alignment of the operand.
struct Stage {
  // The most that is contiguous in both memories.
  enum class Run : int { line, entry, box };

  int offset;       // In bytes.
  int line_pitch;   // In elements.
  int entry_pitch;  // In elements; 0 if all entries are the same.
  int alignment;    // The bytes, up to kChunkBytes, to which the start of every line is aligned.
  Run run;
  Divisor chunks_per_run;
  Divisor runs_per_entry;
  Divisor elements_per_line;
  bool is_reread;  // The operand is small, and every block reads it.
};

// How a batch is cut into units of work: groups of entries, times tiles of each entry.
struct Split {
  int entries;
  int rows, cols;
  std::int64_t row_tiles, col_tiles;
  std::int64_t units;

  // A block for each unit. Beyond the limit of one axis there may be a few blocks too many.
  // The third axis counts the pieces of the sums.
  LaunchShape shape(int threads, int shared_bytes, unsigned pieces = 1) const {
    const std::int64_t layers = units / INT_MAX + 1;
    return {
        {static_cast<unsigned>(divide_up(units, layers)), static_cast<unsigned>(layers), pieces},
        {static_cast<unsigned>(threads)},
        static_cast<std::size_t>(shared_bytes)};
  }
};

// Who computes a task, which is a square of the result.
enum class Worker { thread_4x4, warp_16x16, warp_32x32 };

constexpr int side_of(Worker worker) {
  return worker == Worker::thread_4x4 ? 4 : worker == Worker::warp_16x16 ? 16 : 32;
}
constexpr int threads_of(Worker worker) { return worker == Worker::thread_4x4 ? 1 : 32; }

constexpr int kMaxStagedThreads = 256;

struct Staging {
  Split split;
  int depth;  // The part of k that is staged at once. If it is not all, no worker has two tasks.
  Divisor row_tasks, col_tasks;
  int entries_at_once;  // How many the workers cover in one round; at least 1.
  Stage a, b, c;
  bool b_is_a;
  int threads;
  int shared_bytes;
};

template <class T>
struct StagedArgs {
  Product product;
  Scalars<Wide<T>> scalars;
  Staging staging;
};

// The warps' tasks exist for half, bfloat16 and double, and the smaller one for complex double.
void launch_staged(const ProductCall& call, const Staging& staging, Worker worker, Plan& plan);

constexpr int kMaxUnstagedResults = 1 << 20;

void launch_unstaged(const ProductCall& call, Plan& plan);

// For any increments. The solve is for float, double and their complex types.
void launch_interleaved(const ProductCall& call, Plan& plan);
void launch_interleaved(const SystemCall& call, Plan& plan);

// The depth of every piece but the last is a multiple of this, which keeps the alignment of the
// lines and fills whole stages.
constexpr int kPieceStep = 64;

// Adds up the packed results of `in_pieces`, and blends them into the c of `call`.
void launch_merge(const ProductCall& call, const Product& in_pieces, Plan& plan);

// cuBLAS takes either both scalars from device memory or neither, and does not promise that an
// alpha of 0 there keeps NaNs out of c. So if alpha is 0, a kernel after it sets c anew. Where c is
// needed for that, a kernel before it saves c, and copies the scalars of entry 0.
struct Guard {
  void* scalars;  // alpha and beta.
  void* saved;    // The packed c. It is not used if beta is 0.
};

// c must have the type of the inputs.
void launch_guard(const ProductCall& call, const Guard& guard, bool restores, Plan& plan);

// The largest order of the diagonal blocks of a triangular system.
constexpr int kSolveBlock = 32;
// The unknowns that a thread holds at once.
constexpr int kStrip = 8;

struct SolveStaging {
  Split split;  // Its columns are right-hand sides.
  Divisor sides;
  int block_bits;  // The diagonal blocks have 2^this rows.
  // Its lines are columns, whatever they are in global memory, and hold whole strips. A complex
  // one has a line more, for its prepared pivots.
  Stage matrix;
  Stage unknown;
  Stage known;  // Only for more than one diagonal block.
  int shared_bytes;
};

template <class T>
struct SolveArgs {
  System system;
  Factor<T> alpha;
  SolveStaging staging;
};

// For float, double and their complex types.
void launch_solve(const SystemCall& call, const SolveStaging& staging, int threads, Plan& plan);

// The kernel in which a warp solves one right-hand side holds a whole triangle in shared memory.
constexpr int kMaxWarpSolveOrder = 128;

// For the triangle and the reciprocals of its diagonal.
constexpr int warp_solve_bytes(int order, int element_bytes) {
  return order * (order + 3) / 2 * element_bytes;
}

// The columns of `split` are right-hand sides, and a unit has one entry.
void launch_solve_by_warps(const SystemCall& call, const Split& split, int threads, Plan& plan);

// The kernel in which blocks pass the unknowns of a right-hand side along a chain. Each solves for
// so many.
constexpr int kLinkRows = 64;

constexpr int chain_bytes(int element_bytes) {
  return kLinkRows * (kLinkRows + 12) * element_bytes;
}

// It takes two launches, and scratch memory of twice the size of b.
void launch_solve_in_chains(const SystemCall& call, Plan& plan);

// The shape of the pipelined kernel, for float and double.
template <class T>
struct Pipeline {
  static constexpr int kThreads = 128;
  static constexpr int kRows = 128;
  static constexpr int kCols = sizeof(T) == 4 ? 128 : 64;
  static constexpr int kDepth = 16;
  static constexpr int kStages = 3;
  static constexpr int kPadding = 4;  // Elements after each line in shared memory.

  // The elements of one operand in one stage. Only float always keeps depth across the lines.
  static constexpr int elements(int outer) {
    return sizeof(T) == 4 ? kDepth * (outer + kPadding) : outer * (kDepth + kPadding);
  }
  static constexpr int kSharedBytes = kStages * (elements(kRows) + elements(kCols)) * sizeof(T);
};

// For the kernels whose units are large tiles of one entry.
struct Tiling {
  Split split;
  bool a_aligned, b_aligned, c_aligned;  // Whether every line starts on a chunk.
};

template <class T>
struct TiledArgs {
  Product product;
  Scalars<Wide<T>> scalars;
  Tiling tiling;
};

void launch_pipelined(const ProductCall& call, const Tiling& tiling, Plan& plan);

}  // namespace gbio::detail::level3
