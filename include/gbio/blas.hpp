/// @file
/// Level 1 and 2 routines on strided batches, for `float`, `double`, their `std::complex` types,
/// `half` and `bfloat16`.
///
/// Each routine is a function that runs at once, and a `Routine` class with the same arguments for
/// graphs and tuning. An operand is a view, or anything that converts to one. All of them share:
///
/// - **Ordering.** On a GPU context a call enqueues on the context's stream and returns; it can be
///   captured. On a CPU context it returns with the results complete. Operands and scalars in
///   memory must be accessible to that back end.
/// - **Batches.** All operands have the same `batch_count`, except that an input of one
///   entry serves every entry. Each operand has a layout of its own, and an input may have a
///   stride or increment of 0. With nothing to write, a call succeeds and its pointers may be
///   null.
/// - **Failures.** `InvalidArgument` names the routine, the argument and its value. It comes
///   before anything is written, for sizes that are negative, differ or overflow, a null or
///   misaligned pointer, or an output whose elements overlap. A failed launch throws `DeviceError`.
/// - **Aliasing.** Inputs may overlap each other. An output may be identical to an input of the
///   element-wise routines, from copy to divide. Elsewhere the same start address is refused. Other
///   overlap is undefined.
/// - **Arithmetic.** `half` and `bfloat16` are computed in `float` and rounded once.
#pragma once

#include <cstdint>

#include "gbio/detail/blas_routine.hpp"

