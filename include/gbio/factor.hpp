/// @file
/// LU, Cholesky, QR and symmetric eigenvalues of batches of matrices, under LAPACK's names.
///
/// Elements are `float`, `double` or their `std::complex`. Each matrix has its own order, `ld` and
/// stride. Factors are stored as LAPACK stores them, and pivots count from 1 as LAPACK's do.
/// Factors that are only read may be a batch of one, or have stride 0, and then serve every entry.
/// `gbio/ragged_factor.hpp` adds unequal sizes and arrays of pointers.
///
/// `info` has one element for each entry: 0 for success, or the positive value that the routine
/// describes. An entry that fails, or holds a NaN, affects no other.
///
/// With a GPU context a call enqueues on the context's stream and returns. With a CPU context it
/// returns once the results are complete. Each routine is a function, and a `Routine` for graphs
/// and tuning. All of them throw `InvalidArgument`, before anything is written, if shapes disagree,
/// a layout is invalid, a needed pointer is null, elements of an output overlap, or an output
/// starts where another operand does.
#pragma once

#include <cstdint>

#include "gbio/detail/factor_routine.hpp"
#include "gbio/status.hpp"

namespace gbio {

/// Whether `syev` finds eigenvectors too.
enum class Spectrum { values, vectors };

/// The largest order that `syev` takes.
constexpr std::int64_t kMaxEigenOrder = 256;

/// The call of `getrf` with these arguments.
class Getrf : public detail::FactorRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Getrf(A&& a, VectorBatch<std::int32_t> pivots, Span<std::int32_t> info)
      : FactorRoutine({detail::FactorOp::getrf,
                       detail::factor_type<T>(),
                       detail::output<MatrixBatch<T>>(a),
                       pivots,
                       {},
                       detail::per_entry(info)}) {}
};

/// The call of `getrs` with these arguments.
class Getrs : public detail::FactorRoutine {
 public:
  template <class B, class T = detail::ValueOf<B>>
  Getrs(Op op, detail::Given<MatrixBatch<const T>> a, VectorBatch<const std::int32_t> pivots, B&& b)
      : FactorRoutine({detail::FactorOp::getrs, detail::factor_type<T>(), a, pivots,
                       detail::output<MatrixBatch<T>>(b)}) {
    call_.op = op;
  }
};

/// The call of `gesv` with these arguments.
class Gesv : public detail::FactorRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Gesv(A&& a, VectorBatch<std::int32_t> pivots, detail::Given<MatrixBatch<T>> b,
       Span<std::int32_t> info)
      : FactorRoutine({detail::FactorOp::gesv, detail::factor_type<T>(),
                       detail::output<MatrixBatch<T>>(a), pivots, b, detail::per_entry(info)}) {}
};

/// The call of `getri` with these arguments.
class Getri : public detail::FactorRoutine {
 public:
  template <class B, class T = detail::ValueOf<B>>
  Getri(detail::Given<MatrixBatch<const T>> a, VectorBatch<const std::int32_t> pivots, B&& inverse,
        Span<std::int32_t> info)
      : FactorRoutine({detail::FactorOp::getri, detail::factor_type<T>(), a, pivots,
                       detail::output<MatrixBatch<T>>(inverse), detail::per_entry(info)}) {}
};

/// The call of `logdet` with these arguments.
class Logdet : public detail::FactorRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Logdet(const A& a, VectorBatch<const std::int32_t> pivots, detail::Given<Span<T>> sign,
         Span<RealOf<T>> log_modulus)
      : FactorRoutine(
            {detail::FactorOp::logdet, detail::factor_type<T>(), MatrixBatch<const T>(a), pivots}) {
    call_.sign = detail::per_entry(sign);
    call_.log_modulus = detail::per_entry(log_modulus);
  }
};

/// The call of `potrf` with these arguments.
class Potrf : public detail::FactorRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Potrf(Triangle triangle, A&& a, Span<std::int32_t> info)
      : FactorRoutine({detail::FactorOp::potrf,
                       detail::factor_type<T>(),
                       detail::output<MatrixBatch<T>>(a),
                       {},
                       {},
                       detail::per_entry(info),
                       triangle}) {}
};

/// The call of `potrs` with these arguments.
class Potrs : public detail::FactorRoutine {
 public:
  template <class B, class T = detail::ValueOf<B>>
  Potrs(Triangle triangle, detail::Given<MatrixBatch<const T>> a, B&& b)
      : FactorRoutine({detail::FactorOp::potrs,
                       detail::factor_type<T>(),
                       a,
                       {},
                       detail::output<MatrixBatch<T>>(b),
                       {},
                       triangle}) {}
};

