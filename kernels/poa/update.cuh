// Adds an aligned sequence to the graph. The bases that reinforce.cuh has listed, a lane each,
// write their new nodes and edges into the other half of the arrays. The old ones then move into
// the gaps between them.
#pragma once

#include "kernels/poa/reinforce.cuh"

namespace gbio::detail::poa {

struct Growth {
  PoaStatus status;
  Graph graph;
};

class Update {
  // Chunks whose loads are in flight together.
  static constexpr int kBatch = 4;

  struct Entry {
    int listed;  // As in Scratch::deviations.
    AlignedLayer::Base base;
    int paired_row;
  };

  // What a base finds in the column that it is paired with.
  struct Place {
    Node partner;
    Node node;  // The one with its base, if `row` is not 0.
    int row;
    int column_size;
    int column_end;
  };

 public:
  GBIO_DEVICE Update(const Team& team, const Graph& graph, const Layer& layer,
                     const Alignment& alignment, bool keeps_bytes)
      : team_(team),
        graph_(graph),
        layer_(layer),
        alignment_(alignment),
        read_(team, layer, alignment, keeps_bytes),
        old_(team, graph.half),
        new_(team, 1 - graph.half) {}

  // A noisy layer gains too little from reinforce.cuh to make up for its code, so all its bases
  // are taken here.
  GBIO_DEVICE Growth run(bool is_noisy, SharedPart shared) {
    if (graph_.rows == 0 && warp::lane() < 2)
      old_.nodes[warp::lane()] = {{}, Word24x8::of(kMaxGraphSize, 0)};
    warp::sync();
    read_.prefetch_start();
    prefetch_after(old_.nodes, alignment_.first_paired_row, graph_.rows);
    prefetch_after(old_.edges, alignment_.first_paired_row, graph_.edge_count);
    const bool takes_all = is_noisy || graph_.rows == 0;
    // nvcc 13.0 leaves out the zeros of a partly listed struct in a conditional expression.
    work_.listed = layer_.length;
    if (!takes_all) work_ = Reinforcement(team_, graph_, read_).run();
    if (work_.listed == 0) return {weight_status(), graph_};

    prepare_maps(shared);
    const int first_paired = alignment_.first_paired_row;
    anchor_ = first_paired != 0 ? old_.column_begin(first_paired) : graph_.rows + 1;
    // Each round loads the bases of the next.
    Entry entry = read_entry(warp::lane(), takes_all);
#pragma unroll 1
    for (int chunk = 0; chunk < work_.listed; chunk += kLanes) {
      const Entry next = read_entry(chunk + kLanes + warp::lane(), takes_all);
      add_bases(entry);
      entry = next;
    }
    warp::sync();

    const Graph grown{graph_.rows + nodes_.total, graph_.edge_count + edges_.total,
                      graph_.columns + new_columns_,
                      graph_.rows == 0 ? layer_.length : graph_.backbone_length, 1 - graph_.half};
    if (const PoaStatus status = weight_status(); status != PoaStatus::ok) return {status, grown};
    if (grown.rows > team_.capacity.nodes || grown.edge_count > team_.capacity.edges) {
      return {PoaStatus::too_large, grown};
    }
    if (nodes_.total == 0 && edges_.total == 0) return {PoaStatus::ok, graph_};
    move_nodes(grown);
    warp::sync();
    move_edges(grown);
    return {PoaStatus::ok, grown};
  }

 private:
  // These are written and soon read again, so they go into shared memory if they fit.
  GBIO_DEVICE void prepare_maps(SharedPart shared) {
    const int last_bit = max(graph_.rows + 1, graph_.edge_count) + layer_.length;
    const int words = Bitmap::words_for(last_bit);
    const bool fits = (kBitmaps * words + graph_.rows + 2) * int{sizeof(int)} <= shared.bytes;
    unsigned* const near = at_shared_address<unsigned>(shared.address);
    const auto cleared = [&](int which) {
      const Bitmap bitmap = fits ? Bitmap(near + which * words) : Bitmap(team_, which);
      bitmap.clear(last_bit);
      return bitmap;
    };
    new_rows_ = cleared(0);
    rows_with_new_edge_ = cleared(1);
    new_edges_ = cleared(2);
    row_map_ =
        fits ? reinterpret_cast<int*>(near + kBitmaps * words) : team_.mine(&Scratch::row_map);
    warp::sync();
  }

