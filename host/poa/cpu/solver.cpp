#include "host/poa/cpu/solver.hpp"

#include <algorithm>
#include <new>
#include <string>

#include "host/poa/cpu/aligner.hpp"
#include "host/poa/cpu/bundle.hpp"
#include "host/poa/cpu/ranking.hpp"
#include "host/poa/cpu/skipper.hpp"
#include "host/poa/graph_builder.hpp"
#include "host/poa/validate.hpp"
#include "host/runtime/host_limits.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::poa {
namespace {

std::size_t or_default(std::size_t memory_limit) {
  if (memory_limit != 0) return memory_limit;
  return usable_host_bytes() / 2;
}

}  // namespace

class CpuSolver::State {
 public:
  explicit State(std::size_t memory_limit) : workspace_(memory_limit) {}

  PoaResult solve(const PoaWindow& window, std::int64_t index, const PoaOptions& options) {
    select_sequences(window, options, used_);
    if (!options.plain && used_.size() == 1) return backbone_result(window, options);

    PoaResult result;
    result.sequences_used = std::ssize(used_);
    graph_.clear();
    ranking_.forget();
    backoff_ = {};
    latest_ = {};
    nodes_.clear();
    reversed_.clear();
    for (const PoaSequence* sequence : used_) result.cells += add(*sequence, options);

    const Rows& rows = ranking_.whole(graph_);
    const std::vector<std::int32_t> consensus = heaviest_bundle(graph_, rows);
    const std::int64_t least_coverage = CoverageRule::of(options).least(
        result.sequences_used, options.min_coverages.empty() ? 0 : options.min_coverages[index]);
    for (const std::int32_t node :
         options.trim ? trimmed(consensus) : Span<const std::int32_t>(consensus)) {
      if (graph_.coverage(node) < least_coverage) continue;
      result.consensus += graph_.base(node);
      result.coverage.push_back(graph_.column_coverage(node));
    }
    if (options.graph) {
      result.graph = build_graph(window, options, {nodes_, partners_, consensus, reversed_});
    }
    return result;
  }

 private:
  struct Aligned {
    std::string_view bases;
    Alignment alignment;
    bool reversed = false;
  };

  // Aligns a sequence and adds it to the graph. Returns the cells that this took.
  std::int64_t add(const PoaSequence& sequence, const PoaOptions& options) {
    std::int64_t cells = 0;
    if (graph_.size() > 0) {
      const Rows& rows = rows_for(sequence, options);
      cells = (rows.size() - 1) * std::ssize(sequence.bases) * (options.either_strand ? 2 : 1);
      // Weights play no part in an alignment, so the same bases and rows give the same one.
      if (!ranking_.is_unchanged() || sequence.bases != latest_.bases) {
        latest_ = align_strands(rows, sequence.bases, options);
      }
    }
    // Only the graph that is returned needs the nodes of earlier sequences.
    const std::size_t offset = options.graph ? nodes_.size() : 0;
    nodes_.resize(offset + sequence.bases.size());
    partners_.resize(nodes_.size());
    graph_.add({sequence, strand_of(options.either_strand, latest_.reversed)}, latest_.alignment,
               &nodes_[offset], &partners_[offset]);
    reversed_.push_back(latest_.reversed);
    return cells;
  }

  Aligned align_strands(const Rows& rows, std::string_view bases, const PoaOptions& options) {
    const auto whole = [&](std::string_view strand) {
      return align(rows, strand, resolve(options), options.mode, workspace_);
    };
    if (!options.either_strand) {
      auto found = skip_cells(rows, bases, options);
      return {bases, found ? std::move(*found) : whole(bases)};
    }
    std::string other(bases.rbegin(), bases.rend());
    std::transform(other.begin(), other.end(), other.begin(), complement);
    Alignment given = whole(bases);
    Alignment rival = whole(other);
    const bool reversed = rival.score > given.score;
    return {bases, std::move(reversed ? rival : given), reversed};
  }