/// The call of `posv` with these arguments.
class Posv : public detail::FactorRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Posv(Triangle triangle, A&& a, detail::Given<MatrixBatch<T>> b, Span<std::int32_t> info)
      : FactorRoutine({detail::FactorOp::posv,
                       detail::factor_type<T>(),
                       detail::output<MatrixBatch<T>>(a),
                       {},
                       b,
                       detail::per_entry(info),
                       triangle}) {}
};

/// The call of `geqrf` with these arguments.
class Geqrf : public detail::FactorRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Geqrf(A&& a, detail::Given<VectorBatch<T>> tau)
      : FactorRoutine({detail::FactorOp::geqrf, detail::factor_type<T>(),
                       detail::output<MatrixBatch<T>>(a), tau}) {}
};

/// The call of `orgqr` with these arguments.
class Orgqr : public detail::FactorRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Orgqr(A&& a, detail::Given<VectorBatch<const T>> tau)
      : FactorRoutine({detail::FactorOp::orgqr, detail::factor_type<T>(),
                       detail::output<MatrixBatch<T>>(a), tau}) {}
};

/// The call of `ormqr` with these arguments.
class Ormqr : public detail::FactorRoutine {
 public:
  template <class C, class T = detail::ValueOf<C>>
  Ormqr(Side side, Op op, detail::Given<MatrixBatch<const T>> a,
        detail::Given<VectorBatch<const T>> tau, C&& c)
      : FactorRoutine({detail::FactorOp::ormqr, detail::factor_type<T>(), a, tau,
                       detail::output<MatrixBatch<T>>(c)}) {
    call_.op = op;
    call_.side = side;
  }
};

/// The call of `gels` with these arguments.
class Gels : public detail::FactorRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Gels(A&& a, detail::Given<MatrixBatch<T>> b, Span<std::int32_t> info)
      : FactorRoutine({detail::FactorOp::gels,
                       detail::factor_type<T>(),
                       detail::output<MatrixBatch<T>>(a),
                       {},
                       b,
                       detail::per_entry(info)}) {}
};

/// The call of `syev` with these arguments.
class Syev : public detail::FactorRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Syev(Spectrum spectrum, Triangle triangle, A&& a, VectorBatch<RealOf<T>> values,
       Span<std::int32_t> info)
      : FactorRoutine({detail::FactorOp::syev,
                       detail::factor_type<T>(),
                       detail::output<MatrixBatch<T>>(a),
                       values,
                       {},
                       detail::per_entry(info),
                       triangle}) {
    call_.vectors = spectrum != Spectrum::values;
  }
};

/// Factors each m x n matrix as P * L * U, with partial pivoting.
///
/// @param a       Replaced with U, and below the diagonal with L, whose own diagonal is all ones.
/// @param pivots  min(m, n) for each entry: row i was exchanged with row `pivots(e, i) - 1`.
/// @param info    j if U(j, j), counted from 1, is the first exact zero. The factors are complete
///                even then.
template <class A, class = detail::ValueOf<A>>
void getrf(const Context& ctx, A&& a, VectorBatch<std::int32_t> pivots, Span<std::int32_t> info) {
  Getrf{a, pivots, info}.run(ctx);
}

/// Solves op(A) * x = b with the results of `getrf` for a square A, and replaces b with x.
template <class B, class T = detail::ValueOf<B>>
void getrs(const Context& ctx, Op op, detail::Given<MatrixBatch<const T>> a,
           VectorBatch<const std::int32_t> pivots, B&& b) {
  Getrs{op, a, pivots, b}.run(ctx);
}

/// Does `getrf` and `getrs`, for small systems in one pass over memory. Where `info` is not 0, b
/// holds no solution.
template <class A, class T = detail::ValueOf<A>>
void gesv(const Context& ctx, A&& a, VectorBatch<std::int32_t> pivots,
          detail::Given<MatrixBatch<T>> b, Span<std::int32_t> info) {
  Gesv{a, pivots, b, info}.run(ctx);
}

/// Writes the inverse of each matrix, given the results of `getrf`. `info` is as in `getrf`, and
/// where it is not 0 there is no inverse.
template <class B, class T = detail::ValueOf<B>>
void getri(const Context& ctx, detail::Given<MatrixBatch<const T>> a,
           VectorBatch<const std::int32_t> pivots, B&& inverse, Span<std::int32_t> info) {
  Getri{a, pivots, inverse, info}.run(ctx);
}

