// Householder reflectors in LAPACK's form, H = I - tau v v^H with v(0) = 1: making one, and
// applying or multiplying out those below the diagonal of a matrix.
#pragma once

#include "kernels/factor/matrix.hpp"

namespace gbio::detail::factor {

// The reflector whose conjugate transpose takes (head, tail) to (beta, 0).
template <class T>
struct Reflector {
  Real<T> beta;
  T tau;
  T tail_factor;  // What turns the tail into the rest of v.

  // No square may overflow, nor their sum underflow.
  GBIO_STEP static Reflector of(T head, Real<T> tail_squares) {
    if (tail_squares == 0 && is_real(head)) return {real_part(head), T{}, T{}};
    const Root<Real<T>> norm = root_of(squared_modulus(head) + tail_squares);
    const Real<T> beta = -std::copysign(norm.value, real_part(head));
    const T gap = head - from_real<T>(beta);
    return {beta, scaled(gap, std::copysign(norm.inverse, real_part(head))),
            scaled(conjugated(gap), moderate_reciprocal(squared_modulus(gap)))};
  }
};

// The product of the reflectors of one panel. Those past the end of `tau` are the identity.
template <class Matrix>
class PanelProduct {
  using T = typename Matrix::Element;

 public:
  template <class Team, class Factors>
  GBIO_STEP PanelProduct(Team& team, const Matrix& a, const Factors& tau, int k)
      : a_(a), k_(k), count_(tau.rows - k) {
    GBIO_UNROLL
    for (int c = 0; c < kPanel; ++c) tau_[c] = c < count_ ? tau(k + c) : T{};
    Gram gram{};
    for_rows(team.rank, team.size, [&](int, const Quad<T>& v) {
      GBIO_UNROLL
      for (int c = 1; c < kPanel; ++c) {
        GBIO_UNROLL
        for (int l = 0; l < c; ++l) gram(c, l) = plus_product(gram(c, l), conjugated(v[c]), v[l]);
      }
    });
    gram_ = team.sum(gram);
  }

  // Multiplies the columns of `target` from `first` on by the product or its conjugate transpose.
  template <class Team>
  GBIO_STEP void apply(Team& team, bool adjoint, const Matrix& target, int first) const {
    const Split split = team.split(target.cols - first);
    GBIO_NO_UNROLL
    for (int j = first + split.col; j - split.col < target.cols; j += split.across) {
      const int start = j < target.cols ? split.row : a_.rows;
      Quad<T> dots{};
      for_rows(start, split.down, [&](int i, const Quad<T>& v) {
        const T element = target(i, j);
        GBIO_UNROLL
        for (int c = 0; c < kPanel; ++c) dots[c] = plus_product(dots[c], conjugated(v[c]), element);
      });
      const Quad<T> weights = weights_of(team.sum_down(dots, split), adjoint);
      for_rows(start, split.down, [&](int i, const Quad<T>& v) {
        target(i, j) = reflected(target(i, j), v, weights);
      });
    }
    team.sync();
  }

  // Replaces the panel with the same columns of the product.
  template <class Team>
  GBIO_STEP void multiply_out(Team& team) const {
    Quad<T> weights[kPanel];
    GBIO_UNROLL
    for (int c = 0; c < kPanel; ++c) {
      Quad<T> dots = masked_row(lesser(k_ + c, a_.rows - 1));
      GBIO_UNROLL
      for (int l = 0; l < kPanel; ++l) dots[l] = conjugated(dots[l]);
      weights[c] = weights_of(dots, false);
    }
    team.sync();
    GBIO_NO_UNROLL
    for (int i = team.rank; i < a_.rows; i += team.size) {
      const Quad<T> v = masked_row(i);
      Quad<T> quad;
      GBIO_UNROLL
      for (int c = 0; c < kPanel; ++c) {
        quad[c] = reflected(from_real<T>(i == k_ + c ? 1 : 0), v, weights[c]);
      }
      a_.store(i, k_, quad);
    }
    team.sync();
  }

 private:
  // The products v_c^H v_l for l < c.
  struct Gram {
    static constexpr int kPairs = kPanel * (kPanel - 1) / 2;
    T items[kPairs];

    GBIO_STEP T& operator()(int c, int l) { return items[c * (c - 1) / 2 + l]; }
    GBIO_STEP T operator()(int c, int l) const { return items[c * (c - 1) / 2 + l]; }
    GBIO_STEP Gram operator+(Gram other) const {
      GBIO_UNROLL
      for (int i = 0; i < kPairs; ++i) other.items[i] = items[i] + other.items[i];
      return other;
    }
  };

  // Row i of the vectors, with the ones and zeros that are not stored.
  GBIO_STEP Quad<T> masked_row(int i) const {
    Quad<T> v = a_.load(i, k_);
    GBIO_UNROLL
    for (int c = 0; c < kPanel; ++c) {
      if (c >= count_ || i <= k_ + c) v[c] = from_real<T>(i == k_ + c ? 1 : 0);
    }
    return v;
  }

  // Calls body(i, row i of the vectors) for every `step`th row, from the panel's row `start` on.
  template <class Body>
  GBIO_STEP void for_rows(int start, int step, const Body& body) const {
    const int masked_end = count_ < kPanel ? a_.rows : k_ + kPanel;
    int i = k_ + start;
    GBIO_NO_UNROLL
    for (; i < masked_end; i += step) body(i, masked_row(i));
    GBIO_UNROLL_TWICE
    for (; i < a_.rows; i += step) body(i, a_.load(i, k_));
  }

  // How much of each vector a column loses, given its products with them.
  GBIO_STEP Quad<T> weights_of(Quad<T> dots, bool adjoint) const {
    if (adjoint) {
      GBIO_UNROLL
      for (int c = 0; c < kPanel; ++c) {
        GBIO_UNROLL
        for (int l = 0; l < c; ++l) dots[c] = minus_product(dots[c], gram_(c, l), dots[l]);
        dots[c] = conjugated(tau_[c]) * dots[c];
      }
    } else {
      GBIO_UNROLL
      for (int c = kPanel - 1; c >= 0; --c) {
        GBIO_UNROLL
        for (int l = c + 1; l < kPanel; ++l) {
          dots[c] = minus_product(dots[c], conjugated(gram_(l, c)), dots[l]);
        }
        dots[c] = tau_[c] * dots[c];
      }
    }
    return dots;
  }

  GBIO_STEP static T reflected(T element, const Quad<T>& v, const Quad<T>& weights) {
    GBIO_UNROLL
    for (int c = 0; c < kPanel; ++c) element = minus_product(element, v[c], weights[c]);
    return element;
  }

  const Matrix& a_;
  int k_, count_;
  Quad<T> tau_;
  Gram gram_;
};

// Replaces a, which is no wider than tall, with the leading columns of its reflectors' product.
template <class Team, class Matrix, class Factors>
GBIO_STEP void form_q(Team& team, const Matrix& a, const Factors& tau) {
  GBIO_NO_UNROLL
  for (int k = (a.cols - 1) & -kPanel; k >= 0; k -= kPanel) {
    const PanelProduct<Matrix> product{team, a, tau, k};
    if (k < tau.rows) product.apply(team, false, a, k + kPanel);
    product.multiply_out(team);
  }
}

}  // namespace gbio::detail::factor
