#include "benchmarks/support/harness.hpp"

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <map>

#include "benchmarks/support/device.hpp"
#include "benchmarks/support/flags.hpp"
#include "benchmarks/support/table.hpp"
#include "gbio/error.hpp"
#include "gbio/tuning.hpp"
#include "host/tuner/search.hpp"
#include "host/tuner/testbed.hpp"
#include "host/tuner/verdict.hpp"
#include "host/tuning/store.hpp"

namespace gbio::bench {
namespace {

using detail::median;
using detail::Testbed;

constexpr double kShortSeconds = 50e-6;

// Bytes read and written a second.
double measure_copy(const Context& ctx) {
  const auto bytes = static_cast<std::int64_t>(
      std::clamp<std::size_t>(ctx.info().memory_bytes / 16, 1 << 26, 1 << 30));
  Workload work{ctx};
  const auto* from = work.input<unsigned char>(bytes);
  auto* to = work.input<unsigned char>(bytes);
  const auto copy = [&] { ctx.copy_bytes(to, from, bytes); };
  return 2.0 * static_cast<double>(bytes) / median(Testbed{ctx, {}, false}.time(copy, 15));
}

void print_trials(const std::string& name, TuneResult result, const Params& chosen) {
  std::stable_sort(result.trials.begin(), result.trials.end(),
                   [](const TuneTrial& a, const TuneTrial& b) { return a.seconds < b.seconds; });
  std::cout << "variants of " << name << (result.complete ? "\n" : ", until the budget ran out\n");
  for (const TuneTrial& trial : result.trials) {
    std::cout << (trial.params == chosen ? "  * " : "    ")
              << (trial.discarded.empty() ? format_seconds(trial.seconds) : " DISCARDED") << "  "
              << trial.params.text() << "  " << trial.discarded << '\n';
  }
}

// 0 if the search did not time them.
double seconds_of(const TuneResult& search, const Params& params) {
  const auto trial = std::ranges::find(search.trials, params, &TuneTrial::params);
  return trial == search.trials.end() ? 0 : trial->seconds;
}

class Runner {
 public:
  Runner(const Suite& suite, const Flags& flags) : suite_(suite), flags_(flags) {
    if (!flags.cpu) why_not_ = why_no_gpu();
    if (why_not_ && (flags.tune || flags.sweep)) throw DeviceError("no GPU: " + *why_not_);
    if (why_not_) return;
    const detail::StoreSources sources = detail::Store::instance().sources();
    if (flags.tune && sources.frozen) {
      throw InvalidArgument("--tune could store nothing, since GBIO_TUNING_FROZEN is set");
    }
    if (flags.tune && !sources.tuning_path.empty()) {
      std::cerr << "warning: the records in GBIO_TUNING_PATH outrank those that are tuned now\n";
    }
    const Device device = flags.cpu ? Device::cpu() : Device::gpu(flags.gpu);
    ctx_.emplace(device,
                 ContextOptions{.allocator = flags.cpu ? nullptr : retaining_allocator(device)});
    if (const auto diagnostic = tuning_diagnostic()) std::cerr << *diagnostic << '\n';
    copy_rate_ = measure_copy(*ctx_);
    const std::string copy = std::to_string(std::lround(copy_rate_ * 1e-9));
    benchmark::AddCustomContext("device", ctx_->info().name);
    benchmark::AddCustomContext("copy_gb_per_second", copy);
    std::cout << ctx_->info().name << ": a copy moves " << copy << " GB/s" << std::endl;
  }

  void add(const std::string& shape) {
    const auto body = [this, shape](benchmark::State& state) {
      if (why_not_) return state.SkipWithError(("no GPU (try --cpu): " + *why_not_).c_str());
      if (seconds_left() == 0) return state.SkipWithError("the budget is spent");
      try {
        run_case(shape, state);
      } catch (const Error& error) {
        failed_ = true;
        state.SkipWithError(error.what());
      }
    };
    benchmark::RegisterBenchmark(shape.c_str(), body)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }

  bool failed() const { return failed_; }

 private:
  void run_case(const std::string& name, benchmark::State& state) {
    const Shape shape{name};
    Workload work{*ctx_};
    suite_.set_up(shape, work);
    if (!work.routine) throw InvalidArgument("there is no routine called " + shape.routine());
    shape.require_all_read();
    work.cold_cache |= flags_.cold;

    const TuneResult searched = flags_.tune ? tune(name, work) : TuneResult{};
    const Choice choice =
        flags_.params ? Choice{*flags_.params, Origin::call} : work.routine->choose(*ctx_);
    if (flags_.sweep) sweep(name, work, choice.params, state);
    double seconds = seconds_of(searched, choice.params);
    const auto run = [&] {
      flags_.params ? work.routine->run(*ctx_, choice.params) : work.routine->run(*ctx_);
    };
    if (seconds == 0) seconds = time(work, run);
    for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(seconds);
    report_rates(work, seconds, state);
    if (flags_.cpu) return;
    if (const double usual = flags_.tune ? searched.trials.front().seconds : 0; usual > 0) {
      state.counters["vs_default"] = usual / seconds;
    } else if (flags_.vs_default) {
      const Params fallback = work.routine->default_params(ctx_->info());
      const auto call = [&] { work.routine->run(*ctx_, fallback); };
      state.counters["vs_default"] = fallback == choice.params ? 1 : time(work, call) / seconds;
    }
    if (work.peer.run && !flags_.no_peer) {
      state.counters["vs_" + work.peer.name] = time(work, work.peer.run) / seconds;
    }
    state.SetLabel(choice.params.text() + " (" + to_string(choice.origin) + ")");
  }

