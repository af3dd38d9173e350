/// @file
/// The BLAS routines and transpose for unequal sizes and arrays of pointers.
///
/// A call in which any operand is a `RaggedVectorBatch` or a `RaggedMatrixBatch` has the name, the
/// arguments and the meaning of the strided one, and the other operands may be strided. In place of
/// the options of sums and products, it takes an optional array for the status of each entry:
///
///     gbio::gemm(ctx, Op::none, Op::none, 1, a, b, 0, c, status);
///
/// An entry gets `kBadEntry`, and nothing else is written for it, if a size is negative, its shapes
/// disagree, an `ld` is too small, a pointer is null or misaligned, it reaches past its storage, or
/// the output of a product, solve or transpose starts where an input does. The outputs of
/// different entries must not overlap. What the host can see, such as the lengths of the arrays, is
/// refused with `InvalidArgument`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "gbio/blas.hpp"
#include "gbio/matmul.hpp"
#include "gbio/ragged_batch.hpp"
#include "gbio/status.hpp"

namespace gbio {

namespace detail {

enum class RaggedOp {
  copy,
  swap,
  scal,
  axpy,
  axpby,
  multiply,
  divide,
  dot,
  dotc,
  nrm2,
  asum,
  iamax,
  gemv,
  ger,
  gerc,
  gemm,
  syrk,
  herk,
  trsm,
  transpose
};

/// The arguments of a call: its inputs in order, then its output.
struct RaggedCall {
  RaggedOp routine;
  NumberType type;
  AnyRagged a, b, c;
  Span<std::int32_t> status;
  AnyScalar alpha = {}, beta = {};
  Op op_a = Op::none, op_b = Op::none;
  Triangle triangle = Triangle::lower;
  gbio::Side side = gbio::Side::left;
  Diagonal diagonal = Diagonal::stored;
  bool keep_zeros = false;
};

template <class T>
T* ragged_element(const RaggedView<T>*);
void ragged_element(...);

template <class Operand>
constexpr bool kIsRagged =
    !std::is_void_v<decltype(ragged_element(std::declval<std::remove_reference_t<Operand>*>()))>;

template <class... Arguments>
using IfRagged = std::enable_if_t<(kIsRagged<Arguments> || ...)>;

template <class Operand>
auto* any_element_pointer(Operand& operand) {
  if constexpr (kIsRagged<Operand>) {
    return static_cast<decltype(ragged_element(&operand))>(nullptr);
  } else {
    return static_cast<decltype(element_pointer(operand))>(nullptr);
  }
}

/// The element type, with its const, of a ragged or a strided operand.
template <class Operand>
using AnyElementOf = std::remove_pointer_t<decltype(any_element_pointer(std::declval<Operand&>()))>;
template <class Operand>
using AnyValueOf = std::remove_const_t<AnyElementOf<Operand>>;

}  // namespace detail

/// One call on ragged batches, for graphs and tuning: `graph.add(Ragged::matmul(a, b, c))`.
class Ragged final : public detail::DescribedRoutine {
  using Status = Span<std::int32_t>;
  using Routines = detail::RaggedOp;
  template <class T>
  using Vectors = detail::Given<RaggedVectorBatch<const T>>;
  template <class T>
  using Matrices = detail::Given<RaggedMatrixBatch<const T>>;
  template <class T>
  using Factor = Scalar<ScalarOf<T>>;
  template <class T>
  static constexpr detail::NumberType kType = detail::NumberTraits<T>::type;

