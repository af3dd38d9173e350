// Householder QR, a panel at a time, and what is done with its factors.
#pragma once

#include "kernels/factor/reflectors.hpp"
#include "kernels/factor/triangular.hpp"

namespace gbio::detail::factor {

// Whether products with a column of this squared norm stay well within the range of R.
template <class R>
GBIO_STEP bool is_moderate(R squares) {
  return squares >= R{0x1p-40} && squares <= R{0x1p40};
}

struct Qr {
  static constexpr Method kMethod = Method::qr;
  template <class T>
  using Item = T;

  // A solve finds the least squares, or with `adjoint` the shortest solution.
  template <class Team, template <class> class Matrix, class T>
  GBIO_STEP static int run(Team& team, const Job& job, const Entry<Matrix, T, T>& entry) {
    const auto& [a, b, tau, work] = entry;
    const Steps& steps = job.steps;
    if (steps.factor) factor(team, a, tau);
    if (steps.form_q) form_q(team, a, tau);
    if (steps.solve && steps.adjoint) {
      substitute<true>(team, {a, true, false}, b);
      for_each_element(team, b, [&](int i, int j) {
        if (i >= entry.a.cols) entry.b(i, j) = T{};
      });
    }
    if (steps.apply_q || steps.solve) apply_q(team, a, tau, steps.adjoint != steps.solve, b);
    if (steps.solve && !steps.adjoint) substitute<false>(team, {a, false, false}, b);
    return steps.solve ? first_zero_on_diagonal(a) : 0;
  }

 private:
  template <class Team, class Matrix>
  GBIO_STEP static void factor(Team& team, const Matrix& a, const Matrix& tau) {
    GBIO_NO_UNROLL
    for (int k = 0; k < tau.rows; k += kPanel) {
      GBIO_UNROLL
      for (int c = 0; c < kPanel; ++c) {
        if (k + c < tau.rows) eliminate(team, a, tau, k, c);
      }
      if (k + kPanel < a.cols)
        PanelProduct<Matrix>{team, a, tau, k}.apply(team, true, a, k + kPanel);
    }
  }

  // The products of the tail of the panel's column c, times `factor`, with itself and with the
  // tails of the columns after it.
  template <class Team, class Matrix, class T = typename Matrix::Element>
  GBIO_STEP static Quad<T> tail_products(Team& team, const Matrix& a, int k, int c,
                                         Real<T> factor) {
    Quad<T> dots{};
    GBIO_NO_UNROLL
    for (int i = k + c + 1 + team.rank; i < a.rows; i += team.size) {
      Quad<T> quad = a.load(i, k);
      quad[c] = scaled(quad[c], factor);
      GBIO_UNROLL
      for (int l = 0; l < kPanel; ++l) {
        if (l >= c) dots[l] = plus_product(dots[l], conjugated(quad[c]), quad[l]);
      }
    }
    return team.sum(dots);
  }

  // Makes the reflector of the panel's column c, and applies it to the rest of the panel. A column
  // whose products leave the range is measured, and taken again at another scale.
  template <class Team, class Matrix>
  GBIO_STEP static void eliminate(Team& team, const Matrix& a, const Matrix& tau, int k, int c) {
    using T = typename Matrix::Element;
    using R = Real<T>;
    const int j = k + c;
    Quad<T> top = a.load(j, k);
    Quad<T> dots;
    Scale<R> scale;
    GBIO_NO_UNROLL
    for (bool is_retry = false;; is_retry = true) {
      dots = tail_products(team, a, k, c, scale.inverse);
      bool is_safe = is_moderate(squared_modulus(top[c]) + real_part(dots[c]));
      GBIO_UNROLL
      for (int l = 0; l < kPanel; ++l) {
        if (l > c && k + l < a.cols)
          is_safe &= magnitude_of(dots[l]) <= std::numeric_limits<R>::max();
      }
      if (is_retry || !team.any_team(!is_safe)) break;
      Candidate<Key<T>> largest;
      GBIO_NO_UNROLL
      for (int i = j + team.rank; i < a.rows; i += team.size) largest.consider(key_of(a(i, j)), i);
      const Key<T> key = team.maximum(largest.key);
      if (!is_safe) scale = Scale<R>::of(key);
    }

    const auto reflector = Reflector<T>::of(scaled(top[c], scale.inverse), real_part(dots[c]));
    top[c] = from_real<T>(reflector.beta * scale.unit);
    GBIO_UNROLL
    for (int l = 0; l < kPanel; ++l) {
      if (l <= c) continue;
      dots[l] = conjugated(reflector.tau) *
                plus_product(top[l], conjugated(reflector.tail_factor), dots[l]);
      top[l] = top[l] - dots[l];
    }
    if (team.rank == 0) {
      a.store(j, k, top);
      tau(j) = reflector.tau;
    }
    GBIO_NO_UNROLL
    for (int i = j + 1 + team.rank; i < a.rows; i += team.size) {
      Quad<T> quad = a.load(i, k);
      quad[c] = scaled(quad[c], scale.inverse) * reflector.tail_factor;
      GBIO_UNROLL
      for (int l = 0; l < kPanel; ++l) {
        if (l > c) quad[l] = minus_product(quad[l], quad[c], dots[l]);
      }
      a.store(i, k, quad);
    }
    team.sync();
  }

  template <class Team, class Matrix>
  GBIO_STEP static void apply_q(Team& team, const Matrix& a, const Matrix& tau, bool adjoint,
                                const Matrix& b) {
    const int last = (tau.rows - 1) & -kPanel;
    GBIO_NO_UNROLL
    for (int done = 0; done <= last; done += kPanel) {
      PanelProduct<Matrix>{team, a, tau, adjoint ? done : last - done}.apply(team, adjoint, b, 0);
    }
  }
};

}  // namespace gbio::detail::factor