  std::optional<Alignment> skip_cells(const Rows& rows, std::string_view bases,
                                      const PoaOptions& options) {
    if (backoff_.rest > 0) {
      --backoff_.rest;
      return {};
    }
    auto found = align_by_skipping(rows, bases, resolve(options), options.mode, workspace_);
    backoff_ = found ? Backoff{} : backoff_.after_miss();
    return found;
  }

  const Rows& rows_for(const PoaSequence& layer, const PoaOptions& options) {
    const auto length = static_cast<std::int32_t>(used_[0]->bases.size());
    const PoaSpan span = spelled_out(layer.span, length);
    if (options.plain || uses_whole_graph(span, length)) return ranking_.whole(graph_);
    return ranking_.part(graph_, span);
  }

  // From the first to the last base that half the layers cover, if that leaves two bases.
  Span<const std::int32_t> trimmed(Span<const std::int32_t> consensus) const {
    const auto covered = [&](std::int64_t at) {
      return graph_.column_coverage(consensus[at]) >= (used_.size() - 1) / 2;
    };
    std::int64_t begin = 0;
    std::int64_t end = consensus.size();
    while (begin < end && !covered(begin)) ++begin;
    while (begin < end && !covered(end - 1)) --end;
    return end - begin < 2 ? consensus : consensus.subspan(begin, end - begin);
  }

  Workspace workspace_;
  Graph graph_;
  Ranking ranking_;
  Backoff backoff_;
  Aligned latest_;
  std::vector<const PoaSequence*> used_;
  std::vector<std::int32_t> nodes_;
  std::vector<std::int32_t> partners_;
  std::vector<std::uint8_t> reversed_;
};

CpuSolver::CpuSolver(std::size_t memory_limit)
    : state_(std::make_unique<State>(or_default(memory_limit))) {}
CpuSolver::~CpuSolver() = default;
CpuSolver::CpuSolver(CpuSolver&& other) noexcept = default;
CpuSolver& CpuSolver::operator=(CpuSolver&& other) noexcept = default;

PoaResult CpuSolver::solve(const PoaWindow& window, std::int64_t index, const PoaOptions& options) {
  try {
    return state_->solve(window, index, options);
  } catch (const Unsolvable& failure) {
    return {.status = failure.status, .bytes_needed = failure.bytes_needed};
  } catch (const std::bad_alloc&) {
    return {.status = PoaStatus::out_of_memory};
  }
}

std::vector<PoaResult> solve_on_cpu(Span<const PoaWindow> windows, const PoaOptions& options,
                                    int threads, std::size_t memory_limit) {
  const std::size_t limit = or_default(memory_limit);
  const auto workers = static_cast<int>(std::clamp<std::int64_t>(windows.size(), 1, threads));
  const std::size_t share = std::max<std::size_t>(limit / workers, 1);
  std::vector<CpuSolver> solvers;
  solvers.reserve(workers);
  for (int worker = 0; worker < workers; ++worker) solvers.emplace_back(share);

  std::vector<PoaResult> results(windows.size());
  parallel_for(workers, windows.size(), [&](int worker, std::int64_t index) {
    results[index] = solvers[worker].solve(windows[index], index, options);
  });
  if (workers == 1) return results;

  solvers.clear();
  CpuSolver alone(limit);
  for (std::int64_t index = 0; index < windows.size(); ++index) {
    if (results[index].status == PoaStatus::out_of_memory) {
      results[index] = alone.solve(windows[index], index, options);
    }
  }
  return results;
}

std::vector<PoaResult> solve_some_on_cpu(Span<const PoaWindow> windows,
                                         Span<const std::int64_t> indices, PoaOptions options,
                                         int threads) {
  std::vector<std::int64_t> min_coverages;
  if (!options.min_coverages.empty()) {
    for (const std::int64_t index : indices) min_coverages.push_back(options.min_coverages[index]);
  }
  options.min_coverages = min_coverages;
  return solve_on_cpu(windows, options, threads);
}

}  // namespace gbio::detail::poa
