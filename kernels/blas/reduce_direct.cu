// Reductions that read global memory element by element, and the merging of parts.
//
// Work split: a block holds consecutive results, one group each. The lanes of a group are adjacent
//   threads if its items are close together. If instead the results are close together, as in an
//   interleaved batch or a transposed gemv, adjacent threads belong to adjacent groups. Either way
//   a warp's loads coalesce.
// Memory: a lane issues several loads before it uses the first.
// Invariant: all threads of a block reach `merge_lanes`, those without a result too.
#include "kernels/blas/group.cuh"

namespace gbio::detail::blas {
namespace {

template <class Fold>
GBIO_DEVICE Index index_of(const ReduceArgs& args, std::int64_t result) {
  if constexpr (!Fold::kProduct) return {result, 0, 0};
  const auto [entry, row] = args.rows.divide(result);
  return {entry, row, 0};
}

// A lane's way through its items.
template <class Fold>
struct Walk {
  using T = typename Fold::Element;

  const T* a;
  const T* x;
  std::int64_t a_step, x_step;
  unsigned position, lanes;
  bool conjugate;

  // Adds the next `count` items, at most kMost.
  template <int kMost>
  GBIO_DEVICE void add_to(Fold& fold, int count) {
    T a_items[kMost]{};
    T x_items[kMost]{};
#pragma unroll
    for (int i = 0; i < kMost; ++i, a += a_step, x += x_step) {
      if (i < count) a_items[i] = *a;
      if (i < count && Fold::kProduct) x_items[i] = *x;
    }
#pragma unroll
    for (int i = 0; i < kMost; ++i, position += lanes) {
      if (i < count) add_term(fold, a_items[i], x_items[i], conjugate, position);
    }
  }
};

template <class Fold>
__global__ __launch_bounds__(kMaxReduceThreads) void reduce_direct(
    const __grid_constant__ ReduceArgs args) {
  using T = typename Fold::Element;
  constexpr int kInFlight = sizeof(T) <= 4 ? 8 : 4;
  const ReduceProblem& problem = args.problem;
  const auto [part, tile] = args.tiles.divide(block_number());
  if (part >= args.parts) return;
  const Group group{args};
  const Index index = index_of<Fold>(args, tile * group.count + group.number);
  const bool has_result = index.entry < problem.extent.entry;

  Fold fold{};
  int left = has_result ? share_of(items_of_part(args, part), group, args) : 0;
  if (left > 0) {
    const Index first{index.entry, index.row, part * args.part_items + group.lane};
    Walk<Fold> walk{problem.a.at<T>(first),
                    problem.x.at<T>(first),
                    problem.a.step.item << args.lane_bits,
                    problem.x.step.item << args.lane_bits,
                    static_cast<unsigned>(group.lane),
                    static_cast<unsigned>(group.lanes),
                    problem.conjugate};
#pragma unroll 1
    for (; left >= kInFlight; left -= kInFlight) walk.template add_to<kInFlight>(fold, kInFlight);
    if (left > 0) walk.template add_to<kInFlight - 1>(fold, left);
  }
  merge_lanes(fold, args);
  if (has_result && group.lane == 0) deliver(fold, args, index, part);
}

template <class Fold>
__global__ __launch_bounds__(kMaxReduceThreads) void merge_parts(
    const __grid_constant__ ReduceArgs args) {
  const Group group{args};
  const std::int64_t result = block_number() * group.count + group.number;
  const Index index = index_of<Fold>(args, result);
  const bool has_result = index.entry < args.problem.extent.entry;

  Fold fold{};
  const int count = has_result ? share_of(static_cast<int>(args.parts), group, args) : 0;
  const Fold* partials = static_cast<const Fold*>(args.partials) + result * args.parts + group.lane;
#pragma unroll 4
  for (int i = 0; i < count; ++i) fold.merge(Fold{partials[i << args.lane_bits]});
  merge_lanes(fold, args);
  if (has_result && group.lane == 0) fold.emit(args.problem, index);
}

}  // namespace

Kernel<ReduceArgs> direct_kernel(ReduceOp op, NumberType type) {
  return with_fold(op, type, []<class Fold>(Fold) { return kernel_handle<reduce_direct<Fold>>(); });
}

Kernel<ReduceArgs> merge_kernel(ReduceOp op, NumberType type) {
  return with_fold(op, type, []<class Fold>(Fold) { return kernel_handle<merge_parts<Fold>>(); });
}

}  // namespace gbio::detail::blas
