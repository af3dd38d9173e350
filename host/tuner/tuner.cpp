#include "gbio/tuner.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "host/runtime/driver.hpp"
#include "host/runtime/message.hpp"
#include "host/tuner/testbed.hpp"
#include "host/tuner/verdict.hpp"

namespace gbio {
namespace {

using detail::kBeyondNoise;

// A variant whose first timed run takes this many times the best so far gets no second.
constexpr double kHopeless = 1.5;
// Loading a kernel takes less than this, so a longer first run is slow in its own right.
constexpr double kLongestLoadSeconds = 0.05;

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
    testbed_.run_afresh(call(params));
    testbed_.keep_as_expected();
    return timed(params, options_.repeats);
  }

  TuneTrial try_variant(const Params& params, double best_seconds) {
    try {
      const double first_seconds = testbed_.run_afresh(call(params));
      if (!testbed_.matches_expected()) return {params, 0, "its results differ from the default's"};
      if (!options_.timer && first_seconds > kLongestLoadSeconds + kHopeless * best_seconds) {
        return {params, first_seconds};
      }
      TuneTrial once = timed(params, 1);
      if (!once.discarded.empty() || once.seconds > kHopeless * best_seconds) return once;
      return timed(params, options_.repeats);
    } catch (const Error& error) {
      ctx_.synchronize();  // Throws if the failure has taken the device with it.
      return {params, 0, error.what()};
    }
  }

  // The fastest of many is partly luck, and clocks drift, so the two are timed again side by side.
  bool wins_again(const TuneTrial& challenger, const TuneTrial& holder) {
    const TuneTrial again = timed(challenger.params, options_.repeats);
    return again.discarded.empty() &&
           again.seconds < kBeyondNoise * timed(holder.params, options_.repeats).seconds;
  }

 private:
  detail::Testbed::Call call(const Params& params) const {
    return [this, &params] { routine_.run(ctx_, params); };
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

TuneResult compare_variants(const Context& ctx, const Routine& routine,
                            const std::vector<TuneOutput>& outputs, const TuneOptions& options) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  routine.validate();
  check_arguments(ctx, outputs, options);
  const Params fallback = routine.default_params(ctx.info());
  std::vector<Params> variants = routine.variants(ctx.info());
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

TuneResult tune(const Context& ctx, const Routine& routine, const std::vector<TuneOutput>& outputs,
                const TuneOptions& options) {
  TuneResult result = compare_variants(ctx, routine, outputs, options);
  result.save_error =
      detail::record_verdict(ctx.info(), routine.classify(), {result}, options.save);
  return result;
}

}  // namespace gbio
