/// @file
/// Products and triangular solves on strided batches of matrices.
///
/// The element type is that of the output: `float`, `double`, their `std::complex`, and except for
/// `trsm` also `half` and `bfloat16`, whose sums are kept in `float` and rounded once. `gemm` and
/// `matmul` also take 16-bit inputs with a `float` output. Each operand has its own order, may be
/// interleaved, and needs no more alignment than its type. An input of one entry, or with stride 0,
/// serves every entry. An output must not overlap itself or an input.
///
/// With a GPU context a call enqueues on the context's stream and returns. With a CPU context it
/// returns once the result is complete. Each routine is a function, and a `Routine` for graphs
/// and tuning.
///
/// All of them throw `InvalidArgument`, before anything is written, if shapes disagree, a layout is
/// invalid, a needed pointer is null, elements of the output overlap, or the output starts where an
/// input does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gbio/detail/described_routine.hpp"
#include "gbio/detail/operand.hpp"

namespace gbio {

/// The triangle of a square matrix that a routine uses, diagonal included.
enum class Triangle { lower, upper };

/// The side of the unknowns on which a triangular matrix stands.
enum class Side { left, right };

/// Whether the diagonal of a triangular matrix is stored, or is all ones and not read.
enum class Diagonal { stored, unit };

/// How a product or a solve may be computed. Without either, results repeat from run to run, but
/// their rounding may change with tuning, the batch count, or between a direct call and a graph.
struct ProductOptions {
  /// Makes the bits of an entry's result depend on its own operands and the GPU model alone.
  bool reproducible = false;
  /// Lets a large direct `gemm` round the parts of `float` and `std::complex<float>` inputs to 10
  /// bits of fraction. `reproducible` outranks it.
  bool allow_tf32 = false;
};

namespace detail {

namespace level3 {
struct ProductCall;
struct SystemCall;
}  // namespace level3

/// The element type of an input of 16 bits, if the output has `float`.
template <class Input, class Output>
using WidenedValueOf =
    std::enable_if_t<std::is_same_v<ValueOf<Output>, float>, NarrowValueOf<Input>>;

/// What gemm, syrk and herk share.
class ProductRoutine : public DescribedRoutine {
 public:
  std::optional<Params> single_launch_params(const DeviceInfo& device) const final;
  Params default_params(const DeviceInfo& device) const final;
  std::vector<Params> variants(const DeviceInfo& device) const final;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const final;
  void plan(const Params& params, Plan& plan) const final;
  void run_cpu(const Context& ctx) const final;
  /// Internal.
  level3::ProductCall call() const;

 protected:
  struct Arguments {
    const char* routine;
    NumberType type;  ///< Of the inputs.
    Op op_a, op_b;
    AnyScalar alpha, beta;
    AnyMatrix a, b, c;
    std::optional<Triangle> triangle;
    ProductOptions options;
    bool is_hermitian = false;  ///< Of a complex type alone; the scalars are then real.
  };

  explicit ProductRoutine(const Arguments& arguments);
  const Arguments& args() const { return args_; }
  /// The checks of everything but `b` and the shapes.
  void validate_shared() const;
  /// All checks of a product with its own transpose.
  void validate_symmetric() const;

 private:
  void describe(Description& description) const final;

  Arguments args_;
};

}  // namespace detail

/// The call of `gemm` with these arguments.
class Gemm : public detail::ProductRoutine {
 public:
  template <class C, class T = detail::ValueOf<C>>
  Gemm(Op op_a, Op op_b, Scalar<ScalarOf<T>> alpha, detail::Given<MatrixBatch<const T>> a,
       detail::Given<MatrixBatch<const T>> b, Scalar<ScalarOf<T>> beta, C&& c,
       const ProductOptions& options = {})
      : ProductRoutine({"gemm", detail::NumberTraits<T>::type, op_a, op_b, alpha, beta, a, b,
                        detail::output<MatrixBatch<T>>(c), std::nullopt, options}) {}
  template <class A, class C, class T = detail::WidenedValueOf<A, C>>
  Gemm(Op op_a, Op op_b, Scalar<float> alpha, const A& a, detail::Given<MatrixBatch<const T>> b,
       Scalar<float> beta, C&& c, const ProductOptions& options = {})
      : ProductRoutine({"gemm", detail::NumberTraits<T>::type, op_a, op_b, alpha, beta,
                        MatrixBatch<const T>(a), b, detail::output<MatrixBatch<float>>(c),
                        std::nullopt, options}) {}

