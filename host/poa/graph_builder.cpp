#include "host/poa/graph_builder.hpp"

#include <numeric>
#include <vector>

#include "host/poa/cpu/ranking.hpp"
#include "host/poa/sequence.hpp"
#include "host/poa/validate.hpp"

namespace gbio::detail::poa {
namespace {

// The nodes of a column have neighbouring ranks.
std::vector<std::int32_t> number_columns(const Graph& graph) {
  std::vector<std::int32_t> columns(graph.size(), kNone);
  Ranking ranking;
  const Rows& rows = ranking.whole(graph);
  for (std::int32_t row = 1, column = 0; row < rows.size(); ++row) {
    const std::int32_t node = rows[row].node;
    if (columns[node] != kNone) continue;
    for (const std::int32_t other : graph.aligned(node)) columns[other] = column;
    columns[node] = column++;
  }
  return columns;
}

}  // namespace

std::shared_ptr<const PoaGraph> build_graph(const PoaWindow& window, const PoaOptions& options,
                                            const GraphTrace& trace) {
  std::vector<const PoaSequence*> used;
  select_sequences(window, options, used);

  auto result = std::make_shared<PoaGraph>();
  Graph graph;
  std::int64_t offset = 0;
  for (std::int64_t i = 0; i < std::ssize(used); ++i) {
    const bool reversed = !trace.reversed.empty() && trace.reversed[i] != 0;
    const Oriented read{*used[i], strand_of(options.either_strand, reversed)};
    const auto nodes = trace.nodes.subspan(offset, read.size());
    graph.retrace(read, nodes.data(), &trace.partners[offset]);
    result->paths.push_back({used[i] - window.data(), reversed, {nodes.begin(), nodes.end()}});
    offset += read.size();
  }
  for (std::int32_t node = 0; node < graph.size(); ++node) result->bases += graph.base(node);
  result->columns = number_columns(graph);
  result->edges = graph.edges_by_tail();
  result->consensus.assign(trace.consensus.begin(), trace.consensus.end());
  return result;
}

PoaResult backbone_result(const PoaWindow& window, const PoaOptions& options) {
  PoaResult result;
  result.consensus = window[0].bases;
  result.coverage.assign(result.consensus.size(), 1);
  result.sequences_used = 1;
  if (options.graph) {
    std::vector<std::int32_t> chain(result.consensus.size());
    std::iota(chain.begin(), chain.end(), 0);
    const std::vector<std::int32_t> partners(chain.size(), kNone);
    result.graph = build_graph({window[0]}, {}, {chain, partners, chain, {}});
  }
  return result;
}

}  // namespace gbio::detail::poa
