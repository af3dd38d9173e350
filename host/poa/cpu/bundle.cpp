#include "host/poa/cpu/bundle.hpp"

#include <algorithm>

#include "kernels/poa/completion.hpp"

namespace gbio::detail::poa {
namespace {

// The graph as completion.hpp takes it. A node and its rank are both its row.
struct RankedRows {
  const Graph& graph;
  const Rows& rows;
  Pick* picks;

  static int node_at(int rank) { return rank; }
  static int rank_of(int row) { return row; }
  int end_rank() const { return rows.size(); }
  int last_successor(int row) const { return rows[row].last_successor; }
  Pick& pick(int row) const { return picks[row]; }

  template <class Action>
  void for_each_in_edge(int row, const Action& action) const {
    const std::int32_t* tail = rows.predecessors(row).begin();
    for (const Graph::Edge& edge : graph.in_edges(rows[row].node)) action(*tail++, edge.weight);
  }
};

}  // namespace

std::vector<std::int32_t> heaviest_bundle(const Graph& graph, const Rows& rows) {
  if (graph.size() == 0) return {};
  std::vector<Pick> picks(rows.size());
  const RankedRows ranked{graph, rows, picks.data()};
  int best = 1;
  for (int row = 1; row < rows.size(); ++row) {
    picks[row] = pick_edge(ranked, row, false);
    if (picks[row].score > picks[best].score) best = row;
  }
  std::vector<std::int32_t> path;
  for (int row = complete_branch(ranked, best); row != 0; row = picks[row].tail) {
    path.push_back(rows[row].node);
  }
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace gbio::detail::poa
