// The steps of a Routine, for every factorisation and solve.
#include "host/factor/call.hpp"
#include "host/factor/cpu.hpp"
#include "host/factor/policy.hpp"
#include "host/runtime/policy.hpp"

namespace gbio::detail {

using factor::Job;
using factor::job_of;

FactorRoutine::FactorRoutine(const FactorCall& call) : call_(call) {
  const factor::Steps& steps = factor::signature_of(call.routine).steps;
  if (steps.factor || call.routine == FactorOp::logdet) return;
  // Factors that are only read may be those of one entry.
  const MatrixLayout& output = steps.form_q ? call.a.layout : call.b.layout;
  call_.a.broadcast_single(output.batch_count);
  call_.list.broadcast_single(output.batch_count);
}

void FactorRoutine::validate() const { factor::check_call(call_); }

void FactorRoutine::describe(Description& description) const {
  factor::describe_job(call_.routine, job_of(call_), description);
}

std::optional<Params> FactorRoutine::single_launch_params(const DeviceInfo& device) const {
  const Job job = job_of(call_);
  const factor::Policy policy = factor::single_launch_policy(job, device);
  const bool needs_scratch =
      policy.scheme == factor::Scheme::global && call_.routine == FactorOp::gels;
  if (needs_scratch || factor::why_unusable(policy, job, device)) return std::nullopt;
  return to_params(policy);
}

Params FactorRoutine::default_params(const DeviceInfo& device) const {
  if (call_.routine == FactorOp::logdet) return to_params(factor::Policy{});
  return to_params(factor::default_policy(job_of(call_), device));
}

std::vector<Params> FactorRoutine::variants(const DeviceInfo& device) const {
  if (call_.routine == FactorOp::logdet) return {default_params(device)};
  return to_params(factor::policies_for(job_of(call_), device));
}

std::optional<std::string> FactorRoutine::why_unusable(const Params& params,
                                                       const DeviceInfo& device) const {
  if (auto reason = why_malformed<factor::Policy>(params)) return reason;
  return factor::why_unusable(from_params<factor::Policy>(params), job_of(call_), device);
}

void FactorRoutine::plan(const Params& params, Plan& plan) const {
  const Job job = job_of(call_);
  if (call_.routine == FactorOp::logdet) {
    return factor::plan_chore(factor::Chore::determinant, job, plan, call_.log_modulus.data);
  }
  factor::plan_job(job, from_params<factor::Policy>(params), plan);
}

void FactorRoutine::run_cpu(const Context& ctx) const {
  const Job job = job_of(call_);
  if (call_.routine == FactorOp::logdet) {
    return factor::find_determinants_on_cpu(job, call_.log_modulus.data);
  }
  factor::run_on_cpu(job, ctx.device().threads());
}

}  // namespace gbio::detail
