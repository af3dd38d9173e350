/// @file
/// LU and Cholesky for unequal sizes and arrays of pointers.
///
/// A call whose matrix `a` is a `RaggedMatrixBatch` has the name, the arguments and the meaning of
/// the strided one in `gbio/factor.hpp`. Its other operands may be ragged or strided. An entry may
/// have more pivots than it needs, so one strided batch of them can serve all sizes.
///
/// An entry gets `kBadEntry` in `info`, and nothing else is written for it, if a size is negative,
/// its shapes disagree, an `ld` is too small, a pointer is null or misaligned, it reaches past its
/// storage, or `b` starts where `a` does. Routines without `info` take an optional `status` for
/// this. The outputs of different entries must not overlap. What the host can see, such as the
/// lengths of the arrays, is refused with `InvalidArgument`.
#pragma once

#include <type_traits>

#include "gbio/factor.hpp"
#include "gbio/ragged_batch.hpp"

namespace gbio {

namespace detail {

/// The arguments of a call. A routine leaves out those that it lacks.
struct RaggedFactorCall {
  FactorOp routine;
  NumberType type;
  AnyRagged a, pivots, b;
  Span<std::int32_t> info;
  Triangle triangle = Triangle::lower;
  Op op = Op::none;
  AnyVector sign = {}, log_modulus = {};
};

/// The right-hand sides for matrices whose elements are `A`, which may be const.
template <class A>
using RaggedSides = RaggedMatrixBatch<std::remove_const_t<A>>;

}  // namespace detail

/// One call on ragged batches, for graphs and tuning: `graph.add(RaggedFactor::potrf(...))`.
class RaggedFactor final : public detail::DescribedRoutine {
  using Routines = detail::FactorOp;
  using Info = Span<std::int32_t>;
  using Pivots = RaggedVectorBatch<std::int32_t>;
  using GivenPivots = RaggedVectorBatch<const std::int32_t>;
  template <class A>
  using Sides = detail::RaggedSides<A>;
  template <class A>
  static constexpr detail::NumberType kType = detail::factor_type<std::remove_const_t<A>>();

 public:
  template <class T>
  static RaggedFactor getrf(RaggedMatrixBatch<T> a, Pivots pivots, Info info) {
    return RaggedFactor{{Routines::getrf, kType<T>, output(a), pivots.erased(), {}, info}};
  }
  template <class A>
  static RaggedFactor getrs(Op op, RaggedMatrixBatch<A> a, GivenPivots pivots, Sides<A> b,
                            Info status = {}) {
    return RaggedFactor{{Routines::getrs, kType<A>, a.erased(), pivots.erased(), b.erased(), status,
                         Triangle::lower, op}};
  }
  template <class T>
  static RaggedFactor gesv(RaggedMatrixBatch<T> a, Pivots pivots, Sides<T> b, Info info) {
    return RaggedFactor{{Routines::gesv, kType<T>, output(a), pivots.erased(), b.erased(), info}};
  }
  template <class A>
  static RaggedFactor getri(RaggedMatrixBatch<A> a, GivenPivots pivots, Sides<A> inverse,
                            Info info) {
    return RaggedFactor{
        {Routines::getri, kType<A>, a.erased(), pivots.erased(), inverse.erased(), info}};
  }
  template <class A, class T = std::remove_const_t<A>>
  static RaggedFactor logdet(RaggedMatrixBatch<A> a, GivenPivots pivots,
                             detail::Given<Span<T>> sign, Span<RealOf<T>> log_modulus,
                             Info status = {}) {
    RaggedFactor routine{{Routines::logdet, kType<A>, a.erased(), pivots.erased(), {}, status}};
    routine.call_.sign = detail::per_entry(sign);
    routine.call_.log_modulus = detail::per_entry(log_modulus);
    return routine;
  }
  template <class T>
  static RaggedFactor potrf(Triangle triangle, RaggedMatrixBatch<T> a, Info info) {
    return RaggedFactor{{Routines::potrf, kType<T>, output(a), {}, {}, info, triangle}};
  }
  template <class A>
  static RaggedFactor potrs(Triangle triangle, RaggedMatrixBatch<A> a, Sides<A> b,
                            Info status = {}) {
    return RaggedFactor{{Routines::potrs, kType<A>, a.erased(), {}, b.erased(), status, triangle}};
  }
  template <class T>
  static RaggedFactor posv(Triangle triangle, RaggedMatrixBatch<T> a, Sides<T> b, Info info) {
    return RaggedFactor{{Routines::posv, kType<T>, output(a), {}, b.erased(), info, triangle}};
  }

