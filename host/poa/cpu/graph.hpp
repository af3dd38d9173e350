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
  // How far below the score the paths lie whose cells the traceback has compared. A convex gap also
  // reads the line that it is not on.
  std::int32_t margin = 0;
  std::vector<std::int32_t> nodes;  // By position: the node that a base is paired with, or kNone.
};

class Graph {
 public:
  using Edge = PoaGraph::Edge;

  void clear();

  // Adds a sequence, and writes the node and the partner of each base, as in GraphTrace.
  void add(Oriented read, const Alignment& alignment, std::int32_t* nodes, std::int32_t* partners);
  // Adds a sequence again from those.
  void retrace(const Oriented& read, const std::int32_t* nodes, const std::int32_t* partners);

  std::int32_t size() const { return static_cast<std::int32_t>(nodes_.size()); }
  std::int32_t edge_count() const { return edges_.size(); }
  char base(std::int32_t node) const { return nodes_[node].base; }
  auto in_edges(std::int32_t node) const { return edges_[nodes_[node].in_edges]; }
  // Those of one tail are in order of first use.
  std::vector<Edge> edges_by_tail() const;
  // The other nodes of its column.
  auto aligned(std::int32_t node) const { return aligned_[nodes_[node].aligned]; }
  bool is_alone(std::int32_t node) const { return nodes_[node].aligned.empty(); }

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

  void add_path(Oriented read, const std::int32_t* nodes, const std::int32_t* partners,
                std::int32_t new_size);
  std::int32_t find_in_column(std::int32_t member, char base) const;
  void join_column(std::int32_t node, std::int32_t partner);
  void add_edge(std::int32_t tail, std::int32_t head, List& in_edges, std::int64_t weight);

  std::vector<Node> nodes_;
  ListPool<Edge> edges_;
  ListPool<std::int32_t> aligned_;
};

}  // namespace gbio::detail::poa
