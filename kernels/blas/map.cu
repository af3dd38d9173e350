// Element-wise updates of a strided batch.
//
// Work split: the elements are numbered across the whole batch, with the target's smallest step
//   innermost, and cut into packs. Consecutive threads take consecutive packs, so the split is the
//   same for one long vector, for millions of short ones, and for an interleaved batch.
// Memory: a thread issues the loads of all its packs before its first store. No shared memory.
// Invariants, for a wide kernel:
//   - Every pack of the target, and of x except in ger, is contiguous and aligned to 16 bytes.
//   - A pack reaches into at most one more row, and alpha does not vary by item.
#include "kernels/blas/map.hpp"

#include "kernels/blas/access.cuh"

namespace gbio::detail::blas {
namespace {

// Where a pack lies: `split` elements from `first` on, and the rest from `second` on.
struct Place {
  Index first, second;
  int split;
};

template <int kCount, bool kHasRows>
GBIO_DEVICE Place locate(const MapArgs& args, std::int64_t element) {
  const auto [line, item] = args.items.divide(element);
  Index first{line, 0, item};
  Index second{line + 1, 0, 0};
  if constexpr (kHasRows) {
    const auto [entry, row] = args.rows.divide(line);
    const bool last_row = row + 1 == args.rows.value();
    first = {entry, row, item};
    second = {last_row ? entry + 1 : entry, last_row ? 0 : row + 1, 0};
  }
  const std::int64_t left = args.items.value() - item;
  return {first, second, kCount > 1 && left < kCount ? static_cast<int>(left) : kCount};
}

// One pack of copy, swap, scal or axpy, between its loads and its stores.
template <class T, bool kWide>
class VectorUpdate {
  using Memory = Access<T, kWide>;

 public:
  static constexpr int kCount = Memory::kCount;

  GBIO_DEVICE void load(const MapArgs& args, std::int64_t element) {
    const MapProblem& problem = args.problem;
    const Place place = locate<kCount, false>(args, element);
    target_ = problem.target.at<T>(place.first);
    source_ = problem.x.at<T>(place.first);
    if (problem.op != MapOp::scal) x_ = Memory::load(source_);
    if (problem.op != MapOp::copy) old_ = Memory::load(target_);
    split_ = kCount;
    alpha_[0] = problem.alpha.at<Wide<T>>(place.first);
    if (problem.alpha.memory.origin != nullptr && place.split < kCount) {
      split_ = place.split;
      alpha_[1] = problem.alpha.at<Wide<T>>(place.second);
    }
  }

  GBIO_DEVICE void store(const MapProblem& problem) {
    if (problem.op == MapOp::swap) Memory::store(source_, old_);
    if (problem.op == MapOp::scal) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) x_[i] = narrow<T>(alpha(i) * widen(old_[i]));
    } else if (problem.op == MapOp::axpy) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        x_[i] = add_scaled(is_zero(alpha(i)), alpha(i), widen(x_[i]), old_[i]);
      }
    }
    Memory::store(target_, x_);
  }

 private:
  GBIO_DEVICE Wide<T> alpha(int i) const { return i == 0 || i < split_ ? alpha_[0] : alpha_[1]; }

  T* target_;
  T* source_;
  typename Memory::Items x_, old_;
  Wide<T> alpha_[2];
  int split_;
};

// One pack of ger. The vectors are small beside the matrix, and come through the cache.
template <class T, bool kWide>
class RankOneUpdate {
  using Memory = Access<T, kWide>;

 public:
  static constexpr int kCount = Memory::kCount;

  GBIO_DEVICE void load(const MapArgs& args, std::int64_t element) {
    const MapProblem& problem = args.problem;
    const Place place = locate<kCount, true>(args, element);
    target_ = problem.target.at<T>(place.first);
    old_ = Memory::load(target_);
    split_ = place.split;
    alpha_[0] = problem.alpha.at<Wide<T>>(place.first);
    y_[0] = *problem.y.at<T>(place.first);
    const T* x = problem.x.at<T>(place.first);
    const T* next_x = x;
    if (split_ < kCount) {
      alpha_[1] = problem.alpha.at<Wide<T>>(place.second);
      y_[1] = *problem.y.at<T>(place.second);
      next_x = problem.x.at<T>(place.second);
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      x_[i] = *x;
      x = i + 1 == split_ ? next_x : x + problem.x.step.item;
    }
  }

  GBIO_DEVICE void store(const MapProblem& problem) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const bool first = i == 0 || i < split_;
      const Wide<T> alpha = first ? alpha_[0] : alpha_[1];
      const Wide<T> y = conjugate_if(problem.conjugate_y, widen(first ? y_[0] : y_[1]));
      const Wide<T> x = conjugate_if(problem.conjugate_x, widen(x_[i]));
      old_[i] = add_scaled(is_zero(alpha), alpha * y, x, old_[i]);
    }
    Memory::store(target_, old_);
  }

 private:
  T* target_;
  typename Memory::Items old_;
  T x_[kCount];
  T y_[2];
  Wide<T> alpha_[2];
  int split_;
};

// The fewer than two packs of elements that lie before the first pack and after the last.
template <class Single>
GBIO_DEVICE void update_edges(const MapArgs& args, std::int64_t in_packs) {
  const std::int64_t element = threadIdx.x < args.head ? threadIdx.x : threadIdx.x + in_packs;
  if (element >= args.elements) return;
  Single update{};
  update.load(args, element);
  update.store(args.problem);
}

template <template <class, bool> class Update, class T, bool kWide>
__global__ __launch_bounds__(kMaxMapThreads) void map(const __grid_constant__ MapArgs args) {
  constexpr int kPacks = packs_per_thread(kWide);
  constexpr int kCount = Update<T, kWide>::kCount;
  const std::int64_t first = block_number() * (kPacks * blockDim.x) + threadIdx.x;
  Update<T, kWide> updates[kPacks]{};
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    const std::int64_t pack = first + i * blockDim.x;
    if (pack < args.packs) updates[i].load(args, args.head + pack * kCount);
  }
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    if (first + i * blockDim.x < args.packs) updates[i].store(args.problem);
  }
  if constexpr (kCount > 1) {
    if (first < 2 * kCount) update_edges<Update<T, false>>(args, args.packs * kCount);
  }
}

template <template <class, bool> class Update, class T>
Kernel<MapArgs> of_width(bool wide) {
  return wide ? kernel_handle<map<Update, T, true>>() : kernel_handle<map<Update, T, false>>();
}

}  // namespace

Kernel<MapArgs> map_kernel(MapOp op, NumberType type, bool wide) {
  return with_type(type, [&]<class T>(T) {
    return op == MapOp::ger ? of_width<RankOneUpdate, T>(wide) : of_width<VectorUpdate, T>(wide);
  });
}

}  // namespace gbio::detail::blas
