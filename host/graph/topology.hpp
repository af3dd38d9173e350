// The dependencies between the nodes of a graph, which are numbered as they are added.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace gbio::detail {

class Topology {
 public:
  using Nodes = std::vector<std::size_t>;

  void add_node(const Nodes& predecessors);
  void add_edge(std::size_t first, std::size_t second) { successors_[first].push_back(second); }

  const Nodes& successors(std::size_t node) const { return successors_[node]; }
  bool has_edge(std::size_t first, std::size_t second) const;
  // True for a node and itself.
  bool has_path(std::size_t from, std::size_t to) const;

  // Every node comes after its predecessors.
  Nodes order() const;
  std::string dot(const std::vector<std::string>& labels) const;

 private:
  std::vector<Nodes> successors_;
};

}  // namespace gbio::detail
