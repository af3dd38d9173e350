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

// What a row's in-edges say, apart from those that come from the backbone before the span.
struct Predecessors {
  unsigned near = 0;  // This and `distances` are as in RowRecord.
  std::uint64_t distances = 0;
  bool has_far = false;
  bool is_unlisted = false;
  unsigned columns_here = 0;    // Their columns in this chunk, by `column_bit`.
  unsigned columns_before = 0;  // Those that begin in the chunk before, by their first rows.
  int lowest_column = INT32_MAX;
};

// A column that begins before the chunk has the bit of the chunk's first row.
GBIO_DEVICE unsigned column_bit(int column, int chunk) { return 1U << max(column - chunk, 0); }

// Finds the nodes that can be reached from one column through predecessors and aligned nodes.
// A column is reached as a whole, and is marked at its first row: in a register if that is in the
// next chunk, and else in memory.
class Subgraph {
 public:
  GBIO_DEVICE Subgraph(const Team& team, int last_row, int last_column)
      : marks_(team, 1), lowest_in_memory_(last_column) {
    marks_.clear(last_row);
    warp::sync();
    if (warp::lane() == 0) marks_.insert(last_column);
  }

  GBIO_DEVICE bool reaches(int chunk) const {
    return carried_ != 0 || lowest_in_memory_ < chunk + kLanes;
  }

  // Whether this lane's row, if it is `eligible`, is in the subgraph.
  GBIO_DEVICE bool holds(int chunk, bool eligible, int column, const Predecessors& from) {
    const unsigned own = column_bit(column, chunk);
    bool marked = column >= chunk && (carried_ & own) != 0;
    if (eligible && column >= lowest_in_memory_) marked |= marks_.has(column);
    // Most rows are present, so it is quicker to drop those that nothing reaches than to add the
    // others. Without cycles, both ways end with the same rows.
    bool present = eligible;
#pragma unroll 1
    for (bool dropped = true; dropped;) {
      const unsigned columns = warp::unite(present ? from.columns_here : 0);
      const bool stays = present && (marked || (columns & own) != 0);
      dropped = warp::any(present != stays);
      present = stays;
    }
    carried_ = warp::unite(present ? from.columns_before : 0);
    return present;
  }

  GBIO_DEVICE void mark_in_memory(int column) const { marks_.insert(column); }
  GBIO_DEVICE void note_lowest_in_memory(int column) {
    lowest_in_memory_ = min(lowest_in_memory_, column);
  }

 private:
  Bitmap marks_;
  int lowest_in_memory_;
  unsigned carried_ = 0;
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

// The predecessors, as in RowLinks::near, that a ring of so many rows still holds. The row just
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
class RowDescriber {
 public:
  GBIO_DEVICE RowDescriber(const Team& team, const Graph& graph, PoaSpan span, bool whole,
                           int ring_rows)
      : team_(team),
        view_(team, graph.half),
        backbone_length_(graph.backbone_length),
        whole_(whole),
        in_ring_(in_ring(ring_rows)),
        rows_{span, 1, graph.rows, 0, 0, 0},
        coordinate_(span.end),
        far_reads_(team, 0) {}

  GBIO_DEVICE Rows run() {
    int last_column = 0;
    if (!whole_) {
      span_row_ = team_.mine(&Scratch::backbone_rows)[rows_.span.begin];
      const int row = team_.mine(&Scratch::backbone_rows)[rows_.span.end - 1];
      last_column = view_.column_begin(row);
      rows_.last = view_.column_end(row) - 1;
    }
    Subgraph subgraph(team_, rows_.last, last_column);
    far_reads_.clear(rows_.last);
    warp::sync();
#pragma unroll 1
    for (int chunk = rows_.last & -kLanes; subgraph.reaches(chunk); chunk -= kLanes) {
      describe(chunk, subgraph);
    }
    return rows_;
  }

 private:
  GBIO_DEVICE bool counts(const Edge& edge) const {
    return !edge.from_backbone() || edge.tail() >= span_row_;
  }

  GBIO_DEVICE Predecessors read_edges(int chunk, int first_column, int begin, int end) const {
    Predecessors from;
    Edge next = end > begin ? view_.edges[end - 1] : Edge{};
#pragma unroll 1
    for (int at = end - 1; at >= begin; --at) {
      const Edge edge = next;
      if (at > begin) next = view_.edges[at - 1];
      if (!counts(edge)) continue;
      const int bit = chunk + warp::lane() - 1 - edge.tail();
      from.near |= bit < kNearRows ? 1U << bit : 0;
      from.has_far |= bit >= kNearRows;
      from.is_unlisted |= bit >= 0xFF || from.distances >> 56 != 0;
      from.distances = from.distances << 8 | static_cast<unsigned>(bit + 1);
      if (whole_) continue;
      const int column = edge.tail_column();
      if (column >= first_column) from.columns_here |= column_bit(column, chunk);
      if (column < chunk && column >= chunk - kLanes) from.columns_before |= 1U << (column & 31);
      from.lowest_column = min(from.lowest_column, column);
    }
    return from;
  }

