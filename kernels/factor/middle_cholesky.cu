// Cholesky's factorisation in the registers of a block; see middle.cuh.
//
// Work split: the threads form a square, which is repeated over the lower triangle. Those of one
//   column are in one warp.
// Invariants: what lies above the diagonal, or before the first row, is arbitrary, and no result
//   depends on it.
#include "kernels/factor/middle.cuh"

namespace gbio::detail::factor {
namespace {

template <class T, int kIndex>
using CholeskySquare = MiddleSquare<Method::cholesky, T, kMiddleCholeskyShapes[kIndex].order,
                                    kMiddleCholeskyShapes[kIndex].team>;

template <class T, int kIndex>
class MiddleCholesky : public CholeskySquare<T, kIndex> {
  using Square = CholeskySquare<T, kIndex>;
  using Square::kOrder;
  static constexpr int kPhases = 8;
  static constexpr int kSide = kOrder / kPhases;
  static_assert(kSide * kSide == Square::kTeam);

 public:
  static constexpr int kShapes = kMiddleCholeskyShapes.size();
  static constexpr int kNumbers = kPhases * (kPhases + 1) / 2;
  template <class>
  using Item = T;

  GBIO_DEVICE static int run(Team& team, const Job& job, const Entry<Tile, T, T>& entry) {
    int info = 0;
    if (job.steps.factor) {
      MiddleCholesky{team, entry.a}.factor();
      info = Square::first_on_diagonal(entry.a, [](T root) { return !(root > 0); });
    }
    if (job.steps.solve) Square::solve(entry.a, entry.b);
    return info;
  }

 private:
  GBIO_DEVICE MiddleCholesky(const Team& team, const Tile<T>& a)
      : a_(a), skipped_(kOrder - a.rows), row_(team.rank % kSide), col_(team.rank / kSide) {
    for_own([&](T& element, int i, int j) { element = a(max(i, 0), max(j, 0)); });
  }

  GBIO_DEVICE void factor() {
#pragma unroll
    for (int phase = 0; phase < kPhases; ++phase) {
#pragma unroll 1
      for (int step = max(skipped_ - phase * kSide, 0); step < kSide; ++step) {
        T* column = Square::post_of(step).column;
        if (Square::own_warp() == step * kSide / warp::kLanes) finish_column(phase, step, column);
        __syncthreads();
        update(phase, step, column);
      }
    }
    for_own([&](const T& element, int i, int j) {
      if (j >= 0 && i >= j) a_(i, j) = element;
    });
    __syncthreads();
  }

  GBIO_DEVICE void finish_column(int phase, int step, T* column) {
    const Root<T> root = root_of(warp::from(own_[phase][phase], step * (kSide + 1)));
    if (col_ != step) return;
#pragma unroll
    for (int s = 0; s < kPhases; ++s) {
      if (s >= phase) column[s * kSide + row_] = own_[s][phase] *= root.inverse;
    }
    if (row_ == step) own_[phase][phase] = root.value;
  }

  GBIO_DEVICE void update(int phase, int step, const T* column) {
    T left[kPhases];
#pragma unroll
    for (int s = 0; s < kPhases; ++s) {
      if (s >= phase) left[s] = column[s * kSide + row_];
    }
#pragma unroll
    for (int t = 0; t < kPhases; ++t) {
      if (t < phase) continue;
      const T above = column[t * kSide + col_];
#pragma unroll
      for (int s = 0; s < kPhases; ++s) {
        if (s >= t && (t > phase || col_ > step)) own_[s][t] -= left[s] * above;
      }
    }
  }

  // Calls body(element, its row, its column).
  template <class Body>
  GBIO_DEVICE void for_own(const Body& body) {
#pragma unroll
    for (int s = 0; s < kPhases; ++s) {
#pragma unroll
      for (int t = 0; t < kPhases; ++t) {
        if (t <= s) body(own_[s][t], s * kSide + row_ - skipped_, t * kSide + col_ - skipped_);
      }
    }
  }

  const Tile<T>& a_;
  const int skipped_;
  const int row_, col_;  // In the square of threads.
  T own_[kPhases][kPhases];
};

}  // namespace

Kernel<TeamArgs> middle_cholesky_kernel(NumberType type, int index) {
  return register_kernel<MiddleCholesky>(type, index);
}

}  // namespace gbio::detail::factor