namespace gbio {

/// Options of the routines that form sums. Whatever they are, the same build, GPU model, launch
/// parameters and arguments give the same bits on every run.
struct SumOptions {
  /// Makes the order of each sum depend on its length and type alone: not on tuning, layout,
  /// alignment, the batch count or the position in the batch. It may cost speed.
  bool reproducible = false;
};

/// Options of `divide`.
struct DivideOptions {
  /// Makes the quotient 0 wherever x is 0, even if y is too. An iterative solver then leaves the
  /// entries alone that have converged exactly, where 0 / 0 would fill them with NaN.
  bool keep_zeros = false;
};

/// A call of `copy`.
class Copy final : public detail::MapRoutine {
 public:
  template <class Y, class T = detail::ValueOf<Y>>
  Copy(detail::VectorIn<T> x, Y&& y)
      : MapRoutine({detail::BlasOp::copy, detail::NumberTraits<T>::type, x,
                    detail::output<VectorBatch<T>>(y)}) {}
};

/// y = x, bit for bit.
template <class Y, class T = detail::ValueOf<Y>>
void copy(const Context& ctx, detail::VectorIn<T> x, Y&& y) {
  Copy(x, y).run(ctx);
}

/// A call of `swap`.
class Swap final : public detail::MapRoutine {
 public:
  template <class Y, class T = detail::ValueOf<Y>>
  Swap(detail::Given<VectorBatch<T>> x, Y&& y)
      : MapRoutine({detail::BlasOp::swap, detail::NumberTraits<T>::type, x,
                    detail::output<VectorBatch<T>>(y)}) {}
};

/// Exchanges x and y, bit for bit.
template <class Y, class T = detail::ValueOf<Y>>
void swap(const Context& ctx, detail::Given<VectorBatch<T>> x, Y&& y) {
  Swap(x, y).run(ctx);
}

/// A call of `scal`.
class Scal final : public detail::MapRoutine {
 public:
  template <class X, class T = detail::ValueOf<X>>
  Scal(detail::ScalarIn<T> alpha, X&& x)
      : MapRoutine({detail::BlasOp::scal,
                    detail::NumberTraits<T>::type,
                    detail::output<VectorBatch<T>>(x),
                    {},
                    alpha}) {}
};

/// x = alpha * x. An alpha of 0 multiplies like any other, so NaN and infinity give NaN.
template <class X, class T = detail::ValueOf<X>>
void scal(const Context& ctx, detail::ScalarIn<T> alpha, X&& x) {
  Scal(alpha, x).run(ctx);
}

/// A call of `axpy`.
class Axpy final : public detail::MapRoutine {
 public:
  template <class Y, class T = detail::ValueOf<Y>>
  Axpy(detail::ScalarIn<T> alpha, detail::VectorIn<T> x, Y&& y)
      : MapRoutine({detail::BlasOp::axpy, detail::NumberTraits<T>::type, x,
                    detail::output<VectorBatch<T>>(y), alpha}) {}
};

/// y = alpha * x + y, fused. Where alpha is 0, y keeps its bits whatever x holds.
template <class Y, class T = detail::ValueOf<Y>>
void axpy(const Context& ctx, detail::ScalarIn<T> alpha, detail::VectorIn<T> x, Y&& y) {
  Axpy(alpha, x, y).run(ctx);
}

/// A call of `axpby`.
class Axpby final : public detail::MapRoutine {
 public:
  template <class Y, class T = detail::ValueOf<Y>>
  Axpby(detail::ScalarIn<T> alpha, detail::VectorIn<T> x, detail::ScalarIn<T> beta, Y&& y)
      : MapRoutine({detail::BlasOp::axpby,
                    detail::NumberTraits<T>::type,
                    x,
                    detail::output<VectorBatch<T>>(y),
                    alpha,
                    {},
                    beta}) {}
};

/// y = alpha * x + beta * y. Where alpha is 0, x has no effect; where beta is 0, the old y has
/// none.
template <class Y, class T = detail::ValueOf<Y>>
void axpby(const Context& ctx, detail::ScalarIn<T> alpha, detail::VectorIn<T> x,
           detail::ScalarIn<T> beta, Y&& y) {
  Axpby(alpha, x, beta, y).run(ctx);
}

/// A call of `multiply`.
class Multiply final : public detail::MapRoutine {
 public:
  template <class Z, class T = detail::ValueOf<Z>>
  Multiply(detail::VectorIn<T> x, detail::VectorIn<T> y, Z&& z)
      : MapRoutine({detail::BlasOp::multiply,
                    detail::NumberTraits<T>::type,
                    x,
                    y,
                    {},
                    {},
                    {},
                    Op::none,
                    detail::output<VectorBatch<T>>(z)}) {}
};

/// z = x * y, element by element.
template <class Z, class T = detail::ValueOf<Z>>
void multiply(const Context& ctx, detail::VectorIn<T> x, detail::VectorIn<T> y, Z&& z) {
  Multiply(x, y, z).run(ctx);
}

/// A call of `divide`.
class Divide final : public detail::MapRoutine {
 public:
  template <class Z, class T = detail::ValueOf<Z>>
  Divide(detail::VectorIn<T> x, detail::VectorIn<T> y, Z&& z, DivideOptions options = {})
      : MapRoutine({detail::BlasOp::divide,
                    detail::NumberTraits<T>::type,
                    x,
                    y,
                    {},
                    {},
                    {},
                    Op::none,
                    detail::output<VectorBatch<T>>(z),
                    options.keep_zeros}) {}
};

/// z = x / y, element by element.
template <class Z, class T = detail::ValueOf<Z>>
void divide(const Context& ctx, detail::VectorIn<T> x, detail::VectorIn<T> y, Z&& z,
            DivideOptions options = {}) {
  Divide(x, y, z, options).run(ctx);
}

/// A call of `dot`.
class Dot final : public detail::ReduceRoutine {
 public:
  template <class X, class T = detail::ValueOf<X>>
  Dot(const X& x, detail::VectorIn<T> y, detail::Given<Span<T>> result, SumOptions options = {})
      : ReduceRoutine(detail::BlasOp::dot, VectorBatch<const T>(x), y, result,
                      options.reproducible) {}
  template <class X, class T = detail::NarrowValueOf<X>>
  Dot(const X& x, detail::VectorIn<T> y, Span<float> result, SumOptions options = {})
      : ReduceRoutine(detail::BlasOp::dot, VectorBatch<const T>(x), y, result,
                      options.reproducible) {}
};

/// result[b] = the sum of x[b][i] * y[b][i], or 0 if n is 0.
///
/// Here and below, `result` has one element for each entry, in the back end's memory.
template <class X, class T = detail::ValueOf<X>>
void dot(const Context& ctx, const X& x, detail::VectorIn<T> y, detail::Given<Span<T>> result,
         SumOptions options = {}) {
  Dot(x, y, result, options).run(ctx);
}

/// The same for 16-bit vectors, with sums that stay in `float`.
template <class X, class T = detail::NarrowValueOf<X>>
void dot(const Context& ctx, const X& x, detail::VectorIn<T> y, Span<float> result,
         SumOptions options = {}) {
  Dot(x, y, result, options).run(ctx);
}

/// A call of `dotc`.
class Dotc final : public detail::ReduceRoutine {
 public:
  template <class X, class T = detail::ValueOf<X>>
  Dotc(const X& x, detail::VectorIn<T> y, detail::Given<Span<T>> result, SumOptions options = {})
      : ReduceRoutine(detail::BlasOp::dotc, VectorBatch<const T>(x), y, result,
                      options.reproducible) {}
};

/// The same as `dot` with x conjugated.
template <class X, class T = detail::ValueOf<X>>
void dotc(const Context& ctx, const X& x, detail::VectorIn<T> y, detail::Given<Span<T>> result,
          SumOptions options = {}) {
  Dotc(x, y, result, options).run(ctx);
}

/// A call of `nrm2`.
class Nrm2 final : public detail::ReduceRoutine {
 public:
  template <class X, class T = detail::ValueOf<X>>
  Nrm2(const X& x, Span<RealOf<T>> result, SumOptions options = {})
      : ReduceRoutine(detail::BlasOp::nrm2, VectorBatch<const T>(x), {}, result,
                      options.reproducible) {}
};

/// result[b] = the Euclidean norm of x[b]. It overflows or underflows only if the true norm does.
template <class X, class T = detail::ValueOf<X>>
void nrm2(const Context& ctx, const X& x, Span<RealOf<T>> result, SumOptions options = {}) {
  Nrm2(x, result, options).run(ctx);
}

/// A call of `asum`.
class Asum final : public detail::ReduceRoutine {
 public:
  template <class X, class T = detail::ValueOf<X>>
  Asum(const X& x, Span<RealOf<T>> result, SumOptions options = {})
      : ReduceRoutine(detail::BlasOp::asum, VectorBatch<const T>(x), {}, result,
                      options.reproducible) {}
};

/// result[b] = the sum of the magnitudes of x[b]; that of a complex number is |re| + |im|.
template <class X, class T = detail::ValueOf<X>>
void asum(const Context& ctx, const X& x, Span<RealOf<T>> result, SumOptions options = {}) {
  Asum(x, result, options).run(ctx);
}

/// A call of `iamax`.
class Iamax final : public detail::ReduceRoutine {
 public:
  template <class X, class T = detail::ValueOf<X>>
  Iamax(const X& x, Span<std::int64_t> result)
      : ReduceRoutine(detail::BlasOp::iamax, VectorBatch<const T>(x), {}, result, false) {}
};

/// result[b] = the index, from 0, of the first NaN in x[b], else of the first largest magnitude as
/// `asum` defines it; -1 if n is 0.
template <class X, class T = detail::ValueOf<X>>
void iamax(const Context& ctx, const X& x, Span<std::int64_t> result) {
  Iamax(x, result).run(ctx);
}

/// A call of `ger`.
class Ger final : public detail::MapRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Ger(detail::ScalarIn<T> alpha, detail::VectorIn<T> x, detail::VectorIn<T> y, A&& a)
      : MapRoutine({detail::BlasOp::ger, detail::NumberTraits<T>::type, x, y, alpha,
                    detail::output<MatrixBatch<T>>(a)}) {}
};

