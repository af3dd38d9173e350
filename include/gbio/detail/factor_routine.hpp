/// @file
/// Internal: the class behind the routines of `gbio/factor.hpp`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gbio/detail/described_routine.hpp"
#include "gbio/detail/operand.hpp"
#include "gbio/matmul.hpp"

namespace gbio::detail {

enum class FactorOp {
  getrf,
  getrs,
  gesv,
  getri,
  logdet,
  potrf,
  potrs,
  posv,
  geqrf,
  orgqr,
  ormqr,
  gels,
  syev,
};

template <class T>
constexpr NumberType factor_type() {
  static_assert(sizeof(T) > 2, "factorisations take float, double and their complex types");
  return NumberTraits<T>::type;
}

/// One value for each entry.
template <class T>
AnyVector per_entry(Span<T> values) {
  return VectorBatch<T>{values.data(), {1, 1, 1, values.size()}};
}

/// The arguments of a call. A routine leaves out those that it lacks.
struct FactorCall {
  FactorOp routine;
  NumberType type;
  AnyMatrix a;
  AnyVector list = {};  ///< The pivots, the reflectors' factors or the eigenvalues.
  AnyMatrix b = {};
  AnyVector info = {};
  Triangle triangle = Triangle::lower;
  Op op = Op::none;
  Side side = Side::left;
  bool vectors = false;
  AnyVector sign = {}, log_modulus = {};
};

class FactorRoutine : public DescribedRoutine {
 public:
  void validate() const final;
  std::optional<Params> single_launch_params(const DeviceInfo& device) const final;
  Params default_params(const DeviceInfo& device) const final;
  std::vector<Params> variants(const DeviceInfo& device) const final;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const final;
  void plan(const Params& params, Plan& plan) const final;
  void run_cpu(const Context& ctx) const final;

 protected:
  explicit FactorRoutine(const FactorCall& call);

  FactorCall call_;

 private:
  void describe(Description& description) const final;
};

}  // namespace gbio::detail
