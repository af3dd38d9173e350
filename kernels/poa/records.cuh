// Reads the rows of one alignment, as rows.cuh has described them.
#pragma once

#include "kernels/poa/rows.cuh"

namespace gbio::detail::poa {

// As four words a record takes one access.
GBIO_DEVICE RowRecord load_record(const RowRecord* records, int row) {
  const uint4 words = reinterpret_cast<const uint4*>(records)[row];
  return {{{words.x}, {words.y}}, std::uint64_t{words.w} << 32 | words.z};
}

struct Predecessor {
  int row;  // Negative if it is outside the subgraph.
  bool is_last;
};

// The one in the lowest byte of `distances`. A source has the start row.
GBIO_DEVICE Predecessor listed_predecessor(int row, std::uint64_t distances) {
  const int distance = static_cast<int>(distances & 0xFF);
  return {distance == 0 ? 0 : row - distance, distances >> 8 == 0};
}

// The tail of one of the in-edges of a row whose record does not list them.
GBIO_DEVICE Predecessor unlisted_predecessor(const Team& team, const Graph& graph, const Rows& rows,
                                             int row, int index) {
  const GraphView view(team, graph.half);
  const int edge = view.first_edge(row) + index;
  const int tail = view.tail(edge);
  return {view.nodes[tail].id() >= rows.span.begin ? tail : -1,
          edge + 1 == view.first_edge(row + 1)};
}

// The predecessors of a row that are still to be asked, in the order of its in-edges.
class Unasked {
 public:
  Unasked() = default;
  GBIO_DEVICE explicit Unasked(const RowRecord& record)
      : left_(record.has(RowRecord::kUnlisted) ? 0 : record.distances) {}

  GBIO_DEVICE Predecessor take(const Team& team, const Graph& graph, const Rows& rows, int row,
                               const RowLinks& record) {
    if (record.has(RowRecord::kUnlisted)) {
      return unlisted_predecessor(team, graph, rows, row, static_cast<int>(left_++));
    }
    const Predecessor next = listed_predecessor(row, left_);
    left_ >>= 8;
    return next;
  }

 private:
  std::uint64_t left_ = 0;  // As in RowRecord::distances. Without a list it counts the edges taken.
};

// Calls `action` for each predecessor that is too far back for RowLinks::near.
template <class Action>
GBIO_DEVICE void for_each_far_predecessor(const Team& team, const Graph& graph, const Rows& rows,
                                          int row, const Action& action) {
  const GraphView view(team, graph.half);
  view.for_each_tail(row, [&](int tail) {
    if (row - tail <= kNearRows) return;
    const int lowest_id = rows.span.begin;
    if (lowest_id == 0 || view.nodes[tail].id() >= lowest_id) action(tail);
  });
}

}  // namespace gbio::detail::poa