 public:
  template <class Y, class T = detail::AnyValueOf<Y>>
  static Ragged copy(Vectors<T> x, Y&& y, Status status = {}) {
    return Ragged{{Routines::copy, kType<T>, x.erased(), {}, vectors_out(y), status}};
  }
  template <class X, class Y, class T = detail::AnyValueOf<Y>>
  static Ragged swap(X&& x, Y&& y, Status status = {}) {
    static_assert(std::is_same_v<detail::AnyValueOf<X>, T>, "gbio: x and y must have one type");
    return Ragged{{Routines::swap, kType<T>, vectors_out(x), {}, vectors_out(y), status}};
  }
  template <class X, class T = detail::AnyValueOf<X>>
  static Ragged scal(Factor<T> alpha, X&& x, Status status = {}) {
    return Ragged{{Routines::scal, kType<T>, {}, {}, vectors_out(x), status, alpha}};
  }
  template <class Y, class T = detail::AnyValueOf<Y>>
  static Ragged axpy(Factor<T> alpha, Vectors<T> x, Y&& y, Status status = {}) {
    return Ragged{{Routines::axpy, kType<T>, x.erased(), {}, vectors_out(y), status, alpha}};
  }
  template <class Y, class T = detail::AnyValueOf<Y>>
  static Ragged axpby(Factor<T> alpha, Vectors<T> x, Factor<T> beta, Y&& y, Status status = {}) {
    return Ragged{{Routines::axpby, kType<T>, x.erased(), {}, vectors_out(y), status, alpha, beta}};
  }
  template <class Z, class T = detail::AnyValueOf<Z>>
  static Ragged multiply(Vectors<T> x, Vectors<T> y, Z&& z, Status status = {}) {
    return Ragged{{Routines::multiply, kType<T>, x.erased(), y.erased(), vectors_out(z), status}};
  }
  template <class Z, class T = detail::AnyValueOf<Z>>
  static Ragged divide(Vectors<T> x, Vectors<T> y, Z&& z, Status status = {},
                       DivideOptions options = {}) {
    Ragged routine{{Routines::divide, kType<T>, x.erased(), y.erased(), vectors_out(z), status}};
    routine.call_.keep_zeros = options.keep_zeros;
    return routine;
  }

  template <class X, class T = detail::AnyValueOf<const X>>
  static Ragged dot(const X& x, Vectors<T> y, detail::Given<Span<T>> result, Status status = {}) {
    return reduction<T>(Routines::dot, x, y.erased(), result, status);
  }
  template <class X, class T = detail::AnyValueOf<const X>>
  static Ragged dotc(const X& x, Vectors<T> y, detail::Given<Span<T>> result, Status status = {}) {
    return reduction<T>(Routines::dotc, x, y.erased(), result, status);
  }
  template <class X, class T = detail::AnyValueOf<const X>>
  static Ragged nrm2(const X& x, Span<RealOf<T>> result, Status status = {}) {
    return reduction<T>(Routines::nrm2, x, {}, result, status);
  }
  template <class X, class T = detail::AnyValueOf<const X>>
  static Ragged asum(const X& x, Span<RealOf<T>> result, Status status = {}) {
    return reduction<T>(Routines::asum, x, {}, result, status);
  }
  template <class X, class T = detail::AnyValueOf<const X>>
  static Ragged iamax(const X& x, Span<std::int64_t> result, Status status = {}) {
    return reduction<T>(Routines::iamax, x, {}, result, status);
  }

