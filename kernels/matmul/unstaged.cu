// The kernels that read global memory directly, with no tiles in shared memory.
//
// Work split:
//   - multiply_unstaged, for calls so small that latency is all they cost: a thread for each
//     element of the result.
//   - multiply_interleaved and solve_interleaved: the lanes of a warp take the same 4 x 4 results,
//     or the same right-hand side, of 32 adjacent entries, so that each of their accesses
//     coalesces. Neighbouring warps take the rest of those entries, and find the operands in the
//     cache.
//   - merge_pieces: adjacent threads take adjacent results, and several threads share the pieces of
//     each.
//   - merge_strips: adjacent threads take adjacent columns of a few rows.
// Invariants:
//   - multiply_unstaged has at most kMaxUnstagedResults elements in the batch.
//   - The products sum over depth in ascending order, as a ThreadTask and the CPU do.
//   - The order in which pieces are added depends on their number and that of the results alone.
#include "kernels/common/warp.cuh"
#include "kernels/matmul/by_elements.hpp"
#include "kernels/matmul/early_launch.hpp"
#include "kernels/matmul/early_start.cuh"
#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {
namespace {

constexpr unsigned kThreads = 128;
constexpr int kSquare = 4;
constexpr int kMergeThreads = 256;
constexpr int kPiecesPerThread = 8;
constexpr int kStripRows = 4;

template <class T>
__global__ void multiply_unstaged(const __grid_constant__ ElementProduct<T> args) {
  const Product& product = args.product;
  const unsigned index = blockIdx.x * kThreads + threadIdx.x;
  const unsigned line = index / static_cast<unsigned>(product.n);
  const unsigned entry = line / static_cast<unsigned>(product.m);
  const unsigned i = line - entry * static_cast<unsigned>(product.m);
  const unsigned j = index - line * static_cast<unsigned>(product.n);
  if (entry >= product.batch_count || !product.touches(i, j)) return;
  const Blend<T> blend = args.blend(entry);
  args.update(blend, entry, i, j, args.sum(blend, entry, i, j));
}

// This thread's entry, and its task among the `tasks` of that entry.
struct LaneTask {
  std::int64_t entry, task;

  GBIO_DEVICE explicit LaneTask(std::int64_t tasks) {
    const std::int64_t block = std::int64_t{blockIdx.y} * gridDim.x + blockIdx.x;
    const std::int64_t number = block * (kThreads / warp::kLanes) + threadIdx.x / warp::kLanes;
    entry = number / tasks * warp::kLanes + warp::lane();
    task = number % tasks;
  }

