#include "host/poa/cpu/graph.hpp"

#include <algorithm>

namespace gbio::detail::poa {

void Graph::clear() {
  nodes_.clear();
  edges_.clear();
  aligned_.clear();
}

inline std::int32_t Graph::find_in_column(std::int32_t member, char base) const {
  if (nodes_[member].base == base) return member;
  for (const std::int32_t other : aligned(member)) {
    if (nodes_[other].base == base) return other;
  }
  return kNone;
}

inline void Graph::add_edge(std::int32_t tail, std::int32_t head, List& in_edges,
                            std::int64_t weight) {
  for (Edge& edge : edges_[in_edges]) {
    if (edge.tail == tail) {
      edge.weight += weight;
      return;
    }
  }
  edges_.append(in_edges, {tail, head, weight});
}

void Graph::add(Oriented read, const Alignment& alignment, std::int32_t* nodes,
                std::int32_t* partners) {
  if (read.size() >= INT32_MAX - size()) throw std::bad_alloc();
  std::fill_n(partners, read.size(), kNone);
  // Both unaligned ends get their ids before the aligned part does.
  std::int32_t next = size();
  const std::int32_t end = alignment.end;
  for (std::int32_t at = 0; at < alignment.begin; ++at) nodes[at] = next++;
  for (std::int32_t at = end; at < read.size(); ++at) nodes[at] = next++;
  for (std::int32_t at = alignment.begin; at < end; ++at) {
    const std::int32_t paired = alignment.nodes[at];
    nodes[at] = paired == kNone ? kNone : find_in_column(paired, read.base(at));
    if (nodes[at] != kNone) continue;
    nodes[at] = next++;
    partners[at] = paired;
  }
  add_path(read, nodes, partners, next);
}

void Graph::retrace(const Oriented& read, const std::int32_t* nodes, const std::int32_t* partners) {
  add_path(read, nodes, partners,
           std::max(size(), *std::max_element(nodes, nodes + read.size()) + 1));
}

void Graph::add_path(Oriented read, const std::int32_t* nodes, const std::int32_t* partners,
                     std::int32_t new_size) {
  const std::int32_t length = read.size();
  const std::int32_t first_new = size();
  nodes_.resize(new_size);
  for (std::int32_t at = 0; new_size > first_new && at < length; ++at) {
    if (nodes[at] < first_new) continue;
    nodes_[nodes[at]].base = read.base(at);
    if (partners[at] != kNone) join_column(nodes[at], partners[at]);
  }
  // A sequence covers a node through an edge, and one of a single base has none.
  if (length < 2) return;
  Node* const all = nodes_.data();
  ++all[nodes[0]].coverage;
  read.for_each_edge([&](std::int32_t head, std::int64_t weight) {
    add_edge(nodes[head - 1], nodes[head], all[nodes[head]].in_edges, weight);
    ++all[nodes[head]].coverage;
  });
}

std::vector<Graph::Edge> Graph::edges_by_tail() const {
  std::vector<Edge> edges = edges_.values();
  std::stable_sort(edges.begin(), edges.end(),
                   [](const Edge& a, const Edge& b) { return a.tail < b.tail; });
  return edges;
}

std::uint32_t Graph::column_coverage(std::int32_t node) const {
  std::uint32_t sum = coverage(node);
  for (const std::int32_t other : aligned(node)) sum += coverage(other);
  return sum;
}

void Graph::join_column(std::int32_t node, std::int32_t partner) {
  const auto link = [&](std::int32_t other) {
    aligned_.append(nodes_[node].aligned, other);
    aligned_.append(nodes_[other].aligned, node);
  };
  for (const std::int32_t other : aligned(partner)) link(other);
  link(partner);
}

}  // namespace gbio::detail::poa
