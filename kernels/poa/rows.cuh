// Describes the rows of one alignment, 32 at a time from the last to the first.
#pragma once

#include "kernels/poa/graph.cuh"

namespace gbio::detail::poa {

// The part of the graph that a layer aligns to.
struct Rows {
  PoaSpan span;  // On the backbone. No node with an id below `span.begin` takes part.
  int first;
  int last;
  int present;  // The others between `first` and `last` are absent.
  int end_count;
  int far_count;
};

// Finds the nodes that can be reached from one column through predecessors and aligned nodes.
// A column is reached as a whole, and is marked at its first row.
class Subgraph {
 public:
  GBIO_DEVICE Subgraph(const Job& job, const GraphView& graph, int lowest_id)
      : graph_(graph), marks_(job, 1), lowest_id_(lowest_id) {}

  GBIO_DEVICE void start_from(int last_row) {
    marks_.clear(last_row);
    warp::sync();
    lowest_mark_ = graph_.column_begin(last_row);
    if (warp::lane() == 0) marks_.insert(lowest_mark_);
    warp::sync();
  }

  GBIO_DEVICE bool reaches_below(int row) const { return lowest_mark_ < row; }

  // Whether this lane's row of the 32 from `chunk` on is in the subgraph.
  GBIO_DEVICE bool holds(int chunk, bool is_node) {
    const int row = chunk + warp::lane();
    const bool eligible = is_node && static_cast<int>(graph_.nodes[row].id) >= lowest_id_;
    const int straddling = graph_.column_begin(chunk);
    const auto bit_of = [&](int column) { return 1U << max(column - chunk, 0); };
    unsigned own = 0;
    unsigned reached = 0;
    int lowest = INT32_MAX;
    bool marked = false;
    if (eligible) {
      own = bit_of(graph_.column_begin(row));
      marked = marks_.has(graph_.column_begin(row));
      for_each_column_before(row, [&](int column) {
        if (column >= straddling) reached |= bit_of(column);
        lowest = min(lowest, column);
      });
    }
    // Most rows are present, so it is quicker to drop those that nothing reaches than to add the
    // others. Without cycles, both ways end with the same rows.
    bool present = eligible;
    for (bool dropped = true; dropped;) {
      const unsigned columns = warp::unite(present ? reached : 0);
      const bool stays = present && (marked || (columns & own) != 0);
      dropped = warp::any(present != stays);
      present = stays;
    }
    warp::sync();
    if (present && lowest < chunk) {
      for_each_column_before(row, [&](int column) {
        if (column < chunk) marks_.insert(column);
      });
    }
    lowest_mark_ = min(lowest_mark_, warp::minimum(present ? lowest : INT32_MAX));
    warp::sync();
    return present;
  }

 private:
  template <class Action>
  GBIO_DEVICE void for_each_column_before(int row, const Action& action) const {
    graph_.for_each_tail(row, [&](int tail) {
      const Node node = graph_.nodes[tail];
      if (static_cast<int>(node.id) >= lowest_id_) action(tail - node.column_index);
    });
  }

  const GraphView& graph_;
  Bitmap marks_;
  int lowest_id_;
  int lowest_mark_ = 0;
};

// Turns the rows' masks of near predecessors into the set of rows that are read.
class NearReads {
 public:
  // Whether this lane's row is in the `near` of a row in this chunk or the one after it.
  GBIO_DEVICE bool mark(unsigned near) {
    const std::uint64_t rows = static_cast<std::uint64_t>(__brev(near)) << warp::lane();
    const unsigned read = from_next_chunk_ | warp::unite(static_cast<unsigned>(rows >> 32));
    from_next_chunk_ = warp::unite(static_cast<unsigned>(rows));
    return (read >> warp::lane() & 1) != 0;
  }

