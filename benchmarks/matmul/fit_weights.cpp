// Fits the constants of the level 3 estimates to a GPU.
//
//   fit_weights measure SECONDS SEED [SHAPE...] > times.tsv
//                                  Times the variants of these shapes, and then of random ones.
//   fit_weights fit times.tsv...   Prints a row for host/matmul/weights.cpp.
//
// The fit needs no GPU. It starts from the row that the architecture has now, leaves every fifth
// shape out, and reports on those how much slower the chosen variant is than the best.
#include <chrono>
#include <cmath>
#include <deque>
#include <fstream>
#include <iostream>
#include <numeric>
#include <sstream>

#include "benchmarks/matmul/cases.hpp"
#include "benchmarks/matmul/weights_row.hpp"
#include "benchmarks/support/device.hpp"
#include "host/matmul/solve_variants.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/parallel.hpp"
#include "host/tuner/testbed.hpp"

namespace gbio::bench {
namespace {

using namespace detail;
using namespace detail::level3;

// Only the ratios of estimates matter, so every GPU is taken to have this clock.
constexpr double kCyclesPerSecond = 1.7e9;
constexpr std::string_view kPeer = "peer";
constexpr std::size_t kWeights = sizeof(Weights) / sizeof(double);
using FlatWeights = std::array<double, kWeights>;

using Estimator = std::function<double(const Weights&)>;

// Empty for a variant that has no estimate of its own.
Estimator estimator_of(const Routine& routine, const Params& params, const DeviceInfo& device) {
  if (const auto* solve = dynamic_cast<const Trsm*>(&routine)) {
    const auto policy = from_params<SolvePolicy>(params);
    if (policy.leaf > 0) return {};
    return [call = solve->call(), policy, &device](const Weights& weights) {
      return weights.first_launch + SolveVariants{{call, {}, device, weights}}.leaf_cycles(policy);
    };
  }
  const auto policy = from_params<ProductPolicy>(params);
  const Estimator estimator = [call = dynamic_cast<const ProductRoutine&>(routine).call(), policy,
                               &device](const Weights& weights) {
    return weights.first_launch + Variants{{call, {}, device, weights}}.cycles(policy);
  };
  return policy.method != Method::unstaged && std::isfinite(estimator(weights_for(device)))
             ? estimator
             : Estimator{};
}

void measure_shape(const Context& ctx, const std::string& shape) {
  constexpr double kHopeless = 2;
  Workload work{ctx};
  set_up(Shape{shape}, work);
  std::vector<std::pair<Params, double>> variants;
  double least = INFINITY;
  for (const Params& params : work.routine->variants(ctx.info())) {
    const Estimator estimator = estimator_of(*work.routine, params, ctx.info());
    if (!estimator) continue;
    variants.emplace_back(params, estimator(weights_for(ctx.info())));
    if (params.find("kernel") != static_cast<int>(Method::cublas))
      least = std::min(least, variants.back().second);
  }
  Testbed testbed{ctx, {}, false};
  for (const auto& variant : variants) {
    const auto& [params, cycles] = variant;
    const bool is_cublas = params.find("kernel") == static_cast<int>(Method::cublas);
    if (cycles > kHopeless * least && !is_cublas) continue;
    // The first calls of cuBLAS on a shape are slow on the host.
    const double seconds = std::ranges::min(
        testbed.time([&] { work.routine->run(ctx, variant.first); }, is_cublas      ? 4
                                                                     : cycles < 1e5 ? 3
                                                                                    : 2));
    std::cout << shape << '\t' << params.text() << '\t' << seconds << '\n';
  }
  std::cout << shape << '\t' << kPeer << '\t' << std::ranges::min(testbed.time(work.peer.run, 3))
            << '\n';
}

// A small matrix applied along one axis of many cubes, as spectral elements do.
std::string random_contraction(std::mt19937_64& random) {
  const auto n = static_cast<int>(4 + random() % 13);
  const int cubes = 12'000'000 / (n * n * n);
  const std::string forms[] = {concat(n, 'x', n * n * cubes, 'x', n, "/batch:1"),
                               concat(n, 'x', n * n, 'x', n, "/broadcast:a/batch:", cubes),
                               concat(n, "/ops:nt/broadcast:b/batch:", n * cubes),
                               concat(n * n, 'x', n, 'x', n, "/ops:nt/broadcast:b/batch:", cubes)};
  const char* type = random() % 4 == 0 ? "float" : "double";
  return concat("gemm/order:column/type:", type, "/size:", forms[random() % std::size(forms)]);
}

void measure(double seconds, std::uint64_t seed, const std::vector<std::string>& shapes) {
  const Device device = Device::gpu();
  const Context ctx{device, {.allocator = retaining_allocator(device)}};
  const DeviceInfo& info = ctx.info();
  std::cout << info.compute_capability << ' ' << info.multiprocessors << ' '
            << info.shared_bytes_per_block << ' ' << info.shared_bytes_per_multiprocessor << ' '
            << info.l2_bytes << ' ' << info.name << '\n';
  for (const std::string& shape : shapes) measure_shape(ctx, shape);
  std::mt19937_64 random{seed};
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>{seconds};
  for (int round = 0; std::chrono::steady_clock::now() < end; ++round) {
    measure_shape(ctx, round % 8 == 0   ? random_small_gemm(random, 48, 160 << 20)
                       : round % 8 == 4 ? random_contraction(random)
                                        : random_shape(random));
    std::cout.flush();
  }
}

struct Trial {
  Estimator estimate;
  double cycles;
  std::int64_t kernel;

