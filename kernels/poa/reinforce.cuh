// The first half of adding an aligned sequence: the bases that follow a node and an edge of the
// graph add their coverage and weight. The others, which are few, are listed for update.cuh.
#pragma once

#include "kernels/poa/graph.cuh"
#include "kernels/poa/window.cuh"

namespace gbio::detail::poa {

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

// A layer with its alignment, on the strand that enters the graph.
class AlignedLayer {
 public:
  // As it is loaded, so that the loads need not be waited for at once.
  struct Base {
    unsigned byte;
    unsigned quality;
    unsigned weight;
  };

  // A backbone that stands for its window `keeps_bytes`, even if strands are tried.
  GBIO_DEVICE AlignedLayer(const Team& team, const Layer& layer, const Alignment& alignment,
                           bool keeps_bytes)
      : layer(layer),
        alignment(alignment),
        input_(team.input),
        qualities_(from_offset(team.input.qualities)),
        weights_(from_offset(team.input.weights)),
        trace_(team.trace),
        bytes_(alignment.reversed ? team.mine(&Scratch::rewritten_bases)
                                  : team.input.bases + layer.offset),
        paired_rows_(team.mine(&Scratch::paired_rows)),
        is_packed_(team.settings.has_packed_bases),
        is_restored_(team.settings.either_strand && !keeps_bytes && !alignment.reversed) {}

  // A position past the end has no pair, and repeats the last base.
  GBIO_DEVICE int paired_row(int at) const {
    return at >= alignment.traced_begin && at < alignment.end ? paired_rows_[at] : 0;
  }
  GBIO_DEVICE Base read(int at) const {
    const unsigned own = min(at, layer.length - 1);
    if (is_packed_) return {bytes_[own], 0, 0};
    const unsigned source = alignment.reversed ? layer.length - 1 - own : own;
    return {bytes_[own], input_.qualities != nullptr ? qualities_[source] : 0U,
            input_.weights != nullptr ? weights_[source] : 1};
  }

  // They have left the cache since the layer began. The next layer mostly lies right behind it.
  GBIO_DEVICE void prefetch_start() const {
    const auto bases_left =
        static_cast<int>(min(input_.base_count - layer.offset, std::int64_t{1024}));
    prefetch_after(input_.bases + layer.offset, 0, bases_left - 1);
    if (input_.qualities != nullptr) prefetch_after(qualities_, 0, layer.length - 1);
    prefetch_after(paired_rows_, 0, layer.length - 1);
    prefetch_after(paired_rows_, 256, layer.length - 1);
  }

  // Those that are out of range come back above `most_weight`.
  GBIO_DEVICE unsigned weight_of(const Base& base) const {
    if (is_packed_) return base.byte & PackedBase::kMostWeight;
    return input_.qualities != nullptr ? base.quality - kPhredOffset : base.weight;
  }
  GBIO_DEVICE unsigned most_weight() const {
    return input_.qualities != nullptr ? kMaxPhred : kPoaMaxWeight;
  }

  GBIO_DEVICE unsigned letter_of(const Base& base) const {
    return is_packed_ ? base_of(base.byte >> PackedBase::kWeightBits) : base.byte;
  }
  // spoa complements the given strand twice if it tries both. That changes no base of a node.
  GBIO_DEVICE unsigned new_letter_of(const Base& base) const {
    return is_restored_ ? complement_of(complement_of(base.byte)) : letter_of(base);
  }

  // A sequence covers a node through an edge, and one of a single base has none.
  GBIO_DEVICE unsigned coverage() const { return layer.length > 1 ? 1 : 0; }

  GBIO_DEVICE void trace(int at, int id, int partner) const {
    if (trace_.nodes == nullptr) return;
    trace_.nodes[layer.offset + at] = id;
    trace_.partners[layer.offset + at] = partner;
  }

  const Layer& layer;
  const Alignment& alignment;

 private:
  template <class T>
  GBIO_DEVICE const T* from_offset(const T* array) const {
    return array != nullptr ? array + layer.offset : nullptr;
  }

