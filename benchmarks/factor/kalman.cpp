// The measurement update of the Kalman example, for 60,000 filters of 6 states and 3 measurements.
// Each launch first copies the same states and covariances in, so that all do the same work.
#include "docs/examples/kalman.hpp"

#include <benchmark/benchmark.h>

#include <cmath>

#include "host/tuner/testbed.hpp"

namespace gbio::bench {
namespace {

void time_kalman_update(benchmark::State& state) {
  constexpr int kRepeats = 101;
  if (const auto reason = why_no_gpu()) return state.SkipWithError(("no GPU: " + *reason).c_str());
  const Context ctx{Device::gpu()};
  KalmanFilters filters = trackers(ctx, 60000);
  const KalmanFilters first = trackers(ctx, filters.count);
  std::vector<double> measured(filters.z.size());
  for (std::size_t i = 0; i < measured.size(); ++i) measured[i] = std::sin(i);
  filters.z = {ctx, measured};

  Graph graph{ctx};
  filters.add_update(graph,
                     {graph.add(Copy{first.p, filters.p}), graph.add(Copy{first.x, filters.x})});
  graph.launch();
  const double seconds =
      detail::median(detail::Testbed{ctx, {}, false}.time([&] { graph.launch(); }, kRepeats));
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(seconds);
}

BENCHMARK(time_kalman_update)
    ->Name("kalman/size:6x3/batch:60000")
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace gbio::bench
