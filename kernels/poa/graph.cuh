// A window's graph in scratch memory.
#pragma once

#include "kernels/poa/team.cuh"

namespace gbio::detail::poa {

struct Graph {
  int rows = 0;  // Rows 1 to `rows` are nodes.
  int edge_count = 0;
  int columns = 0;
  int backbone_length = 0;  // The first sequence has the ids below this.
  int half = 0;
};

struct GraphView {
  Node* nodes;
  Edge* edges;

  GBIO_DEVICE GraphView(const Team& team, int half)
      : nodes(team.at(team.scratch.nodes[half])), edges(team.at(team.scratch.edges[half])) {}

  GBIO_DEVICE int first_edge(int row) const { return nodes[row].first_edge(); }
  GBIO_DEVICE int tail(int edge) const { return edges[edge].tail(); }
  GBIO_DEVICE int column_begin(int row) const { return row - nodes[row].column_index(); }

  GBIO_DEVICE int column_end(int row) const {
#pragma unroll 1
    do ++row;
    while (nodes[row].column_index() != 0);
    return row;
  }

  template <class Action>
  GBIO_DEVICE void for_each_tail(int row, const Action& action) const {
    const int end = first_edge(row + 1);
#pragma unroll 1
    for (int edge = first_edge(row); edge < end; ++edge) action(tail(edge));
  }
};

// The part of a sequence that an alignment covers. Its pairs are in Scratch::paired_rows.
struct Alignment {
  int begin = 0;
  int end = 0;
  int traced_begin = 0;  // The bases before this one have no pair, and no entry.
  int first_paired_row = 0;
  bool reversed = false;
};

}  // namespace gbio::detail::poa