  static LaunchShape shape(std::int64_t batch_count, std::int64_t tasks) {
    const std::int64_t warps = divide_up(batch_count, warp::kLanes) * tasks;
    return Split{.units = divide_up(warps, kThreads / warp::kLanes)}.shape(kThreads, 0);
  }
};

template <class T>
__global__ void __launch_bounds__(kThreads)
    multiply_interleaved(const __grid_constant__ ElementProduct<T> args) {
  const Product& product = args.product;
  const std::int64_t across = divide_up(product.n, kSquare);
  const auto [entry, task] = LaneTask{divide_up(product.m, kSquare) * across};
  const std::int64_t row = task / across * kSquare;
  const std::int64_t col = task % across * kSquare;
  if (entry >= product.batch_count || !product.touches(row, col, kSquare, kSquare)) return;

  const Blend<T> blend = args.blend(entry);
  Wide<T> sums[kSquare * kSquare] = {};
#pragma unroll 2
  for (std::int64_t depth = 0; depth < (blend.needs_sum() ? product.k : 0); ++depth) {
    Wide<T> a[kSquare];
    Wide<T> b[kSquare];
    // A row past the end reads the last one, and its sums are dropped.
#pragma unroll
    for (int i = 0; i < kSquare; ++i) {
      a[i] = args.a.template value<T>(entry, min(row + i, product.m - 1), depth);
      b[i] = args.b.template value<T>(entry, min(col + i, product.n - 1), depth);
    }
#pragma unroll
    for (int i = 0; i < kSquare * kSquare; ++i)
      sums[i] = multiply_add(a[i / kSquare], b[i % kSquare], sums[i]);
  }
#pragma unroll
  for (int at = 0; at < kSquare * kSquare; ++at) {
    const std::int64_t i = row + at / kSquare;
    const std::int64_t j = col + at % kSquare;
    if (i < product.m && j < product.n && product.touches(i, j))
      args.update(blend, entry, i, j, sums[at]);
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    solve_interleaved(const __grid_constant__ ElementSystem<T> args) {
  const auto [entry, side] = LaneTask{args.system.sides};
  if (entry < args.system.batch_count) args.solve(entry, side);
}

template <class T>
struct MergeArgs {
  ElementProduct<T> whole;
  const Wide<T>* sums;
  std::int64_t results, piece_stride;
  int pieces;
  int result_bits;  // A block has 2^result_bits results.
  WideDivisor cols, rows;
};

template <class T>
struct GuardArgs {
  ElementProduct<T> whole;
  Wide<T>* scalars;
  T* saved;
  bool restores;
  WideDivisor cols, rows;
};

template <class T>
__global__ void __launch_bounds__(kMergeThreads)
    merge_pieces(const __grid_constant__ MergeArgs<T> args) {
  const int width = 1 << args.result_bits;
  const int thread = static_cast<int>(threadIdx.x);
  const std::int64_t result = std::int64_t{blockIdx.x} * width + (thread & (width - 1));
  const auto [line, j] = args.cols.divide(result);
  const auto [entry, i] = args.rows.divide(line);
  const bool is_wanted = result < args.results && args.whole.product.touches(i, j);

  await_previous_kernel();
  Wide<T> sum{};
  const int sharing = kMergeThreads >> args.result_bits;
#pragma unroll 1
  for (int first = thread >> args.result_bits; first < (is_wanted ? args.pieces : 0);
       first += kPiecesPerThread * sharing) {
    // All loads are in flight before the first is added. Adding 0 changes no sum that began at 0.
    Wide<T> terms[kPiecesPerThread] = {};
#pragma unroll
    for (int at = 0; at < kPiecesPerThread; ++at) {
      const int piece = first + at * sharing;
      if (piece < args.pieces) terms[at] = args.sums[piece * args.piece_stride + result];
    }
#pragma unroll
    for (const Wide<T>& term : terms) sum = sum + term;
  }
  Wide<T>* shared = dynamic_shared<Wide<T>>();
#pragma unroll 1
  for (int half = kMergeThreads / 2; half >= width; half /= 2) {
    if (thread >= half && thread < 2 * half) shared[thread] = sum;
    __syncthreads();
    if (thread < half) sum = sum + shared[thread + half];
  }
  if (!is_wanted || thread >= width) return;
  const Blend<T> blend = args.whole.blend(entry);
  args.whole.update(blend, entry, i, j, blend.needs_sum() ? sum : Wide<T>{});
}

// For many results in few pieces. `rows` counts strips of kStripRows.
template <class T>
__global__ void __launch_bounds__(kMergeThreads)
    merge_strips(const __grid_constant__ MergeArgs<T> args) {
  const Product& product = args.whole.product;
  const auto [line, j] = args.cols.divide(std::int64_t{blockIdx.x} * kMergeThreads + threadIdx.x);
  const auto [entry, strip] = args.rows.divide(line);
  const std::int64_t row = strip * kStripRows;
  await_previous_kernel();
  if (entry >= product.batch_count || !product.touches(row, j, kStripRows, 1)) return;

  const Blend<T> blend = args.whole.blend(entry);
  const Wide<T>* from = args.sums + (entry * product.m + row) * product.n + j;
  bool is_wanted[kStripRows];
#pragma unroll
  for (int i = 0; i < kStripRows; ++i)
    is_wanted[i] = row + i < product.m && product.touches(row + i, j);
  Wide<T> sums[kStripRows] = {};
#pragma unroll 2
  for (int piece = blend.needs_sum() ? args.pieces : 0; piece > 0;
       --piece, from += args.piece_stride) {
#pragma unroll
    for (int i = 0; i < kStripRows; ++i) {
      if (is_wanted[i]) sums[i] = sums[i] + from[i * product.n];
    }
  }
#pragma unroll
  for (int i = 0; i < kStripRows; ++i) {
    if (is_wanted[i]) args.whole.update(blend, entry, row + i, j, sums[i]);
  }
}

// The threads of the grid take all results in turn, and do nothing unless alpha is 0.
template <class T>
__global__ void __launch_bounds__(kMergeThreads)
    guard_zero_alpha(const __grid_constant__ GuardArgs<T> args) {
  const Product& product = args.whole.product;
  await_previous_kernel();
  const Blend<T> blend = args.whole.blend(0);
  const std::int64_t thread = blockIdx.x * kMergeThreads + threadIdx.x;
  if (thread == 0 && !args.restores) {
    args.scalars[0] = blend.alpha;
    args.scalars[1] = blend.needs_old() ? blend.beta : Wide<T>{};
  }
  if (blend.needs_sum()) return;
#pragma unroll 1
  for (std::int64_t result = thread;; result += gridDim.x * kMergeThreads) {
    const auto [line, j] = args.cols.divide(result);
    const auto [entry, i] = args.rows.divide(line);
    if (entry >= product.batch_count) return;
    T* c = args.whole.c.template at<T>(entry, i, j);
    if (args.restores) {
      *c = blend.needs_old() ? blend({}, args.saved[result]) : T{};
    } else if (blend.needs_old()) {
      args.saved[result] = *c;
    }
  }
}

}  // namespace

void launch_unstaged(const ProductCall& call, Plan& plan) {
  const Product& product = call.product;
  const auto results = static_cast<unsigned>(product.batch_count * product.m * product.n);
  with_type(call.type, [&]<class T>(T) {
    plan.launch(kernel_handle<multiply_unstaged<T>>(), {{divide_up(results, kThreads)}, {kThreads}},
                ElementProduct<T>::of(call));
  });
}

void launch_interleaved(const ProductCall& call, Plan& plan) {
  const Product& product = call.product;
  const std::int64_t tasks = divide_up(product.m, kSquare) * divide_up(product.n, kSquare);
  with_type(call.type, [&]<class T>(T) {
    plan.launch(kernel_handle<multiply_interleaved<T>>(),
                LaneTask::shape(product.batch_count, tasks), ElementProduct<T>::of(call));
  });
}

void launch_interleaved(const SystemCall& call, Plan& plan) {
  with_type(call.type, [&]<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      plan.launch(kernel_handle<solve_interleaved<T>>(),
                  LaneTask::shape(call.system.batch_count, call.system.sides),
                  ElementSystem<T>::of(call));
    }
  });
}