  // Notes in memory what is too far back for the masks.
  GBIO_DEVICE void mark_distant(int chunk, int begin, int end, Subgraph& subgraph) {
    int lowest = INT32_MAX;
#pragma unroll 1
    for (int at = begin; at < end; ++at) {
      const Edge edge = view_.edges[at];
      if (!counts(edge)) continue;
      const bool is_far = chunk + warp::lane() - edge.tail() > kNearRows;
      const bool column_is_far = !whole_ && edge.tail_column() < chunk - kLanes;
      if (is_far) far_reads_.insert(edge.tail());
      if (column_is_far) subgraph.mark_in_memory(edge.tail_column());
      if (is_far || column_is_far) lowest = min(lowest, edge.tail_column());
    }
    lowest_far_ = min(lowest_far_, warp::minimum(lowest));
    subgraph.note_lowest_in_memory(lowest_far_);
    warp::sync();
  }

  GBIO_DEVICE void describe(int chunk, Subgraph& subgraph) {
    const int row = chunk + warp::lane();
    const bool is_node = row >= 1 && row <= rows_.last;
    const Node* place = view_.nodes + min(row, rows_.last);
    const Node node = place[0];
    const int next_edge = place[1].first_edge();
    prefetch_before(view_.nodes, chunk - 1);
    prefetch_before(view_.edges, warp::from(node.first_edge(), 0));
    const bool eligible = is_node && node.id() >= rows_.span.begin;
    const int column = row - node.column_index();
    Predecessors from =
        read_edges(chunk, warp::from(column, 0), node.first_edge(), eligible ? next_edge : 0);
    const bool present = whole_ ? is_node : subgraph.holds(chunk, eligible, column, from);
    if (!present) from = {};
    const bool has_distant = from.has_far || from.lowest_column < chunk - kLanes;
    if (warp::any(has_distant)) {
      mark_distant(chunk, node.first_edge(), has_distant ? next_edge : 0, subgraph);
    }

    const unsigned flags = flags_of(row, present, from);
    const unsigned coordinate = count_down(coordinate_, is_node && node.id() < backbone_length_);
    team_.mine(&Scratch::records)[row] = {
        {Word24x8::of(from.near, flags), Word24x8::of(coordinate, node.base())}, from.distances};
    if (warp::any(flags & (RowRecord::kEnd | RowRecord::kReadFromFar))) list_rare(row, flags);
    const unsigned presents = warp::ballot(present);
    if (presents != 0) rows_.first = chunk + warp::first_lane(presents);
    rows_.present += __popc(presents);
  }

  GBIO_DEVICE unsigned flags_of(int row, bool present, const Predecessors& from) {
    const bool read_from_far = row >= lowest_far_ && far_reads_.has(row);
    const bool read_from_next = next_reads_.mark(from.near & 1);
    unsigned flags = read_from_far ? RowRecord::kReadFromFar : 0U;
    if (ring_reads_.mark(from.near & in_ring_)) flags |= RowRecord::kReadFromRing;
    if (spill_reads_.mark(from.near & ~in_ring_ & ~1U)) flags |= RowRecord::kReadFromSpill;
    const bool is_sink = flags == 0 && !read_from_next;
    if (is_sink || team_.settings.mode == PoaMode::local) flags |= RowRecord::kEnd;
    if (from.has_far) flags |= RowRecord::kHasFarPredecessor;
    if (from.is_unlisted) flags |= RowRecord::kUnlisted;
    if (from.near == 0 && !from.has_far) flags |= RowRecord::kSource;
    return present ? flags : RowRecord::kAbsent;
  }

  GBIO_DEVICE void list_rare(int row, unsigned flags) {
    const unsigned ends = warp::ballot(flags & RowRecord::kEnd);
    if (flags & RowRecord::kEnd)
      team_.mine(&Scratch::end_rows)[rows_.end_count + warp::count_below(ends)] = row;
    rows_.end_count += __popc(ends);
    const unsigned fars = warp::ballot(flags & RowRecord::kReadFromFar);
    if (flags & RowRecord::kReadFromFar) {
      team_.mine(&Scratch::notes)[row].far_slot = rows_.far_count + warp::count_below(fars);
    }
    rows_.far_count += __popc(fars);
  }

  const Team& team_;
  GraphView view_;
  int backbone_length_;
  bool whole_;
  unsigned in_ring_;
  Rows rows_;
  int coordinate_;
  Bitmap far_reads_;
  int span_row_ = 0;
  int lowest_far_ = INT32_MAX;
  NearReads next_reads_;
  NearReads ring_reads_;
  NearReads spill_reads_;
};

}  // namespace gbio::detail::poa