  template <class Y, class T = detail::AnyValueOf<Y>>
  static Ragged gemv(Op op, Factor<T> alpha, Matrices<T> a, Vectors<T> x, Factor<T> beta, Y&& y,
                     Status status = {}) {
    return Ragged{{Routines::gemv, kType<T>, a.erased(), x.erased(), vectors_out(y), status, alpha,
                   beta, op}};
  }
  template <class A, class T = detail::AnyValueOf<A>>
  static Ragged ger(Factor<T> alpha, Vectors<T> x, Vectors<T> y, A&& a, Status status = {}) {
    return Ragged{{Routines::ger, kType<T>, x.erased(), y.erased(), matrices_out(a), status, alpha,
                   Factor<T>{1.0F}}};
  }
  template <class A, class T = detail::AnyValueOf<A>>
  static Ragged gerc(Factor<T> alpha, Vectors<T> x, Vectors<T> y, A&& a, Status status = {}) {
    return Ragged{{Routines::gerc, kType<T>, x.erased(), y.erased(), matrices_out(a), status, alpha,
                   Factor<T>{1.0F}}};
  }
  template <class C, class T = detail::AnyValueOf<C>>
  static Ragged gemm(Op op_a, Op op_b, Factor<T> alpha, Matrices<T> a, Matrices<T> b,
                     Factor<T> beta, C&& c, Status status = {}) {
    return Ragged{{Routines::gemm, kType<T>, a.erased(), b.erased(), matrices_out(c), status, alpha,
                   beta, op_a, op_b}};
  }
  template <class C, class T = detail::AnyValueOf<C>>
  static Ragged matmul(Matrices<T> a, Matrices<T> b, C&& c, Status status = {}) {
    return gemm(Op::none, Op::none, 1.0F, a, b, 0.0F, c, status);
  }
  template <class C, class T = detail::AnyValueOf<C>>
  static Ragged syrk(Triangle triangle, Op op, Factor<T> alpha, Matrices<T> a, Factor<T> beta,
                     C&& c, Status status = {}) {
    return Ragged{{Routines::syrk,
                   kType<T>,
                   a.erased(),
                   {},
                   matrices_out(c),
                   status,
                   alpha,
                   beta,
                   op,
                   Op::none,
                   triangle}};
  }
  template <class C, class T = detail::AnyValueOf<C>>
  static Ragged herk(Triangle triangle, Op op, Scalar<RealOf<ScalarOf<T>>> alpha, Matrices<T> a,
                     Scalar<RealOf<ScalarOf<T>>> beta, C&& c, Status status = {}) {
    return Ragged{{Routines::herk,
                   kType<T>,
                   a.erased(),
                   {},
                   matrices_out(c),
                   status,
                   alpha,
                   beta,
                   op,
                   Op::none,
                   triangle}};
  }
  template <class B, class T = detail::AnyValueOf<B>>
  static Ragged trsm(Side side, Triangle triangle, Op op, Diagonal diagonal, Factor<T> alpha,
                     Matrices<T> a, B&& b, Status status = {}) {
    static_assert(sizeof(T) > 2, "trsm takes float, double and their complex types");
    return Ragged{{Routines::trsm,
                   kType<T>,
                   a.erased(),
                   {},
                   matrices_out(b),
                   status,
                   alpha,
                   {},
                   op,
                   Op::none,
                   triangle,
                   side,
                   diagonal}};
  }
  template <class B, class T = detail::AnyValueOf<B>>
  static Ragged transpose(Matrices<T> a, B&& b, Op op = Op::transpose, Status status = {}) {
    static_assert(std::is_trivially_copyable_v<T> && 16 % sizeof(T) == 0,
                  "elements are moved as 1, 2, 4, 8 or 16 bytes");
    constexpr bool kIsComplex = detail::kIsComplexOf<T, float> || detail::kIsComplexOf<T, double>;
    return Ragged{{Routines::transpose,
                   kType<std::conditional_t<kIsComplex, T, float>>,
                   a.erased(),
                   {},
                   matrices_out(b),
                   status,
                   {},
                   {},
                   op}};
  }

  void validate() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  explicit Ragged(const detail::RaggedCall& call) : call_(call) {}

  void describe(detail::Description& description) const override;

  template <template <class> class View, class Operand>
  static detail::AnyRagged output(Operand& operand) {
    using Element = detail::AnyElementOf<Operand>;
    static_assert(!std::is_const_v<Element>,
                  "gbio: this operand is written, so its elements must not be const");
    return View<Element>(operand).erased();
  }
  template <class Operand>
  static detail::AnyRagged vectors_out(Operand& operand) {
    return output<RaggedVectorBatch>(operand);
  }
  template <class Operand>
  static detail::AnyRagged matrices_out(Operand& operand) {
    return output<RaggedMatrixBatch>(operand);
  }

