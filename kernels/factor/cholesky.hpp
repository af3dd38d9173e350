// Cholesky's factorisation of a lower triangle: right-looking, a panel at a time.
#pragma once

#include "kernels/factor/triangular.hpp"

namespace gbio::detail::factor {

struct Cholesky {
  static constexpr Method kMethod = Method::cholesky;
  template <class T>
  using Item = T;  // It has no list.

  template <class Team, template <class> class Matrix, class T>
  GBIO_STEP static int run(Team& team, const Job& job, const Entry<Matrix, T, T>& entry) {
    const int info = job.steps.factor ? factor(team, entry.a) : 0;
    if (job.steps.solve) {
      substitute<true>(team, {entry.a, false, false}, entry.b);
      substitute<false>(team, {entry.a, true, false}, entry.b);
    }
    return info;
  }

 private:
  // The factor of a panel's diagonal block, which every thread finds for itself.
  template <class T>
  struct Corner {
    Quad<T> rows[kPanel];
    Real<T> inverse[kPanel];

    // Turns the first `count` elements of a row of the panel into those of L.
    GBIO_STEP void solve(Quad<T>& quad, int count) const {
      GBIO_UNROLL
      for (int c = 0; c < kPanel; ++c) {
        if (c >= count) continue;
        GBIO_UNROLL
        for (int l = 0; l < kPanel; ++l) {
          if (l < c) quad[c] = minus_product(quad[c], quad[l], conjugated(rows[c][l]));
        }
        quad[c] = scaled(quad[c], inverse[c]);
      }
    }

    // Returns whether the matrix is still positive definite with row r.
    GBIO_STEP bool append(int r, Quad<T> quad) {
      solve(quad, r);
      Real<T> square = real_part(quad[r]);
      GBIO_UNROLL
      for (int l = 0; l < kPanel; ++l) {
        if (l < r) square -= squared_modulus(quad[l]);
      }
      const Root<Real<T>> root = root_of(square);
      quad[r] = from_real<T>(root.value);
      rows[r] = quad;
      inverse[r] = root.inverse;
      return square > 0;
    }
  };

  template <class Team, class Matrix>
  GBIO_STEP static int factor(Team& team, const Matrix& a) {
    using T = typename Matrix::Element;
    int info = 0;
    GBIO_NO_UNROLL
    for (int k = 0; k < a.rows; k += kPanel) {
      Corner<T> corner{};
      const bool has_rows = team.rank == 0 || k + kPanel + team.rank < a.rows;
      GBIO_UNROLL
      for (int r = 0; r < kPanel; ++r) {
        if (!has_rows || k + r >= a.rows) continue;
        if (!corner.append(r, a.load(k + r, k)) && info == 0) info = k + r + 1;
      }
      GBIO_NO_UNROLL
      for (int i = k + kPanel + team.rank; i < a.rows; i += team.size) {
        Quad<T> quad = a.load(i, k);
        corner.solve(quad, kPanel);
        a.store(i, k, quad);
      }
      team.sync();
      GBIO_UNROLL
      for (int r = 0; r < kPanel; ++r) {
        if (team.rank == 0 && k + r < a.rows) a.store(k + r, k, corner.rows[r]);
      }
      update_trailing<true>(team, a, k);
    }
    return info;
  }
};

}  // namespace gbio::detail::factor