/// a = alpha * x * transpose(y) + a. Where alpha is 0, a keeps its bits.
template <class A, class T = detail::ValueOf<A>>
void ger(const Context& ctx, detail::ScalarIn<T> alpha, detail::VectorIn<T> x,
         detail::VectorIn<T> y, A&& a) {
  Ger(alpha, x, y, a).run(ctx);
}

/// A call of `gerc`.
class Gerc final : public detail::MapRoutine {
 public:
  template <class A, class T = detail::ValueOf<A>>
  Gerc(detail::ScalarIn<T> alpha, detail::VectorIn<T> x, detail::VectorIn<T> y, A&& a)
      : MapRoutine({detail::BlasOp::gerc, detail::NumberTraits<T>::type, x, y, alpha,
                    detail::output<MatrixBatch<T>>(a)}) {}
};

/// The same as `ger` with y conjugated.
template <class A, class T = detail::ValueOf<A>>
void gerc(const Context& ctx, detail::ScalarIn<T> alpha, detail::VectorIn<T> x,
          detail::VectorIn<T> y, A&& a) {
  Gerc(alpha, x, y, a).run(ctx);
}

/// A call of `gemv`.
class Gemv final : public detail::ReduceRoutine {
 public:
  template <class Y, class T = detail::ValueOf<Y>>
  Gemv(Op op, detail::ScalarIn<T> alpha, detail::MatrixIn<T> a, detail::VectorIn<T> x,
       detail::ScalarIn<T> beta, Y&& y, SumOptions options = {})
      : ReduceRoutine({detail::BlasOp::gemv, detail::NumberTraits<T>::type, x,
                       detail::output<VectorBatch<T>>(y), alpha, a, beta, op},
                      options.reproducible) {}
};

/// y = alpha * op(a) * x + beta * y.
///
/// Where beta is 0, y is not read. Where alpha is 0 or x is empty, y = beta * y whatever a and x
/// hold.
template <class Y, class T = detail::ValueOf<Y>>
void gemv(const Context& ctx, Op op, detail::ScalarIn<T> alpha, detail::MatrixIn<T> a,
          detail::VectorIn<T> x, detail::ScalarIn<T> beta, Y&& y, SumOptions options = {}) {
  Gemv(op, alpha, a, x, beta, y, options).run(ctx);
}

}  // namespace gbio
