/// @file
/// Internal: the two classes behind the routines of `gbio/blas.hpp`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gbio/detail/described_routine.hpp"
#include "gbio/detail/operand.hpp"

namespace gbio::detail {

template <class T>
using VectorIn = Given<VectorBatch<const T>>;
template <class T>
using MatrixIn = Given<MatrixBatch<const T>>;
template <class T>
using ScalarIn = Scalar<ScalarOf<T>>;

enum class BlasOp {
  copy,
  swap,
  scal,
  axpy,
  ger,
  gerc,
  dot,
  dotc,
  nrm2,
  asum,
  iamax,
  gemv,
  axpby,
  multiply,
  divide
};

/// The arguments of a call under their BLAS names. A routine leaves out those that it lacks.
struct BlasCall {
  BlasOp routine;
  NumberType type;
  AnyVector x = {};
  AnyVector y = {};
  AnyScalar alpha = {};
  AnyMatrix a = {};
  AnyScalar beta = {};
  Op op = Op::none;
  AnyVector z = {};
  bool keep_zeros = false;
};

/// An element-wise routine. Its plan is always one launch.
class MapRoutine : public DescribedRoutine {
 public:
  void validate() const final;
  Params default_params(const DeviceInfo& device) const final;
  std::vector<Params> variants(const DeviceInfo& device) const final;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const final;
  void plan(const Params& params, Plan& plan) const final;
  void run_cpu(const Context& ctx) const final;

 protected:
  explicit MapRoutine(const BlasCall& call);

 private:
  void describe(Description& call) const final;

  BlasCall call_;
};

/// A reduction. Its plan is always two launches, of which the second is often empty.
class ReduceRoutine : public DescribedRoutine {
 public:
  void validate() const final;
  Params default_params(const DeviceInfo& device) const final;
  std::vector<Params> variants(const DeviceInfo& device) const final;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const final;
  void plan(const Params& params, Plan& plan) const final;
  void run_cpu(const Context& ctx) const final;

 protected:
  ReduceRoutine(const BlasCall& call, bool reproducible, const AnyVector& result = {});

  /// A reduction of `x`, and of `y` in a dot product, to one result for each entry.
  template <class T, class Result>
  ReduceRoutine(BlasOp routine, VectorBatch<const T> x, VectorBatch<const T> y, Span<Result> result,
                bool reproducible)
      : ReduceRoutine({routine, NumberTraits<T>::type, x, y}, reproducible,
                      VectorBatch<Result>{result.data(), {1, 1, 1, result.size()}}) {}

 private:
  void describe(Description& call) const final;

  BlasCall call_;
  AnyVector result_;
  bool reproducible_;
};

}  // namespace gbio::detail
