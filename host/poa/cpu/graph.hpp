// The partial order graph while it grows. Ids and list orders are spoa's, since ties turn on them.
#pragma once

#include <cstdint>
#include <vector>

#include "host/poa/cpu/lists.hpp"
#include "host/poa/sequence.hpp"

namespace gbio::detail::poa {

// Covers the positions [begin, end) of a sequence, and may be empty.
struct Alignment {
  std::int32_t begin = 0;
  std::int32_t end = 0;
  std::int32_t score = 0;
  std::vector<std::int32_t> nodes;  // By position: the node that a base is paired with, or kNone.
};

class Graph {
 public:
  struct InEdge {
    std::int64_t weight;
    std::int32_t tail;
  };

  void clear();

  // Adds a sequence, and appends the node of each of its bases to `path`.
  void add(const Oriented& read, const Alignment& alignment, std::vector<std::int32_t>& path);

  std::int32_t size() const { return static_cast<std::int32_t>(nodes_.size()); }
  char base(std::int32_t node) const { return nodes_[node].base; }
  auto in_edges(std::int32_t node) const { return edges_[nodes_[node].in_edges]; }
  // The other nodes of its column.
  auto aligned(std::int32_t node) const { return aligned_[nodes_[node].aligned]; }

  // The sequences that use an edge of the node, and their sum over its column.
  std::uint32_t coverage(std::int32_t node) const { return nodes_[node].coverage; }
  std::uint32_t column_coverage(std::int32_t node) const;

 private:
  struct Node {
    List in_edges;
    List aligned;
    std::uint32_t coverage = 0;
    char base = 0;
  };

  std::int32_t add_node(char base);
  std::int32_t node_in_column(std::int32_t paired, char base);
  void add_edge(std::int32_t tail, std::int32_t head, std::int64_t weight);

  std::vector<Node> nodes_;
  ListPool<InEdge> edges_;
  ListPool<std::int32_t> aligned_;
};

}  // namespace gbio::detail::poa