  GBIO_DEVICE PoaStatus weight_status() const {
    if (warp::any(work_.heaviest > read_.most_weight())) return PoaStatus::invalid_input;
    return warp::any(work_.sums >= Edge::kFromBackbone) ? PoaStatus::overflow : PoaStatus::ok;
  }

  GBIO_DEVICE Place find_place(int paired_row, unsigned base) const {
    if (paired_row == 0) return {};
    Place place{old_.nodes[paired_row], {}, 0, 0, 0};
    place.column_end = paired_row - place.partner.column_index();
    Node member = old_.nodes[place.column_end];
#pragma unroll 1
    do {
      if (member.base() == base) {
        place.row = place.column_end;
        place.node = member;
      }
      ++place.column_size;
      member = old_.nodes[++place.column_end];
    } while (member.column_index() != 0);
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

  GBIO_DEVICE Entry read_entry(int index, bool takes_all) const {
    int listed = Deviation::of(index, false);
    if (index >= work_.listed) {
      listed = Deviation::of(layer_.length, true);
    } else if (!takes_all) {
      listed = team_.mine(&Scratch::deviations)[index];
    }
    const int at = Deviation::position(listed);
    return {listed, read_.read(at), read_.paired_row(at)};
  }

  // A lane without `is_base` only tells the next one where it stands.
  GBIO_DEVICE void add_bases(const Entry& entry) {
    const auto& [listed, given, paired_row] = entry;
    const int at = Deviation::position(listed);
    const bool is_base = !Deviation::is_context(listed);
    const unsigned base = read_.new_letter_of(given);
    const unsigned own_weight = read_.weight_of(given);
    work_.heaviest = max(work_.heaviest, own_weight);
    const Place place = find_place(paired_row, base);

    const unsigned paired_lanes = warp::ballot(paired_row != 0);
    const int anchor = find_anchor(paired_lanes, place.column_end);
    const bool is_new = is_base && place.row == 0;
    // A new edge follows the node's old ones.
    const int old_edges_end = old_.first_edge(place.row == 0 ? anchor : place.row + 1);
    prefetch_after(old_.nodes, anchor_, graph_.rows);
    prefetch_after(old_.edges, warp::from(old_edges_end, kLanes - 1), graph_.edge_count);
    const unsigned new_lanes = warp::ballot(is_new);
    const int new_before = nodes_.before(new_lanes);
    new_columns_ += __popc(new_lanes & ~paired_lanes);
    const int row = (is_new ? anchor : place.row) + new_before;
    const int id = is_new ? new_id(at, new_before) : place.node.id();
    const int column_index = is_new ? place.column_size : place.node.column_index();

    const bool on_backbone = graph_.rows == 0 || id < graph_.backbone_length;
    const int old_tail = static_cast<int>(previous_old_row_(place.row));
    const Edge edge_in{{previous_row_(Word24x8::of(row, column_index).bits)},
                       previous_weight_(own_weight | (on_backbone ? Edge::kFromBackbone : 0))};
    const unsigned weight = edge_in.weight() + own_weight;
    const bool has_edge =
        is_base && place.row != 0 && place.node.first_edge() < old_edges_end &&
        strengthen(old_.edges, old_.edges[place.node.first_edge()], place.node.first_edge(),
                   old_edges_end, old_tail, weight, work_.sums);
    const bool needs_edge = is_base && at > 0 && !has_edge;
    const int edge = old_edges_end + edges_.before(warp::ballot(needs_edge));
    if (!is_base) return;

    if (at > 0) work_.sums |= weight;
    if (needs_edge) {
      new_.edges[edge] = {edge_in.from, edge_in.flagged_weight + own_weight};
      new_edges_.insert(edge);
      rows_with_new_edge_.insert(row);
    }
    const unsigned coverage = read_.coverage();
    NodeFacts& facts = team_.mine(&Scratch::facts)[id];
    if (is_new) {
      new_.nodes[row] = {Word24x8::of(edge, column_index), Word24x8::of(id, base)};
      new_rows_.insert(row);
      facts = {coverage, static_cast<unsigned>(place.partner.column_index())};
      if (graph_.rows == 0) team_.mine(&Scratch::backbone_rows)[id] = row;
    } else {
      atomicAdd(&facts.coverage, coverage);
    }
    read_.trace(at, id, is_new && paired_row != 0 ? place.partner.id() : -1);
  }

  // The bits of a batch's chunks.
  struct alignas(16) Bits {
    unsigned words[kBatch];

    static GBIO_DEVICE Bits of(const Bitmap& bitmap, int batch) {
      return reinterpret_cast<const Bits*>(
          bitmap.words)[static_cast<unsigned>(batch) / (kBatch * kLanes)];
    }
  };

  // Whether an old item belongs at this lane's place in a chunk.
  static GBIO_DEVICE bool is_gap(unsigned fresh, int place, int count) {
    return place < count && (fresh >> warp::lane() & 1) == 0;
  }

  // The start row and the sentinel move like the others.
  GBIO_DEVICE void move_nodes(const Graph& grown) const {
    int* const backbone_rows = team_.mine(&Scratch::backbone_rows);
    Tally inserted;
    Tally gained;
#pragma unroll 1
    for (int batch = 0; batch < grown.rows + 2; batch += kBatch * kLanes) {
      const Bits fresh = Bits::of(new_rows_, batch);
      const Bits with_new_edge = Bits::of(rows_with_new_edge_, batch);
      prefetch_after(old_.nodes, batch + kBatch * kLanes - inserted.total, graph_.rows);
      int sources[kBatch];
      Node nodes[kBatch];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        sources[k] = batch + k * kLanes + warp::lane() - inserted.before(fresh.words[k]);
        nodes[k] = old_.nodes[min(sources[k], graph_.rows + 1)];
      }
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        const int row = batch + k * kLanes + warp::lane();
        nodes[k].place.bits += Word24x8::of(gained.before(with_new_edge.words[k]), 0).bits;
        if (!is_gap(fresh.words[k], row, grown.rows + 2)) continue;
        new_.nodes[row] = nodes[k];
        row_map_[static_cast<unsigned>(sources[k])] = row;
        if (nodes[k].id() < graph_.backbone_length) backbone_rows[nodes[k].id()] = row;
      }
    }
  }

