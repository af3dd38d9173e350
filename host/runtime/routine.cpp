#include "gbio/routine.hpp"

#include <algorithm>
#include <typeinfo>

#include "host/runtime/context_state.hpp"
#include "host/runtime/description.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/execute.hpp"
#include "host/runtime/message.hpp"

namespace gbio {
namespace {

using detail::ChoiceMemo;
using detail::ContextState;

// Parameters that the user asked for are never passed over.
void require_usable(const Routine& routine, const Params& params, Origin origin,
                    const DeviceInfo& device) {
  if (const auto reason = routine.why_unusable(params, device)) {
    detail::refuse(routine.classify().kernel(), "cannot use the ", to_string(origin),
                   " parameters {", params.text(), "}: ", *reason);
  }
}

std::optional<Params> find_override(ContextState& state, const TuningKey& key) {
  const std::lock_guard lock{state.mutex};
  auto found = state.overrides.find(key.text());
  if (found == state.overrides.end()) found = state.overrides.find(key.kernel());
  if (found == state.overrides.end()) return std::nullopt;
  return found->second;
}

Choice search_records(const Routine& routine, const TuningKey& key, ContextState& state) {
  if (auto params = find_override(state, key)) {
    require_usable(routine, *params, Origin::context_override, state.info);
    return {std::move(*params), Origin::context_override};
  }
  Choice choice;
  const auto candidates = state.cache->candidates(key);
  for (const detail::Candidate& candidate : *candidates) {
    if (candidate.keeps_default()) {
      choice.origin = candidate.origin;
      break;
    }
    auto reason = routine.why_unusable(candidate.params, state.info);
    if (!reason) return {candidate.params, candidate.origin, std::move(choice.rejected)};
    choice.rejected.emplace_back(candidate.origin, std::move(*reason));
  }
  choice.params = routine.default_params(state.info);
  return choice;
}

ChoiceMemo::Entry choose_afresh(const Routine& routine, ContextState& state) {
  const TuningKey key = routine.classify();
  return {std::string{key.kernel()}, search_records(routine, key, state)};
}

std::shared_ptr<const ChoiceMemo::Entry> recall_choice(const Routine& routine,
                                                       detail::Fingerprint& call,
                                                       ContextState& state) {
  call.kind = &typeid(routine);
  const std::lock_guard lock{state.mutex};
  return state.choices.get(call, state.cache->revision(),
                           [&] { return choose_afresh(routine, state); });
}

Plan make_plan(const Routine& routine, const Params& params, const Context& ctx, void* scratch,
               Plan::Target target) {
  Plan plan{ctx, scratch, target};
  routine.plan(params, plan);
  return plan;
}

// A routine that `ignores_target` is spared the query for a capture unless it needs scratch memory.
void run_on_gpu(const Routine& routine, const Params& params, const Context& ctx,
                bool ignores_target = false) {
  ContextState& state = ContextState::of(ctx);
  detail::Scratch& scratch = state.scratch;
  const detail::DeviceScope scope{ctx.device()};
  const std::lock_guard lock{state.mutex};
  const auto is_capturing = [&] { return detail::driver().is_capturing(ctx.stream()); };
  const bool plans_for_graph = ignores_target || is_capturing();
  const Plan::Target target = plans_for_graph ? Plan::Target::graph : Plan::Target::stream;
  Plan plan = make_plan(routine, params, ctx, scratch.memory.get(), target);
  const bool captures_scratch = plans_for_graph && plan.scratch_bytes() > 0 && is_capturing();
  // The second plan can need more than the first if a routine that it calls was tuned meanwhile.
  while (plan.scratch_bytes() > scratch.bytes) {
    if (captures_scratch) {
      const auto* described = dynamic_cast<const detail::DescribedRoutine*>(&routine);
      if (const auto single =
              described ? described->single_launch_params(state.info) : std::nullopt) {
        return detail::execute(make_plan(routine, *single, ctx, nullptr, target), ctx.stream());
      }
      detail::refuse(routine.classify().kernel(), "needs ", plan.scratch_bytes(),
                     " bytes of scratch memory under stream capture, but ctx has ", scratch.bytes,
                     "; call reserve_scratch before the capture begins");
    }
    ctx.reserve_scratch(plan.scratch_bytes());
    plan = make_plan(routine, params, ctx, scratch.memory.get(), target);
  }
  if (captures_scratch && (scratch.captured.empty() || scratch.captured.back() != scratch.memory)) {
    scratch.captured.push_back(scratch.memory);
  }
  detail::execute(plan, ctx.stream());
}

}  // namespace

void Routine::run(const Context& ctx) const {
  validate();
  if (ctx.backend() == Backend::cpu) return run_cpu(ctx);
  ContextState& state = ContextState::of(ctx);
  const auto run_with = [&](const ChoiceMemo::Entry& chosen, bool ignores_target) {
    const detail::ProfilerRange range{chosen.kernel};
    run_on_gpu(*this, chosen.choice.params, ctx, ignores_target);
  };
  detail::Fingerprint call;
  if (!take_fingerprint(call)) return run_with(choose_afresh(*this, state), false);
  run_with(*recall_choice(*this, call, state), !call.heeds_target);
}

void Routine::run(const Context& ctx, const Params& params) const {
  validate();
  if (ctx.backend() == Backend::cpu) return run_cpu(ctx);
  const detail::ProfilerRange range{classify().kernel()};
  require_usable(*this, params, Origin::call, ctx.info());
  run_on_gpu(*this, params, ctx);
}

Choice Routine::choose(const Context& ctx) const {
  validate();
  return ctx.backend() == Backend::cpu ? Choice{} : look_up(ctx);
}

Choice Routine::look_up(const Context& ctx) const {
  ContextState& state = ContextState::of(ctx);
  detail::Fingerprint call;
  if (!take_fingerprint(call)) return search_records(*this, classify(), state);
  return recall_choice(*this, call, state)->choice;
}

std::size_t Routine::scratch_bytes(const Context& ctx) const {
  const Choice choice = choose(ctx);
  if (ctx.backend() == Backend::cpu) return 0;
  const detail::DeviceScope scope{ctx.device()};
  return make_plan(*this, choice.params, ctx, nullptr, Plan::Target::graph).scratch_bytes();
}

std::optional<std::string> Routine::why_unusable(const Params& params,
                                                 const DeviceInfo& device) const {
  if (params == default_params(device)) return std::nullopt;
  const std::vector<Params> usable = variants(device);
  if (std::find(usable.begin(), usable.end(), params) != usable.end()) return std::nullopt;
  return "they are not among the variants for this call";
}

TuningKey detail::DescribedRoutine::classify() const {
  std::optional<TuningKey> key;
  Description call{key};
  describe(call);
  return std::move(key).value();
}

bool detail::DescribedRoutine::take_fingerprint(Fingerprint& print) const {
  print = {};
  Description call{print};
  describe(call);
  return true;
}

}  // namespace gbio