/// Finds each determinant as sign * exp(log_modulus), given the results of `getrf`. A singular
/// matrix has sign 0 and the logarithm minus infinity.
///
/// With no pivots, `{}`, it is the determinant of a triangular matrix such as a Cholesky factor.
template <class A, class T = detail::ValueOf<A>>
void logdet(const Context& ctx, const A& a, VectorBatch<const std::int32_t> pivots,
            detail::Given<Span<T>> sign, Span<RealOf<T>> log_modulus) {
  Logdet{a, pivots, sign, log_modulus}.run(ctx);
}

/// Factors each symmetric or Hermitian positive definite matrix as L * L^H, or as U^H * U.
///
/// @param triangle  The half of a that is read and replaced. The other is left alone.
/// @param info      j if the leading minor of order j is the first that is not positive, or is NaN.
///                  Only the first j - 1 rows and columns then hold a factor.
template <class A, class = detail::ValueOf<A>>
void potrf(const Context& ctx, Triangle triangle, A&& a, Span<std::int32_t> info) {
  Potrf{triangle, a, info}.run(ctx);
}

/// Solves A * x = b with the result of `potrf`, and replaces b with x.
template <class B, class T = detail::ValueOf<B>>
void potrs(const Context& ctx, Triangle triangle, detail::Given<MatrixBatch<const T>> a, B&& b) {
  Potrs{triangle, a, b}.run(ctx);
}

/// Does `potrf` and `potrs`, for small systems in one pass over memory. Where `info` is not 0, b
/// holds no solution.
template <class A, class T = detail::ValueOf<A>>
void posv(const Context& ctx, Triangle triangle, A&& a, detail::Given<MatrixBatch<T>> b,
          Span<std::int32_t> info) {
  Posv{triangle, a, b, info}.run(ctx);
}

/// Factors each m x n matrix as Q * R, where Q is a product of min(m, n) Householder reflectors.
///
/// @param a    Replaced with R, and below the diagonal with the reflectors' vectors.
/// @param tau  Receives the reflectors' factors.
template <class A, class T = detail::ValueOf<A>>
void geqrf(const Context& ctx, A&& a, detail::Given<VectorBatch<T>> tau) {
  Geqrf{a, tau}.run(ctx);
}

/// Replaces each m x n matrix, n <= m, with the first n columns of Q. Its first `tau.n()` columns
/// hold reflectors from `geqrf`. For complex types this is LAPACK's `ungqr`.
template <class A, class T = detail::ValueOf<A>>
void orgqr(const Context& ctx, A&& a, detail::Given<VectorBatch<const T>> tau) {
  Orgqr{a, tau}.run(ctx);
}

/// Replaces c with op(Q) * c (`Side::left`) or c * op(Q), for the Q of the first `tau.n()`
/// reflectors in a. For complex types this is LAPACK's `unmqr`.
template <class C, class T = detail::ValueOf<C>>
void ormqr(const Context& ctx, Side side, Op op, detail::Given<MatrixBatch<const T>> a,
           detail::Given<VectorBatch<const T>> tau, C&& c) {
  Ormqr{side, op, a, tau, c}.run(ctx);
}

/// For each m x n matrix of full rank, finds the x that minimises |a * x - b|, or if m < n the
/// shortest x with a * x = b.
///
/// @param a     Replaced with its QR factors, or if m < n with its LQ factors.
/// @param b     Has max(m, n) rows. The first m are read, and the first n receive x. If m > n, the
///              others have the norm of the residual.
/// @param info  j if element j of the triangular factor's diagonal, counted from 1, is the first
///              exact zero. b then holds no solution.
template <class A, class T = detail::ValueOf<A>>
void gels(const Context& ctx, A&& a, detail::Given<MatrixBatch<T>> b, Span<std::int32_t> info) {
  Gels{a, b, info}.run(ctx);
}

/// Finds the eigenvalues of each symmetric or Hermitian matrix, of order up to `kMaxEigenOrder`.
/// For complex types this is LAPACK's `heev`.
///
/// @param triangle  The half of a that is read.
/// @param a         With `Spectrum::vectors`, its columns become the orthonormal eigenvectors.
///                  Otherwise all of it is unspecified afterwards.
/// @param values    Receives the eigenvalues in ascending order.
/// @param info      Positive if the iteration did not converge. A matrix that holds an infinity or
///                  a NaN gets its order here, and NaN for every eigenvalue.
template <class A, class T = detail::ValueOf<A>>
void syev(const Context& ctx, Spectrum spectrum, Triangle triangle, A&& a,
          VectorBatch<RealOf<T>> values, Span<std::int32_t> info) {
  Syev{spectrum, triangle, a, values, info}.run(ctx);
}

}  // namespace gbio
