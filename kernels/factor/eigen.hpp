// Eigenvalues and vectors of a Hermitian matrix: Householder's reduction to a real tridiagonal
// matrix, then the implicit QL method with Wilkinson's shift.
//
// The matrix is first scaled by a power of two to a largest element near 1. After that nothing
// overflows, and whatever underflows is negligible.
#pragma once

#include "kernels/factor/reflectors.hpp"

namespace gbio::detail::factor {

// A real symmetric tridiagonal matrix on its way to a diagonal one. One thread works on it.
template <class Diagonal, class R = typename Diagonal::Element>
class Tridiagonal {
 public:
  struct Rotation {
    R cosine, sine;
  };
  // Rotation i mixes rows i and i + 1. Those from `end` - 1 down to `first` are to be applied.
  struct Sweep {
    int first, end;
  };

  // Element i of `beside` couples rows i and i + 1.
  GBIO_STEP Tridiagonal(const Diagonal& diagonal, R* beside)
      : d_(diagonal), e_(beside), sweeps_left_(kSweepsPerValue * diagonal.rows) {}

  // Does the next sweep. It is empty once all values are found, or the search is given up.
  GBIO_STEP Sweep sweep(Rotation* rotations) {
    GBIO_NO_UNROLL
    for (; found_ < d_.rows - 1; ++found_) {
      if (is_negligible(e_[found_], d_(found_), d_(found_ + 1))) continue;
      if (sweeps_left_ == 0) break;
      --sweeps_left_;
      if (end_ <= found_) find_end();
      const Sweep next{found_, end_};
      chase(found_, end_, rotations);
      return next;
    }
    return {0, 0};
  }

  GBIO_STEP int unconverged() const { return d_.rows - 1 - found_; }

 private:
  static constexpr int kSweepsPerValue = 30;
  static constexpr R kRoundoff = std::numeric_limits<R>::epsilon() / 2;

  GBIO_STEP static bool is_negligible(R coupling, R above, R below) {
    return std::fabs(coupling) <= kRoundoff * (std::fabs(above) + std::fabs(below) + kRoundoff);
  }

  GBIO_STEP void find_end() {
    end_ = found_ + 1;
    GBIO_NO_UNROLL
    while (end_ < d_.rows - 1 && !is_negligible(e_[end_], d_(end_), d_(end_ + 1))) ++end_;
  }

  // The rotation that takes (kept, cleared) to (length, 0).
  GBIO_STEP static Rotation rotation_of(R kept, R cleared, R& length) {
    constexpr R kSmall = std::numeric_limits<R>::min() / kRoundoff;
    const auto of_moderate = [&](R first, R second) {
      const R square = first * first + second * second;
      const R inverse = moderate_inverse_root(square);
      length = square * inverse;
      return Rotation{first * inverse, second * inverse};
    };
    // The usual case does not wait for the test.
    const Rotation usual = of_moderate(kept, cleared);
    if (!(kept * kept + cleared * cleared < kSmall)) return usual;
    length = 0;
    if (kept == 0 && cleared == 0) return {1, 0};
    const auto scale = Scale<R>::of(key_of(std::fabs(kept) + std::fabs(cleared)));
    const Rotation rescued = of_moderate(kept * scale.inverse, cleared * scale.inverse);
    length *= scale.unit;
    return rescued;
  }

