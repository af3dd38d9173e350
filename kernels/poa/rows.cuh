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
  int count = 0;
  int farthest = 0;
  unsigned columns_here = 0;    // Their columns in this chunk, by `column_bit`.
  unsigned columns_before = 0;  // Those that begin in the chunk before, by their first rows.
  int lowest_column = INT32_MAX;

  GBIO_DEVICE bool has_far() const { return farthest > kNearRows; }
  GBIO_DEVICE bool is_unlisted() const { return farthest > 0xFF || count > 8; }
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

// The rows that are in some lane's mask of near predecessors, a bit each.
struct ReadRows {
  unsigned in_chunk_before;
  unsigned in_own_chunk;
};

GBIO_DEVICE ReadRows rows_read(unsigned near) {
  const std::uint64_t rows = static_cast<std::uint64_t>(__brev(near)) << warp::lane();
  return {warp::unite(static_cast<unsigned>(rows)), warp::unite(static_cast<unsigned>(rows >> 32))};
}

// Takes `coordinate` from that of a chunk's last row to that of the row before the chunk, and
// returns that of this lane's row.
GBIO_DEVICE unsigned count_down(int& coordinate, bool on_backbone) {
  const unsigned lanes = warp::ballot(on_backbone);
  coordinate -= __popc(lanes);
  return coordinate + __popc(lanes << (31 - warp::lane()));
}

