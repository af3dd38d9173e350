// The constants are from an H100 beside 16 Xeon cores. benchmarks/choice/auto_backend.py checks the
// choices that follow from them.
#include "host/choice/costs.hpp"

#include <array>
#include <cmath>

#include "kernels/poa/scoring.hpp"

namespace gbio::detail {
namespace {

// An alignment has a row for each node of the graph, and a cell in it for each base of the layer.
struct MatrixSize {
  double rows = 0;
  double cells = 0;
};

struct Rate {
  double row_seconds, cell_seconds;

  double seconds(const MatrixSize& size) const {
    return size.rows * row_seconds + size.cells * cell_seconds;
  }
};

// By gap model, for one window alone.
constexpr std::array<Rate, 3> kOnACore{{{100e-9, 0.2e-9}, {120e-9, 0.5e-9}, {140e-9, 0.8e-9}}};
constexpr std::array<Rate, 3> kOnAGpu{{{400e-9, 0.3e-9}, {600e-9, 0.6e-9}, {800e-9, 1.0e-9}}};
// A full GPU is as fast as so many windows that each have it to themselves.
constexpr double kWindowsAtOnce = 1500;
// Packing and copying.
constexpr double kGpuSecondsPerBase = 0.1e-9;
// The edit path of a read, and cutting it into layers.
constexpr double kAlignSecondsPerBase = 100e-9;
constexpr double kCutSecondsPerBase = 20e-9;

constexpr std::size_t kShortestBandedLayer = 1024;
constexpr double kBandColumns = 128;

// The errors of the layers add nodes to the graph, ever more slowly. This is the mean over the
// growth of a graph from reads with about 8% errors.
double nodes_per_base(std::int64_t layers) {
  return 1 + 0.1 * std::sqrt(static_cast<double>(layers));
}

JobCost window_cost(MatrixSize on_cpu, MatrixSize on_gpu, double bases, const PoaScores& scores) {
  const auto model = static_cast<std::size_t>(poa::resolve(scores).model);
  const double cpu = kOnACore[model].seconds(on_cpu);
  const double gpu = kOnAGpu[model].seconds(on_gpu);
  return {cpu, cpu, gpu / kWindowsAtOnce + bases * kGpuSecondsPerBase, gpu};
}

}  // namespace

JobCost poa_cost(const PoaWindow& window, const PoaOptions& options) {
  std::int64_t layers = std::ssize(window) - 1;
  if (options.max_depth > 0) layers = std::min(layers, options.max_depth);
  if (layers < (options.plain ? 1 : 2)) return {};
  const double rows_per_base = nodes_per_base(layers) * (options.either_strand ? 2 : 1);
  MatrixSize exact;
  double gpu_cells = 0;
  double bases = 0;
  std::size_t longest = window[0].bases.size();
  for (const PoaSequence& layer : Span<const PoaSequence>{&window[1], layers}) {
    const auto length = static_cast<double>(layer.bases.size());
    const double span = options.plain ? 0 : static_cast<double>(layer.span.end) - layer.span.begin;
    const double rows = rows_per_base * (span > 0 ? span : static_cast<double>(longest));
    const bool is_banded = options.banded && layer.bases.size() >= kShortestBandedLayer;
    exact.rows += rows;
    exact.cells += rows * length;
    gpu_cells += rows * (is_banded ? kBandColumns : length);
    bases += length;
    longest = std::max(longest, layer.bases.size());
  }
  return window_cost(exact, {exact.rows, gpu_cells}, bases, options.scores);
}

JobCost poa_cost(Span<const PoaWindow> windows, const PoaOptions& options) {
  JobCost cost;
  for (const PoaWindow& window : windows) cost += poa_cost(window, options);
  return cost;
}

JobCost polished_window_cost(std::int64_t layers, double bases, const PoaScores& scores,
                             bool needs_alignment) {
  if (layers < 2) return {};
  const double rows = nodes_per_base(layers) * bases;
  const MatrixSize size{rows, rows * bases / static_cast<double>(layers)};
  JobCost cost = window_cost(size, size, bases, scores);
  if (needs_alignment) cost.cpu_seconds += bases * kAlignSecondsPerBase;
  cost.cpu_seconds += bases * kCutSecondsPerBase;
  return cost;
}

}  // namespace gbio::detail
