// What the kernels share that hold a small real square matrix in registers.
//
// Work split: a team of kTeam lanes has one entry. Row i starts in lane i % kTeam, as its *slot*
//   i / kTeam. All loops are unrolled to the kernel's largest order, and a smaller matrix skips
//   steps.
// Memory: entries come and go through tiles in shared memory, as in kernels.cuh, but in the
//   caller's order and by single elements. Lanes pass values to each other by shuffles.
// Invariants: rows and columns past the order repeat the last one, and no result depends on them.
#pragma once

#include <algorithm>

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

// Row kIndex of kSmallShapes.
template <Method kKind, class T, int kIndex>
struct SmallSquare {
  static constexpr Method kMethod = kKind;
  static constexpr int kOrder = kSmallShapes<kKind, T>[kIndex].order;
  static constexpr int kTeam = kSmallShapes<kKind, T>[kIndex].team;
  static constexpr int kLeast =
      kIndex == 0 ? 1 : kSmallShapes<kKind, T>[kIndex == 0 ? 0 : kIndex - 1].order + 1;
  static constexpr int kSlots = divide_up(kOrder, kTeam);
  static constexpr int kShapes = kSmallShapes<kKind, T>.size();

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
      team.sync();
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
        const T rest = x[s] - TileRow<T>{a, row_of(team, a, s)}[k] * known;
        if (s != k / kTeam || (kForward ? team.rank > k % kTeam : team.rank < k % kTeam))
          x[s] = rest;
      }
    }
#pragma unroll
    for (int s = 0; s < kSlots; ++s) x[s] = unknown(s);
  }
};

// A multiprocessor holds at least so many threads.
#if __CUDA_ARCH__ < 800
constexpr int kResidentThreads = 1024;
#else
constexpr int kResidentThreads = 1536;
#endif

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
  run_on_tiles<Algorithm, T, Tiling::Access::elements, Algorithm::kTeam == 1>(
      args.job, args.tiling, share_of_block(args), team);
}

template <template <class, int> class Algorithm, class T, int kIndex = 0>
Kernel<TeamArgs> kernel_at(int index) {
  if constexpr (kIndex + 1 < Algorithm<T, kIndex>::kShapes) {
    if (index > kIndex) return kernel_at<Algorithm, T, kIndex + 1>(index);
  }
  return kernel_handle<in_registers<Algorithm<T, kIndex>, T>>();
}

// The kernel for row `index` of the algorithm's table of shapes.
template <template <class, int> class Algorithm>
Kernel<TeamArgs> register_kernel(NumberType type, int index) {
  return type == NumberType::f32 ? kernel_at<Algorithm, float>(index)
                                 : kernel_at<Algorithm, double>(index);
}

}  // namespace gbio::detail::factor