  // Chases the bulge from row `last` up to row `first`, and notes where the matrix comes apart.
  GBIO_STEP void chase(int first, int last, Rotation* rotations) {
    const R half_gap = (d_(first + 1) - d_(first)) / 2;
    const R coupling = e_[first] * e_[first];
    const R radius = std::copysign(root_of(half_gap * half_gap + coupling).value, half_gap);
    R below = d_(last);  // The diagonal element under the rotation, as the last one left it.
    R kept = below - d_(first) + coupling * moderate_reciprocal(half_gap + radius);
    R finished = 0;
    // Each step fetches the next one's elements, since its own arithmetic is one long chain.
    R next_above = d_(last - 1);
    R next_beside = e_[last - 1];
    Rotation turn{1, 1};
    GBIO_NO_UNROLL
    for (int i = last - 1; i >= first; --i) {
      const R above = next_above;
      const R beside = next_beside;
      if (i > first) {
        next_above = d_(i - 1);
        next_beside = e_[i - 1];
      }
      const R between = turn.cosine * beside;
      R length = 0;
      turn = rotation_of(kept, turn.sine * beside, length);
      const R mixed = (above - below) * turn.sine + 2 * turn.cosine * between;
      const R diagonal = below + turn.sine * mixed;
      below = above - turn.sine * mixed;
      kept = turn.cosine * mixed - between;
      if (i + 1 == last) length = 0;
      if (is_negligible(length, diagonal, finished)) end_ = i + 1;
      d_(i + 1) = finished = diagonal;
      e_[i + 1] = length;
      rotations[i] = turn;
    }
    d_(first) = below;
    e_[first] = kept;
  }

  const Diagonal& d_;
  R* e_;
  int found_ = 0;
  int end_ = 0;  // The last row that is coupled to row `found_`, if it is greater.
  int sweeps_left_;
};

struct Eigen {
  static constexpr Method kMethod = Method::eigen;
  template <class T>
  using Item = Real<T>;

  template <class Team, template <class> class Matrix, class T>
  GBIO_STEP static int run(Team& team, const Job& job, const Entry<Matrix, T, Real<T>>& entry) {
    using R = Real<T>;
    const Matrix<T>& a = entry.a;
    const Matrix<R>& values = entry.list;
    const int n = a.rows;
    if (n == 0) return 0;
    const Work<T> work{entry.work, round_up(n, kPanel)};
    const bool wants_vectors = job.steps.form_q;

    const Key<T> largest = largest_key(team, a, job.part);
    const bool is_finite = largest < key_of(std::numeric_limits<R>::infinity());
    const auto scale = Scale<R>::of(largest);
    complete(team, a, job.part, scale.inverse, is_finite);
    tridiagonalise(team, a, values, work);
    if (wants_vectors) {
      shift_reflectors(team, a);
      form_q(team, a, Tile<T>{work.tau(), 1, n, 1});
      transpose(team, a);
    }
    const int unconverged = diagonalise(team, a, values, work, wants_vectors);
    sort(team, a, values, wants_vectors);
    if (wants_vectors) transpose(team, a);
    const R unit = is_finite ? scale.unit : std::numeric_limits<R>::quiet_NaN();
    GBIO_NO_UNROLL
    for (int i = team.rank; i < n; i += team.size) values(i) *= unit;
    return is_finite ? unconverged : n;
  }

 private:
  // Five vectors of `length` elements. Once Q is formed, the last four hold two sweeps' rotations.
  template <class T>
  struct Work {
    T* first;
    int length;

    GBIO_STEP Real<T>* beside() const { return reinterpret_cast<Real<T>*>(first); }
    GBIO_STEP T* tau() const { return first + length; }
    GBIO_STEP Tile<T> v() const { return {first + 2 * length, 0, 1, length}; }
    GBIO_STEP Tile<T> w() const { return {first + 3 * length, 0, 1, length}; }
    template <class Rotation>
    GBIO_STEP Rotation* rotations(int turn) const {
      return reinterpret_cast<Rotation*>(first + (1 + 2 * turn) * length);
    }
  };

  template <class Team, class Matrix, class T = typename Matrix::Element>
  GBIO_STEP static Key<T> largest_key(Team& team, const Matrix& a, Part part) {
    Candidate<Key<T>> largest;
    for_each_element(team, a, [&](int i, int j) {
      if (!holds(part, i, j)) return;
      // Halved, the parts of a finite number have a finite sum.
      const T element = i == j ? from_real<T>(real_part(a(i, j))) : a(i, j);
      largest.consider(key_of(kIsComplex<T> ? scaled(element, 0.5) : element), 0);
    });
    return team.maximum(largest.key);
  }

