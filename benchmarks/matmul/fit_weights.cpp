// Fits the constants of the level 3 estimates to a GPU.
//
//   fit_weights measure SECONDS SEED > times.tsv   Times the variants of random shapes.
//   fit_weights fit times.tsv...                   Prints a row for host/matmul/weights.cpp.
//
// The fit needs no GPU. It starts from the row that the architecture has now, leaves every fifth
// shape out, and reports on those how much slower the chosen variant is than the best.
#include <chrono>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <span>
#include <sstream>

#include "benchmarks/matmul/cases.hpp"
#include "benchmarks/support/device.hpp"
#include "host/matmul/solve_variants.hpp"
#include "host/runtime/parallel.hpp"
#include "host/tuner/testbed.hpp"

namespace gbio::bench {
namespace {

using namespace detail;
using namespace detail::level3;

// Only the ratios of estimates matter, so every GPU is taken to have this clock.
constexpr double kCyclesPerSecond = 1.7e9;
constexpr std::size_t kWeights = sizeof(Weights) / sizeof(double);
using FlatWeights = std::array<double, kWeights>;

using Estimator = std::function<double(const Weights&)>;

// Empty for a variant that has no estimate of its own.
Estimator estimator_of(const Routine& routine, const Params& params, const DeviceInfo& device) {
  if (const auto* solve = dynamic_cast<const Trsm*>(&routine)) {
    const auto policy = from_params<SolvePolicy>(params);
    if (policy.leaf > 0) return {};
    return [call = solve->call(), policy, &device](const Weights& weights) {
      return weights.launch + SolveVariants{{call, {}, device, weights}}.leaf_cycles(policy);
    };
  }
  const auto policy = from_params<ProductPolicy>(params);
  const Estimator estimator = [call = dynamic_cast<const ProductRoutine&>(routine).call(), policy,
                               &device](const Weights& weights) {
    return weights.launch + Variants{{call, {}, device, weights}}.cycles(policy);
  };
  return policy.method != Method::unstaged && std::isfinite(estimator(weights_for(device)))
             ? estimator
             : Estimator{};
}

void measure_shape(const Context& ctx, const std::string& shape) {
  constexpr double kHopeless = 4;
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
    if (cycles > kHopeless * least && params.find("kernel") != static_cast<int>(Method::cublas))
      continue;
    const double seconds =
        std::ranges::min(testbed.time([&] { work.routine->run(ctx, variant.first); }, 2));
    std::cout << shape << '\t' << params.text() << '\t' << seconds << '\n';
  }
}

void measure(double seconds, std::uint64_t seed) {
  const Device device = Device::gpu();
  const Context ctx{device, {.allocator = retaining_allocator(device)}};
  const DeviceInfo& info = ctx.info();
  std::cout << info.compute_capability << ' ' << info.multiprocessors << ' '
            << info.shared_bytes_per_block << ' ' << info.shared_bytes_per_multiprocessor << ' '
            << info.l2_bytes << ' ' << info.name << '\n';
  std::mt19937_64 random{seed};
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>{seconds};
  for (int round = 0; std::chrono::steady_clock::now() < end; ++round) {
    measure_shape(ctx,
                  round % 4 == 0 ? random_small_gemm(random, 48, 160 << 20) : random_shape(random));
    std::cout.flush();
  }
}

struct Trial {
  Estimator estimate;
  double cycles;
  bool is_own;  // Not by cuBLAS.
};

struct Sample {
  std::string shape;
  std::vector<Trial> trials;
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
    const Params params = parse_params(text);
    if (const Estimator estimator = estimator_of(*routine, params, device)) {
      samples.back().trials.push_back({estimator, seconds * kCyclesPerSecond,
                                       params.find("kernel") != static_cast<int>(Method::cublas)});
    }
  }
}

