// Cholesky's factorisation in registers; see small.cuh. A slot holds only the columns that its last
// lane's row needs.
#pragma once

#include "kernels/factor/small.cuh"

namespace gbio::detail::factor {

template <class T, class Orders>
class SmallCholesky : public SmallSquare<Method::cholesky, T, Orders> {
  using Square = SmallSquare<Method::cholesky, T, Orders>;
  using Square::kOrder, Square::kSlots;

 public:
  using Square::kTeam;
  static constexpr int kNumbers = (kSlots + 1) * kOrder / 2;
  template <class>
  using Item = T;

  GBIO_DEVICE static int run(Team& team, const Job& job, const Entry<Tile, T, T>& entry) {
    const int info = job.steps.factor ? factor(team, entry.a) : 0;
    if (job.steps.solve) Square::solve(team, entry.a, entry.b);
    return info;
  }

 private:
  GBIO_DEVICE static int factor(const Team& team, const Tile<T>& a) {
    T rows[kSlots][kOrder];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
#pragma unroll
      for (int j = 0; j < kOrder; ++j) {
        if (j / kTeam <= s)
          rows[s][j] = TileRow<T>{a, Square::row_of(team, a, s)}[Square::clamped(a, j)];
      }
    }
    Square::sync();
    int info = 0;
#pragma unroll
    for (int k = 0; k < kOrder; ++k) {
      if (!Square::has(a, k)) break;
      const T square = Square::from_owner(rows[k / kTeam][k], k);
      if (!(square > 0) && info == 0) info = k + 1;
      const Root<T> root = root_of(square);
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (s < k / kTeam) continue;
        rows[s][k] *= root.inverse;
        const bool is_diagonal = s == k / kTeam && team.rank == k % kTeam;
        if (Square::has_slot(team, a, s)) {
          TileRow<T>{a, Square::row_of(team, a, s)}[k] = is_diagonal ? root.value : rows[s][k];
        }
      }
#pragma unroll
      for (int j = 0; j < kOrder; ++j) {
        if (j <= k) continue;
        const T beside = Square::from_owner(rows[j / kTeam][k], j);
#pragma unroll
        for (int s = 0; s < kSlots; ++s) {
          if (s >= j / kTeam) rows[s][j] -= rows[s][k] * beside;
        }
      }
    }
    Square::sync();
    return info;
  }
};

}  // namespace gbio::detail::factor
