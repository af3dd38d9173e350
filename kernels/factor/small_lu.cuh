// LU with partial pivoting in registers; see small.cuh.
//
// A matrix below the kernel's order takes the last columns and places. It then skips the first
// steps, which are the longest, and does no more arithmetic than its own order needs.
#pragma once

#include "kernels/factor/elimination.cuh"
#include "kernels/factor/lu.hpp"
#include "kernels/factor/small.cuh"

namespace gbio::detail::factor {

template <class T, class Orders>
class SmallLu : public SmallSquare<Method::lu, T, Orders> {
  using Square = SmallSquare<Method::lu, T, Orders>;
  using Square::kOrder, Square::kSlots;

 public:
  using Square::kTeam;
  static constexpr int kNumbers = kSlots * kOrder - (sizeof(T) == 8 ? 8 : 4);
  template <class>
  using Item = std::int32_t;

  // It neither inverts nor solves transposed systems.
  GBIO_DEVICE static int run(Team& team, const Job& job,
                             const Entry<Tile, T, std::int32_t>& entry) {
    int info = 0;
    if (job.steps.factor) {
      SmallLu matrix{team, entry.a};
      matrix.factor();
      matrix.write_back(entry.b, entry.list, job.offset + 1);
      info = matrix.first_zero();
    } else {
      permute(team, entry.list, entry.b, true);
    }
    if (job.steps.solve) Square::solve(team, entry.a, entry.b);
    return info;
  }

 private:
  GBIO_DEVICE SmallLu(const Team& team, const Tile<T>& a)
      : team_(team), a_(a), skipped_(kOrder - a.rows) {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      held_.start(s, skipped_ + s * kTeam + team.rank, Square::has_slot(team, a, s));
      const typename Square::Row row{a, Square::row_of(team, a, s), skipped_};
#pragma unroll
      for (int j = 0; j < kOrder; ++j) held_.rows[s][j] = has_column(j) ? row[j] : 0;
    }
  }

  GBIO_DEVICE bool has_column(int j) const { return Square::has(a_, kOrder - 1 - j); }
  GBIO_DEVICE int final_row(int slot) const { return held_.place_of(slot) - skipped_; }

  GBIO_DEVICE void factor() {
    // The last row needs no search.
#pragma unroll
    for (int k = 0; k + 1 < kOrder; ++k) {
      // In long code without a branch, the compiler puts off updates until it runs out of
      // predicates. So the larger kernels test even the steps that every matrix takes.
      if (kOrder > 16 ? k < skipped_ : !has_column(k)) continue;
      held_.eliminate(k);
    }
  }

  // Moves the rows of b to their places too.
  GBIO_DEVICE void write_back(const Tile<T>& b, const Tile<std::int32_t>& pivots, int base) const {
    Square::sync();
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      if (!Square::has_slot(team_, a_, s)) break;
      pivots(final_row(s)) = base + held_.source_of(s) - skipped_;
      const typename Square::Row row{a_, final_row(s), skipped_};
#pragma unroll
      for (int j = 0; j < kOrder; ++j) {
        if (has_column(j)) row[j] = held_.rows[s][j];
      }
    }
#pragma unroll 1
    for (int col = 0; col < b.cols; ++col) {
      T own[kSlots];
#pragma unroll
      for (int s = 0; s < kSlots; ++s) own[s] = b(Square::row_of(team_, a_, s), col);
      Square::sync();
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (Square::has_slot(team_, a_, s)) b(final_row(s), col) = own[s];
      }
    }
    Square::sync();
  }

  GBIO_DEVICE int first_zero() const {
    if constexpr (kOrder > 2) {
      return first_zero_of_team<kTeam, kSlots>(a_, a_.rows);
    } else {
      // So few elements are searched sooner than they are read back.
      int position = 0;
#pragma unroll
      for (int j = kOrder - 1; j >= 0; --j) {
#pragma unroll
        for (int s = 0; s < kSlots; ++s) {
          if (Square::has_slot(team_, a_, s) && held_.place_of(s) == j && held_.rows[s][j] == 0)
            position = j - skipped_ + 1;
        }
      }
      return position;
    }
  }

  const Team& team_;
  const Tile<T>& a_;
  const int skipped_;
  Elimination<T, kTeam, kSlots, kOrder> held_;
};

}  // namespace gbio::detail::factor
