// Adds an aligned sequence to the graph. Its bases, a lane each, write their new nodes and edges
// into the other half of the arrays. The old ones then move into the gaps between them.
#pragma once

#include "kernels/poa/graph.cuh"
#include "kernels/poa/window.cuh"

namespace gbio::detail::poa {

struct Growth {
  PoaStatus status;
  Graph graph;
};

// Gives each lane the value of the lane below, and the first lane that of the last one before.
class FromPreviousBase {
 public:
  GBIO_DEVICE unsigned operator()(unsigned value) {
    const unsigned rotated = warp::from(value, (warp::lane() + kLanes - 1) % kLanes);
    const unsigned previous = warp::lane() == 0 ? kept_ : rotated;
    kept_ = rotated;
    return previous;
  }

 private:
  unsigned kept_ = 0;
};

// Counts, over successive chunks, the lanes before this one that say yes.
struct Tally {
  int total = 0;

  GBIO_DEVICE int before(unsigned votes) {
    const int count = total + warp::count_below(votes);
    total += __popc(votes);
    return count;
  }
};

class Update {
  // A path of 2^24 edges of this weight still adds up within 63 bits.
  static constexpr std::uint64_t kMaxEdgeWeight = (1ULL << 39) - 1;
  // Chunks whose loads are in flight together.
  static constexpr int kBatch = 4;

  // What a base finds in the column that it is paired with.
  struct Place {
    Node partner;
    int row;  // The node with its base, or 0.
    int id;
    int column_begin;
    int column_end;
  };

 public:
  GBIO_DEVICE Update(const Job& job, const Graph& graph, const Layer& layer,
                     const Alignment& alignment, bool keeps_bytes)
      : job_(job),
        graph_(graph),
        layer_(layer),
        alignment_(alignment),
        old_(job, graph.half),
        new_(job, 1 - graph.half),
        new_rows_(job, 0),
        rows_with_new_edge_(job, 1),
        new_edges_(job, 2),
        keeps_bytes_(keeps_bytes) {}

  GBIO_DEVICE Growth run() {
    if (graph_.rows == 0 && warp::lane() < 2) old_.nodes[warp::lane()] = {};
    new_rows_.clear(graph_.rows + layer_.length + 1);
    rows_with_new_edge_.clear(graph_.rows + layer_.length + 1);
    new_edges_.clear(graph_.edge_count + layer_.length);
    warp::sync();
    const int first_paired = alignment_.first_paired_row;
    anchor_ = first_paired != 0 ? old_.column_begin(first_paired) : graph_.rows + 1;
    for (int chunk = 0; chunk < layer_.length; chunk += kLanes) add_bases(chunk + warp::lane());
    warp::sync();

    const Graph grown{graph_.rows + nodes_.total, graph_.edge_count + edges_.total,
                      graph_.columns + new_columns_,
                      graph_.rows == 0 ? layer_.length : graph_.backbone_length, 1 - graph_.half};
    if (warp::any(bad_weight_)) return {PoaStatus::invalid_input, grown};
    if (warp::any(too_heavy_)) return {PoaStatus::overflow, grown};
    if (grown.rows > job_.capacity.nodes || grown.edge_count > job_.capacity.edges) {
      return {PoaStatus::too_large, grown};
    }
    move_nodes(grown);
    warp::sync();
    move_edges(grown);
    return {PoaStatus::ok, grown};
  }

 private:
  GBIO_DEVICE Place find_place(int paired_row, unsigned base) const {
    if (paired_row == 0) return {};
    Place place{old_.nodes[paired_row], 0, 0, 0, 0};
    place.column_begin = place.column_end = paired_row - place.partner.column_index;
    Node member = old_.nodes[place.column_end];
    do {
      if (member.base == base) {
        place.row = place.column_end;
        place.id = member.id;
      }
      member = old_.nodes[++place.column_end];
    } while (member.column_index != 0);
    return place;
  }

  // The old row before which a new node goes: after the column of the latest paired base.
  GBIO_DEVICE int find_anchor(unsigned paired_lanes, int column_end) {
    const unsigned up_to_here = paired_lanes << (kLanes - 1 - warp::lane());
    const int source = max(warp::lane() - __clz(static_cast<int>(up_to_here)), 0);
    const int latest = warp::from(column_end, source);
    const int anchor = up_to_here != 0 ? latest : anchor_;
    anchor_ = warp::from(anchor, kLanes - 1);
    return anchor;
  }

  // Both unaligned ends get their ids before the aligned part does.
  GBIO_DEVICE int new_id(int at, int new_before) const {
    if (at < alignment_.begin) return graph_.rows + at;
    if (at >= alignment_.end) return graph_.rows + alignment_.begin + at - alignment_.end;
    return graph_.rows + layer_.length - alignment_.end + new_before;
  }

  // Adds to the edge between two old rows, if there is one.
  GBIO_DEVICE bool strengthen(int tail, int head, std::uint64_t weight) {
    const int end = old_.first_edge(head + 1);
#pragma unroll 1
    for (int at = old_.first_edge(head); at < end; ++at) {
      const Edge edge = old_.edges[at];
      if (static_cast<int>(edge.tail) != tail) continue;
      too_heavy_ |= edge.weight + weight > kMaxEdgeWeight;
      old_.edges[at] = {edge.tail, edge.weight + weight};
      return true;
    }
    return false;
  }

