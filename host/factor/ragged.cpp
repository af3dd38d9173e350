// The steps of a Routine, for ragged batches. Where only the addresses differ between entries, the
// kernels of strided batches take them from tables.
#include <algorithm>

#include "gbio/ragged_factor.hpp"
#include "host/factor/blocked.hpp"
#include "host/factor/call.hpp"
#include "host/factor/cpu.hpp"
#include "host/factor/policy.hpp"
#include "host/matmul/operands.hpp"
#include "host/runtime/description.hpp"
#include "host/runtime/operands.hpp"
#include "host/runtime/policy.hpp"

namespace gbio::detail::factor {
namespace {

constexpr int kKibibyte = 1024;
// They leave room for 6, 3, 2 and 1 blocks on a multiprocessor of Hopper.
constexpr int kArenaKibibytes[] = {34, 72, 110, 224};

bool is_shared(const Sizes& sizes) { return sizes.array() == nullptr; }

RaggedJob ragged_job_of(const RaggedFactorCall& call) {
  const Signature& signature = signature_of(call.routine);
  const Job plain = job_of({call.routine, call.type, {}, {}, {}, {}, call.triangle, call.op});
  const bool is_logdet = call.routine == FactorOp::logdet;
  const bool lacks_pivots = is_logdet && is_shared(call.pivots.rows) && call.pivots.rows[0] == 0;
  return {.method = plain.method,
          .type = call.type,
          .steps = plain.steps,
          .is_square = signature.is_square,
          .transposes_a = call.triangle == Triangle::upper,
          .has_list = signature.list != nullptr && !lacks_pivots,
          .batch_count = is_logdet                ? call.sign.layout.batch_count
                         : signature.b != nullptr ? call.b.batch_count
                                                  : call.a.batch_count,
          .a = call.a,
          .b = is_logdet ? AnyRagged{.base = call.sign.data} : call.b,
          .list = call.pivots,
          .info = call.info.empty() ? nullptr : call.info.data()};
}

// The job of all entries, if they differ in nothing but their addresses. It lacks its tables.
std::optional<Job> uniform_job_of(RaggedJob ragged) {
  // Strided stand-ins give the sizes and steps without a look at the back end's memory.
  for (AnyRagged* view : {&ragged.a, &ragged.b, &ragged.list}) {
    if (!is_shared(view->rows) || !is_shared(view->cols) || !is_shared(view->ld)) return {};
    if (view->ld[0] < 0) return {};
    view->place = AnyRagged::Place::stride;
    view->base = view;
    view->extent = 0;
  }
  Job job{};
  const bool works = ragged.steps.factor || ragged.steps.solve;
  if (!works || !ragged.find_entry<char>(0, job) || job.a.empty()) return {};
  job.batch_count = ragged.batch_count;
  job.a.first = job.b.first = job.list.first = nullptr;
  return job;
}

Policy each_by_its_size(NumberType type, const DeviceInfo& device) {
  const auto most = static_cast<int>(device.shared_bytes_per_block - kArenaOffset) / kKibibyte;
  return {.scheme = Scheme::each,
          .kib = std::min(kArenaKibibytes[type == NumberType::f32 ? 1 : 2], most)};
}

void plan_each(const RaggedJob& ragged, int kib, Plan& plan) {
  // A small batch gets a block for each entry, in case they are large.
  const std::int64_t entries = std::clamp<std::int64_t>(
      ragged.batch_count / (8 * std::max(plan.device().multiprocessors, 1)), 1, kRaggedThreads);
  plan.launch(ragged_kernel(ragged.method, ragged.type),
              {{static_cast<unsigned>(divide_up(ragged.batch_count, entries))},
               {kRaggedThreads},
               static_cast<std::size_t>(kArenaOffset + kib * kKibibyte)},
              {ragged, static_cast<int>(entries), kib * kKibibyte});
}

void plan_survey(const SurveyArgs& args, Plan& plan) {
  const auto blocks = static_cast<unsigned>(divide_up(args.job.batch_count, kChoreThreads));
  plan.launch(survey_kernel(args.job.type), {{blocks}, {kChoreThreads}}, args);
}

// The products of a blocked algorithm need strided batches, so it works on copies.
void plan_on_copies(const Job& job, const Policy& policy, Plan& plan) {
  Job copies = job;
  copies.a = scratch_operand(job, job.a.rows, job.a.cols, plan);
  copies.b = scratch_operand(job, job.b.rows, job.b.cols, plan);
  copies.list = scratch_operand(job, job.list.rows, 1, plan);
  const auto copy = [&](NumberType type, const Operand& from, const Operand& to, Part part) {
    plan_chore(Chore::copy, {job.method, type, {}, job.batch_count, from, to, {}, part}, plan);
  };
  constexpr NumberType kPivotBits = NumberType::f32;
  copy(job.type, job.a, copies.a, job.part);
  if (!job.steps.invert) copy(job.type, job.b, copies.b, Part::all);
  if (!job.steps.factor) copy(kPivotBits, job.list, copies.list, Part::all);
  plan_job(copies, policy, plan);
  if (job.steps.factor) copy(job.type, copies.a, job.a, job.part);
  if (job.steps.factor) copy(kPivotBits, copies.list, job.list, Part::all);
  copy(job.type, copies.b, job.b, Part::all);
}

void plan_uniform(const RaggedJob& ragged, Job job, const Policy& policy, Plan& plan) {
  const std::int64_t count = job.batch_count;
  const auto table = [first = reinterpret_cast<std::uintptr_t>(plan.scratch<void*>(3 * count)),
                      count](int index) {
    return reinterpret_cast<void**>(first + index * count * sizeof(void*));
  };
  job.a.table = table(0);
  job.b.table = table(1);
  job.list.table = table(2);
  const SurveyArgs survey{ragged, table(0), nullptr};
  plan_survey(survey, plan);
  if (policy.scheme != Scheme::blocked) return plan_job(job, policy, plan);
  // Work on a copy reports on bad entries too, so they are marked again.
  plan.fill(job.info, job.info == nullptr ? 0 : count, kEntryOk);
  plan_on_copies(job, policy, plan);
  plan_survey(survey, plan);
}

}  // namespace
}  // namespace gbio::detail::factor

