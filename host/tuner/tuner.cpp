#include "gbio/tuner.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "host/runtime/driver.hpp"
#include "host/runtime/message.hpp"
#include "host/tuner/search.hpp"
#include "host/tuner/testbed.hpp"
#include "host/tuner/verdict.hpp"

namespace gbio {
namespace {

using detail::kBeyondNoise;

// A run this long gives a precise time by itself, even if it had to load its kernel.
constexpr double kLongRunSeconds = 0.1;
// Timed runs stop repeating once they add up to this.
constexpr double kEnoughSeconds = 0.025;

// Whether one run shows that a variant cannot be the fastest. A lone run includes its launch.
bool is_hopeless(double seconds, double best_seconds) {
  constexpr double kLaunchSeconds = 20e-6;
  return seconds > 1.15 * best_seconds + kLaunchSeconds;
}

void check_arguments(const Context& ctx, const std::vector<TuneOutput>& outputs,
                     const TuneOptions& options) {
  const auto refuse = [](const auto&... parts) { detail::refuse("tune", parts...); };
  if (ctx.backend() == Backend::cpu) refuse("ctx is a CPU context, which has no parameters");
  if (outputs.empty()) refuse("outputs is empty, so no variant could be verified");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].bytes < 0) refuse("outputs[", i, "] has a negative size");
    if (outputs[i].bytes > 0 && outputs[i].data == nullptr) refuse("outputs[", i, "] is null");
  }
  if (options.repeats < 1) refuse("repeats is ", options.repeats, ", but must be at least 1");
  if (std::isnan(options.budget_seconds) || options.budget_seconds < 0) {
    refuse("budget_seconds is ", options.budget_seconds, ", but must be at least 0");
  }
  const detail::DeviceScope scope{ctx.device()};
  if (detail::driver().is_capturing(ctx.stream())) refuse("the stream of ctx is being captured");
}

class Search {
 public:
  Search(const Context& ctx, const Routine& routine, const std::vector<TuneOutput>& outputs,
         const TuneOptions& options)
      : ctx_(ctx),
        routine_(routine),
        options_(options),
        testbed_(ctx, outputs, options.cold_cache) {}

  // Its results become the ones that the other variants must match.
  TuneTrial try_default(const Params& params) {
    run_afresh(params);
    testbed_.keep_as_expected();
    return timed_again(timed(params, 1));
  }

  TuneTrial try_variant(const Params& params, double best_seconds) {
    try {
      const double first_seconds = run_afresh(params);
      if (!testbed_.matches_expected()) return {params, 0, "its results differ from the default's"};
      if (!options_.timer && std::min(first_seconds, best_seconds) > kLongRunSeconds) {
        return {params, first_seconds};
      }
      const TuneTrial once = timed(params, 1);
      return is_hopeless(once.seconds, best_seconds) ? once : timed_again(once);
    } catch (const Error& error) {
      ctx_.synchronize();  // Throws if the failure has taken the device with it.
      return {params, 0, error.what()};
    }
  }

  // The fastest of many is partly luck, and clocks drift, so the two are timed again side by side.
  bool wins_again(const TuneTrial& challenger, const TuneTrial& holder) {
    const TuneTrial again = timed(challenger.params, repeats_for(challenger));
    return again.discarded.empty() &&
           again.seconds < kBeyondNoise * timed(holder.params, repeats_for(holder)).seconds;
  }

 private:
  detail::Testbed::Call call(const Params& params) const {
    return [this, &params] { routine_.run(ctx_, params); };
  }

  // Scratch memory is claimed first, so that its allocation is not timed.
  double run_afresh(const Params& params) {
    const detail::DeviceScope scope{ctx_.device()};
    Plan plan{ctx_};
    routine_.plan(params, plan);
    ctx_.reserve_scratch(plan.scratch_bytes());
    return testbed_.run_afresh(call(params));
  }

  int repeats_for(const TuneTrial& trial) const {
    return static_cast<int>(
        std::min<double>(options_.repeats, std::ceil(kEnoughSeconds / trial.seconds)));
  }

  // Replaces the time of a lone run with a median, unless that run was long enough.
  TuneTrial timed_again(const TuneTrial& once) {
    return once.seconds >= kEnoughSeconds ? once : timed(once.params, repeats_for(once));
  }

  TuneTrial timed(const Params& params, int repeats) {
    std::vector<double> samples(repeats);
    if (options_.timer) {
      for (double& seconds : samples) seconds = options_.timer(params);
    } else {
      samples = testbed_.time(call(params), repeats);
    }
    std::erase_if(samples, [](double seconds) { return !std::isfinite(seconds) || seconds <= 0; });
    if (samples.empty()) return {params, 0, "its times are zero or not finite"};
    return {params, detail::median(samples)};
  }

  const Context& ctx_;
  const Routine& routine_;
  const TuneOptions& options_;
  detail::Testbed testbed_;
};

}  // namespace

TuneResult detail::search_variants(const Context& ctx, const Routine& routine,
                                   const std::vector<TuneOutput>& outputs,
                                   const TuneOptions& options,
                                   const std::vector<TuneResult>& earlier) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  routine.validate();
  check_arguments(ctx, outputs, options);
  const Params fallback = routine.default_params(ctx.info());
  std::vector<Params> variants = routine.variants(ctx.info());
  std::erase_if(variants, [&](const Params& params) { return !loses_on_none(earlier, params); });
  // First in line, so that a short budget cannot replace a good record with a worse one.
  const Params current = routine.choose(ctx).params;
  std::erase(variants, current);
  variants.insert(variants.begin(), current);
  std::erase(variants, fallback);

  Search search{ctx, routine, outputs, options};
  TuneResult result;
  const auto note = [&](const TuneTrial& trial) {
    result.trials.push_back(trial);
    if (options.progress) options.progress(trial, result.trials.size(), variants.size() + 1);
  };
  const TuneTrial holder = search.try_default(fallback);
  note(holder);
  TuneTrial fastest = holder;
  for (const Params& params : variants) {
    const std::chrono::duration<double> spent = Clock::now() - start;
    if (params != current && spent.count() >= options.budget_seconds) {
      result.complete = false;
      break;
    }
    const TuneTrial trial = search.try_variant(params, fastest.seconds);
    if (trial.discarded.empty() && trial.seconds < fastest.seconds) fastest = trial;
    note(trial);
  }
  const bool wins =
      fastest.seconds < kBeyondNoise * holder.seconds && search.wins_again(fastest, holder);
  result.best = wins ? fastest : holder;
  return result;
}

TuneResult compare_variants(const Context& ctx, const Routine& routine,
                            const std::vector<TuneOutput>& outputs, const TuneOptions& options) {
  return detail::search_variants(ctx, routine, outputs, options, {});
}

TuneResult tune(const Context& ctx, const Routine& routine, const std::vector<TuneOutput>& outputs,
                const TuneOptions& options) {
  TuneResult result = compare_variants(ctx, routine, outputs, options);
  result.save_error =
      detail::record_verdict(ctx.info(), routine.classify(), {result}, options.save);
  return result;
}

}  // namespace gbio
