// Puts nodes in spoa's topological order, in which the nodes of a column are neighbours.
#pragma once

#include <cstdint>
#include <vector>

#include "host/poa/cpu/graph.hpp"
#include "host/poa/cpu/rows.hpp"

namespace gbio::detail::poa {

// Each result is valid until the next call.
class Ranking {
 public:
  const Rows& whole(const Graph& graph);

  // The nodes that the span's last backbone node reaches through predecessors and aligned nodes,
  // without entering the backbone before the span.
  const Rows& part(const Graph& graph, PoaSpan span);

 private:
  enum class State : std::uint8_t { absent, waiting, open, finished };
  struct Mark {
    State state;
    bool follower;  // Another node of its column gives it its rank.
    std::int32_t row;
  };

  const Rows& rank_waiting_nodes(const Graph& graph);
  void visit(const Graph& graph, std::int32_t root);
  void add_row(const Graph& graph, std::int32_t node);

  std::vector<Mark> marks_;
  std::vector<std::int32_t> stack_;
  Rows rows_;
};

}  // namespace gbio::detail::poa
