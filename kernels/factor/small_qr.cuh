// Householder QR in registers; see small.cuh.
//
// Work split: the lanes share out columns, not rows, so each product of two columns is the work of
//   one lane. The matrix may have fewer columns than rows.
// Invariants:
//   - Each column is scaled by a power of two to a largest element near 1, which changes no
//     reflector. After that nothing overflows, and whatever underflows is negligible.
//   - Rows past the order are 0.
#pragma once

#include "kernels/factor/reflectors.hpp"
#include "kernels/factor/small.cuh"

namespace gbio::detail::factor {

template <class T, class Orders>
class SmallQr : public SmallSquare<Method::qr, T, Orders> {
  using Square = SmallSquare<Method::qr, T, Orders>;
  using Square::kOrder, Square::kSlots;

 public:
  using Square::kTeam;
  static constexpr int kNumbers = (kSlots + 1) * kOrder + kSlots;
  template <class>
  using Item = T;

  // It only factors.
  GBIO_DEVICE static int run(Team& team, const Job&, const Entry<Tile, T, T>& entry) {
    SmallQr columns{team, entry.a};
#pragma unroll
    for (int k = 0; k < kOrder; ++k) {
      if (k >= entry.a.cols) break;
      const T tau = columns.eliminate(k);
      if (team.rank == 0) entry.list(k) = tau;
    }
    columns.write_back();
    return 0;
  }

 private:
  static constexpr T kNegligible =
      std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();

  GBIO_DEVICE SmallQr(const Team& team, const Tile<T>& a) : team_(team), a_(a) {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const typename Square::Row column{a.transposed(), min(column_of(s), a.cols - 1)};
      T largest = 0;
#pragma unroll
      for (int i = 0; i < kOrder; ++i) {
        columns_[s][i] = Square::has(a, i) ? column[i] : 0;
        largest = std::fmax(largest, std::fabs(columns_[s][i]));
      }
      const auto scale = Scale<T>::of(key_of(largest));
      units_[s] = scale.unit;
#pragma unroll
      for (int i = 0; i < kOrder; ++i) columns_[s][i] *= scale.inverse;
    }
  }

  GBIO_DEVICE int column_of(int slot) const { return slot * kTeam + team_.rank; }

  // Makes the reflector of column k, applies it to the later columns, and returns its factor.
  GBIO_DEVICE T eliminate(int k) {
    const int own_slot = k / kTeam;
    T pivot_column[kOrder];
    T squares = 0;
#pragma unroll
    for (int i = 0; i < kOrder; ++i) {
      if (i >= k) pivot_column[i] = Square::from_owner(columns_[own_slot][i], k);
      if (i > k) squares += pivot_column[i] * pivot_column[i];
    }
    const T head = pivot_column[k];
    const auto reflector = Reflector<T>::of(head, squares < kNegligible ? 0 : squares);
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      if ((s + 1) * kTeam - 1 <= k) continue;
      T dot = 0;
#pragma unroll
      for (int i = 0; i < kOrder; ++i) {
        if (i > k) dot += pivot_column[i] * columns_[s][i];
      }
      const bool is_later = s > own_slot || team_.rank > k % kTeam;
      const T weight =
          is_later ? reflector.tau * (columns_[s][k] + reflector.tail_factor * dot) : 0;
      columns_[s][k] -= weight;
#pragma unroll
      for (int i = 0; i < kOrder; ++i) {
        if (i > k) columns_[s][i] -= weight * reflector.tail_factor * pivot_column[i];
      }
    }
    if (team_.rank == k % kTeam) {
      columns_[own_slot][k] = reflector.beta;
      tail_factors_[own_slot] = reflector.tail_factor;
    }
    return reflector.tau;
  }

  GBIO_DEVICE void write_back() const {
    Square::sync();
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      if (column_of(s) >= a_.cols) break;
      const typename Square::Row column{a_.transposed(), column_of(s)};
#pragma unroll
      for (int i = 0; i < kOrder; ++i) {
        const bool is_in_r = i <= s * kTeam || (i < (s + 1) * kTeam && i <= column_of(s));
        if (Square::has(a_, i))
          column[i] = columns_[s][i] * (is_in_r ? units_[s] : tail_factors_[s]);
      }
    }
  }

  const Team& team_;
  const Tile<T>& a_;
  T columns_[kSlots][kOrder];
  T units_[kSlots];              // What each column was divided by.
  T tail_factors_[kSlots] = {};  // What turns the rest of a finished column into its vector.
};

}  // namespace gbio::detail::factor
