#include "host/graph/topology.hpp"

#include <algorithm>
#include <unordered_set>

namespace gbio::detail {
namespace {

std::string quote(const std::string& label) {
  std::string text = "\"";
  for (const char c : label) {
    if (c == '"' || c == '\\' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
    if (c == '&') text += "amp;";  // Graphviz expands HTML entities in every label.
  }
  return text + '"';
}

}  // namespace

void Topology::add_node(const Nodes& predecessors) {
  for (const std::size_t node : predecessors) add_edge(node, successors_.size());
  successors_.emplace_back();
}

bool Topology::has_edge(std::size_t first, std::size_t second) const {
  const Nodes& next = successors_[first];
  return std::find(next.begin(), next.end(), second) != next.end();
}

bool Topology::has_path(std::size_t from, std::size_t to) const {
  std::unordered_set<std::size_t> seen{from};
  for (Nodes open{from}; !open.empty();) {
    const std::size_t node = open.back();
    open.pop_back();
    if (node == to) return true;
    for (const std::size_t next : successors_[node]) {
      if (seen.insert(next).second) open.push_back(next);
    }
  }
  return false;
}

Topology::Nodes Topology::order() const {
  std::vector<std::size_t> waiting_for(successors_.size());
  for (const Nodes& nodes : successors_) {
    for (const std::size_t next : nodes) ++waiting_for[next];
  }
  Nodes order;
  for (std::size_t node = 0; node < successors_.size(); ++node) {
    if (waiting_for[node] == 0) order.push_back(node);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const std::size_t next : successors_[order[done]]) {
      if (--waiting_for[next] == 0) order.push_back(next);
    }
  }
  return order;
}

std::string Topology::dot(const std::vector<std::string>& labels) const {
  std::string text = "digraph gbio {\n  node [shape=box];\n";
  for (std::size_t node = 0; node < successors_.size(); ++node) {
    const std::string name = "  n" + std::to_string(node);
    text += name + " [label=" + quote(labels[node]) + "];\n";
    for (const std::size_t next : successors_[node]) {
      text += name + " -> n" + std::to_string(next) + ";\n";
    }
  }
  return text + "}\n";
}

}  // namespace gbio::detail
