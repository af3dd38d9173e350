// Reductions that read global memory directly, and the merging of parts.
//
// Work split: a block holds consecutive results, one group each. The lanes of a group are adjacent
//   threads if its items are close together. If instead the results are close together, as in an
//   interleaved batch or a transposed gemv, adjacent threads belong to adjacent groups. Either way
//   a warp's loads coalesce. In a wide kernel, a group forms a pack of adjacent results.
// Memory: a lane issues several loads before it uses the first.
// Invariants:
//   - All threads of a block reach `merge_lanes`, those without a result too.
//   - In a wide kernel, the rows, or the entries if there is one row, come in whole aligned packs.
#include "kernels/blas/group.cuh"

namespace gbio::detail::blas {
namespace {

template <class Fold>
GBIO_DEVICE Index index_of(const ReduceArgs& args, std::int64_t result) {
  if constexpr (!Fold::kProduct) return {result, 0, 0};
  const auto [entry, row] = args.rows.divide(result);
  return {entry, row, 0};
}

// A lane's way through its items, for kResults results at once. With a single x, they share it.
template <class Fold, int kResults, int kXs>
class Walk {
  using T = typename Fold::Element;
  using Folds = Pack<Fold, kResults>;
  static constexpr int kInFlight = kResults * sizeof(T) <= 4 ? 8 : 4;

 public:
  GBIO_DEVICE Walk(const ReduceArgs& args, const Index& first, const Group& group)
      : a_(args.problem.a.at<T>(first)),
        x_(args.problem.x.at<T>(first)),
        a_step_(args.problem.a.step.item << args.lane_bits),
        x_step_(args.problem.x.step.item << args.lane_bits),
        position_(group.lane),
        lanes_(group.lanes),
        conjugate_(args.problem.conjugate) {}

  GBIO_DEVICE void add_to(Folds& folds, int count) {
#pragma unroll 1
    for (; count >= kInFlight; count -= kInFlight) add_next<kInFlight>(folds, kInFlight);
    if (count > 0) add_next<kInFlight - 1>(folds, count);
  }

 private:
  template <int kMost>
  GBIO_DEVICE void add_next(Folds& folds, int count) {
    Pack<T, kResults> a[kMost]{};
    Pack<T, kXs> x[kMost]{};
#pragma unroll
    for (int i = 0; i < kMost; ++i, a_ += a_step_, x_ += x_step_) {
      if (i < count) a[i] = load_pack<kResults>(a_);
      if (i < count && Fold::kProduct) x[i] = load_pack<kXs>(x_);
    }
#pragma unroll
    for (int i = 0; i < kMost; ++i, position_ += lanes_) {
#pragma unroll
      for (int k = 0; k < kResults; ++k) {
        if (i < count) add_term(folds[k], a[i][k], x[i][k % kXs], conjugate_, position_);
      }
    }
  }

  const T* a_;
  const T* x_;
  std::int64_t a_step_, x_step_;
  unsigned position_, lanes_;
  bool conjugate_;
};

template <class Fold, int kResults>
__global__ __launch_bounds__(kMaxReduceThreads, 2)  //
    void reduce_direct(const __grid_constant__ ReduceArgs args) {
  const auto [part, tile] = args.tiles.divide(block_number());
  if (part >= args.parts) return;
  const Group group{args};
  Index index = index_of<Fold>(args, (tile * group.count + group.number) * kResults);
  const bool has_results = index.entry < args.problem.extent.entry;
  const bool across_rows = Fold::kProduct && args.rows.value() > 1;

  Pack<Fold, kResults> folds{};
  if (const int count = has_results ? share_of(items_of_part(args, part), group, args) : 0) {
    const Index first{index.entry, index.row, part * args.part_items + group.lane};
    if (kResults == 1 || !Fold::kProduct || across_rows) {
      Walk<Fold, kResults, 1>{args, first, group}.add_to(folds, count);
    } else {
      Walk<Fold, kResults, kResults>{args, first, group}.add_to(folds, count);
    }
  }

  // The folds move up in turn, since a variable index would take them out of the registers.
#pragma unroll 1
  for (int done = 0; done < kResults; ++done) {
    merge_lanes(folds[0], args);
    if (has_results && group.lane == 0) deliver(folds[0], args, index, part);
    index.row += across_rows ? 1 : 0;
    index.entry += across_rows ? 0 : 1;
#pragma unroll
    for (int k = 1; k < kResults; ++k) folds[k - 1] = folds[k];
  }
}

// One short product would leave a thread too little to load at once, so it forms several.
template <class T>
__global__ __launch_bounds__(kMaxReduceThreads, 2)  //
    void reduce_short_products(const __grid_constant__ ReduceArgs args) {
  using Fold = SumOfProducts<T>;
  const ReduceProblem& problem = args.problem;
  const std::int64_t last = problem.extent.entry * problem.extent.row - 1;
  const auto result = [&](int i) {
    return (block_number() * kShortProducts + i) * blockDim.x + threadIdx.x;
  };
  const T* a[kShortProducts];
  const T* x[kShortProducts];
#pragma unroll
  for (int i = 0; i < kShortProducts; ++i) {
    const Index index = index_of<Fold>(args, min(result(i), last));
    a[i] = problem.a.at<T>(index);
    x[i] = problem.x.at<T>(index);
  }
  Fold folds[kShortProducts] = {};
#pragma unroll 2
  for (int item = static_cast<int>(problem.extent.item); item > 0; --item) {
#pragma unroll
    for (int i = 0; i < kShortProducts; ++i) {
      folds[i].add(*a[i], *x[i], problem.conjugate);
      a[i] += problem.a.step.item;
      x[i] += problem.x.step.item;
    }
  }
#pragma unroll
  for (int i = 0; i < kShortProducts; ++i) {
    if (result(i) <= last) folds[i].emit(problem, index_of<Fold>(args, result(i)));
  }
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

Kernel<ReduceArgs> direct_kernel(ReduceOp op, NumberType type, bool wide) {
  return with_fold(op, type, [&]<class Fold>(Fold) {
    constexpr int kPack = Access<typename Fold::Element, true>::kCount;
    return wide ? kernel_handle<reduce_direct<Fold, kPack>>()
                : kernel_handle<reduce_direct<Fold, 1>>();
  });
}

Kernel<ReduceArgs> short_product_kernel(NumberType type) {
  return with_type(type, []<class T>(T) {
    if constexpr (sizeof(T) <= kMostShortBytes)
      return kernel_handle<reduce_short_products<T>>();
    else
      return Kernel<ReduceArgs>{};
  });
}

Kernel<ReduceArgs> merge_kernel(ReduceOp op, NumberType type) {
  return with_fold(op, type, []<class Fold>(Fold) { return kernel_handle<merge_parts<Fold>>(); });
}

}  // namespace gbio::detail::blas