  bool is_own() const { return kernel != static_cast<int>(Method::cublas); }
};

struct Sample {
  std::string shape;
  std::vector<Trial> trials;
  double peer_cycles = INFINITY;  // Of cuBLAS, called as the benchmark calls it.
};

Params parse_params(const std::string& text) {
  Params params;
  std::istringstream words{text};
  std::string name;
  for (std::int64_t value = 0; std::getline(words >> std::ws, name, '=') >> value;)
    params.set(name, value);
  return params;
}

void read_samples(const std::string& path, DeviceInfo& device, std::vector<Sample>& samples) {
  std::ifstream file{path};
  file >> device.compute_capability >> device.multiprocessors >> device.shared_bytes_per_block >>
      device.shared_bytes_per_multiprocessor >> device.l2_bytes >> std::ws;
  if (!std::getline(file, device.name)) throw InvalidArgument(path + " holds no times");
  std::unique_ptr<Routine> routine;
  std::string shape, text;
  for (double seconds = 0;
       std::getline(std::getline(file >> std::ws, shape, '\t'), text, '\t') >> seconds;) {
    if (!routine || samples.back().shape != shape) {
      routine = routine_without_operands(Shape{shape});
      samples.push_back({shape});
    }
    if (text == kPeer) {
      samples.back().peer_cycles = seconds * kCyclesPerSecond;
      continue;
    }
    const Params params = parse_params(text);
    if (const Estimator estimator = estimator_of(*routine, params, device)) {
      samples.back().trials.push_back(
          {estimator, seconds * kCyclesPerSecond, params.find("kernel").value_or(0)});
    }
  }
}

std::vector<double> log_estimates(const Sample& sample, const FlatWeights& flat) {
  const auto weights = std::bit_cast<Weights>(flat);
  std::vector<double> estimates;
  estimates.reserve(sample.trials.size());
  for (const Trial& trial : sample.trials) estimates.push_back(std::log(trial.estimate(weights)));
  return estimates;
}

// The logarithm of how much slower than the best each trial is; infinite if it does not count.
std::vector<double> lags_of(const Sample& sample, bool own_only) {
  std::vector<double> lags;
  lags.reserve(sample.trials.size());
  for (const Trial& trial : sample.trials)
    lags.push_back(own_only && !trial.is_own() ? INFINITY : std::log(trial.cycles));
  const double best = std::ranges::min(lags);
  for (double& lag : lags) lag = std::isfinite(lag) ? lag - best : lag;
  return lags;
}

FlatWeights scaled(FlatWeights flat, std::size_t weight, double factor) {
  flat[weight] *= factor;
  return flat;
}

// The logarithms of a sample's estimates, as linear functions of those of the weights.
class Linearised {
 public:
  Linearised(const Sample& sample, const FlatWeights& flat) : sample_(&sample) {
    // Most weights belong to other kernels and types, as the first and last trial of each show.
    const std::vector<Trial>& trials = sample.trials;
    Sample ends;
    for (const Trial& trial : trials) {
      const auto same = [&](const Trial& other) { return other.kernel == trial.kernel; };
      if (&trial == &*std::ranges::find_if(trials, same) ||
          &trial == &*std::find_if(trials.rbegin(), trials.rend(), same)) {
        ends.trials.push_back(trial);
      }
    }
    const std::vector<double> usual = log_estimates(ends, flat);
    for (std::size_t w = 0; w < kWeights; ++w) {
      if (log_estimates(ends, scaled(flat, w, 2)) != usual) weights_.push_back(w);
    }
    for (const bool own_only : {false, true}) costs_[own_only ? 1 : 0] = costs_of(own_only);
  }