  void validate() const final;

 protected:
  using ProductRoutine::ProductRoutine;
};

/// The call of `matmul` with these arguments.
class Matmul : public Gemm {
 public:
  template <class C, class T = detail::ValueOf<C>>
  Matmul(detail::Given<MatrixBatch<const T>> a, detail::Given<MatrixBatch<const T>> b, C&& c,
         const ProductOptions& options = {})
      : Gemm({"matmul", detail::NumberTraits<T>::type, Op::none, Op::none,
              Scalar<ScalarOf<T>>{1.0F}, Scalar<ScalarOf<T>>{0.0F}, a, b,
              detail::output<MatrixBatch<T>>(c), std::nullopt, options}) {}
  template <class A, class C, class T = detail::WidenedValueOf<A, C>>
  Matmul(const A& a, detail::Given<MatrixBatch<const T>> b, C&& c,
         const ProductOptions& options = {})
      : Gemm({"matmul", detail::NumberTraits<T>::type, Op::none, Op::none, Scalar<float>{1.0F},
              Scalar<float>{0.0F}, MatrixBatch<const T>(a), b,
              detail::output<MatrixBatch<float>>(c), std::nullopt, options}) {}
};

/// The call of `syrk` with these arguments.
class Syrk : public detail::ProductRoutine {
 public:
  template <class C, class T = detail::ValueOf<C>>
  Syrk(Triangle triangle, Op op, Scalar<ScalarOf<T>> alpha, detail::Given<MatrixBatch<const T>> a,
       Scalar<ScalarOf<T>> beta, C&& c, const ProductOptions& options = {})
      : ProductRoutine({"syrk", detail::NumberTraits<T>::type, op,
                        op == Op::none ? Op::transpose : Op::none, alpha, beta, a, a,
                        detail::output<MatrixBatch<T>>(c), triangle, options}) {}

  void validate() const final { validate_symmetric(); }
};

/// The call of `herk` with these arguments.
class Herk : public detail::ProductRoutine {
 public:
  template <class C, class T = detail::ValueOf<C>>
  Herk(Triangle triangle, Op op, Scalar<RealOf<ScalarOf<T>>> alpha,
       detail::Given<MatrixBatch<const T>> a, Scalar<RealOf<ScalarOf<T>>> beta, C&& c,
       const ProductOptions& options = {})
      : ProductRoutine({"herk", detail::NumberTraits<T>::type, op,
                        op == Op::none ? Op::conjugate_transpose : Op::none, alpha, beta, a, a,
                        detail::output<MatrixBatch<T>>(c), triangle, options,
                        !std::is_same_v<T, RealOf<T>>}) {}

  void validate() const final { validate_symmetric(); }
};

/// The call of `trsm` with these arguments.
class Trsm : public detail::DescribedRoutine {
 public:
  template <class B, class T = detail::ValueOf<B>>
  Trsm(Side side, Triangle triangle, Op op, Diagonal diagonal, Scalar<ScalarOf<T>> alpha,
       detail::Given<MatrixBatch<const T>> a, B&& b, const ProductOptions& options = {})
      : type_(detail::NumberTraits<T>::type),
        side_(side),
        triangle_(triangle),
        op_(op),
        diagonal_(diagonal),
        alpha_(alpha),
        a_(a),
        b_(detail::output<MatrixBatch<T>>(b)),
        options_(options) {
    static_assert(sizeof(T) > 2, "trsm takes float, double and their complex types");
    a_.broadcast_single(b_.layout.batch_count);
  }

  void validate() const final;
  std::optional<Params> single_launch_params(const DeviceInfo& device) const final;
  Params default_params(const DeviceInfo& device) const final;
  std::vector<Params> variants(const DeviceInfo& device) const final;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const final;
  void plan(const Params& params, Plan& plan) const final;
  void run_cpu(const Context& ctx) const final;
  /// Internal.
  detail::level3::SystemCall call() const;

 private:
  void describe(detail::Description& description) const final;