  const Input& input_;
  const std::uint8_t* qualities_;
  const std::uint32_t* weights_;
  const TraceOutput& trace_;
  const std::uint8_t* bytes_;
  const int* paired_rows_;
  bool is_packed_;
  bool is_restored_;
};

// The edge from `tail` among those from `at` up to `end`, of which `edge` is the first, gains
// `weight`. Returns whether there is one. `sums` gets the bits of what is added up.
GBIO_DEVICE bool strengthen(Edge* edges, Edge edge, int at, int end, int tail, unsigned weight,
                            unsigned& sums) {
  if (at >= end) return false;
#pragma unroll 1
  while (edge.tail() != tail) {
    if (++at == end) return false;
    edge = edges[at];
  }
  sums |= weight | (edge.weight() + weight);
  edges[at].flagged_weight = edge.flagged_weight + weight;
  return true;
}

// An entry of Scratch::deviations. The base before a deviation is listed too, as its context.
struct Deviation {
  static GBIO_DEVICE int of(int position, bool is_context) { return 2 * position + is_context; }
  static GBIO_DEVICE int position(int entry) { return entry >> 1; }
  static GBIO_DEVICE bool is_context(int entry) { return (entry & 1) != 0; }
};

struct Reinforced {
  int listed;
  unsigned heaviest;  // These two differ between lanes.
  unsigned sums;
};

// A lane has a base. Its pair, the node and the first edge are loaded in successive rounds, so that
// no round waits for its own loads.
class Reinforcement {
 public:
  GBIO_DEVICE Reinforcement(const Team& team, const Graph& graph, const AlignedLayer& read)
      : team_(team), read_(read), view_(team, graph.half), facts_(team.mine(&Scratch::facts)) {}

  GBIO_DEVICE Reinforced run() {
    int third = read_.paired_row(2 * kLanes + warp::lane());
    Visit second = with_node(read_.paired_row(kLanes + warp::lane()));
    Visit first = with_edge(with_node(read_.paired_row(warp::lane())));
    AlignedLayer::Base next_base = read_.read(warp::lane());
#pragma unroll 1
    for (int chunk = 0; chunk < read_.layer.length; chunk += kLanes) {
      const int at = chunk + warp::lane();
      const Visit own = first;
      const AlignedLayer::Base base = next_base;
      next_base = read_.read(at + kLanes);
      first = with_edge(second);
      second = with_node(third);
      third = read_.paired_row(at + 3 * kLanes);
      list(at, !follow(at, base, own));
    }
    warp::sync();
    return result_;
  }

 private:
  // Fewer entries than the arrays have to spare.
  static constexpr int kAhead = 96;

  struct Visit {
    int row;
    Node node;
    Word24x8 next_place;
    Edge first_edge;

    GBIO_DEVICE int edges_end() const { return next_place.upper(); }
  };

  GBIO_DEVICE Visit with_node(int row) const {
    const Node* node = view_.nodes + static_cast<unsigned>(row);
    prefetch(node + kAhead);
    return {row, node[0], node[1].place, {}};
  }
  GBIO_DEVICE Visit with_edge(Visit visit) const {
    const Edge* edge = view_.edges + visit.node.first_edge();
    prefetch(edge + kAhead);
    if (visit.node.first_edge() < visit.edges_end()) visit.first_edge = *edge;
    return visit;
  }

  // Returns whether nothing is left to do for the base.
  GBIO_DEVICE bool follow(int at, const AlignedLayer::Base& base, const Visit& own) {
    const unsigned weight = read_.weight_of(base);
    result_.heaviest = max(result_.heaviest, weight);
    const int row = own.node.base() == read_.letter_of(base) ? own.row : 0;
    const int tail = static_cast<int>(previous_row_(row));
    const unsigned both = previous_weight_(weight) + weight;
    const bool has_edge =
        strengthen(view_.edges, own.first_edge, own.node.first_edge(),
                   row != 0 && tail != 0 ? own.edges_end() : 0, tail, both, result_.sums);
    if (!has_edge && (at > 0 || row == 0)) return at >= read_.layer.length;
    atomicAdd(&facts_[own.node.id()].coverage, read_.coverage());
    read_.trace(at, own.node.id(), -1);
    return true;
  }

  GBIO_DEVICE void list(int at, bool deviates) {
    const unsigned lanes = warp::ballot(deviates);
    const unsigned with_context = lanes & ~(lanes << 1 | needs_no_context_);
    needs_no_context_ = lanes >> (kLanes - 1);
    if (lanes == 0) return;
    int* entry = team_.mine(&Scratch::deviations) + result_.listed + warp::count_below(lanes) +
                 warp::count_below(with_context);
    if (with_context >> warp::lane() & 1) *entry++ = Deviation::of(at - 1, true);
    if (deviates) *entry = Deviation::of(at, false);
    result_.listed += __popc(lanes) + __popc(with_context);
  }

  const Team& team_;
  const AlignedLayer& read_;
  GraphView view_;
  NodeFacts* facts_;
  FromPreviousBase previous_row_;
  FromPreviousBase previous_weight_;
  unsigned needs_no_context_ = 1;  // Whether the chunk begins the layer or follows a deviation.
  Reinforced result_{};
};

}  // namespace gbio::detail::poa