  void expand_at(const FlatWeights& flat) {
    constexpr double kProbe = 0.1;
    logs_ = log_estimates(*sample_, flat);
    slopes_.clear();
    for (const std::size_t w : weights_) {
      auto& slopes =
          slopes_.emplace_back(log_estimates(*sample_, scaled(flat, w, std::exp(kProbe))));
      for (std::size_t i = 0; i < logs_.size(); ++i) slopes[i] = (slopes[i] - logs_[i]) / kProbe;
    }
  }

  // The loss is the expected cost of a choice that is smoothed, and the error of the estimates,
  // which keeps them comparable between shapes, as the blocks of a solve need.
  void add_gradient(const FlatWeights& move, FlatWeights& gradient) const {
    constexpr double kSharpness = 20, kErrorWeight = 3;
    const std::size_t count = logs_.size();
    std::vector<double> logs = logs_, pulls(count), shares(count);
    for (std::size_t w = 0; w < weights_.size(); ++w) {
      for (std::size_t i = 0; i < count; ++i) logs[i] += slopes_[w][i] * move[weights_[w]];
    }
    const double least = std::ranges::min(logs);
    for (std::size_t i = 0; i < count; ++i) {
      const double error = std::clamp(logs[i] - std::log(sample_->trials[i].cycles), -1.0, 1.0);
      pulls[i] = kErrorWeight * error *
                 (sample_->trials[i].is_own() ? 1 / static_cast<double>(count) : 0.3);
      shares[i] = std::exp(kSharpness * (least - logs[i]));
    }
    for (const std::vector<double>& costs : costs_) {
      double total = 0, mean = 0;
      for (std::size_t i = 0; i < count; ++i) {
        total += std::isfinite(costs[i]) ? shares[i] : 0;
        mean += std::isfinite(costs[i]) ? shares[i] * costs[i] : 0;
      }
      for (std::size_t i = 0; i < count; ++i) {
        if (std::isfinite(costs[i]))
          pulls[i] -= kSharpness * shares[i] / total * (costs[i] - mean / total);
      }
    }
    for (std::size_t w = 0; w < weights_.size(); ++w)
      gradient[weights_[w]] +=
          std::inner_product(pulls.begin(), pulls.end(), slopes_[w].begin(), 0.0);
  }

 private:
  // The worst choices count more than their share, and so do those that lose to cuBLAS.
  std::vector<double> costs_of(bool own_only) const {
    std::vector<double> costs = lags_of(*sample_, own_only);
    for (std::size_t i = 0; i < costs.size(); ++i) {
      if (!std::isfinite(costs[i])) continue;
      const double lag = std::min(costs[i], 1.0);
      const double behind = std::log(sample_->trials[i].cycles / sample_->peer_cycles);
      costs[i] = (own_only ? 0.5 : 1) * lag * (1 + 4 * lag) +
                 4 * std::clamp(behind - (own_only ? 0.4 : 0.05), 0.0, 1.0);
    }
    return costs;
  }

