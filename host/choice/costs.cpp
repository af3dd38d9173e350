// The constants are from an H100 beside 16 Xeon cores. benchmarks/choice/auto_backend.py checks the
// choices that follow from them.
#include "host/choice/costs.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "kernels/poa/scoring.hpp"

namespace gbio::detail {
namespace {

// The alignments of one window. Each has a row for each node of the graph, and a cell in it for
// each base of the layer.
struct Matrices {
  double rows = 0;
  double cpu_cells = 0;  // Weighted by their cost.
  double gpu_cells = 0;
  double bases = 0;
};

struct Rate {
  double row_seconds, cell_seconds;
};

// By gap model, for one window alone whose reads are too noisy for any cell to be skipped.
constexpr std::array<Rate, 3> kOnACore{{{130e-9, 0.25e-9}, {150e-9, 0.4e-9}, {170e-9, 0.55e-9}}};
constexpr std::array<Rate, 3> kOnAGpu{{{400e-9, 0.3e-9}, {600e-9, 0.55e-9}, {800e-9, 0.8e-9}}};
// A full GPU is as fast as so many windows that each have it to themselves.
constexpr double kWindowsAtOnce = 1500;
// Packing and copying.
constexpr double kGpuSecondsPerBase = 0.1e-9;
// The edit path of a noisy read, and cutting it into layers.
constexpr double kAlignSecondsPerBase = 100e-9;
constexpr double kCutSecondsPerBase = 20e-9;

constexpr std::size_t kShortestBandedLayer = 1024;
constexpr double kBandColumns = 128;

// The errors of the layers add nodes to the graph, ever more slowly. This is the mean over the
// graph's growth.
double nodes_per_base(std::int64_t layers, double agreement) {
  return 1 + 0.11 * (1 - agreement) * std::sqrt(static_cast<double>(layers));
}

// What is left of the work on a row or a base, and of the cells, where accurate reads let both back
// ends skip.
double share_of_rows(double agreement) { return 1 - 0.75 * agreement; }
double share_of_cells(double agreement) {
  return std::pow(std::clamp((0.7 - agreement) / 0.6, 0.0, 1.0), 2);
}

// The CPU computes a large matrix twice so as not to hold it, and a long layer's cells are wider.
double cpu_cells(double rows, double length, poa::GapModel model) {
  constexpr double kMostCellsHeld = 16e6;
  constexpr double kLongestNarrowLayer = 4096;
  const double planes = 1 + static_cast<int>(model);
  return rows * length * (rows * length * planes > kMostCellsHeld ? 2 : 1) *
         (length > kLongestNarrowLayer ? 2 : 1);
}

JobCost window_cost(const Matrices& size, double agreement, poa::GapModel model) {
  const auto seconds = [&](const Rate& rate, double cells) {
    return size.rows * share_of_rows(agreement) * rate.row_seconds +
           cells * share_of_cells(agreement) * rate.cell_seconds;
  };
  const double cpu = seconds(kOnACore[static_cast<std::size_t>(model)], size.cpu_cells);
  const double gpu = seconds(kOnAGpu[static_cast<std::size_t>(model)], size.gpu_cells);
  return {cpu, cpu, gpu / kWindowsAtOnce + size.bases * kGpuSecondsPerBase, gpu};
}

// Layers usually come in the order of their places, so neighbours overlap.
double agreement_in(const PoaWindow& window, std::int64_t layers, const PoaOptions& options) {
  if (options.either_strand || options.matrix) return kNoisyAgreement;
  const std::int64_t middle = (layers + 1) / 2;
  return agreement_of(window[middle].bases, window[middle - 1].bases);
}

}  // namespace

double agreement_of(std::string_view read, std::string_view other) {
  constexpr std::size_t kWord = 12;
  if (read.size() < kWord || other.size() < kWord) return kNoisyAgreement;
  const std::size_t words = std::clamp<std::size_t>(read.size() / 64, 4, 64);
  double found = 0;
  for (std::size_t word = 0; word < words; ++word) {
    const char* begin = read.data() + (read.size() - kWord) * (2 * word + 1) / (2 * words);
    found += memmem(other.data(), other.size(), begin, kWord) != nullptr ? 1 : 0;
  }
  return found / static_cast<double>(words);
}

JobCost poa_cost(const PoaWindow& window, const PoaOptions& options) {
  std::int64_t layers = std::ssize(window) - 1;
  if (options.max_depth > 0) layers = std::min(layers, options.max_depth);
  if (layers < (options.plain ? 1 : 2)) return {};
  const poa::GapModel model = poa::resolve(options.scores).model;
  const double agreement = agreement_in(window, layers, options);
  const double strands = options.either_strand ? 2 : 1;
  const double rows_per_base = nodes_per_base(layers, agreement);
  Matrices size;
  std::size_t longest = window[0].bases.size();
  for (const PoaSequence& layer : Span<const PoaSequence>{&window[1], layers}) {
    const auto length = static_cast<double>(layer.bases.size());
    const double span = options.plain ? 0 : static_cast<double>(layer.span.end) - layer.span.begin;
    const double rows = rows_per_base * (span > 0 ? span : static_cast<double>(longest));
    const bool is_banded = options.banded && layer.bases.size() >= kShortestBandedLayer;
    size.rows += strands * rows;
    size.cpu_cells += strands * cpu_cells(rows, length, model);
    size.gpu_cells += strands * rows * (is_banded ? kBandColumns : length);
    size.bases += length;
    longest = std::max(longest, layer.bases.size());
  }
  return window_cost(size, agreement, model);
}

JobCost poa_cost(Span<const PoaWindow> windows, const PoaOptions& options) {
  JobCost cost;
  for (const PoaWindow& window : windows) cost += poa_cost(window, options);
  return cost;
}

JobCost polished_window_cost(std::int64_t layers, double bases, const PoaScores& scores,
                             bool needs_alignment, double agreement) {
  if (layers < 2) return {};
  const poa::GapModel model = poa::resolve(scores).model;
  const auto count = static_cast<double>(layers);
  const double rows = nodes_per_base(layers, agreement) * bases;
  const double length = bases / count;
  JobCost cost =
      window_cost({rows, count * cpu_cells(rows / count, length, model), rows * length, bases},
                  agreement, model);
  if (needs_alignment) cost.cpu_seconds += bases * share_of_rows(agreement) * kAlignSecondsPerBase;
  cost.cpu_seconds += bases * kCutSecondsPerBase;
  return cost;
}

}  // namespace gbio::detail
