// Where a team stands in its window. This lives in shared memory, which leaves the registers to
// the step at hand, and tells the other warps what to fill.
#pragma once

#include "kernels/poa/walker.cuh"
#include "kernels/poa/window.cuh"

namespace gbio::detail::poa {

// What the team's next pass is for.
enum class Goal {
  kNone,          // There has been no pass yet.
  kScoringOther,  // The best score of the reverse complement.
  kScoringGiven,  // That of the given strand, and its end cell if it wins.
  kEnding,        // The end cell, and the stored band for the traceback.
  kTracing,       // Another band, for a traceback that has left the last one.
  kExit,          // No window is left.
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

  Matrix matrix;
  Shape exact_shape;
  Pass pass;
  Cursor cursor;
  int end_column;
  int other_score;
};
static_assert(sizeof(Scratch) + sizeof(Progress) <= kProgressBytes);

// Stores a value that all lanes of the first warp have.
template <class T>
GBIO_DEVICE void publish(T& place, const std::type_identity_t<T> value) {
  warp::sync();
  if (warp::lane() == 0) place = value;
  warp::sync();
}

}  // namespace gbio::detail::poa
