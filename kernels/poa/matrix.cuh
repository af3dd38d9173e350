// How one alignment's matrix is divided among lanes, and which of its cells are stored.
#pragma once

#include "kernels/poa/cells.cuh"
#include "kernels/poa/rows.cuh"

namespace gbio::detail::poa {

// Tilted cells hold H - gap * column. A horizontal gap then costs nothing, and becomes a running
// maximum.
template <Recurrence kRecurrence>
struct Costs {
  static constexpr bool kTilted = kRecurrence == Recurrence::tilted;
  static constexpr int kPlanes = gap_planes(kRecurrence);
  static constexpr int kLines = kPlanes == 2 ? 2 : 1;

  const Settings& settings;

  GBIO_DEVICE PoaMode mode() const { return kTilted ? PoaMode::global : settings.mode; }
  GBIO_DEVICE int tilt() const { return kTilted ? -open(0) : 0; }
  GBIO_DEVICE int match() const { return settings.scoring.match + tilt(); }
  GBIO_DEVICE int mismatch() const { return settings.scoring.mismatch + tilt(); }
  GBIO_DEVICE int lift() const { return pair_lift(kRecurrence, settings.scoring); }
  GBIO_DEVICE int lifted_match() const { return settings.scoring.match + lift(); }
  GBIO_DEVICE int lifted_mismatch() const { return settings.scoring.mismatch + lift(); }
  // Less this for each column, a row's scores peak about where the best path passes.
  GBIO_DEVICE int usual_gain() const { return tilt() + settings.scoring.match / 3; }
  GBIO_DEVICE int open(int line) const { return settings.scoring.open[line]; }
  GBIO_DEVICE int extend(int line) const { return settings.scoring.extend[line]; }

  GBIO_DEVICE bool has_matrix() const { return settings.pairs != nullptr; }
  GBIO_DEVICE int letter(unsigned base) const { return settings.pairs->letters[base]; }
  GBIO_DEVICE int in_table(int row, int letter) const {
    return settings.pairs->scores[row * PairTable::kPitch + letter];
  }
  GBIO_DEVICE int pair(unsigned node, unsigned base) const {
    if (has_matrix()) return in_table(letter(node), letter(base)) + tilt();
    return node == base ? match() : mismatch();
  }

  // What `Cells` need to know of a node's base.
  template <class Cells>
  GBIO_DEVICE Word row_key(unsigned node) const {
    if (!has_matrix()) return Cells::row_key(node, lifted_match(), lifted_mismatch());
    return Cells::kPerWord == 1 ? letter(node) : settings.pairs->packed_keys[letter(node)];
  }

  GBIO_DEVICE int start_row(int column) const { return start_row(column, mode()); }
  GBIO_DEVICE int start_row(int column, PoaMode borders) const {
    if (kTilted || borders == PoaMode::local || column == 0) return 0;
    return max(open(0) + (column - 1) * extend(0), open(1) + (column - 1) * extend(1));
  }
};

// A warp fills a strip of 32 lanes' columns from the first row to the last.
struct Shape {
  bool packed;
  int lane_words;
  int strips;
  int ring_rows;

