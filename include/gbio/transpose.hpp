/// @file
/// Out-of-place transposition of strided batches of matrices.
#pragma once

#include <complex>
#include <type_traits>
#include <utility>
#include <vector>

#include "gbio/detail/described_routine.hpp"
#include "gbio/detail/operand.hpp"

namespace gbio {

/// The call of `transpose` with these arguments: one kernel launch, and no scratch memory.
class Transpose final : public detail::DescribedRoutine {
 public:
  template <class B, class T = detail::ValueOf<B>>
  Transpose(detail::Given<MatrixBatch<const T>> a, B&& b, Op op = Op::transpose)
      : a_(a),
        b_(detail::output<MatrixBatch<T>>(b)),
        op_(op),
        complex_(detail::kIsComplexOf<T, float> || detail::kIsComplexOf<T, double>) {
    static_assert(std::is_trivially_copyable_v<T>, "elements are moved as bytes");
    static_assert(16 % sizeof(T) == 0, "elements have 1, 2, 4, 8 or 16 bytes");
    a_.broadcast_single(b_.layout.batch_count);
  }

  void validate() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  void describe(detail::Description& call) const override;
  bool conjugates() const { return complex_ && op_ == Op::conjugate_transpose; }

  detail::AnyMatrix a_, b_;
  Op op_;
  bool complex_;
};

/// Sets b(e, j, i) = a(e, i, j) for every entry e of a batch, bit for bit.
///
/// Elements are of any trivially copyable type of 1, 2, 4, 8 or 16 bytes. Each side has its own
/// order, `ld` and stride. Padding is never written, and an empty batch does nothing. With a GPU
/// context the call enqueues on the context's stream and returns.
///
/// @param a   A batch of one, or a stride of 0, gives every entry the same matrix.
/// @param b   Must not overlap itself or `a`.
/// @param op  `Op::conjugate_transpose` also flips the sign of each imaginary part of
///            a complex type of `float` or `double`, and changes no other type.
/// @throws InvalidArgument, before anything is written, if shapes disagree, a layout is invalid, a
///         needed pointer is null, elements of `b` overlap, `b` starts where `a` does, or `op` is
///         `Op::none`.
template <class B, class T = detail::ValueOf<B>>
void transpose(const Context& ctx, detail::Given<MatrixBatch<const T>> a, B&& b,
               Op op = Op::transpose) {
  Transpose{a, std::forward<B>(b), op}.run(ctx);
}

}  // namespace gbio