  GBIO_DEVICE void add_bases(int at) {
    const bool is_base = at < layer_.length;
    const int last = layer_.length - 1;
    const std::int64_t source =
        layer_.offset + (alignment_.reversed ? max(last - at, 0) : min(at, last));
    unsigned base = job_.input.bases[source];
    if (job_.settings.either_strand && !keeps_bytes_) {
      base = complement_of(base);
      if (!alignment_.reversed) base = complement_of(base);
    }
    const unsigned weight = weight_at(job_.input, source);
    bad_weight_ |= weight > kPoaMaxWeight;
    const bool is_traced = at >= alignment_.traced_begin && at < alignment_.end;
    const int paired_row = is_traced ? mine(job_, job_.scratch.paired_rows)[at] : 0;
    const Place place = find_place(paired_row, base);

    const unsigned paired_lanes = warp::ballot(paired_row != 0);
    const int anchor = find_anchor(paired_lanes, place.column_end);
    const bool is_new = is_base && place.row == 0;
    const unsigned new_lanes = warp::ballot(is_new);
    const int new_before = nodes_.before(new_lanes);
    new_columns_ += __popc(new_lanes & ~paired_lanes);
    const int row = (is_new ? anchor : place.row) + new_before;
    const int id = is_new ? new_id(at, new_before) : place.id;

    const int old_tail = static_cast<int>(previous_old_row_(place.row));
    const unsigned tail = previous_row_(row);
    const unsigned edge_weight = previous_weight_(weight) + weight;
    const bool has_edge =
        place.row != 0 && old_tail != 0 && strengthen(old_tail, place.row, edge_weight);
    const bool needs_edge = is_base && at > 0 && !has_edge;
    const int edges_before = edges_.before(warp::ballot(needs_edge));
    if (!is_base) return;

    const unsigned edge = old_.first_edge(is_new ? anchor : place.row + 1) + edges_before;
    if (needs_edge) {
      new_.edges[edge] = {tail, edge_weight};
      new_edges_.insert(static_cast<int>(edge));
      rows_with_new_edge_.insert(row);
    }
    // A sequence covers a node through an edge, and one of a single base has none.
    const unsigned coverage = layer_.length > 1 ? 1 : 0;
    NodeFacts& facts = mine(job_, job_.scratch.facts)[id];
    if (is_new) {
      const unsigned column_index = place.column_end - place.column_begin;
      new_.nodes[row] = {edge, column_index, static_cast<unsigned>(id), base};
      new_rows_.insert(row);
      facts = {coverage, place.partner.column_index};
      if (graph_.rows == 0) mine(job_, job_.scratch.backbone_rows)[id] = row;
    } else {
      atomicAdd(&facts.coverage, coverage);
    }
    if (job_.trace.nodes != nullptr) {
      job_.trace.nodes[layer_.offset + at] = id;
      job_.trace.partners[layer_.offset + at] =
          is_new && paired_row != 0 ? static_cast<int>(place.partner.id) : -1;
    }
  }

  // For this lane's place in each chunk of a batch, the old item that belongs there, or -1.
  static GBIO_DEVICE void find_sources(const Bitmap& fresh, int batch, int count, Tally& tally,
                                       int (&sources)[kBatch]) {
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const int at = batch + k * kLanes + warp::lane();
      const unsigned bits = fresh.words[batch / kLanes + k];
      const int source = at - tally.before(bits);
      sources[k] = at < count && (bits >> warp::lane() & 1) == 0 ? source : -1;
    }
  }

  // The start row and the sentinel move like the others.
  GBIO_DEVICE void move_nodes(const Graph& grown) const {
    Tally fresh;
    Tally gained;
    for (int batch = 0; batch < grown.rows + 2; batch += kBatch * kLanes) {
      int sources[kBatch];
      Node nodes[kBatch];
      find_sources(new_rows_, batch, grown.rows + 2, fresh, sources);
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        nodes[k] = old_.nodes[max(sources[k], 0)];
        nodes[k].first_edge += gained.before(rows_with_new_edge_.words[batch / kLanes + k]);
      }
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (sources[k] < 0) continue;
        const int row = batch + k * kLanes + warp::lane();
        new_.nodes[row] = nodes[k];
        mine(job_, job_.scratch.row_map)[sources[k]] = row;
        const bool is_node = sources[k] >= 1 && sources[k] <= graph_.rows;
        if (is_node && static_cast<int>(nodes[k].id) < graph_.backbone_length) {
          mine(job_, job_.scratch.backbone_rows)[nodes[k].id] = row;
        }
      }
    }
  }

  GBIO_DEVICE void move_edges(const Graph& grown) const {
    Tally fresh;
    for (int batch = 0; batch < grown.edge_count; batch += kBatch * kLanes) {
      int sources[kBatch];
      Edge edges[kBatch];
      find_sources(new_edges_, batch, grown.edge_count, fresh, sources);
#pragma unroll
      for (int k = 0; k < kBatch; ++k) edges[k] = sources[k] < 0 ? Edge{} : old_.edges[sources[k]];
#pragma unroll
      for (Edge& edge : edges) edge.tail = mine(job_, job_.scratch.row_map)[edge.tail];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (sources[k] >= 0) new_.edges[batch + k * kLanes + warp::lane()] = edges[k];
      }
    }
  }

  const Job& job_;
  const Graph& graph_;
  const Layer& layer_;
  const Alignment& alignment_;
  GraphView old_;
  GraphView new_;
  Bitmap new_rows_;
  Bitmap rows_with_new_edge_;
  Bitmap new_edges_;
  bool keeps_bytes_;  // A backbone that stands for its window is returned as it was given.
  Tally nodes_;
  Tally edges_;
  FromPreviousBase previous_old_row_;
  FromPreviousBase previous_row_;
  FromPreviousBase previous_weight_;
  int new_columns_ = 0;
  int anchor_ = 0;
  bool bad_weight_ = false;
  bool too_heavy_ = false;
};

}  // namespace gbio::detail::poa
