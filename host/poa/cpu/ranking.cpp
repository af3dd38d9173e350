#include "host/poa/cpu/ranking.hpp"

#include <utility>

namespace gbio::detail::poa {

const Rows& Ranking::whole(const Graph& graph) {
  if (is_ranked(graph, {})) return rows_;
  marks_.assign(graph.size(), {State::waiting});
  return rank_waiting_nodes(graph);
}

const Rows& Ranking::part(const Graph& graph, PoaSpan span) {
  if (is_ranked(graph, span)) return rows_;
  marks_.assign(graph.size(), {State::absent});
  stack_.clear();
  const auto reach = [&](std::int32_t node) {
    if (node < span.begin || marks_[node].state != State::absent) return;
    marks_[node].state = State::waiting;
    stack_.push_back(node);
  };
  reach(span.end - 1);
  while (!stack_.empty()) {
    const std::int32_t node = stack_.back();
    stack_.pop_back();
    for (const Graph::Edge& edge : graph.in_edges(node)) reach(edge.tail);
    for (const std::int32_t other : graph.aligned(node)) reach(other);
  }
  return rank_waiting_nodes(graph);
}

bool Ranking::is_ranked(const Graph& graph, PoaSpan span) {
  const std::array wanted{graph.size(), graph.edge_count(), span.begin, span.end};
  is_unchanged_ = std::exchange(ranked_, wanted) == wanted;
  return is_unchanged_;
}

inline void Ranking::add_row(const Graph& graph, std::int32_t node) {
  Row row = rows_.begin_row(node, graph.base(node));
  for (const Graph::Edge& edge : graph.in_edges(node)) {
    if (marks_[edge.tail].state != State::absent) rows_.follow(row, marks_[edge.tail].row);
  }
  if (row.predecessor_count == 0) rows_.follow(row, 0);
  marks_[node].row = rows_.add(row);
}

const Rows& Ranking::rank_waiting_nodes(const Graph& graph) {
  rows_.clear();
  for (std::int32_t node = 0; node < graph.size(); ++node) {
    if (marks_[node].state != State::waiting) continue;
    // Most nodes are alone in their column, and come after their predecessors anyway.
    bool waits = !graph.is_alone(node);
    for (const Graph::Edge& edge : graph.in_edges(node)) {
      waits |= marks_[edge.tail].state == State::waiting;
    }
    if (waits) {
      visit(graph, node);
    } else {
      marks_[node].state = State::finished;
      add_row(graph, node);
    }
  }
  return rows_;
}

// Depth first: a node waits for the rest of its column and then for its predecessors, each from the
// last to the first. The node that was reached first in a column ranks all of it.
void Ranking::visit(const Graph& graph, std::int32_t root) {
  const auto is_waiting = [&](std::int32_t node) { return marks_[node].state == State::waiting; };
  stack_.assign(1, root);
  while (!stack_.empty()) {
    const std::int32_t node = stack_.back();
    Mark& mark = marks_[node];
    if (mark.state == State::waiting) {
      mark.state = State::open;
      for (const Graph::Edge& edge : graph.in_edges(node)) {
        if (is_waiting(edge.tail)) stack_.push_back(edge.tail);
      }
      if (!mark.follower) {
        for (const std::int32_t other : graph.aligned(node)) {
          marks_[other].follower = true;
          if (is_waiting(other)) stack_.push_back(other);
        }
      }
      if (stack_.back() != node) continue;
    }
    stack_.pop_back();
    if (mark.state == State::finished) continue;
    mark.state = State::finished;
    if (mark.follower) continue;
    add_row(graph, node);
    for (const std::int32_t other : graph.aligned(node)) {
      if (marks_[other].state != State::absent) add_row(graph, other);
    }
  }
}

}  // namespace gbio::detail::poa