  detail::NumberType type_;
  Side side_;
  Triangle triangle_;
  Op op_;
  Diagonal diagonal_;
  detail::AnyScalar alpha_;
  detail::AnyMatrix a_, b_;
  ProductOptions options_;
};

/// Computes c = alpha * op_a(a) * op_b(b) + beta * c for every entry.
///
/// Where beta is 0 the old c has no influence, NaNs included; nor have a and b where alpha is 0.
/// An empty inner size gives beta * c. A large call outside stream capture may go to cuBLAS, which
/// is loaded by the first such call.
template <class C, class T = detail::ValueOf<C>>
void gemm(const Context& ctx, Op op_a, Op op_b, Scalar<ScalarOf<T>> alpha,
          detail::Given<MatrixBatch<const T>> a, detail::Given<MatrixBatch<const T>> b,
          Scalar<ScalarOf<T>> beta, C&& c, const ProductOptions& options = {}) {
  Gemm{op_a, op_b, alpha, a, b, beta, c, options}.run(ctx);
}

/// The same for inputs of 16 bits and an output of `float`, to which the sums are not rounded.
template <class A, class C, class T = detail::WidenedValueOf<A, C>>
void gemm(const Context& ctx, Op op_a, Op op_b, Scalar<float> alpha, const A& a,
          detail::Given<MatrixBatch<const T>> b, Scalar<float> beta, C&& c,
          const ProductOptions& options = {}) {
  Gemm{op_a, op_b, alpha, a, b, beta, c, options}.run(ctx);
}

/// Computes c = a * b for every entry: `gemm` without transposes or scalars.
template <class C, class T = detail::ValueOf<C>>
void matmul(const Context& ctx, detail::Given<MatrixBatch<const T>> a,
            detail::Given<MatrixBatch<const T>> b, C&& c, const ProductOptions& options = {}) {
  Matmul{a, b, c, options}.run(ctx);
}

/// The same for inputs of 16 bits and an output of `float`.
template <class A, class C, class T = detail::WidenedValueOf<A, C>>
void matmul(const Context& ctx, const A& a, detail::Given<MatrixBatch<const T>> b, C&& c,
            const ProductOptions& options = {}) {
  Matmul{a, b, c, options}.run(ctx);
}

/// Computes one triangle of c = alpha * op(a) * op(a)^T + beta * c for every entry.
///
/// The other triangle is neither read nor written. Zero scalars act as in `gemm`. Nothing is
/// conjugated, so complex types refuse `Op::conjugate_transpose`.
template <class C, class T = detail::ValueOf<C>>
void syrk(const Context& ctx, Triangle triangle, Op op, Scalar<ScalarOf<T>> alpha,
          detail::Given<MatrixBatch<const T>> a, Scalar<ScalarOf<T>> beta, C&& c,
          const ProductOptions& options = {}) {
  Syrk{triangle, op, alpha, a, beta, c, options}.run(ctx);
}

/// Computes one triangle of c = alpha * op(a) * op(a)^H + beta * c for every entry, with real
/// scalars.
///
/// The imaginary parts on the diagonal of c are taken for 0, and become 0. Complex types refuse
/// `Op::transpose`; for real types this is `syrk`.
template <class C, class T = detail::ValueOf<C>>
void herk(const Context& ctx, Triangle triangle, Op op, Scalar<RealOf<ScalarOf<T>>> alpha,
          detail::Given<MatrixBatch<const T>> a, Scalar<RealOf<ScalarOf<T>>> beta, C&& c,
          const ProductOptions& options = {}) {
  Herk{triangle, op, alpha, a, beta, c, options}.run(ctx);
}

/// Solves op(a) * x = alpha * b (`Side::left`) or x * op(a) = alpha * b for every entry, and
/// replaces b with x.
///
/// Only `triangle` of a is read. Where alpha is 0, b becomes 0. A zero on the diagonal is no error:
/// it gives infinities or NaNs in that entry alone. Up to order 128, results are
/// always reproducible.
template <class B, class T = detail::ValueOf<B>>
void trsm(const Context& ctx, Side side, Triangle triangle, Op op, Diagonal diagonal,
          Scalar<ScalarOf<T>> alpha, detail::Given<MatrixBatch<const T>> a, B&& b,
          const ProductOptions& options = {}) {
  Trsm{side, triangle, op, diagonal, alpha, a, b, options}.run(ctx);
}

}  // namespace gbio
