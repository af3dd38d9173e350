#include "host/poa/cpu/graph.hpp"

namespace gbio::detail::poa {

void Graph::clear() {
  nodes_.clear();
  edges_.clear();
  aligned_.clear();
}

void Graph::add(const Oriented& read, const Alignment& alignment, std::vector<std::int32_t>& path) {
  const std::int32_t length = read.size();
  path.resize(path.size() + length);
  std::int32_t* nodes = path.data() + path.size() - length;

  // Both unaligned ends get their ids before the aligned part does.
  for (std::int32_t at = 0; at < alignment.begin; ++at) nodes[at] = add_node(read.base(at));
  for (std::int32_t at = alignment.end; at < length; ++at) nodes[at] = add_node(read.base(at));
  for (std::int32_t at = alignment.begin; at < alignment.end; ++at) {
    const std::int32_t paired = alignment.nodes[at];
    nodes[at] = paired == kNone ? add_node(read.base(at)) : node_in_column(paired, read.base(at));
  }

  if (length > 1) ++nodes_[nodes[0]].coverage;
  for (std::int32_t at = 1; at < length; ++at) {
    add_edge(nodes[at - 1], nodes[at], read.edge_weight(at));
    ++nodes_[nodes[at]].coverage;
  }
}

std::uint32_t Graph::column_coverage(std::int32_t node) const {
  std::uint32_t sum = coverage(node);
  for (const std::int32_t other : aligned(node)) sum += coverage(other);
  return sum;
}

std::int32_t Graph::add_node(char base) {
  if (nodes_.size() == INT32_MAX - 1) throw std::bad_alloc();
  nodes_.push_back({.base = base});
  return size() - 1;
}

// The node with this base in the column of `paired`, which is made if there is none.
std::int32_t Graph::node_in_column(std::int32_t paired, char base) {
  if (nodes_[paired].base == base) return paired;
  for (const std::int32_t other : aligned(paired)) {
    if (nodes_[other].base == base) return other;
  }
  const std::int32_t node = add_node(base);
  const auto link = [&](std::int32_t other) {
    aligned_.append(nodes_[node].aligned, other);
    aligned_.append(nodes_[other].aligned, node);
  };
  for (const std::int32_t other : aligned(paired)) link(other);
  link(paired);
  return node;
}

void Graph::add_edge(std::int32_t tail, std::int32_t head, std::int64_t weight) {
  for (InEdge& edge : edges_[nodes_[head].in_edges]) {
    if (edge.tail == tail) {
      edge.weight += weight;
      return;
    }
  }
  edges_.append(nodes_[head].in_edges, {weight, tail});
}

}  // namespace gbio::detail::poa