  // Scales the given triangle and mirrors it. A matrix that is not finite becomes 0.
  template <class Team, class Matrix, class R>
  GBIO_STEP static void complete(Team& team, const Matrix& a, Part part, R factor, bool is_finite) {
    using T = typename Matrix::Element;
    for_each_element(team, a, [&](int i, int j) {
      if (!holds(part, i, j)) return;
      const T element = is_finite ? scaled(a(i, j), factor) : T{};
      a(i, j) = element;
      a(j, i) = i == j ? from_real<T>(real_part(element)) : conjugated(element);
    });
  }

  // Leaves the reflector that clears column j below its subdiagonal, and its factor in tau[j + 1].
  template <class Team, class Matrix, class Values, class T>
  GBIO_STEP static void tridiagonalise(Team& team, const Matrix& a, const Values& diagonal,
                                       const Work<T>& work) {
    using R = Real<T>;
    constexpr R kNegligible = std::numeric_limits<R>::min() / std::numeric_limits<R>::epsilon();
    const int n = a.rows;
    GBIO_NO_UNROLL
    for (int j = 0; j + 1 < n; ++j) {
      T head = a(j + 1, j);
      R squares = 0;
      GBIO_NO_UNROLL
      for (int i = j + 2 + team.rank; i < n; i += team.size) squares += squared_modulus(a(i, j));
      squares = team.sum(squares);
      if (squared_modulus(head) + squares < kNegligible) head = T{}, squares = 0;
      const auto reflector = Reflector<T>::of(head, squares);
      GBIO_NO_UNROLL
      for (int i = team.rank; i < work.length; i += team.size) {
        T element = from_real<T>(i == j + 1 ? 1 : 0);
        if (i > j + 1 && i < n) a(i, j) = element = a(i, j) * reflector.tail_factor;
        work.v()(0, i) = element;
        work.w()(0, i) = T{};
      }
      if (team.rank == 0) {
        work.beside()[j] = reflector.beta;
        work.tau()[j + 1] = reflector.tau;
      }
      team.sync();
      reflect_both_sides(team, a, j + 1, reflector.tau, work.v(), work.w());
    }
    if (team.rank == 0) work.tau()[0] = T{};
    GBIO_NO_UNROLL
    for (int i = team.rank; i < n; i += team.size) diagonal(i) = real_part(a(i, i));
    team.sync();
  }

  // Replaces the square from `first` on with H^H A H. Outside it, v and w are 0.
  template <class Team, class Matrix, class T>
  GBIO_STEP static void reflect_both_sides(Team& team, const Matrix& a, int first, T tau,
                                           const Tile<T>& v, const Tile<T>& w) {
    const int n = a.rows;
    T overlap{};
    GBIO_NO_UNROLL
    for (int i = first + team.rank; i < n; i += team.size) {
      T sum{};
      GBIO_NO_UNROLL
      for (int col = first & -kPanel; col < n; col += kPanel) {
        const Quad<T> row = a.load(i, col);
        const Quad<T> part = v.load(0, col);
        GBIO_UNROLL
        for (int c = 0; c < kPanel; ++c) {
          if (col + c < n) sum = plus_product(sum, row[c], part[c]);
        }
      }
      w(0, i) = tau * sum;
      overlap = plus_product(overlap, conjugated(tau * sum), v(0, i));
    }
    const T correction = scaled(tau * team.sum(overlap), 0.5);
    GBIO_NO_UNROLL
    for (int i = first + team.rank; i < n; i += team.size) {
      w(0, i) = minus_product(w(0, i), correction, v(0, i));
    }
    team.sync();
    GBIO_NO_UNROLL
    for (int i = first + team.rank; i < n; i += team.size) {
      const T own_v = v(0, i);
      const T own_w = w(0, i);
      GBIO_NO_UNROLL
      for (int col = first & -kPanel; col < n; col += kPanel) {
        Quad<T> row = a.load(i, col);
        const Quad<T> other_v = v.load(0, col);
        const Quad<T> other_w = w.load(0, col);
        GBIO_UNROLL
        for (int c = 0; c < kPanel; ++c) {
          row[c] = minus_product(row[c], own_v, conjugated(other_w[c]));
          row[c] = minus_product(row[c], own_w, conjugated(other_v[c]));
        }
        a.store(i, col, row);
      }
    }
    team.sync();
  }

