#include "host/poa/graph_builder.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "host/poa/sequence.hpp"
#include "host/poa/validate.hpp"

namespace gbio::detail::poa {
namespace {

// The same order, without gaps in the numbering.
std::vector<std::int32_t> renumber(Span<const std::int32_t> columns) {
  std::vector<std::int32_t> number(columns.size());
  for (const std::int32_t column : columns) number[column] = 1;
  std::exclusive_scan(number.begin(), number.end(), number.begin(), 0);
  std::vector<std::int32_t> dense;
  dense.reserve(columns.size());
  for (const std::int32_t column : columns) dense.push_back(number[column]);
  return dense;
}

// Sums weights by edge, and keeps each node's out-edges in order of first use.
class EdgeTable {
 public:
  explicit EdgeTable(std::int64_t nodes) : first_(nodes, kNone) {}

  void add(std::int32_t tail, std::int32_t head, std::int64_t weight) {
    std::int64_t* link = &first_[tail];
    while (*link != kNone && entries_[*link].edge.head != head) link = &entries_[*link].next;
    if (*link != kNone) {
      entries_[*link].edge.weight += weight;
    } else {
      *link = std::ssize(entries_);
      entries_.push_back({{tail, head, weight}, kNone});
    }
  }

  std::vector<PoaGraph::Edge> by_tail() const {
    std::vector<PoaGraph::Edge> edges;
    edges.reserve(entries_.size());
    for (const std::int64_t first : first_) {
      for (auto at = first; at != kNone; at = entries_[at].next) edges.push_back(entries_[at].edge);
    }
    return edges;
  }

 private:
  static constexpr std::int64_t kNone = -1;
  struct Entry {
    PoaGraph::Edge edge;
    std::int64_t next;
  };
  std::vector<std::int64_t> first_;
  std::vector<Entry> entries_;
};

}  // namespace

std::shared_ptr<const PoaGraph> build_graph(const PoaWindow& window, const PoaOptions& options,
                                            const GraphTrace& trace) {
  std::vector<const PoaSequence*> used;
  select_sequences(window, options, used);

  auto graph = std::make_shared<PoaGraph>();
  graph->bases.resize(trace.columns.size());
  graph->columns = renumber(trace.columns);
  graph->consensus.assign(trace.consensus.begin(), trace.consensus.end());
  EdgeTable edges(trace.columns.size());
  const std::int32_t* nodes = trace.path_nodes.data();
  for (std::int64_t i = 0; i < std::ssize(used); ++i) {
    const bool reversed = !trace.reversed.empty() && trace.reversed[i] != 0;
    const Oriented read{*used[i], strand_of(options.either_strand, reversed)};
    for (std::int32_t at = 0; at < read.size(); ++at) {
      graph->bases[nodes[at]] = read.base(at);
      if (at > 0) edges.add(nodes[at - 1], nodes[at], read.edge_weight(at));
    }
    graph->paths.push_back({used[i] - window.data(), reversed, {nodes, nodes + read.size()}});
    nodes += read.size();
  }
  graph->edges = edges.by_tail();
  return graph;
}

PoaResult backbone_result(const PoaWindow& window, const PoaOptions& options) {
  PoaResult result;
  result.consensus = window[0].bases;
  result.coverage.assign(result.consensus.size(), 1);
  result.sequences_used = 1;
  if (options.graph) {
    std::vector<std::int32_t> chain(result.consensus.size());
    std::iota(chain.begin(), chain.end(), 0);
    result.graph = build_graph({window[0]}, {}, {chain, chain, chain, {}});
  }
  return result;
}

}  // namespace gbio::detail::poa
