// The steps that LU, Cholesky and QR share: the update of the trailing matrix, and substitution.
#pragma once

#include "kernels/factor/matrix.hpp"

namespace gbio::detail::factor {

// Subtracts the product of the panel at column k and the rows beside it from all that lies beyond
// both. If kHermitian, those rows are the panel's conjugate transpose, and the lower half suffices.
// A thread keeps a square of them in registers while it walks down its columns.
template <bool kHermitian, class Team, class Matrix>
GBIO_STEP void update_trailing(Team& team, const Matrix& a, int k) {
  using T = typename Matrix::Element;
  const Split split = team.strips();
  GBIO_NO_UNROLL
  for (int col = k + kPanel * (1 + split.col); col < a.cols; col += kPanel * split.across) {
    const int top = (kHermitian ? col : k + kPanel) + split.row;
    if (top >= a.rows) break;
    Quad<T> square[kPanel];
    GBIO_UNROLL
    for (int r = 0; r < kPanel; ++r) {
      square[r] = kHermitian ? a.load(lesser(col + r, a.rows - 1), k) : a.load(k + r, col);
    }
    GBIO_NO_UNROLL
    for (int i = top; i < a.rows; i += split.down) {
      const Quad<T> left = a.load(i, k);
      Quad<T> quad = a.load(i, col);
      GBIO_UNROLL
      for (int l = 0; l < kPanel; ++l) {
        GBIO_UNROLL
        for (int c = 0; c < kPanel; ++c) {
          quad[c] =
              minus_product(quad[c], left[l], kHermitian ? conjugated(square[c][l]) : square[l][c]);
        }
      }
      a.store(i, col, quad);
    }
  }
  team.sync();
}

// A triangle of the leading square of `a`, or its conjugate transpose.
template <class Matrix>
struct Triangular {
  using T = typename Matrix::Element;

  const Matrix& a;
  bool adjoint;
  bool unit_diagonal;

  GBIO_STEP int order() const { return a.cols; }

  // The elements past the order are arbitrary.
  GBIO_STEP Quad<T> load(int row, int col) const {
    if (!adjoint) return a.load(row, col);
    Quad<T> quad;
    GBIO_UNROLL
    for (int c = 0; c < kPanel; ++c) quad[c] = conjugated(a(lesser(col + c, order() - 1), row));
    return quad;
  }
};

// Solves for the `count` unknowns of column j from row k on, and takes their share from this
// thread's part of the rows that are still to be solved.
template <bool kForward, class Matrix, class T = typename Matrix::Element>
GBIO_STEP Quad<T> solve_panel(const Triangular<Matrix>& matrix, const Matrix& b, int j, int k,
                              int count, const Split& split) {
  // With no branch between them, the loads and reciprocals of all four rows overlap.
  Quad<T> x{};
  GBIO_UNROLL
  for (int step = 0; step < kPanel; ++step) {
    const int c = kForward ? step : kPanel - 1 - step;
    const int i = k + lesser(c, count - 1);
    const Quad<T> row = matrix.load(i, k);
    T rest = b(i, j);
    GBIO_UNROLL
    for (int l = 0; l < kPanel; ++l) {
      if (kForward ? l < c : l > c && l < count) rest = minus_product(rest, row[l], x[l]);
    }
    x[c] = Reciprocal<T>{matrix.unit_diagonal ? from_real<T>(1) : row[c]}.times(rest);
  }
  const int end = kForward ? matrix.order() : k;
  GBIO_NO_UNROLL
  for (int i = (kForward ? k + kPanel : 0) + split.row; i < end; i += split.down) {
    const Quad<T> row = matrix.load(i, k);
    T rest = b(i, j);
    GBIO_UNROLL
    for (int l = 0; l < kPanel; ++l) {
      if (kForward || l < count) rest = minus_product(rest, row[l], x[l]);
    }
    b(i, j) = rest;
  }
  return x;
}

// Replaces the leading rows of b with the solution of a lower (kForward) or upper system.
template <bool kForward, class Team, class Matrix>
GBIO_STEP void substitute(Team& team, const Triangular<Matrix>& matrix, const Matrix& b) {
  using T = typename Matrix::Element;
  const Split split = team.split(b.cols);
  const int last = (matrix.order() - 1) & -kPanel;
  GBIO_NO_UNROLL
  for (int j = split.col; j - split.col < b.cols; j += split.across) {
    GBIO_NO_UNROLL
    for (int done = 0; done <= last; done += kPanel) {
      const int k = kForward ? done : last - done;
      const int count = j < b.cols ? lesser(kPanel, matrix.order() - k) : 0;
      Quad<T> x{};
      if (count > 0) x = solve_panel<kForward>(matrix, b, j, k, count, split);
      team.sync();
      GBIO_UNROLL
      for (int c = 0; c < kPanel; ++c) {
        if (c < count && split.row == 0) b(k + c, j) = x[c];
      }
    }
  }
  team.sync();
}

// The position of the first zero on the diagonal, counted from 1, or 0.
template <class Matrix>
GBIO_STEP int first_zero_on_diagonal(const Matrix& a) {
  int position = 0;
  GBIO_NO_UNROLL
  for (int j = a.cols; j > 0; --j) position = is_zero(a(j - 1, j - 1)) ? j : position;
  return position;
}

}  // namespace gbio::detail::factor
