// Puts nodes in spoa's topological order, in which the nodes of a column are neighbours.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "host/poa/cpu/graph.hpp"
#include "host/poa/cpu/rows.hpp"

namespace gbio::detail::poa {

// Each result is valid until the next call. It is kept while the graph gains no node and no edge.
class Ranking {
 public:
  // Must be called before the rows of another graph are asked for.
  void forget() { ranked_ = {-1}; }

  const Rows& whole(const Graph& graph);

  // The nodes that the span's last backbone node reaches through predecessors and aligned nodes,
  // without entering the backbone before the span.
  const Rows& part(const Graph& graph, PoaSpan span);

  // Whether the latest result was the same as the one before.
  bool is_unchanged() const { return is_unchanged_; }

 private:
  enum class State : std::uint8_t { absent, waiting, open, finished };
  struct Mark {
    State state;
    bool follower;  // Another node of its column gives it its rank.
    std::int32_t row;
  };

  // Whether the rows are those of this graph and span already. Afterwards they count as such.
  bool is_ranked(const Graph& graph, PoaSpan span);
  const Rows& rank_waiting_nodes(const Graph& graph);
  void visit(const Graph& graph, std::int32_t root);
  void add_row(const Graph& graph, std::int32_t node);

  std::vector<Mark> marks_;
  std::vector<std::int32_t> stack_;
  Rows rows_;
  std::array<std::int32_t, 4> ranked_{-1};
  bool is_unchanged_ = false;
};

}  // namespace gbio::detail::poa
