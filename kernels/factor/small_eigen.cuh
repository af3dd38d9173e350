// Eigenvalues and vectors of the smallest real matrices, by Jacobi's method in registers.
//
// Work split: a thread has one entry. A round rotates the planes (0, 1), (2, 3) and so on, which do
//   not wait for each other, and then renumbers the rows as a round-robin tournament does. So the
//   code of one round serves for all, and after a whole sweep the rows are in their first order.
// Memory: as in small.cuh. The matrix is scaled by a power of two to a largest element near 1.
// Invariants:
//   - Rows past the order are 0, so no rotation touches them.
//   - A negligible element is not rotated away. So an entry's results do not depend on how long the
//     others of its warp take.
#pragma once

#include "kernels/factor/small.cuh"

namespace gbio::detail::factor {

template <class T, class Orders>
class SmallEigen : public SmallSquare<Method::eigen, T, Orders> {
  using Square = SmallSquare<Method::eigen, T, Orders>;
  using Square::kOrder;

 public:
  static constexpr int kNumbers = 2 * kOrder * kOrder;
  template <class>
  using Item = T;

  GBIO_DEVICE static int run(Team&, const Job& job, const Entry<Tile, T, T>& entry) {
    const Tile<T>& a = entry.a;
    SmallEigen solver;
    const T unit = solver.load(job.part == Part::lower ? a : a.transposed());
#pragma unroll 1
    for (int sweep = 0; sweep < kMostSweeps && warp::any(!solver.is_diagonal()); ++sweep) {
#pragma unroll 1
      for (int round = 0; round < kRounds; ++round) {
#pragma unroll
        for (int p = 0; p + 1 < kOrder; p += 2) solver.rotate(p, p + 1);
        solver.renumber();
      }
    }
    solver.store(a, entry.list, unit);
    return unit == unit && solver.is_diagonal() ? 0 : a.rows;
  }

 private:
  static constexpr int kMostSweeps = 30;
  static constexpr int kRounds = kOrder % 2 == 0 ? kOrder - 1 : kOrder;
  static constexpr T kNegligible = std::numeric_limits<T>::epsilon() / 4;

  GBIO_DEVICE T& at(int i, int j) { return i >= j ? lower_[i][j] : lower_[j][i]; }

  // Returns what the matrix was divided by. If it is not finite, that is NaN and the matrix is 0.
  GBIO_DEVICE T load(const Tile<T>& a) {
    Key<T> largest = 0;
    for_lower([&](int i, int j) {
      lower_[i][j] = Square::has(a, i) ? a(i, j) : 0;
      largest = max(largest, key_of(lower_[i][j]));
    });
    const bool is_finite = largest < key_of(std::numeric_limits<T>::infinity());
    const auto scale = Scale<T>::of(largest);
    for_lower([&](int i, int j) {
      lower_[i][j] = is_finite ? lower_[i][j] * scale.inverse : 0;
      vectors_[i][j] = vectors_[j][i] = i == j ? 1 : 0;
    });
    return is_finite ? scale.unit : std::numeric_limits<T>::quiet_NaN();
  }

  GBIO_DEVICE bool is_diagonal() const {
    bool result = true;
    for_lower([&](int i, int j) { result &= i == j || std::fabs(lower_[i][j]) <= kNegligible; });
    return result;
  }

  GBIO_DEVICE void rotate(int p, int q) {
    const bool is_needed = std::fabs(at(q, p)) > kNegligible;
    const T coupling = is_needed ? at(q, p) : 0;
    const T half_gap = is_needed ? (at(q, q) - at(p, p)) / 2 : 1;
    const T per_diameter = root_of(half_gap * half_gap + coupling * coupling).inverse / 2;
    const Root<T> cosine = root_of(T{0.5} + std::fabs(half_gap) * per_diameter);
    const T sine = coupling * std::copysign(per_diameter, half_gap) * cosine.inverse;
    const T shift = sine * cosine.inverse * coupling;
    at(p, p) -= shift;
    at(q, q) += shift;
    at(q, p) = 0;
    const auto turn = [&](T& first, T& second) {
      const T kept = first;
      first = cosine.value * kept - sine * second;
      second = sine * kept + cosine.value * second;
    };
#pragma unroll
    for (int i = 0; i < kOrder; ++i) {
      if (i != p && i != q) turn(at(i, p), at(i, q));
      turn(vectors_[p][i], vectors_[q][i]);
    }
  }

  // The row that becomes row i. Even rows move up and odd ones down, around row 0 if the order is
  // even.
  GBIO_DEVICE static constexpr int source_of(int i) {
    if (kOrder == 3) return (i + 1) % 3;
    if (i == 0) return 0;
    if (i % 2 == 0) return i == 2 ? 1 : i - 2;
    return i == kOrder - 1 ? kOrder - 2 : i + 2;
  }

  GBIO_DEVICE void renumber() {
    SmallEigen old = *this;
    for_lower([&](int i, int j) {
      lower_[i][j] = old.at(source_of(i), source_of(j));
      vectors_[i][j] = old.vectors_[source_of(i)][j];
      vectors_[j][i] = old.vectors_[source_of(j)][i];
    });
  }

  // Each value goes where the count of those before it says.
  GBIO_DEVICE void store(const Tile<T>& a, const Tile<T>& values, T unit) const {
#pragma unroll
    for (int j = 0; j < kOrder; ++j) {
      if (!Square::has(a, j)) break;
      int place = 0;
#pragma unroll
      for (int i = 0; i < kOrder; ++i) {
        const bool is_before = i < j ? lower_[i][i] <= lower_[j][j] : lower_[i][i] < lower_[j][j];
        if (i != j && Square::has(a, i) && is_before) ++place;
      }
      values(place) = lower_[j][j] * unit;
#pragma unroll
      for (int i = 0; i < kOrder; ++i) {
        if (Square::has(a, i)) a(i, place) = vectors_[j][i];
      }
    }
  }

  template <class Body>
  GBIO_DEVICE static void for_lower(const Body& body) {
#pragma unroll
    for (int i = 0; i < kOrder; ++i) {
#pragma unroll
      for (int j = 0; j < kOrder; ++j) {
        if (j <= i) body(i, j);
      }
    }
  }

  T lower_[kOrder][kOrder] = {};
  T vectors_[kOrder][kOrder];  // By rows.
};

}  // namespace gbio::detail::factor