void launch_merge(const ProductCall& call, const Product& in_pieces, Plan& plan) {
  constexpr int kEnoughBlocks = 512;
  const Product& product = call.product;
  const std::int64_t results = product.batch_count * product.m * product.n;
  int bits = std::countr_zero(unsigned{kMergeThreads});
  while (bits > 0 && results >> bits < kEnoughBlocks &&
         (kMergeThreads >> bits) * kPiecesPerThread < in_pieces.piece_count) {
    --bits;
  }
  const bool by_strips = results / kMergeThreads >= 4 * plan.device().multiprocessors &&
                         in_pieces.piece_count <= kPiecesPerThread;
  const std::int64_t rows = by_strips ? divide_up(product.m, kStripRows) : product.m;
  const std::int64_t blocks = divide_up(product.batch_count * rows * product.n, 1 << bits);
  with_type(call.type, [&]<class T>(T) {
    launch_early(
        by_strips ? kernel_handle<merge_strips<T>>() : kernel_handle<merge_pieces<T>>(),
        {{static_cast<unsigned>(blocks)}, {kMergeThreads}, kMergeThreads * sizeof(Wide<T>)},
        {ElementProduct<T>::of(call), static_cast<const Wide<T>*>(in_pieces.c.first), results,
         in_pieces.pieces.c_stride, in_pieces.piece_count, bits, WideDivisor{product.n},
         WideDivisor{rows}},
        plan);
  });
}

void launch_guard(const ProductCall& call, const Guard& guard, bool restores, Plan& plan) {
  with_type(call.type, [&]<class T>(T) {
    launch_early(kernel_handle<guard_zero_alpha<T>>(),
                 {{static_cast<unsigned>(2 * plan.device().multiprocessors)}, {kMergeThreads}},
                 {ElementProduct<T>::of(call), static_cast<Wide<T>*>(guard.scalars),
                  static_cast<T*>(guard.saved), restores, WideDivisor{call.product.n},
                  WideDivisor{call.product.m}},
                 plan);
  });
}

}  // namespace gbio::detail::level3
