/// @file
/// The partial order graph of a window, and its forms as an alignment, as GFA and as DOT.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "gbio/span.hpp"

namespace gbio {

/// The graph that the sequences of a window make. Nodes are numbered in order of creation.
struct PoaGraph {
  struct Edge {
    std::int32_t tail = 0;
    std::int32_t head = 0;
    /// The weights of the bases at both ends, summed over the sequences that use the edge.
    std::int64_t weight = 0;
  };

  /// The way of one sequence through the graph.
  struct Path {
    std::int64_t sequence = 0;  ///< Its index in the window.
    bool reversed = false;      ///< Whether the nodes spell its reverse complement.
    std::vector<std::int32_t> nodes;
  };

  /// The base of each node.
  std::string bases;
  /// The column of each node in the alignment. Every edge leads to a later column.
  std::vector<std::int32_t> columns;
  /// Ordered by tail, and then by first use.
  std::vector<Edge> edges;
  /// One for each sequence that was used, in the window's order.
  std::vector<Path> paths;
  /// The nodes of the consensus, before trimming and the minimum coverage.
  std::vector<std::int32_t> consensus;
};

/// The multiple sequence alignment: a row for each path, with `-` for gaps, and if `with_consensus`
/// is set a last row for the consensus.
std::vector<std::string> poa_msa(const PoaGraph& graph, bool with_consensus = false);

/// Writes the graph as GFA 1, as spoa does, and if `with_consensus` is set a last path `Consensus`.
///
/// @param names  One for each sequence of the window.
/// @throws InvalidArgument if a path has no name, or one with a tab or a line break in it.
void write_gfa(std::ostream& out, const PoaGraph& graph, Span<const std::string> names,
               bool with_consensus = false);

/// Writes the graph for Graphviz, as spoa does, with the consensus in colour.
void write_dot(std::ostream& out, const PoaGraph& graph);

}  // namespace gbio