namespace gbio {

using detail::factor::Job;
using detail::factor::RaggedJob;
using detail::factor::Scheme;
namespace factor = detail::factor;

void RaggedFactor::validate() const {
  const factor::Signature& signature = factor::signature_of(call_.routine);
  const RaggedJob job = factor::ragged_job_of(call_);
  const detail::Check check = detail::Check{signature.name}.taking_interleaved();
  detail::level3::check_either(signature.name, "triangle", call_.triangle, "Triangle");
  check.op("op", call_.op);
  const auto check_operand = [&](const char* name, const detail::AnyRagged& view, bool is_output) {
    is_output ? check.output(name, view) : check.input(name, view);
    if (view.batch_count != job.batch_count && (is_output || view.batch_count != 1)) {
      detail::refuse(signature.name, name, " has ", view.batch_count, " entries, but the call has ",
                     job.batch_count);
    }
  };
  const auto check_shared = [&](const std::string& name, const Sizes& sizes) {
    if (factor::is_shared(sizes) && factor::is_shared(call_.a.rows)) {
      check.equal(name, sizes[0], "a.rows", call_.a.rows[0]);
    }
  };
  check_operand("a", call_.a, job.steps.factor);
  if (signature.is_square) check_shared("a.cols", call_.a.cols);
  if (job.has_list) check_operand("pivots", call_.pivots, job.steps.factor);
  if (signature.b != nullptr) {
    check_operand(signature.b, call_.b, true);
    check_shared(detail::concat(signature.b, ".rows"), call_.b.rows);
  }
  check.array(signature.has_info ? "info" : "status", call_.info, job.batch_count,
              !signature.has_info);
  if (call_.routine != detail::FactorOp::logdet) return;
  check.output("sign", call_.sign);
  check.output("log_modulus", call_.log_modulus);
  check.equal("log_modulus.size", call_.log_modulus.layout.batch_count, "sign.size",
              job.batch_count);
  check.apart("sign", call_.sign, "log_modulus", call_.log_modulus);
}

void RaggedFactor::describe(detail::Description& description) const {
  const RaggedJob ragged = factor::ragged_job_of(call_);
  const std::optional<Job> uniform = factor::uniform_job_of(ragged);
  // Unequal sizes count as 0.
  const Job job = uniform.value_or(Job{ragged.method, ragged.type, {}, ragged.batch_count});
  factor::describe_job(call_.routine, job, description).add("entries", "ragged");
}

std::optional<Params> RaggedFactor::single_launch_params(const DeviceInfo& device) const {
  return detail::to_params(factor::each_by_its_size(call_.type, device));
}

Params RaggedFactor::default_params(const DeviceInfo& device) const {
  if (const auto job = factor::uniform_job_of(factor::ragged_job_of(call_))) {
    // Blocks would need copies, which cost more than they gain over panels.
    const factor::Policy single = factor::single_launch_policy(*job, device);
    return detail::to_params(
        single.scheme == Scheme::panels ? single : factor::default_policy(*job, device));
  }
  return *single_launch_params(device);
}

std::vector<Params> RaggedFactor::variants(const DeviceInfo& device) const {
  if (call_.routine == detail::FactorOp::logdet) return {default_params(device)};
  std::vector<factor::Policy> policies;
  if (const auto job = factor::uniform_job_of(factor::ragged_job_of(call_))) {
    policies = factor::policies_for(*job, device);
  }
  for (const int kib : factor::kArenaKibibytes) {
    policies.push_back({.scheme = Scheme::each, .kib = kib});
  }
  std::vector<Params> all = detail::to_params(policies);
  std::erase_if(all, [&](const Params& params) { return why_unusable(params, device); });
  return all;
}

std::optional<std::string> RaggedFactor::why_unusable(const Params& params,
                                                      const DeviceInfo& device) const {
  if (auto reason = detail::why_malformed<factor::Policy>(params)) return reason;
  const auto policy = detail::from_params<factor::Policy>(params);
  if (policy.scheme == Scheme::each) {
    const std::int64_t bytes = factor::kArenaOffset + std::int64_t{policy.kib} * factor::kKibibyte;
    if (policy.kib >= 0 && bytes <= static_cast<std::int64_t>(device.shared_bytes_per_block)) {
      return std::nullopt;
    }
    return "kib must be from 0 to the shared memory of a block";
  }
  const auto job = factor::uniform_job_of(factor::ragged_job_of(call_));
  if (!job || policy.scheme == Scheme::global) return "this scheme cannot serve these entries";
  return factor::why_unusable(policy, *job, device);
}

void RaggedFactor::plan(const Params& params, Plan& plan) const {
  const RaggedJob ragged = factor::ragged_job_of(call_);
  const auto policy = detail::from_params<factor::Policy>(params);
  if (call_.routine == detail::FactorOp::logdet) {
    factor::plan_survey({ragged, nullptr, call_.log_modulus.data}, plan);
  } else if (policy.scheme == Scheme::each) {
    factor::plan_each(ragged, policy.kib, plan);
  } else {
    factor::plan_uniform(ragged, factor::uniform_job_of(ragged).value(), policy, plan);
  }
}

void RaggedFactor::run_cpu(const Context& ctx) const {
  const RaggedJob ragged = factor::ragged_job_of(call_);
  if (call_.routine == detail::FactorOp::logdet) {
    return factor::find_determinants_on_cpu(ragged, call_.log_modulus.data);
  }
  factor::run_on_cpu(ragged, ctx.device().threads());
}

}  // namespace gbio
