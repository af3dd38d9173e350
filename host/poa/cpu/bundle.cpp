#include "host/poa/cpu/bundle.hpp"

#include <algorithm>

namespace gbio::detail::poa {
namespace {

// The score of a node that has picked no edge, and of one that must not be picked.
constexpr std::int64_t kUnscored = -1;

class Bundle {
 public:
  Bundle(const Graph& graph, const Rows& rows)
      : graph_(graph), rows_(rows), scores_(graph.size(), kUnscored), picks_(graph.size(), kNone) {}

  // Lets the nodes after row `after` pick their heaviest in-edge, and returns the best one's row.
  std::int32_t score_after(std::int32_t after) {
    std::int32_t best = after + 1;
    for (std::int32_t row = after + 1; row < rows_.size(); ++row) {
      pick_edge(rows_[row].node, after > 0);
      if (scores_[rows_[row].node] > scores_[rows_[best].node]) best = row;
    }
    return best;
  }

  // Leaves `row` as the only way into its successors.
  void exclude_rivals(std::int32_t row) {
    for (std::int32_t next = row + 1; next <= rows_[row].last_successor; ++next) {
      const auto predecessors = rows_.predecessors(next);
      if (std::find(predecessors.begin(), predecessors.end(), row) == predecessors.end()) continue;
      for (const std::int32_t rival : predecessors) {
        if (rival != row) scores_[rows_[rival].node] = kUnscored;
      }
    }
  }

  std::vector<std::int32_t> path_to(std::int32_t row) const {
    std::vector<std::int32_t> path;
    for (auto node = rows_[row].node; node != kNone; node = picks_[node]) path.push_back(node);
    std::reverse(path.begin(), path.end());
    return path;
  }

 private:
  void pick_edge(std::int32_t node, bool skip_unscored) {
    std::int64_t weight = kUnscored;
    std::int32_t pick = kNone;
    for (const Graph::Edge& edge : graph_.in_edges(node)) {
      if (skip_unscored && scores_[edge.tail] == kUnscored) continue;
      if (edge.weight > weight || (edge.weight == weight && scores_[edge.tail] >= scores_[pick])) {
        weight = edge.weight;
        pick = edge.tail;
      }
    }
    picks_[node] = pick;
    scores_[node] = pick == kNone ? kUnscored : weight + scores_[pick];
  }

  const Graph& graph_;
  const Rows& rows_;
  std::vector<std::int64_t> scores_;
  std::vector<std::int32_t> picks_;
};

}  // namespace

std::vector<std::int32_t> heaviest_bundle(const Graph& graph, const Rows& rows) {
  if (graph.size() == 0) return {};
  Bundle bundle(graph, rows);
  std::int32_t best = bundle.score_after(0);
  while (rows[best].last_successor != 0) {
    bundle.exclude_rivals(best);
    best = bundle.score_after(best);
  }
  return bundle.path_to(best);
}

}  // namespace gbio::detail::poa
