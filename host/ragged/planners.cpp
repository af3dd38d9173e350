#include "host/ragged/planners.hpp"

#include <algorithm>
#include <tuple>

#include "host/matmul/toolkit.hpp"
#include "host/ragged/any_sizes.hpp"
#include "host/ragged/tiled.hpp"
#include "host/runtime/message.hpp"

namespace gbio::detail::ragged {

Planners::Planners(const Problem& problem, const RaggedCall& call)
    : problem_(problem),
      type_(call.type),
      uniform_(Uniform::of(problem, call)),
      small_(Small::of(problem, call.type)),
      vectors_(EqualVectors::of(problem, call.type)),
      transposes_(EqualTransposes::of(problem)) {}

void Planners::describe(Description& description) const {
  description.add_exact(Fingerprint::bytes(uniform_.has_value(), small_.has_value(),
                                           vectors_.has_value(), transposes_.has_value()));
  const std::optional<UniformProduct> shape = vectors_ ? shared_length(problem_)
                                              : uniform_ || small_ || transposes_
                                                  ? shared_shape(problem_)
                                                  : std::nullopt;
  if (!shape) return;
  const auto& [a, b, c] = std::tie(shape->a, shape->b, shape->c);
  description.add_bucket("m", shape->m)
      .add_bucket("n", shape->n)
      .add_bucket("k", shape->k)
      .add_exact(a.ld, b.ld, c.ld,
                 Fingerprint::bytes(a.along_depth, b.along_depth, a.conjugate, b.conjugate));
}

RaggedPolicy Planners::preferred_without_cublas(const DeviceInfo& device) const {
  if (vectors_) return vectors_->preferred();
  if (transposes_ && (transposes_->suits() || !small_)) return transposes_->preferred(device);
  if (small_ && small_->suits()) return small_->preferred();
  if (uniform_) {
    if (const std::optional<RaggedPolicy> staged = uniform_->fastest_staged(device)) return *staged;
  }
  return is_product() ? Tiled{problem_, type_}.preferred(device)
                      : AnySizes{problem_, type_}.preferred(device);
}

RaggedPolicy Planners::preferred(const DeviceInfo& device) const {
  if (uniform_ && uniform_->suits_cublas(device)) return {RaggedMethod::cublas};
  return preferred_without_cublas(device);
}

std::vector<RaggedPolicy> Planners::worth_trying(const DeviceInfo& device) const {
  std::vector<RaggedPolicy> all = is_product() ? Tiled{problem_, type_}.worth_trying(device)
                                               : AnySizes{problem_, type_}.worth_trying(device);
  if (uniform_) std::ranges::copy(uniform_->worth_trying(device), std::back_inserter(all));
  if (small_) std::ranges::copy(Small::worth_trying(), std::back_inserter(all));
  if (vectors_) std::ranges::copy(EqualVectors::worth_trying(), std::back_inserter(all));
  if (transposes_)
    std::ranges::copy(EqualTransposes::worth_trying(device), std::back_inserter(all));
  return all;
}

std::optional<std::string> Planners::why_unusable(const RaggedPolicy& policy,
                                                  const DeviceInfo& device) const {
  switch (policy.method) {
    case RaggedMethod::any_sizes:
      if (is_product()) return "kernel 0 is not for gemm, syrk, herk and ger";
      return AnySizes{problem_, type_}.why_unusable(policy, device);
    case RaggedMethod::tiled:
      if (!is_product()) return "kernel 4 is for gemm, syrk, herk and ger";
      return Tiled{problem_, type_}.why_unusable(policy, device);
    case RaggedMethod::small:
      if (!small_) return "kernel 5 is for gemv, trsm and transpose on small entries of one shape";
      return Small::why_unusable(policy);
    case RaggedMethod::equal_vectors:
      if (!vectors_) return "kernel 6 is for real vectors of one length without gaps";
      return EqualVectors::why_unusable(policy);
    case RaggedMethod::transpose:
      if (!transposes_) return "kernel 7 is for transposes of one shape, of 2, 4 or 8 bytes";
      return policy.block.why_unusable(device);
    default:
      if (uniform_) return uniform_->why_unusable(policy, device);
      return concat("kernel ", static_cast<int>(policy.method),
                    " is for gemv, gemm, syrk and ger on entries of one shape");
  }
}

void Planners::plan(const RaggedPolicy& chosen, Plan& plan) const {
  const bool can_call_cublas = plan.target() != Plan::Target::graph && level3::has_cublas();
  const RaggedPolicy policy = chosen.method == RaggedMethod::cublas && !can_call_cublas
                                  ? preferred_without_cublas(plan.device())
                                  : chosen;
  const Tiled tiled{problem_, type_};
  if (policy.method == RaggedMethod::tiled) return tiled.plan(policy, plan);
  if (small_ && policy.method == RaggedMethod::small) return small_->plan(policy, plan);
  if (vectors_ && policy.method == RaggedMethod::equal_vectors) return vectors_->plan(policy, plan);
  if (transposes_ && policy.method == RaggedMethod::transpose)
    return transposes_->plan(policy, plan);
  if (!uniform_ || policy.method == RaggedMethod::any_sizes)
    return AnySizes{problem_, type_}.plan(policy, plan);
  if (policy.is_staged()) return uniform_->plan_staged(policy, plan);
  if (!uniform_->may_leave_entries()) return uniform_->plan_on_cublas({}, plan);
  const TaskList list = plan_empty_list(problem_.kind, problem_.batch_count, plan);
  uniform_->plan_on_cublas(list, plan);
  tiled.plan_listed(list, plan);
}

}  // namespace gbio::detail::ragged
