#include "host/ragged/planners.hpp"

#include <algorithm>

#include "host/matmul/operands.hpp"
#include "host/matmul/toolkit.hpp"
#include "host/ragged/any_sizes.hpp"
#include "host/ragged/tiled.hpp"
#include "host/runtime/message.hpp"

namespace gbio::detail::ragged {

Planners::Planners(const Problem& problem, const RaggedCall& call)
    : problem_(problem),
      type_(call.type),
      uniform_(Uniform::of(problem, call)),
      small_(Small::of(problem, call.type)) {}

// Whether the kernel for any sizes beats those for one shape, as it does for middling real entries.
// The bounds were measured on Hopper.
bool Planners::suits_tiles(const DeviceInfo& device) const {
  if (!uniform_ || !is_product() || level3::is_complex(type_) ||
      device.compute_capability / 10 != 9)
    return false;
  const UniformProduct& p = uniform_->product();
  const int bytes = problem_.c.view.element_bytes, longest = std::max(p.m, p.n);
  if (std::min(p.m, p.n) <= (bytes == 8 ? 12 : 16) || p.k <= 8) return false;
  if (p.part != level3::Part::all) return bytes == 4 && longest <= kTile;
  return longest <= (bytes == 2 ? kTile : bytes == 4 ? 256 : 160);
}

RaggedPolicy Planners::preferred_without_cublas(const DeviceInfo& device) const {
  if (small_ && small_->suits()) return small_->preferred();
  if (uniform_ && uniform_->suits_staging() && !suits_tiles(device))
    return uniform_->fastest_staged(device);
  return is_product() ? Tiled{problem_, type_}.preferred(device)
                      : AnySizes{problem_, type_}.preferred(device);
}

RaggedPolicy Planners::preferred(const DeviceInfo& device) const {
  if (uniform_ && uniform_->suits_cublas(device) && !suits_tiles(device))
    return {RaggedMethod::cublas};
  return preferred_without_cublas(device);
}

std::vector<RaggedPolicy> Planners::worth_trying(const DeviceInfo& device) const {
  std::vector<RaggedPolicy> all = is_product() ? Tiled{problem_, type_}.worth_trying(device)
                                               : AnySizes{problem_, type_}.worth_trying(device);
  if (uniform_) std::ranges::copy(uniform_->worth_trying(device), std::back_inserter(all));
  if (small_) std::ranges::copy(Small::worth_trying(), std::back_inserter(all));
  return all;
}

std::optional<std::string> Planners::why_unusable(const RaggedPolicy& policy,
                                                  const DeviceInfo& device) const {
  switch (policy.method) {
    case RaggedMethod::any_sizes:
      if (is_product()) return "kernel 0 is not for gemm, syrk and herk";
      return AnySizes{problem_, type_}.why_unusable(policy, device);
    case RaggedMethod::tiled:
      if (!is_product()) return "kernel 5 is for gemm, syrk and herk";
      return Tiled{problem_, type_}.why_unusable(policy, device);
    case RaggedMethod::small:
      if (!small_) return "kernel 6 is for gemv, trsm and transpose on small entries of one shape";
      return Small::why_unusable(policy);
    default:
      if (uniform_) return uniform_->why_unusable(policy, device);
      return concat("kernel ", static_cast<int>(policy.method),
                    " is for gemv, gemm and syrk on entries of one shape");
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
  if (!uniform_ || policy.method == RaggedMethod::any_sizes)
    return AnySizes{problem_, type_}.plan(policy, plan);
  if (policy.is_staged()) return uniform_->plan_staged(policy, plan);
  if (!uniform_->may_leave_entries()) return uniform_->plan_on_cublas({}, plan);
  const TaskList list = plan_empty_list(problem_.kind, problem_.batch_count, plan);
  uniform_->plan_on_cublas(list, plan);
  tiled.plan_listed(list, plan);
}

}  // namespace gbio::detail::ragged