// Writes a RowRecord and a RowBrief for each row of the whole graph or of the subgraph of `span`,
// lists the rows in which an alignment may end, and gives a slot to each row with a far successor.
class RowDescriber {
 public:
  GBIO_DEVICE RowDescriber(const Team& team, const Graph& graph, PoaSpan span, bool whole)
      : team_(team),
        view_(team, graph.half),
        records_(team.mine(&Scratch::records)),
        briefs_(team.mine(&Scratch::briefs)),
        backbone_length_(graph.backbone_length),
        whole_(whole),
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
    int chunk = rows_.last & -kLanes;
    next_ = with_last_edge(load_row(chunk + warp::lane()));
    after_next_ = load_row(chunk + warp::lane() - kLanes);
    warp::sync();
#pragma unroll 1
    for (; subgraph.reaches(chunk); chunk -= kLanes) {
      describe(chunk, subgraph);
    }
    return rows_;
  }

 private:
  struct Loaded {
    Node node;
    Word24x8 next_place;
    Edge last_edge;  // Any edge if the node has none.

    GBIO_DEVICE int edges_end() const { return next_place.upper(); }
  };

  GBIO_DEVICE Loaded load_row(int row) const {
    const Node* place = view_.nodes + static_cast<unsigned>(max(min(row, rows_.last), 0));
    return {place[0], place[1].place, {}};
  }
  GBIO_DEVICE Loaded with_last_edge(Loaded row) const {
    if (row.edges_end() > 0) row.last_edge = view_.edges[row.edges_end() - 1U];
    return row;
  }

  GBIO_DEVICE bool counts(const Edge& edge) const {
    return edge.tail() >= (edge.from_backbone() ? span_row_ : 0);
  }

  // `edge` is the one before `end`.
  GBIO_DEVICE Predecessors read_edges(int chunk, int first_column, int begin, int end,
                                      Edge edge) const {
    Predecessors from;
#pragma unroll 1
    for (int at = end - 1; at >= begin; --at) {
      if (at != end - 1) edge = view_.edges[static_cast<unsigned>(at)];
      if (!counts(edge)) continue;
      const int distance = chunk + warp::lane() - edge.tail();
      from.near |= __funnelshift_lc(0, 1, distance);
      from.farthest = max(from.farthest, distance);
      ++from.count;
      from.distances = from.distances << 8 | static_cast<unsigned>(distance);
      if (whole_) continue;
      const int column = edge.tail_column();
      if (column >= first_column) from.columns_here |= column_bit(column, chunk);
      from.columns_before |= __funnelshift_lc(0, 1, column - (chunk - kLanes));
      from.lowest_column = min(from.lowest_column, column);
    }
    from.near = from.near >> 1 & ((1U << kNearRows) - 1);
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
    const Node node = next_.node;
    const int next_edge = next_.edges_end();
    prefetch_before(view_.nodes, chunk - 1 - 2 * kLanes);
    prefetch_before(view_.edges, warp::from(node.first_edge(), 0));
    const bool eligible = is_node && node.id() >= rows_.span.begin;
    const int column = row - node.column_index();
    Predecessors from = read_edges(chunk, warp::from(column, 0), node.first_edge(),
                                   eligible ? next_edge : 0, next_.last_edge);
    next_ = with_last_edge(after_next_);
    after_next_ = load_row(row - 2 * kLanes);
    const bool present = whole_ ? is_node : subgraph.holds(chunk, eligible, column, from);
    if (!present) from = {};
    const bool has_distant = from.has_far() || from.lowest_column < chunk - kLanes;
    if (warp::any(has_distant)) {
      mark_distant(chunk, node.first_edge(), has_distant ? next_edge : 0, subgraph);
    }

    const unsigned flags = flags_of(row, present, from);
    const unsigned coordinate = count_down(coordinate_, is_node && node.id() < backbone_length_);
    records_[row] = {{Word24x8::of(from.near, flags), Word24x8::of(coordinate, node.base())},
                     from.distances};
    briefs_[row] = brief_of(node.base(), flags, from);
    if (warp::any(flags & (RowRecord::kEnd | RowRecord::kReadFromFar))) list_rare(row, flags);
    const unsigned presents = warp::ballot(present);
    if (presents != 0) rows_.first = chunk + warp::first_lane(presents);
    rows_.present += __popc(presents);
  }

  GBIO_DEVICE unsigned flags_of(int row, bool present, const Predecessors& from) {
    const bool read_from_far = row >= lowest_far_ && far_reads_.has(row);
    const ReadRows read = rows_read(from.near & ~1U);
    const unsigned kept = read.in_own_chunk | next_chunk_keeps_;
    const unsigned followers = warp::ballot(from.near & 1);
    const unsigned followed = followers >> 1 | next_chunk_followers_ << (kLanes - 1);
    next_chunk_keeps_ = read.in_chunk_before;
    next_chunk_followers_ = followers;
    unsigned flags = read_from_far ? RowRecord::kReadFromFar : 0U;
    if (kept >> warp::lane() & 1) flags |= RowRecord::kKept;
    const bool is_sink = flags == 0 && (followed >> warp::lane() & 1) == 0;
    if (is_sink || team_.settings.mode == PoaMode::local) flags |= RowRecord::kEnd;
    if (from.has_far()) flags |= RowRecord::kHasFarPredecessor;
    if (from.is_unlisted()) flags |= RowRecord::kUnlisted;
    if (from.count == 0) flags |= RowRecord::kSource;
    return present ? flags : RowRecord::kAbsent;
  }

  static GBIO_DEVICE RowBrief brief_of(unsigned base, unsigned flags, const Predecessors& from) {
    const bool has_letter = flags != RowRecord::kAbsent && is_acgt(base);
    const bool is_far = (flags & (RowRecord::kHasFarPredecessor | RowRecord::kReadFromFar)) != 0;
    const auto distances = static_cast<unsigned>(from.distances % (1 << RowBrief::kDistanceBits));
    return {(has_letter ? code_of(base) : RowBrief::kNoLetter) << RowBrief::kDistanceBits |
            (from.is_unlisted() ? RowBrief::kUnknownDistance : distances) |
            (is_far ? RowBrief::kHasFarNeighbour : 0) |
            (from.count > 3 ? RowBrief::kHasMorePredecessors : 0)};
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
  RowRecord* records_;
  RowBrief* briefs_;
  int backbone_length_;
  bool whole_;
  Rows rows_;
  int coordinate_;
  Bitmap far_reads_;
  Loaded next_{};  // This lane's row in the next chunk to be described, and in the one after it.
  Loaded after_next_{};
  int span_row_ = 0;
  int lowest_far_ = INT32_MAX;
  unsigned next_chunk_keeps_ = 0;      // The rows of this one that it reads from the ring.
  unsigned next_chunk_followers_ = 0;  // Its rows that have the row before as a predecessor.
};

}  // namespace gbio::detail::poa
