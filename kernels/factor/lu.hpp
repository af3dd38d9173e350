// LU with partial pivoting: right-looking, a panel at a time.
#pragma once

#include "kernels/factor/triangular.hpp"

namespace gbio::detail::factor {

// A pivot outside the matrix exchanges nothing.
template <class Team, class Matrix, class Pivots>
GBIO_STEP void permute(Team& team, const Pivots& pivots, const Matrix& b, bool forward) {
  GBIO_NO_UNROLL
  for (int col = team.rank; col < b.cols; col += team.size) {
    GBIO_NO_UNROLL
    for (int step = 0; step < pivots.rows; ++step) {
      const int j = forward ? step : pivots.rows - 1 - step;
      const int other = pivots(j);
      if (other < 1 || other > b.rows) continue;
      const auto kept = b(j, col);
      b(j, col) = b(other - 1, col);
      b(other - 1, col) = kept;
    }
  }
  team.sync();
}

template <class Team, class Matrix>
GBIO_STEP void set_identity(Team& team, const Matrix& b) {
  using T = typename Matrix::Element;
  for_each_element(team, b, [&](int i, int j) { b(i, j) = from_real<T>(i == j ? 1 : 0); });
}

struct Lu {
  static constexpr Method kMethod = Method::lu;
  template <class T>
  using Item = std::int32_t;

  template <class Team, template <class> class Matrix, class T>
  GBIO_STEP static int run(Team& team, const Job& job,
                           const Entry<Matrix, T, std::int32_t>& entry) {
    const auto& [a, b, pivots, work] = entry;
    const Steps& steps = job.steps;
    int info = 0;
    if (steps.factor) info = factor(team, a, pivots, job.offset);
    if (steps.invert) {
      info = first_zero_on_diagonal(a);
      set_identity(team, b);
    }
    if (steps.solve) {
      if (!steps.adjoint) permute(team, pivots, b, true);
      substitute<true>(team, {a, steps.adjoint, !steps.adjoint}, b);
      substitute<false>(team, {a, steps.adjoint, steps.adjoint}, b);
      if (steps.adjoint) permute(team, pivots, b, false);
    }
    return info;
  }

 private:
  template <class Team, class Matrix, class Pivots>
  GBIO_STEP static int factor(Team& team, const Matrix& a, const Pivots& pivots, int offset) {
    using T = typename Matrix::Element;
    int info = 0;
    GBIO_NO_UNROLL
    for (int k = 0; k < pivots.rows; k += kPanel) {
      Candidate<Key<T>> best;
      GBIO_NO_UNROLL
      for (int i = k + team.rank; i < a.rows; i += team.size) best.consider(key_of(a(i, k)), i);
      GBIO_UNROLL
      for (int c = 0; c < kPanel; ++c) {
        const int j = k + c;
        if (j >= pivots.rows) break;
        const int pivot_row = team.winner(best);
        if (team.rank == 0) pivots(j) = offset + pivot_row + 1;
        swap_rows(team, a, j, pivot_row);
        team.sync();
        const Quad<T> top = a.load(j, k);
        if (info == 0 && is_zero(top[c])) info = j + 1;
        best = eliminate(team, a, k, c, top);
      }
      team.sync();
      if (k + kPanel >= a.cols) break;
      solve_rows(team, a, k);
      update_trailing<false>(team, a, k);
    }
    return info;
  }

  // Clears column c of the panel below its pivot, and returns this thread's bid for the next.
  template <class Team, class Matrix, class T>
  GBIO_STEP static Candidate<Key<T>> eliminate(const Team& team, const Matrix& a, int k, int c,
                                               const Quad<T>& top) {
    const auto pivot = Reciprocal<T>::for_column(top[c]);
    Candidate<Key<T>> best;
    GBIO_NO_UNROLL
    for (int i = k + c + 1 + team.rank; i < a.rows; i += team.size) {
      Quad<T> quad = a.load(i, k);
      quad[c] = pivot.times(quad[c]);
      GBIO_UNROLL
      for (int l = 0; l < kPanel; ++l) {
        if (l > c) quad[l] = minus_product(quad[l], quad[c], top[l]);
        if (l == c + 1) best.consider(key_of(quad[l]), i);
      }
      a.store(i, k, quad);
    }
    return best;
  }

  // Finishes the rows of U to the right of the panel.
  template <class Team, class Matrix>
  GBIO_STEP static void solve_rows(Team& team, const Matrix& a, int k) {
    using T = typename Matrix::Element;
    GBIO_NO_UNROLL
    for (int col = k + kPanel * (1 + team.rank); col < a.cols; col += kPanel * team.size) {
      Quad<T> rows[kPanel];
      rows[0] = a.load(k, col);
      GBIO_UNROLL
      for (int r = 1; r < kPanel; ++r) {
        if (k + r >= a.rows) break;
        const Quad<T> left = a.load(k + r, k);
        rows[r] = a.load(k + r, col);
        GBIO_UNROLL
        for (int l = 0; l < r; ++l) {
          GBIO_UNROLL
          for (int c = 0; c < kPanel; ++c) {
            rows[r][c] = minus_product(rows[r][c], left[l], rows[l][c]);
          }
        }
        a.store(k + r, col, rows[r]);
      }
    }
    team.sync();
  }
};

// The determinant of one entry from its factors, as a sign and the logarithm of its modulus.
template <class T>
GBIO_STEP void find_determinant(const Operand& a, const Operand& pivots, std::int64_t entry,
                                T& sign, Real<T>& log_modulus) {
  T phase = from_real<T>(1);
  double sum = 0;
  GBIO_NO_UNROLL
  for (int j = 0; j < a.rows; ++j) {
    const T pivot = *a.at<T>(entry, j, j);
    const auto scale = Scale<Real<T>>::of(key_of(pivot));
    const T near_one = scaled(pivot, scale.inverse);
    const Real<T> modulus = std::sqrt(squared_modulus(near_one));
    sum += std::log(static_cast<double>(modulus) * scale.unit);
    phase = is_zero(pivot) ? T{} : phase * (near_one / from_real<T>(modulus));
    if (j < pivots.rows && *pivots.at<std::int32_t>(entry, j) != j + 1) phase = -phase;
  }
  sign = is_zero(phase) ? T{} : phase;
  log_modulus = static_cast<Real<T>>(sum);
}

}  // namespace gbio::detail::factor