// The logarithm of how much slower than the best a choice among `trials` is. The choice is the
// sharper, and so the less smooth, the higher `sharpness` is.
double regret(const Sample& sample, const std::vector<double>& estimates, bool own_only,
              double sharpness) {
  double best = INFINITY, least = INFINITY, sum = 0, total = 0;
  const auto for_each_trial = [&](const auto& body) {
    for (std::size_t i = 0; i < estimates.size(); ++i) {
      if (sample.trials[i].is_own || !own_only)
        body(std::log(sample.trials[i].cycles), estimates[i]);
    }
  };
  for_each_trial([&](double time, double estimate) {
    best = std::min(best, time);
    least = std::min(least, estimate);
  });
  for_each_trial([&](double time, double estimate) {
    const double share = std::exp(sharpness * (least - estimate));
    sum += share * (time - best);
    total += share;
  });
  return total > 0 ? sum / total : 0;
}

std::vector<double> log_estimates(const Sample& sample, const FlatWeights& flat) {
  const auto weights = std::bit_cast<Weights>(flat);
  std::vector<double> estimates;
  estimates.reserve(sample.trials.size());
  for (const Trial& trial : sample.trials) estimates.push_back(std::log(trial.estimate(weights)));
  return estimates;
}

// Bad choices count most, and the worst of them more than their share. The error of the estimates
// keeps them comparable between shapes, as the blocks of a solve need.
double loss_of(const Sample& sample, const FlatWeights& flat) {
  const std::vector<double> estimates = log_estimates(sample, flat);
  double loss = 0;
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    const double error = estimates[i] - std::log(sample.trials[i].cycles);
    loss += 0.25 * error * error / static_cast<double>(estimates.size());
  }
  for (const bool own_only : {false, true}) {
    const double lost = regret(sample, estimates, own_only, 30);
    loss += lost * (1 + 4 * lost) * (own_only ? 0.5 : 1);
  }
  return loss;
}

std::vector<double> losses_of(const std::vector<const Sample*>& samples, const FlatWeights& flat) {
  std::vector<double> losses(samples.size());
  parallel_for(Device::cpu().threads(), std::ssize(samples),
               [&](int, std::int64_t i) { losses[i] = loss_of(*samples[i], flat); });
  return losses;
}

// Coordinate descent on the logarithms, with steps that shrink.
FlatWeights descend(const std::vector<const Sample*>& samples, const FlatWeights& start) {
  constexpr double kPull = 0.15;  // Towards the start, for weights that few shapes depend on.
  const std::vector<double> first = losses_of(samples, start);
  std::array<std::vector<const Sample*>, kWeights> affected;
  for (std::size_t w = 0; w < kWeights; ++w) {
    FlatWeights probe = start;
    probe[w] *= 1.5;
    const std::vector<double> losses = losses_of(samples, probe);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (losses[i] != first[i]) affected[w].push_back(samples[i]);
    }
  }
  FlatWeights flat = start;
  for (const double step : {1.6, 1.3, 1.3, 1.15, 1.15, 1.07, 1.03}) {
    for (std::size_t w = 0; w < kWeights; ++w) {
      const auto total_at = [&](double value) {
        FlatWeights probe = flat;
        probe[w] = value;
        const std::vector<double> losses = losses_of(affected[w], probe);
        return std::reduce(losses.begin(), losses.end()) +
               kPull * std::pow(std::log(value / start[w]), 2);
      };
      double least = total_at(flat[w]);
      const double before = flat[w];
      for (const double factor : {step, 1 / step}) {
        for (double total = 0; (total = total_at(flat[w] * factor)) < least; least = total)
          flat[w] *= factor;
        if (flat[w] != before) break;
      }
    }
  }
  return flat;
}

void report(const char* when, const std::vector<const Sample*>& samples, const FlatWeights& flat) {
  for (const bool own_only : {false, true}) {
    std::vector<double> lost;
    lost.reserve(samples.size());
    for (const Sample* sample : samples)
      lost.push_back(regret(*sample, log_estimates(*sample, flat), own_only, 1e6));
    std::ranges::sort(lost);
    std::cerr << when << (own_only ? ", without cuBLAS" : "") << ": of " << lost.size()
              << " shapes left out, the choice has a mean of "
              << std::exp(-std::reduce(lost.begin(), lost.end()) / static_cast<double>(lost.size()))
              << " of the best speed, and 95% have at least "
              << std::exp(-lost[lost.size() * 95 / 100]) << '\n';
  }
}

