// What the kernels share that hold a real square matrix of order 33 to 128 in the registers of a
// block.
//
// Work split: columns are dealt to the threads in turn, counted back from the last. A register's
//   index must be a constant, so the code has a *phase* for each round of the deal, in which a
//   loop takes one column after another. A matrix below the kernel's order skips the first phases,
//   and so does no more arithmetic than its own order needs.
// Memory: the entry comes and goes through a tile, as in small.cuh. For each column, the threads
//   that have it post it in shared memory, and there is one barrier.
// Invariants: two places take turns for the posts, so that a fast warp cannot overwrite what a slow
//   one has yet to read.
#pragma once

#include "kernels/factor/kernels.cuh"

namespace gbio::detail::factor {

template <Method kKind, class T, int kLargest, int kTeamSize>
struct MiddleSquare {
  static constexpr Method kMethod = kKind;
  static constexpr int kOrder = kLargest;
  static constexpr int kTeam = kTeamSize, kThreads = kTeamSize;
  static constexpr int kWarps = kTeam / warp::kLanes;
  // Where a warp has a whole column, row i is *slot* i / 32 of lane i % 32.
  static constexpr int kSlots = kOrder / warp::kLanes;

  struct Post {
    T column[kOrder];
    int pivot;
  };
  static_assert(2 * sizeof(Post) <= kTeamBytes);

  GBIO_DEVICE static Post& post_of(int step) { return dynamic_shared<Post>()[step % 2]; }
  GBIO_DEVICE static int own_warp() { return static_cast<int>(threadIdx.x) / warp::kLanes; }
  GBIO_DEVICE static int row_of(int slot) { return slot * warp::kLanes + warp::lane(); }

  // The first element of the diagonal that fails, counted from 1, or 0.
  template <class Fails>
  GBIO_DEVICE static int first_on_diagonal(const Tile<T>& a, const Fails& fails) {
    int first = kOrder;
#pragma unroll
    for (int s = kSlots - 1; s >= 0; --s) {
      if (row_of(s) < a.rows && fails(a(row_of(s), row_of(s)))) first = row_of(s);
    }
    first = warp::minimum(first);
    return first == kOrder ? 0 : first + 1;
  }

  // Solves with the factors in `a`. Each warp takes columns of b of its own.
  GBIO_DEVICE static void solve(const Tile<T>& a, const Tile<T>& b) {
#pragma unroll 1
    for (int col = own_warp(); col < b.cols; col += kWarps) {
      Unknowns x;
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        x.rows[s] = min(row_of(s), a.rows - 1);
        x.values[s] = b(x.rows[s], col);
        x.diagonal[s] = Reciprocal<T>{a(x.rows[s], x.rows[s])};
      }
      substitute<true, kKind == Method::lu>(a, x);
      substitute<false, false>(kKind == Method::lu ? a : a.transposed(), x);
      warp::sync();
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (row_of(s) < a.rows) b(row_of(s), col) = x.values[s];
      }
    }
  }

 private:
  // Slots past the order repeat the last row.
  struct Unknowns {
    int rows[kSlots];
    T values[kSlots];
    Reciprocal<T> diagonal[kSlots];
  };

  template <bool kForward, bool kUnitDiagonal>
  GBIO_DEVICE static void substitute(const Tile<T>& a, Unknowns& x) {
#pragma unroll
    for (int phase = 0; phase < kSlots; ++phase) {
      const int slot = kForward ? phase : kSlots - 1 - phase;
      const auto unknown = [&] {
        return kUnitDiagonal ? x.values[slot] : x.diagonal[slot].times(x.values[slot]);
      };
      const int count = min(a.rows - slot * warp::kLanes, warp::kLanes);
#pragma unroll 1
      for (int step = 0; step < count; ++step) {
        const int lane = kForward ? step : count - 1 - step;
        T column[kSlots];
#pragma unroll
        for (int s = 0; s < kSlots; ++s) {
          if (kForward ? s >= slot : s <= slot)
            column[s] = a(x.rows[s], slot * warp::kLanes + lane);
        }
        const T known = warp::from(unknown(), lane);
        const bool is_open = kForward ? warp::lane() > lane : warp::lane() < lane;
#pragma unroll
        for (int s = 0; s < kSlots; ++s) {
          if (s == slot ? is_open : kForward == (s > slot)) x.values[s] -= column[s] * known;
        }
      }
      x.values[slot] = unknown();
    }
  }
};

}  // namespace gbio::detail::factor