  void validate() const override;
  std::optional<Params> single_launch_params(const DeviceInfo& device) const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  explicit RaggedFactor(const detail::RaggedFactorCall& call) : call_(call) {}

  void describe(detail::Description& description) const override;

  template <class T>
  static detail::AnyRagged output(const RaggedMatrixBatch<T>& a) {
    static_assert(!std::is_const_v<T>,
                  "gbio: this operand is written, so its elements must not be const");
    return a.erased();
  }

  detail::RaggedFactorCall call_;
};

/// Runs `RaggedFactor::getrf`.
template <class T>
void getrf(const Context& ctx, RaggedMatrixBatch<T> a, RaggedVectorBatch<std::int32_t> pivots,
           Span<std::int32_t> info) {
  RaggedFactor::getrf(a, pivots, info).run(ctx);
}

/// Runs `RaggedFactor::getrs`.
template <class A>
void getrs(const Context& ctx, Op op, RaggedMatrixBatch<A> a,
           RaggedVectorBatch<const std::int32_t> pivots, detail::RaggedSides<A> b,
           Span<std::int32_t> status = {}) {
  RaggedFactor::getrs(op, a, pivots, b, status).run(ctx);
}

/// Runs `RaggedFactor::gesv`.
template <class T>
void gesv(const Context& ctx, RaggedMatrixBatch<T> a, RaggedVectorBatch<std::int32_t> pivots,
          detail::RaggedSides<T> b, Span<std::int32_t> info) {
  RaggedFactor::gesv(a, pivots, b, info).run(ctx);
}

/// Runs `RaggedFactor::getri`.
template <class A>
void getri(const Context& ctx, RaggedMatrixBatch<A> a, RaggedVectorBatch<const std::int32_t> pivots,
           detail::RaggedSides<A> inverse, Span<std::int32_t> info) {
  RaggedFactor::getri(a, pivots, inverse, info).run(ctx);
}

/// Runs `RaggedFactor::logdet`. For triangular matrices, `pivots` is an empty `VectorBatch`.
template <class A, class T = std::remove_const_t<A>>
void logdet(const Context& ctx, RaggedMatrixBatch<A> a,
            RaggedVectorBatch<const std::int32_t> pivots, detail::Given<Span<T>> sign,
            Span<RealOf<T>> log_modulus, Span<std::int32_t> status = {}) {
  RaggedFactor::logdet(a, pivots, sign, log_modulus, status).run(ctx);
}

/// Runs `RaggedFactor::potrf`.
template <class T>
void potrf(const Context& ctx, Triangle triangle, RaggedMatrixBatch<T> a, Span<std::int32_t> info) {
  RaggedFactor::potrf(triangle, a, info).run(ctx);
}

/// Runs `RaggedFactor::potrs`.
template <class A>
void potrs(const Context& ctx, Triangle triangle, RaggedMatrixBatch<A> a, detail::RaggedSides<A> b,
           Span<std::int32_t> status = {}) {
  RaggedFactor::potrs(triangle, a, b, status).run(ctx);
}

/// Runs `RaggedFactor::posv`.
template <class T>
void posv(const Context& ctx, Triangle triangle, RaggedMatrixBatch<T> a, detail::RaggedSides<T> b,
          Span<std::int32_t> info) {
  RaggedFactor::posv(triangle, a, b, info).run(ctx);
}

}  // namespace gbio