// Writes the next members of `values` in the form of an initialiser.
void print_value(double, std::span<const double>& values) {
  const double unit = std::pow(10, std::floor(std::log10(values.front())) - 2);
  std::cout << std::round(values.front() / unit) * unit;
  values = values.subspan(1);
}

template <class Aggregate>
void print_value(const Aggregate& member, std::span<const double>& values) {
  constexpr bool kIsNested = std::is_same_v<Aggregate, decltype(Weights::cublas)>;
  using Item = std::conditional_t<kIsNested, CublasWeights, double>;
  std::cout << (kIsNested ? "{{" : "{");
  for (std::size_t at = 0; at < sizeof member; at += sizeof(Item)) {
    std::cout << (at > 0 ? ", " : "");
    print_value(Item{}, values);
  }
  std::cout << (kIsNested ? "}}" : "}");
}

void print_row(const DeviceInfo& device, const FlatWeights& flat) {
  std::span<const double> values{flat};
  std::cout << "    // " << device.name << "\n    {" << device.compute_capability << ",\n     {";
#define GBIO_PRINT(member)               \
  std::cout << "." #member " = ";        \
  print_value(Weights{}.member, values); \
  std::cout << (values.empty() ? "}},\n" : ",\n      ")
  GBIO_PRINT(launch);
  GBIO_PRINT(round_trip);
  GBIO_PRINT(instruction_latency);
  GBIO_PRINT(dependent_latency);
  GBIO_PRINT(bank_latency);
  GBIO_PRINT(cut_line);
  GBIO_PRINT(cut_triangle_line);
  GBIO_PRINT(cache_bytes_per_cycle);
  GBIO_PRINT(memory_bytes_per_cycle);
  GBIO_PRINT(memory_wait);
  GBIO_PRINT(run_chunk);
  GBIO_PRINT(line_chunk);
  GBIO_PRINT(ragged_chunk);
  GBIO_PRINT(ragged_grain);
  GBIO_PRINT(element_move);
  GBIO_PRINT(slice);
  GBIO_PRINT(task);
  GBIO_PRINT(load);
  GBIO_PRINT(thread_depth);
  GBIO_PRINT(warp_step);
  GBIO_PRINT(bank_pass);
  GBIO_PRINT(thread_banks);
  GBIO_PRINT(pipelined_float);
  GBIO_PRINT(pipelined_double);
  GBIO_PRINT(hopper);
  GBIO_PRINT(unaligned_pace);
  GBIO_PRINT(merge_factor);
  GBIO_PRINT(cublas_launch);
  GBIO_PRINT(cublas_split);
  GBIO_PRINT(cublas);
  GBIO_PRINT(subtraction);
  GBIO_PRINT(division);
  GBIO_PRINT(strip);
  GBIO_PRINT(warp_solve_latency);
  GBIO_PRINT(warp_solve_step);
#undef GBIO_PRINT
  if (!values.empty()) throw Error("print_row lacks a member of Weights");
}

void fit(const std::vector<std::string>& paths) {
  DeviceInfo device;
  std::vector<Sample> samples;
  for (const std::string& path : paths) read_samples(path, device, samples);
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
  if (words.size() == 3 && words[0] == "measure") {
    gbio::bench::measure(std::stod(words[1]), std::stoull(words[2]));
  } else if (words.size() >= 2 && words[0] == "fit") {
    gbio::bench::fit({words.begin() + 1, words.end()});
  } else {
    std::cerr << "usage: fit_weights measure SECONDS SEED > TIMES, then fit_weights fit TIMES...\n";
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "fit_weights: " << error.what() << '\n';
  return 1;
}