 private:
  unsigned from_next_chunk_ = 0;
};

// The predecessors, as in RowRecord::near, that a ring of so many rows still holds. The row just
// before is in registers.
GBIO_DEVICE unsigned in_ring(int ring_rows) { return ((1U << ring_rows) - 1) & ~1U; }

// Takes `coordinate` from that of a chunk's last row to that of the row before the chunk, and
// returns that of this lane's row.
GBIO_DEVICE unsigned count_down(int& coordinate, bool on_backbone) {
  const unsigned lanes = warp::ballot(on_backbone);
  coordinate -= __popc(lanes);
  return coordinate + __popc(lanes << (31 - warp::lane()));
}

// Writes a RowRecord for each row of the whole graph or of the subgraph of `span`, lists the rows
// in which an alignment may end, and gives a slot to each row with a far successor.
GBIO_DEVICE Rows describe_rows(const Job& job, const Graph& graph, PoaSpan span, bool whole,
                               int ring_rows) {
  const GraphView view(job, graph.half);
  Rows rows{span, 1, graph.rows, 0, 0, 0};
  Subgraph subgraph(job, view, span.begin);
  if (!whole) {
    rows.last = view.column_end(mine(job, job.scratch.backbone_rows)[span.end - 1]) - 1;
    subgraph.start_from(rows.last);
  }
  const Bitmap far_reads(job, 0);
  far_reads.clear(rows.last);
  warp::sync();

  NearReads near_reads;
  NearReads ring_reads;
  NearReads spill_reads;
  int lowest_far = INT32_MAX;
  int coordinate = span.end;
  for (int chunk = rows.last & -kLanes; subgraph.reaches_below(chunk + kLanes); chunk -= kLanes) {
    const int row = chunk + warp::lane();
    const bool is_node = row >= 1 && row <= rows.last;
    const Node node = view.nodes[is_node ? row : 0];
    const bool present = whole ? is_node : subgraph.holds(chunk, is_node);

    unsigned near = 0;
    int far = INT32_MAX;
    if (present) {
      view.for_each_tail(row, [&](int tail) {
        if (span.begin > 0 && static_cast<int>(view.nodes[tail].id) < span.begin) return;
        if (row - tail <= kNearRows) {
          near |= 1U << (row - tail - 1);
        } else {
          far_reads.insert(tail);
          far = min(far, tail);
        }
      });
    }
    lowest_far = min(lowest_far, warp::minimum(far));
    warp::sync();
    const bool read_from_far = lowest_far < chunk + kLanes && far_reads.has(row);
    const bool is_sink = !near_reads.mark(near) && !read_from_far;
    const bool is_end = present && (is_sink || job.settings.mode == PoaMode::local);

    unsigned flags = present ? 0U : RowRecord::kAbsent;
    if (present && near == 0 && far == INT32_MAX) flags |= RowRecord::kSource;
    if (far != INT32_MAX) flags |= RowRecord::kHasFarPredecessor;
    if (ring_reads.mark(near & in_ring(ring_rows))) flags |= RowRecord::kReadFromRing;
    if (spill_reads.mark(near & ~in_ring(ring_rows) & ~1U)) flags |= RowRecord::kReadFromSpill;
    if (read_from_far) flags |= RowRecord::kReadFromFar;
    if (is_end) flags |= RowRecord::kEnd;

    const unsigned own_coordinate =
        count_down(coordinate, is_node && static_cast<int>(node.id) < graph.backbone_length);
    mine(job, job.scratch.records)[row] = {near, flags, own_coordinate, node.base};

    const unsigned ends = warp::ballot(is_end);
    if (is_end) mine(job, job.scratch.end_rows)[rows.end_count + warp::count_below(ends)] = row;
    rows.end_count += __popc(ends);

    const unsigned fars = warp::ballot(read_from_far);
    if (read_from_far) {
      mine(job, job.scratch.notes)[row].far_slot = rows.far_count + warp::count_below(fars);
    }
    rows.far_count += __popc(fars);

    const unsigned presents = warp::ballot(present);
    if (presents != 0) rows.first = chunk + warp::first_lane(presents);
    rows.present += __popc(presents);
  }
  return rows;
}

}  // namespace gbio::detail::poa