  double time(const Workload& work, const Testbed::Call& call) const {
    std::vector<TuneOutput> consumed = work.outputs;
    std::erase_if(consumed, [](const TuneOutput& output) { return !output.consumed; });
    Testbed testbed{*ctx_, consumed, work.cold_cache};
    testbed.run_afresh(call);
    const double seconds = median(testbed.time(call, flags_.repeats));
    return flags_.cpu || seconds > kShortSeconds ? seconds : time_short(testbed, call);
  }

  // The GPU would wait for the host between such calls, so it first gets other work. That leaves
  // the caches cold for one run.
  double time_short(Testbed& testbed, const Testbed::Call& call) const {
    constexpr int kFills = 16;
    Buffer<unsigned char> filled{*ctx_, 1 << 27};
    for (int fill = 0; fill < kFills; ++fill) ctx_->fill_bytes(filled.data(), 0, filled.bytes());
    const std::vector<double> samples = testbed.time(call, flags_.repeats + 1);
    return median({samples.begin() + 1, samples.end()});
  }

  void report_rates(const Workload& work, double seconds, benchmark::State& state) const {
    const auto report = [&](const char* counter, double amount) {
      if (amount > 0) state.counters[counter] = amount / seconds;
    };
    report("bytes_per_second", work.bytes);
    report("of_copy", work.bytes / copy_rate_);
    report("flop_per_second", work.flop);
    report("cells_per_second", work.cells);
    report("items_per_second", work.items);
    if (work.peak_rate > 0) report("of_peak", std::max(work.flop, work.cells) / work.peak_rate);
  }

  double seconds_left() const {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    return std::max(0.0, flags_.budget_seconds - spent.count());
  }

  TuneResult search(const std::string& name, const Workload& work,
                    const std::vector<TuneResult>& earlier = {}) {
    const bool on_terminal = isatty(STDERR_FILENO) != 0;
    const auto progress = [&](const TuneTrial& trial, std::size_t done, std::size_t total) {
      if (on_terminal) std::cerr << name << ": variant " << done << " of " << total << "\033[K\r";
      if (trial.discarded.empty()) return;
      failed_ = true;
      std::cerr << name << ": discarded " << trial.params.text() << ": " << trial.discarded << '\n';
    };
    TuneResult result =
        detail::search_variants(*ctx_, *work.routine, work.outputs,
                                {.budget_seconds = seconds_left(),
                                 .repeats = std::min(flags_.repeats, TuneOptions{}.repeats),
                                 .cold_cache = work.cold_cache,
                                 .progress = progress},
                                earlier);
    if (on_terminal) std::cerr << "\033[K";
    return result;
  }

  // Shapes that share a key share a record, so it is chosen anew for all of them.
  TuneResult tune(const std::string& name, const Workload& work) {
    const TuningKey key = work.routine->classify();
    std::vector<TuneResult>& searches = searches_[key.text()];
    searches.push_back(search(name, work, searches));
    if (const auto error = detail::record_verdict(ctx_->info(), key, searches, true))
      throw Error(*error);
    return searches.back();
  }

  void sweep(const std::string& name, const Workload& work, const Params& chosen,
             benchmark::State& state) {
    const TuneResult result = search(name, work);
    print_trials(name, result, chosen);
    double fastest = INFINITY;
    for (const TuneTrial& trial : result.trials) {
      if (trial.discarded.empty()) fastest = std::min(fastest, trial.seconds);
    }
    const double own = seconds_of(result, chosen);
    if (own > 0 && result.complete) state.counters["of_best"] = fastest / own;
  }

  const Suite& suite_;
  const Flags& flags_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<std::string> why_not_;
  std::optional<Context> ctx_;
  double copy_rate_ = 0;
  std::map<std::string, std::vector<TuneResult>> searches_;  // By key.
  bool failed_ = false;
};

std::vector<std::string> shapes_to_run(const Suite& suite, const Flags& flags) {
  std::vector<std::string> shapes;
  if (!flags.only) {
    shapes = flags.tune && !suite.tuning_shapes.empty() ? suite.tuning_shapes : suite.shapes;
  }
  shapes.insert(shapes.end(), flags.shapes.begin(), flags.shapes.end());
  if (flags.random_shapes > 0 && !suite.random_shape) {
    throw InvalidArgument("--random: this benchmark has no random shapes");
  }
  std::mt19937_64 random{flags.seed};
  for (int i = 0; i < flags.random_shapes; ++i) shapes.push_back(suite.random_shape(random));
  return shapes;
}

}  // namespace

int run(int argc, char** argv, const Suite& suite) {
  Flags flags;
  if (const auto status = parse_flags(argc, argv, suite.shape_help, flags)) return *status;
  try {
    const std::vector<std::string> shapes = shapes_to_run(suite, flags);
    if (flags.tune && shapes.empty()) {
      std::cout << "There are no shapes to tune\n";
      return 0;
    }
    Runner runner{suite, flags};
    if (flags.only || flags.tune || flags.sweep) benchmark::ClearRegisteredBenchmarks();
    for (const std::string& shape : shapes) runner.add(shape);
    Table table;
    const std::size_t matched = benchmark::RunSpecifiedBenchmarks(&table);
    benchmark::Shutdown();
    if (flags.tune && tuning_directory())
      std::cout << "Records are in " << *tuning_directory() << '\n';
    return runner.failed() || matched == 0 ? 1 : 0;
  } catch (const Error& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return 1;
  }
}

std::int64_t random_size(std::mt19937_64& random, std::int64_t lowest, std::int64_t highest) {
  const double share = static_cast<double>(random() >> 11) * 0x1p-53;
  const auto low = static_cast<double>(lowest);
  return static_cast<std::int64_t>(low * std::pow(static_cast<double>(highest + 1) / low, share));
}

}  // namespace gbio::bench