  template <class T, class Result>
  static Ragged reduction(Routines routine, Vectors<T> x, const detail::AnyRagged& y,
                          Span<Result> result, Status status) {
    const VectorBatch<Result> each{result.data(), {1, 1, 1, result.size()}};
    return Ragged{{routine, kType<T>, x.erased(), y, vectors_out(each), status}};
  }

  detail::RaggedCall call_;
};

/// Runs `Ragged::copy`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void copy(const Context& ctx, Arguments&&... arguments) {
  Ragged::copy(arguments...).run(ctx);
}

/// Runs `Ragged::swap`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void swap(const Context& ctx, Arguments&&... arguments) {
  Ragged::swap(arguments...).run(ctx);
}

/// Runs `Ragged::scal`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void scal(const Context& ctx, Arguments&&... arguments) {
  Ragged::scal(arguments...).run(ctx);
}

/// Runs `Ragged::axpy`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void axpy(const Context& ctx, Arguments&&... arguments) {
  Ragged::axpy(arguments...).run(ctx);
}

/// Runs `Ragged::axpby`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void axpby(const Context& ctx, Arguments&&... arguments) {
  Ragged::axpby(arguments...).run(ctx);
}

/// Runs `Ragged::multiply`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void multiply(const Context& ctx, Arguments&&... arguments) {
  Ragged::multiply(arguments...).run(ctx);
}

/// Runs `Ragged::divide`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void divide(const Context& ctx, Arguments&&... arguments) {
  Ragged::divide(arguments...).run(ctx);
}

/// Runs `Ragged::dot`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void dot(const Context& ctx, Arguments&&... arguments) {
  Ragged::dot(arguments...).run(ctx);
}

/// Runs `Ragged::dotc`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void dotc(const Context& ctx, Arguments&&... arguments) {
  Ragged::dotc(arguments...).run(ctx);
}

/// Runs `Ragged::nrm2`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void nrm2(const Context& ctx, Arguments&&... arguments) {
  Ragged::nrm2(arguments...).run(ctx);
}

/// Runs `Ragged::asum`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void asum(const Context& ctx, Arguments&&... arguments) {
  Ragged::asum(arguments...).run(ctx);
}

/// Runs `Ragged::iamax`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void iamax(const Context& ctx, Arguments&&... arguments) {
  Ragged::iamax(arguments...).run(ctx);
}

/// Runs `Ragged::gemv`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void gemv(const Context& ctx, Arguments&&... arguments) {
  Ragged::gemv(arguments...).run(ctx);
}

/// Runs `Ragged::ger`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void ger(const Context& ctx, Arguments&&... arguments) {
  Ragged::ger(arguments...).run(ctx);
}

/// Runs `Ragged::gerc`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void gerc(const Context& ctx, Arguments&&... arguments) {
  Ragged::gerc(arguments...).run(ctx);
}

/// Runs `Ragged::gemm`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void gemm(const Context& ctx, Arguments&&... arguments) {
  Ragged::gemm(arguments...).run(ctx);
}

/// Runs `Ragged::matmul`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void matmul(const Context& ctx, Arguments&&... arguments) {
  Ragged::matmul(arguments...).run(ctx);
}

/// Runs `Ragged::syrk`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void syrk(const Context& ctx, Arguments&&... arguments) {
  Ragged::syrk(arguments...).run(ctx);
}

/// Runs `Ragged::herk`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void herk(const Context& ctx, Arguments&&... arguments) {
  Ragged::herk(arguments...).run(ctx);
}

/// Runs `Ragged::trsm`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void trsm(const Context& ctx, Arguments&&... arguments) {
  Ragged::trsm(arguments...).run(ctx);
}

/// Runs `Ragged::transpose`.
template <class... Arguments, class = detail::IfRagged<Arguments...>>
void transpose(const Context& ctx, Arguments&&... arguments) {
  Ragged::transpose(arguments...).run(ctx);
}

}  // namespace gbio
