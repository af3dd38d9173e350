#include "benchmarks/support/flags.hpp"

#include <benchmark/benchmark.h>

#include <CLI/CLI.hpp>

namespace gbio::bench {
namespace {

Params parse_params(const std::string& text) {
  Params params;
  std::istringstream words{text};
  for (std::string word; words >> word;) {
    std::istringstream halves{word};
    std::string name;
    std::int64_t value = 0;
    if (!(std::getline(halves, name, '=') >> value) || !halves.eof()) {
      throw CLI::ValidationError("--params", "'" + word + "' is not of the form name=number");
    }
    params.set(name, value);
  }
  return params;
}

}  // namespace

std::optional<int> parse_flags(int argc, char** argv, const std::string& shape_help, Flags& flags) {
  static CLI::App app{"Times gbio's routines against the device's limits and their peers."};
  app.footer("Shapes:\n" + shape_help +
             "\n\nGoogle Benchmark's flags work too, such as --benchmark_filter=REGEX,\n"
             "--benchmark_list_tests and --benchmark_out=FILE.json.");
  app.add_option("--shape", flags.shapes, "Add these shapes to the standard set");
  app.add_option("--random", flags.random_shapes, "Add so many random shapes")
      ->check(CLI::Range(0, 100000));
  app.add_option("--seed", flags.seed, "The seed of the random shapes");
  app.add_flag("--only", flags.only, "Leave out the standard set");
  auto* params = app.add_option_function<std::string>(
      "--params", [&](const std::string& text) { flags.params = parse_params(text); },
      "Run with these parameters, as in 'threads=256 unroll=4'");
  app.add_flag("--sweep", flags.sweep, "Verify and time every variant, and store nothing");
  app.add_flag("--tune", flags.tune, "Verify and time every variant, and store the fastest")
      ->excludes(params, "--sweep");
  app.add_option("--budget", flags.budget_seconds,
                 "Start no shape or variant after so many seconds")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--repeats", flags.repeats, "Timed runs, of which the median counts")
      ->check(CLI::Range(1, 100000));
  app.add_flag("--cold", flags.cold, "Evict the operands from the L2 cache before every run");
  app.add_flag("--vs-default", flags.vs_default, "Also time the default parameters");
  app.add_flag("--no-peer", flags.no_peer, "Do not time other libraries");
  auto* gpu = app.add_option("--gpu", flags.gpu, "The CUDA ordinal of the GPU");
  app.add_flag("--cpu", flags.cpu, "Time the CPU back end")
      ->excludes(gpu, params, "--sweep", "--tune");

  benchmark::Initialize(&argc, argv, [] { std::cout << app.help(); });
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  return std::nullopt;
}

}  // namespace gbio::bench
