// What the kernels share that hold a small real square matrix in registers.
//
// Work split: a team of kTeam lanes has one entry. Row i starts in lane i % kTeam, as its *slot*
//   i / kTeam. All loops are unrolled to the kernel's largest order, and a smaller matrix skips
//   steps.
// Memory: entries come and go through tiles in shared memory, as in kernels.cuh, but in the
//   caller's order and by single elements; `direct` has no tiles. Lanes pass values by shuffles.
// Invariants: rows and columns past the order repeat the last one, and no result depends on them.
#pragma once

#include <algorithm>

#include "kernels/common/residency.cuh"
#include "kernels/factor/kernels.cuh"
#include "kernels/factor/small_shapes.hpp"

namespace gbio::detail::factor {

// A row of a tile, whose element 0 lies `skipped` columns before the tile's first. Given the tile
// itself, nvcc would work out each address from the start, in four instructions.
template <class T>
class TileRow {
 public:
  GBIO_DEVICE TileRow(const Tile<T>& tile, int row, int skipped = 0)
      : step_(tile.col_step * static_cast<int>(sizeof(T))),
        address_(shared_address(&tile(row, 0) - skipped * tile.col_step)) {}

  GBIO_DEVICE T& operator[](int col) const { return *at_shared_address<T>(address_ + col * step_); }

 private:
  int step_, address_;
};

// The same, of a matrix that stays where it lies.
template <class T>
class GlobalRow {
 public:
  GBIO_DEVICE GlobalRow(const Tile<T>& matrix, int row, int skipped = 0)
      : first_(&matrix(row, 0)), step_(matrix.col_step), skipped_(skipped) {}

  GBIO_DEVICE T& operator[](int col) const { return first_[(col - skipped_) * step_]; }

 private:
  T* first_;
  int step_, skipped_;
};

// A team of kLanes serves the orders from kLowest to kHighest.
template <int kLowest, int kHighest, int kLanes, template <class> class RowOf = TileRow>
struct OrderRange {
  template <class T>
  using Row = RowOf<T>;
  static constexpr int kLeast = kLowest, kOrder = kHighest, kTeam = kLanes;
};

template <Method kKind, class T, class Orders>
struct SmallSquare {
  static constexpr Method kMethod = kKind;
  static constexpr int kLeast = Orders::kLeast, kOrder = Orders::kOrder, kTeam = Orders::kTeam;
  static constexpr int kSlots = divide_up(kOrder, kTeam);
  using Row = typename Orders::template Row<T>;

  // Whether a matrix has row or column k. For most k, the compiler knows.
  GBIO_DEVICE static bool has(const Tile<T>& a, int k) { return k < kLeast || k < a.rows; }
  GBIO_DEVICE static int clamped(const Tile<T>& a, int k) {
    return k < kLeast ? k : min(k, a.rows - 1);
  }

  GBIO_DEVICE static bool has_slot(const Team& team, const Tile<T>& a, int slot) {
    return (slot + 1) * kTeam <= kLeast || slot * kTeam + team.rank < a.rows;
  }
  GBIO_DEVICE static int row_of(const Team& team, const Tile<T>& a, int slot) {
    return has_slot(team, a, slot) ? slot * kTeam + team.rank : a.rows - 1;
  }

  GBIO_DEVICE static void sync() {
    if (kTeam > 1) warp::sync();
  }

  // The value of the lane that has row i.
  GBIO_DEVICE static T from_owner(T value, int i) {
    if constexpr (kTeam == 1) {
      return value;
    } else {
      return __shfl_sync(warp::kAllLanes, value, i % kTeam, kTeam);
    }
  }

  // Solves with the factors in `a`. The unknowns of one column of b are spread over the lanes.
  GBIO_DEVICE static void solve(const Team& team, const Tile<T>& a, const Tile<T>& b) {
    Reciprocal<T> diagonal[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s)
      diagonal[s] = Reciprocal<T>{a(row_of(team, a, s), row_of(team, a, s))};
    const Tile<T> upper = kKind == Method::lu ? a : a.transposed();
#pragma unroll 1
    for (int col = 0; col < b.cols; ++col) {
      T x[kSlots];
#pragma unroll
      for (int s = 0; s < kSlots; ++s) x[s] = b(row_of(team, a, s), col);
      substitute<true, kKind == Method::lu>(team, a, diagonal, x);
      substitute<false, false>(team, upper, diagonal, x);
      sync();
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (has_slot(team, a, s)) b(row_of(team, a, s), col) = x[s];
      }
    }
  }

