// Where a team stands in its window. This lives in shared memory, which leaves the registers to
// the step at hand, and tells the other warps what to fill.
#pragma once

#include "kernels/poa/noise.hpp"
#include "kernels/poa/stored.cuh"
#include "kernels/poa/window.cuh"

namespace gbio::detail::poa {

// What the team's next pass is for.
enum class Goal {
  kNone,          // There has been no pass yet.
  kScanning,      // The hits of the layer's seeds.
  kJoining,       // The boxes between neighbouring anchors.
  kRejoining,     // Those between cuts that were no neighbours.
  kKeepingStep,   // Nothing: a layer has needed no fill, while other teams of the block may.
  kScoringOther,  // The best score of the reverse complement.
  kScoringGiven,  // That of the given strand, and its end cell if it wins.
  kEnding,        // The end cell, and the stored band for the traceback.
  kTracing,       // Another band, for a traceback that has left the last one.
  kExit,          // No window is left.
};

GBIO_DEVICE bool has_boxes(Goal goal) { return goal == Goal::kJoining || goal == Goal::kRejoining; }

// What the rows' records were written for. They serve the next layer too if this stays the same.
struct Described {
  int rows;
  int edges;
  int span_begin;
  int span_end;  // 0 for the whole graph.

  GBIO_DEVICE bool is_whole() const { return span_end == 0; }
  GBIO_DEVICE PoaSpan span(const Graph& graph) const {
    return spelled_out({span_begin, span_end}, graph.backbone_length);
  }
  bool operator==(const Described&) const = default;
};

struct Progress {
  Goal goal;
  Window window;
  Graph graph;
  Layer layer;
  Alignment alignment;
  int layers_added;
  std::int64_t cells;
  bool touched_band_edge;
  bool band_has_missed;

  Described described;
  Matrix matrix;
  Shape exact_shape;
  Pass pass;
  Cursor cursor;
  int end_column;
  int other_score;
  float loss_per_base;  // Of the latest layer that had a bound on its loss, or 0.

  bool is_acgt;  // The layer has no other bytes.
  Noise noise;
  Backoff backoff;
  Seeds seeds;
  int is_noisy;   // The scan has found too many seeds without a hit.
  int attempts;   // At choosing the layer's anchors.
  int work_left;  // What the boxes may still take, as Boxes::work counts it.
  int loss;       // Of the pieces between the anchors.
  int last_anchor;
  int box_count;     // For the next pass.
  int has_unjoined;  // One of its boxes had no path.
  unsigned* gate;    // That of the convoy that the team is in, or null.
};
static_assert(sizeof(Scratch) + sizeof(Progress) <= kProgressBytes);

// Has one lane of the first warp write to Progress.
template <class Write>
GBIO_DEVICE void publish_with(const Write& write) {
  warp::sync();
  if (warp::lane() == 0) write();
  converge();
}

// Stores a value that all lanes of the first warp have.
template <class T>
GBIO_DEVICE void publish(T& place, const std::type_identity_t<T> value) {
  publish_with([&] { place = value; });
}

// Layers that cover a part of their window are judged like the others.
template <Recurrence kRecurrence>
GBIO_DEVICE NoiseLimit noise_limit(const Progress& now, const Settings& settings) {
  return {max(now.graph.backbone_length, now.matrix.length), settings.credit,
          gap_planes(kRecurrence) == 0, settings.is_crowded};
}

template <Recurrence kRecurrence>
GBIO_DEVICE Noise noise_after(std::int64_t loss, const Progress& now, const Settings& settings) {
  return now.noise.after(loss, now.matrix.length, noise_limit<kRecurrence>(now, settings));
}

}  // namespace gbio::detail::poa