  GBIO_DEVICE int lane_columns() const { return packed ? 2 * lane_words : lane_words; }
};

template <Recurrence kRecurrence>
GBIO_DEVICE int ring_rows_for(const Team& team, int lane_words) {
  const unsigned row_bytes = row_words(lane_words, gap_planes(kRecurrence)) * kLanes * 4;
  return min(static_cast<int>(team.settings.ring_bytes / row_bytes), kMostRingRows);
}

template <Recurrence kRecurrence>
GBIO_DEVICE Shape sliding_shape(const Team& team) {
  return {false, kSlidingLaneWords, 1, ring_rows_for<kRecurrence>(team, kSlidingLaneWords)};
}

// The shape with the least work for columns 0 to `length`. Each lane weighs one of the widths.
template <Recurrence kRecurrence>
GBIO_DEVICE Shape shape_for(const Team& team, int length, bool packed) {
  // A row costs about as much as this many words besides its own, and more if it passes its last
  // column on to another strip.
  constexpr unsigned kRowOverhead = 8;
  constexpr unsigned kPassingOn = gap_planes(kRecurrence) == 0 ? 7 : 2;
  const unsigned words =
      packed ? team.settings.lane_widths.words[warp::lane() % LaneWidths::kCount] : kWideLaneWords;
  const unsigned strips = length / ((packed ? PackedCells::kPerWord : 1) * kLanes * words) + 1;
  const unsigned work =
      ((strips - 1) / team.warps + 1) * (words + kRowOverhead + (strips > 1 ? kPassingOn : 0));
  const int best = warp::minimum(static_cast<int>(work * kLanes) + warp::lane()) % kLanes;
  const int lane_words = static_cast<int>(warp::from(words, best));
  return {packed, lane_words, static_cast<int>(warp::from(strips, best)),
          ring_rows_for<kRecurrence>(team, lane_words)};
}

// Whether every score stays clear of the ends of the cells' range. No path has more nodes than the
// graph has columns, and no cell is worse than a gap in each direction.
template <Recurrence kRecurrence>
GBIO_DEVICE bool scores_fit(Costs<kRecurrence> costs, const Shape& shape, const Graph& graph) {
  const Scoring& scoring = costs.settings.scoring;
  const std::int64_t width = shape.strips * kLanes * shape.lane_columns();
  const std::int64_t pairs = width < graph.columns ? width : graph.columns;
  const int best_pair = max(max(scoring.match, scoring.mismatch), 0);
  const std::int64_t highest = best_pair * pairs + costs.tilt() * (width + 1);
  std::int64_t lowest = 3 * scoring.lowest_step();
  if (costs.mode() != PoaMode::local) lowest += scoring.gap(graph.columns);
  if (costs.mode() != PoaMode::local && !costs.kTilted) lowest += scoring.gap(width);
  if (!shape.packed) return highest < -kNoScore && lowest > kNoScore;
  return highest <= INT16_MAX && lowest > PackedCells::kMinusInfinity && scoring.fits_bytes() &&
         max(costs.lifted_match(), costs.lifted_mismatch()) <= INT8_MAX;
}

// Every cell is computed, but storing them all would tie the kernel to the speed of memory. Each
// row stores only a few lanes, around where the path is expected. A traceback that needs another
// cell has the matrix filled again, with the band moved there.
struct Band {
  // Places across the band are counted in these parts of a lane.
  static constexpr int kPartBits = 4;
  static constexpr int kParts = 1 << kPartBits;
  // The slope of one part for each backbone node. A position has its coordinate in the upper 24
  // bits.
  static constexpr unsigned kUnitSlope = 1U << 24;

  int lanes;  // A power of two.
  unsigned slope;
  int offset;  // In parts.

  GBIO_DEVICE int first_lane(Word24x8 position) const {
    return max((static_cast<int>(__umulhi(position.bits, slope)) + offset) >> kPartBits, 0);
  }
  GBIO_DEVICE bool holds(int first_lane, int lane) const {
    return static_cast<unsigned>(lane - first_lane) < static_cast<unsigned>(lanes);
  }
  // Where a lane's words lie, in units of those words. This does not depend on the first lane.
  GBIO_DEVICE std::size_t slot(int row, int lane) const {
    return static_cast<std::size_t>(row) * lanes + (lane & (lanes - 1));
  }
};

// A band that has a cell in its middle, and runs parallel to the matrix's diagonal.
GBIO_DEVICE Band band_through(Word24x8 position, int column, int lanes, const Rows& rows,
                              int length, const Shape& shape) {
  constexpr float kSteepest = 4 * Band::kParts;
  const float per_column = __fdividef(Band::kParts, static_cast<float>(shape.lane_columns()));
  const float per_node = __fdividef(per_column * static_cast<float>(length),
                                    static_cast<float>(rows.span.end - rows.span.begin));
  const auto slope = static_cast<unsigned>(fminf(per_node, kSteepest) * Band::kUnitSlope);
  const int middle = static_cast<int>(per_column * static_cast<float>(column)) -
                     static_cast<int>(__umulhi(position.bits, slope));
  return {lanes, slope, middle - Band::kParts / 2 * (lanes - 1)};
}

// A band that has the same columns in every row, and ends with `column`.
GBIO_DEVICE Band upright_band(int column, int lanes, const Shape& shape) {
  return {lanes, 0, Band::kParts * (column / shape.lane_columns() - lanes + 1)};
}

// A band for rows that have their first lane as their coordinate.
GBIO_DEVICE Band sliding_band() { return {kLanes, Band::kParts * Band::kUnitSlope, 0}; }

// One sequence against some rows of the graph.
struct Matrix {
  std::int64_t first_base;
  bool reversed;
  int length;
  Rows rows;
  Shape shape;
  Band band;

  GBIO_DEVICE const std::uint8_t* bases(const Team& team) const {
    return reversed || team.settings.has_packed_bases ? team.mine(&Scratch::rewritten_bases)
                                                      : team.input.bases + first_base;
  }
};

// What one pass over the matrix covers.
struct Pass {
  int last_row;
  int strips;
  bool notes_ends;
  bool slides;
  int most_loss;  // If it is not 0, tiles are left out whose cells all lose more.
};

}  // namespace gbio::detail::poa
