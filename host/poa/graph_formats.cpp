// A graph as a multiple sequence alignment, as GFA and as DOT. Numbers go through std::to_string,
// so that the stream's locale and flags do not change them.

#include <algorithm>
#include <ostream>
#include <utility>

#include "gbio/poa_graph.hpp"
#include "host/runtime/message.hpp"

namespace gbio {
namespace {

using std::to_string;

constexpr std::int32_t kOffConsensus = -1;

// The position of each node in the consensus.
std::vector<std::int32_t> consensus_positions(const PoaGraph& graph) {
  std::vector<std::int32_t> positions(graph.bases.size(), kOffConsensus);
  std::int32_t position = 0;
  for (const std::int32_t node : graph.consensus) positions[node] = position++;
  return positions;
}

// For each node the next one of its column, or 0 if it is the last.
std::vector<std::int32_t> next_in_column(const PoaGraph& graph) {
  std::vector<std::int32_t> next(graph.bases.size());
  std::vector<std::int32_t> latest(graph.bases.size());
  for (auto node = static_cast<std::int32_t>(next.size()) - 1; node >= 0; --node) {
    next[node] = std::exchange(latest[graph.columns[node]], node);
  }
  return next;
}

void write_path(std::ostream& out, const std::string& name, const std::vector<std::int32_t>& nodes,
                bool reversed) {
  std::string steps;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (i > 0) steps += ',';
    steps += to_string(nodes[reversed ? nodes.size() - 1 - i : i] + 1);
    steps += reversed ? '-' : '+';
  }
  out << "P\t" << name << '\t' << steps << "\t*\n";
}

}  // namespace

std::vector<std::string> poa_msa(const PoaGraph& graph, bool with_consensus) {
  std::int32_t width = 0;
  for (const std::int32_t column : graph.columns) width = std::max(width, column + 1);
  std::vector<std::string> rows;
  const auto add_row = [&](const std::vector<std::int32_t>& nodes) {
    std::string& row = rows.emplace_back(width, '-');
    for (const std::int32_t node : nodes) row[graph.columns[node]] = graph.bases[node];
  };
  for (const PoaGraph::Path& path : graph.paths) add_row(path.nodes);
  if (with_consensus) add_row(graph.consensus);
  return rows;
}

void write_gfa(std::ostream& out, const PoaGraph& graph, Span<const std::string> names,
               bool with_consensus) {
  for (const PoaGraph::Path& path : graph.paths) {
    if (path.sequence >= names.size()) {
      detail::refuse("write_gfa", "names has ", names.size(), " entries, so none for sequence ",
                     path.sequence);
    }
    if (names[path.sequence].find_first_of("\t\r\n") != std::string::npos) {
      detail::refuse("write_gfa", "names[", path.sequence, "] holds a tab or a line break");
    }
  }
  const std::vector<std::int32_t> positions = consensus_positions(graph);
  const auto line_end = [&](std::int32_t a, std::int32_t b) {
    return positions[a] != kOffConsensus && positions[b] != kOffConsensus ? "\tic:Z:true\n" : "\n";
  };
  out << "H\tVN:Z:1.0\n";
  auto edge = graph.edges.begin();
  for (std::int32_t node = 0; node < std::ssize(graph.bases); ++node) {
    const std::string id = to_string(node + 1);
    out << "S\t" << id << '\t' << graph.bases[node] << line_end(node, node);
    for (; edge != graph.edges.end() && edge->tail == node; ++edge) {
      // spoa writes the overlap with the letter O.
      out << "L\t" << id << "\t+\t" << to_string(edge->head + 1)
          << "\t+\tOM\tew:f:" << to_string(edge->weight) << line_end(node, edge->head);
    }
  }
  for (const PoaGraph::Path& path : graph.paths) {
    write_path(out, names[path.sequence], path.nodes, path.reversed);
  }
  if (with_consensus) write_path(out, "Consensus", graph.consensus, false);
}

void write_dot(std::ostream& out, const PoaGraph& graph) {
  const std::vector<std::int32_t> positions = consensus_positions(graph);
  const std::vector<std::int32_t> next = next_in_column(graph);
  out << "digraph " << to_string(graph.paths.size()) << " {\n  graph [rankdir = LR]\n";
  auto edge = graph.edges.begin();
  for (std::int32_t node = 0; node < std::ssize(graph.bases); ++node) {
    const std::string id = to_string(node);
    const char base = graph.bases[node];
    out << "  " << id << "[label = \"" << id << " - " << (base == '"' || base == '\\' ? "\\" : "")
        << base << '"'
        << (positions[node] != kOffConsensus ? ", style = filled, fillcolor = goldenrod1" : "")
        << "]\n";
    for (; edge != graph.edges.end() && edge->tail == node; ++edge) {
      // As in spoa, this colours the edges into the first node of the consensus too.
      const bool coloured = positions[node] + 1 == positions[edge->head];
      out << "  " << id << " -> " << to_string(edge->head) << " [label = \""
          << to_string(edge->weight) << '"' << (coloured ? ", color = goldenrod1" : "") << "]\n";
    }
    for (std::int32_t other = next[node]; other != 0; other = next[other]) {
      out << "  " << id << " -> " << to_string(other) << " [style = dotted, arrowhead = none]\n";
    }
  }
  out << "}\n";
}

}  // namespace gbio
