#include "host/poa/cpu/ranking.hpp"

#include <algorithm>

namespace gbio::detail::poa {

const Rows& Ranking::whole(const Graph& graph) {
  marks_.assign(graph.size(), {State::waiting});
  return rank_waiting_nodes(graph);
}

const Rows& Ranking::part(const Graph& graph, PoaSpan span) {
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

const Rows& Ranking::rank_waiting_nodes(const Graph& graph) {
  rows_.rows.assign(1, {});
  rows_.predecessor_rows.clear();
  rows_.max_depth = 0;
  for (std::int32_t node = 0; node < graph.size(); ++node) {
    if (marks_[node].state == State::waiting) visit(graph, node);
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

void Ranking::add_row(const Graph& graph, std::int32_t node) {
  const std::int32_t index = rows_.size();
  Row row{.node = node,
          .first_predecessor = static_cast<std::int32_t>(rows_.predecessor_rows.size()),
          .depth = INT32_MAX,
          .base = static_cast<std::uint8_t>(graph.base(node))};
  const auto follow = [&](std::int32_t predecessor) {
    rows_.predecessor_rows.push_back(predecessor);
    rows_.rows[predecessor].last_successor = index;
    row.depth = std::min(row.depth, rows_[predecessor].depth + 1);
    ++row.predecessor_count;
  };
  for (const Graph::Edge& edge : graph.in_edges(node)) {
    if (marks_[edge.tail].state != State::absent) follow(marks_[edge.tail].row);
  }
  if (row.predecessor_count == 0) follow(0);
  rows_.max_depth = std::max(rows_.max_depth, row.depth);
  rows_.rows.push_back(row);
  marks_[node].row = index;
}

}  // namespace gbio::detail::poa