 private:
  template <bool kForward, bool kUnitDiagonal>
  GBIO_DEVICE static void substitute(const Team& team, const Tile<T>& a,
                                     const Reciprocal<T> (&diagonal)[kSlots], T (&x)[kSlots]) {
    const auto unknown = [&](int s) { return kUnitDiagonal ? x[s] : diagonal[s].times(x[s]); };
#pragma unroll
    for (int step = 0; step < kOrder - 1; ++step) {
      const int k = kForward ? step : kOrder - 1 - step;
      if (!has(a, kForward ? k + 1 : k)) continue;
      const T known = from_owner(unknown(k / kTeam), k);
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (kForward ? (s + 1) * kTeam - 1 <= k : s * kTeam >= k) continue;
        const T rest = x[s] - Row{a, row_of(team, a, s)}[k] * known;
        if (s != k / kTeam || (kForward ? team.rank > k % kTeam : team.rank < k % kTeam))
          x[s] = rest;
      }
    }
#pragma unroll
    for (int s = 0; s < kSlots; ++s) x[s] = unknown(s);
  }
};

// As many blocks as leave a thread room for the algorithm's numbers and for its own affairs.
template <class Algorithm, class T>
constexpr int kResidentBlocks = [] {
  const int words = (Algorithm::kNumbers + 12) * static_cast<int>(sizeof(T)) / 4 + 32;
  const int threads = (1 << 16) / std::min(round_up(words, 8), 256);
  return std::min(threads, kResidentThreads) / kMaxSmallThreads;
}();

template <class Algorithm, class T>
__global__ void __launch_bounds__(kMaxSmallThreads, kResidentBlocks<Algorithm, T>)
    in_registers(const __grid_constant__ TeamArgs args) {
  Team team{Algorithm::kTeam};
  run_on_tiles<Algorithm, T, Tiling::Access::elements, Algorithm::kTeam == 1>(args, team);
}

// A thread takes an entry straight from global memory, which is the shortest way for a few. The job
// must factor.
template <class Algorithm, class T>
__global__ void __launch_bounds__(kMaxSmallThreads) direct(const __grid_constant__ Job job) {
  using Item = typename Algorithm::template Item<T>;
  const std::int64_t index = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= job.batch_count) return;
  const auto view = [index]<class Element>(const Operand& operand, Element) {
    return Tile<Element>{operand.at<Element>(index), static_cast<int>(operand.row_step),
                         operand.rows, operand.cols, static_cast<int>(operand.col_step)};
  };
  Team team{1};
  const Entry<Tile, T, Item> entry{view(job.a, T{}), view(job.b, T{}), view(job.list, Item{})};
  job.report(index, Algorithm::run(team, job, entry));
}

template <template <class, class> class Algorithm, int kLeast, int kOrder>
Kernel<Job> direct_kernel_of(NumberType type) {
  using Orders = OrderRange<kLeast, kOrder, 1, GlobalRow>;
  return type == NumberType::f32 ? kernel_handle<direct<Algorithm<float, Orders>, float>>()
                                 : kernel_handle<direct<Algorithm<double, Orders>, double>>();
}

template <Method kMethod, template <class, class> class Algorithm, class T, int kIndex = 0>
Kernel<TeamArgs> kernel_at(int index) {
  if constexpr (kIndex + 1 < kSmallShapes<kMethod, T>.size()) {
    if (index > kIndex) return kernel_at<kMethod, Algorithm, T, kIndex + 1>(index);
  }
  constexpr SmallShape kShape = kSmallShapes<kMethod, T>[kIndex];
  constexpr int kBelow = kIndex == 0 ? 0 : kSmallShapes<kMethod, T>[std::max(kIndex - 1, 0)].order;
  using Orders = OrderRange<kBelow + 1, kShape.order, kShape.team>;
  return kernel_handle<in_registers<Algorithm<T, Orders>, T>>();
}

// The kernel for row `index` of the method's table of shapes.
template <Method kMethod, template <class, class> class Algorithm>
Kernel<TeamArgs> register_kernel(NumberType type, int index) {
  return type == NumberType::f32 ? kernel_at<kMethod, Algorithm, float>(index)
                                 : kernel_at<kMethod, Algorithm, double>(index);
}

}  // namespace gbio::detail::factor