  const Sample* sample_;
  std::vector<std::size_t> weights_;  // Those that matter.
  std::vector<double> logs_;
  std::vector<std::vector<double>> slopes_;   // By weight, and then by trial.
  std::array<std::vector<double>, 2> costs_;  // In a direct call and in a graph.
};

// An estimate takes far longer than its linear form. So each round expands the estimates once, and
// descends within a small region of the logarithms of the weights.
FlatWeights descend(const std::vector<const Sample*>& samples, const FlatWeights& start) {
  constexpr double kPull = 0.3;  // Towards the start, for weights that few shapes depend on.
  constexpr int kSteps = 100;
  std::vector<Linearised> all;
  all.reserve(samples.size());
  for (const Sample* sample : samples) all.emplace_back(*sample, start);
  FlatWeights flat = start;
  for (const double reach : {0.7, 0.6, 0.5, 0.4, 0.3, 0.3, 0.2, 0.2, 0.1, 0.05}) {
    parallel_for(Device::cpu().threads(), std::ssize(all),
                 [&](int, std::int64_t i) { all[i].expand_at(flat); });
    FlatWeights move{}, momentum{}, squares{};
    for (int step = 0; step < kSteps; ++step) {
      FlatWeights gradient{};
      for (const Linearised& sample : all) sample.add_gradient(move, gradient);
      for (std::size_t w = 0; w < kWeights; ++w) {
        const double slope = gradient[w] + kPull * (std::log(flat[w] / start[w]) + move[w]);
        momentum[w] = 0.7 * momentum[w] + 0.3 * slope;
        squares[w] += slope * slope;
        move[w] = std::clamp(move[w] - 0.4 * reach * momentum[w] / std::sqrt(squares[w] + 1e-9),
                             -reach, reach);
      }
    }
    for (std::size_t w = 0; w < kWeights; ++w) flat[w] *= std::exp(move[w]);
  }
  return flat;
}

void report(const char* when, const std::vector<const Sample*>& samples, const FlatWeights& flat) {
  for (const bool own_only : {false, true}) {
    std::vector<double> lost;
    for (const Sample* sample : samples) {
      const std::vector<double> lags = lags_of(*sample, own_only);
      std::vector<double> estimates = log_estimates(*sample, flat);
      for (std::size_t i = 0; i < lags.size(); ++i)
        estimates[i] += std::isfinite(lags[i]) ? 0 : INFINITY;
      const double lag = lags[std::ranges::min_element(estimates) - estimates.begin()];
      if (std::isfinite(lag)) lost.push_back(lag);
    }
    std::ranges::sort(lost);
    const auto speed_at = [&](std::size_t percent) {
      return std::exp(-lost[lost.size() * percent / 100]);
    };
    std::cerr << when << (own_only ? ", without cuBLAS" : "") << ": of " << lost.size()
              << " shapes left out, the choice has a mean of "
              << std::exp(-std::reduce(lost.begin(), lost.end()) / static_cast<double>(lost.size()))
              << " of the best speed; 95% have at least " << speed_at(95) << ", and 99% "
              << speed_at(99) << '\n';
  }
}

void fit(const std::vector<std::string>& paths) {
  std::deque<DeviceInfo> devices;
  std::vector<Sample> samples;
  for (const std::string& path : paths) read_samples(path, devices.emplace_back(), samples);
  const DeviceInfo& device = devices.back();
  std::erase_if(samples, [](const Sample& sample) { return sample.trials.empty(); });
  std::vector<const Sample*> used, left_out;
  for (std::size_t i = 0; i < samples.size(); ++i)
    (i % 5 == 0 ? left_out : used).push_back(&samples[i]);
  if (used.empty()) throw InvalidArgument("there are too few shapes");
  const auto start = std::bit_cast<FlatWeights>(weights_for(device));
  report("Before", left_out, start);
  const FlatWeights fitted = descend(used, start);
  report("After", left_out, fitted);
  print_row(device, fitted);
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() >= 3 && words[0] == "measure") {
    gbio::bench::measure(std::stod(words[1]), std::stoull(words[2]),
                         {words.begin() + 3, words.end()});
  } else if (words.size() >= 2 && words[0] == "fit") {
    gbio::bench::fit({words.begin() + 1, words.end()});
  } else {
    std::cerr << "usage: fit_weights measure SECONDS SEED [SHAPE...] > TIMES, then fit_weights fit "
                 "TIMES...\n";
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "fit_weights: " << error.what() << '\n';
  return 1;
}