  GBIO_DEVICE void move_edges(const Graph& grown) const {
    Tally inserted;
#pragma unroll 1
    for (int batch = 0; batch < grown.edge_count; batch += kBatch * kLanes) {
      const Bits fresh = Bits::of(new_edges_, batch);
      prefetch_after(old_.edges, batch + kBatch * kLanes - inserted.total, graph_.edge_count);
      Edge edges[kBatch]{};
      bool moves[kBatch];
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        const int place = batch + k * kLanes + warp::lane();
        moves[k] = is_gap(fresh.words[k], place, grown.edge_count);
        const int source = place - inserted.before(fresh.words[k]);
        if (moves[k]) edges[k] = old_.edges[source];
      }
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (moves[k])
          edges[k].from = Word24x8::of(row_map_[edges[k].tail()], edges[k].from.lower());
      }
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (moves[k]) new_.edges[batch + k * kLanes + warp::lane()] = edges[k];
      }
    }
  }

  const Team& team_;
  const Graph& graph_;
  const Layer& layer_;
  const Alignment& alignment_;
  AlignedLayer read_;
  GraphView old_;
  GraphView new_;
  Bitmap new_rows_{nullptr};
  Bitmap rows_with_new_edge_{nullptr};
  Bitmap new_edges_{nullptr};
  int* row_map_ = nullptr;  // The new row for each old one.
  Tally nodes_;
  Tally edges_;
  FromPreviousBase previous_old_row_;
  FromPreviousBase previous_row_;
  FromPreviousBase previous_weight_;
  int new_columns_ = 0;
  int anchor_ = 0;
  Reinforced work_{};
};

}  // namespace gbio::detail::poa