  // Moves each reflector one column to the right, where a QR factorisation would have it.
  template <class Team, class Matrix>
  GBIO_STEP static void shift_reflectors(Team& team, const Matrix& a) {
    GBIO_NO_UNROLL
    for (int i = team.rank; i < a.rows; i += team.size) {
      GBIO_NO_UNROLL
      for (int j = i - 1; j > 0; --j) a(i, j) = a(i, j - 1);
      a(i, 0) = {};
    }
    team.sync();
  }

  template <class Team, class Matrix>
  GBIO_STEP static void transpose(Team& team, const Matrix& a) {
    for_each_element(team, a, [&](int i, int j) {
      if (i <= j) return;
      const auto kept = a(i, j);
      a(i, j) = a(j, i);
      a(j, i) = kept;
    });
  }

  // The first thread does a sweep, while the rotations of the one before are applied to the rows of
  // `vectors`. Returns, to the first thread, how many values were not found.
  template <class Team, class Matrix, class Values, class T>
  GBIO_STEP static int diagonalise(Team& team, const Matrix& vectors, const Values& values,
                                   const Work<T>& work, bool wants_vectors) {
    using Solver = Tridiagonal<Values>;
    using Rotation = typename Solver::Rotation;
    Solver solver{values, work.beside()};
    typename Solver::Sweep sweep{0, 0};
    const int skipped = team.size > kWarpLanes ? kWarpLanes : 0;  // The first thread's warp.
    const int first_col = team.rank < skipped ? vectors.cols : kPanel * (team.rank - skipped);
    GBIO_NO_UNROLL
    for (int turn = 0;; turn = 1 - turn) {
      const int cols = wants_vectors && sweep.end > 0 ? vectors.cols : 0;
      GBIO_NO_UNROLL
      for (int col = first_col; col < cols; col += kPanel * (team.size - skipped)) {
        rotate(vectors, col, sweep.first, sweep.end, work.template rotations<Rotation>(1 - turn));
      }
      if (team.rank == 0) sweep = solver.sweep(work.template rotations<Rotation>(turn));
      sweep = team.from_first(sweep);
      if (!team.any_team(sweep.end > 0)) return solver.unconverged();
    }
  }

  // Applies the rotations of a sweep to one quad of each row.
  template <class Matrix, class Rotation, class T = typename Matrix::Element>
  GBIO_STEP static void rotate(const Matrix& vectors, int col, int first, int end,
                               const Rotation* rotations) {
    Quad<T> carried = vectors.load(end, col);
    GBIO_UNROLL_TWICE
    for (int i = end - 1; i >= first; --i) {
      const auto [cosine, sine] = rotations[i];
      const Quad<T> above = vectors.load(i, col);
      Quad<T> finished;
      GBIO_UNROLL
      for (int c = 0; c < kPanel; ++c) {
        finished[c] = scaled(above[c], sine) + scaled(carried[c], cosine);
        carried[c] = scaled(above[c], cosine) - scaled(carried[c], sine);
      }
      vectors.store(i + 1, col, finished);
    }
    vectors.store(first, col, carried);
  }

  // Sorts by selection, which moves each row of `vectors` once.
  template <class Team, class Matrix, class Values, class R = typename Values::Element>
  GBIO_STEP static void sort(Team& team, const Matrix& vectors, const Values& values,
                             bool wants_vectors) {
    GBIO_NO_UNROLL
    for (int i = 0; i + 1 < values.rows; ++i) {
      Candidate<Key<R>> least{std::numeric_limits<Key<R>>::min(), i};
      GBIO_NO_UNROLL
      for (int j = i + team.rank; j < values.rows; j += team.size) {
        least.consider(values(j) < 0 ? key_of(values(j)) : -key_of(values(j)), j);
      }
      const int partner = team.winner(least);
      if (team.rank == 0) {
        const R kept = values(i);
        values(i) = values(partner);
        values(partner) = kept;
      }
      if (wants_vectors) swap_rows(team, vectors, i, partner);
      team.sync();
    }
  }
};

}  // namespace gbio::detail::factor
