// The records that the POA kernel keeps in scratch memory.
#pragma once

#include <cstdint>

#include "gbio/span.hpp"
#include "kernels/poa/completion.hpp"

namespace gbio::detail::poa {

// One 32-bit score, or two of 16 bits.
using Word = std::uint32_t;

constexpr int kMaxWarps = 8;
// The words of H that a lane may hold. The fill has code for each of these widths.
constexpr int kNarrowLaneWords = 3;
constexpr int kMediumLaneWords = 5;
constexpr int kWideLaneWords = 8;
constexpr int kMaxLaneWords = 9;
// Those that it holds of a sliding band.
constexpr int kSlidingLaneWords = 4;
// Nodes and edges are counted in 24 bits.
constexpr int kMaxGraphSize = (1 << 24) - 1;
constexpr int kBitmaps = 3;

// A word that holds 24 bits and 8 more. Bit fields would do, but nvcc reads them byte by byte.
struct Word24x8 {
  std::uint32_t bits;

  static GBIO_HOST_DEVICE Word24x8 of(unsigned upper, unsigned lower) {
    return {upper << 8 | lower};
  }
  GBIO_HOST_DEVICE int upper() const { return static_cast<int>(bits >> 8); }
  GBIO_HOST_DEVICE int lower() const { return static_cast<int>(bits & 0xFF); }
};

// Nodes lie in a topological order, in which those of a column are adjacent and oldest first. A
// node's place in that order is its row. Row 0 is the start row, and a sentinel follows the last.
struct alignas(8) Node {
  Word24x8 place;
  Word24x8 identity;

  // Its in-edges end where those of the next row begin.
  GBIO_HOST_DEVICE int first_edge() const { return place.upper(); }
  GBIO_HOST_DEVICE int column_index() const { return place.lower(); }
  GBIO_HOST_DEVICE int id() const { return identity.upper(); }
  GBIO_HOST_DEVICE unsigned base() const { return identity.lower(); }
};

// It repeats what never changes about its tail, which saves a dependent load.
struct alignas(8) Edge {
  static constexpr std::uint32_t kFromBackbone = 1U << 31;

  Word24x8 from;
  std::uint32_t flagged_weight;

  GBIO_HOST_DEVICE int tail() const { return from.upper(); }
  GBIO_HOST_DEVICE int tail_column() const { return from.upper() - from.lower(); }
  GBIO_HOST_DEVICE bool from_backbone() const { return flagged_weight >= kFromBackbone; }
  GBIO_HOST_DEVICE int weight() const { return static_cast<int>(flagged_weight & ~kFromBackbone); }
};

// Kept by id, so that they need not move with the rows.
struct NodeFacts {
  unsigned coverage;
  unsigned partner;  // The column index of the node that its first base was paired with.
};

// Predecessors up to this many rows back are bits of a mask. Others are far.
constexpr int kNearRows = 24;
constexpr int kMostRingRows = 8;
// Near rows that have left the ring in shared memory wait in one of this size in global memory.
constexpr int kSpillRows = 32;

// What a fill needs to know of a row.
struct alignas(8) RowLinks {
  enum Flag : unsigned {
    kAbsent = 1,  // Outside the subgraph.
    kSource = 2,
    kHasFarPredecessor = 4,
    kKept = 8,  // For a near successor other than the next row.
    kReadFromFar = 32,
    kEnd = 64,        // An alignment may end in it.
    kUnlisted = 128,  // Its predecessors are too many or too far back for RowRecord.
  };

  Word24x8 links;
  Word24x8 position;  // The number of backbone nodes up to this row, and its base.

  // Bit d - 1 stands for the predecessor d rows back.
  GBIO_HOST_DEVICE unsigned near() const { return links.upper(); }
  GBIO_HOST_DEVICE bool has(unsigned flags) const { return (links.bits & flags) != 0; }
  GBIO_HOST_DEVICE unsigned base() const { return position.lower(); }
};

// The traceback needs the order of the predecessors too. Having it here saves two dependent loads.
struct alignas(16) RowRecord : RowLinks {
  std::uint64_t distances;  // A byte for each, from the low one up.
};

// What skipping mostly needs of a RowRecord, in a quarter of the memory.
struct RowBrief {
  // The letter of a row that is absent, or whose base is in no seed. The others are as by code_of.
  static constexpr unsigned kNoLetter = 4;
  static constexpr int kDistanceBits = 24;
  static constexpr unsigned kUnknownDistance = 0xFF;
  static constexpr std::uint32_t kHasFarNeighbour = 1U << 30;
  static constexpr std::uint32_t kHasMorePredecessors = 1U << 31;

  std::uint32_t bits;

  GBIO_HOST_DEVICE bool needs_record() const { return bits >= kHasFarNeighbour; }
  GBIO_HOST_DEVICE unsigned letter() const { return bits % kHasFarNeighbour >> kDistanceBits; }
  // Those of the first three predecessors, as in RowRecord. The first is kUnknownDistance if the
  // record does not list them either.
  GBIO_HOST_DEVICE unsigned distances() const { return bits % (1 << kDistanceBits); }
  GBIO_HOST_DEVICE bool follows_only_row_before() const { return distances() == 1; }
};

// What only a few rows have.
struct RowNotes {
  int far_slot;
  int end_score;
  // The first lane that has this score, counted over all strips. In a box, the first column.
  int end_place;
};

// A row's scores in the last column of a strip.
struct alignas(16) Boundary {
  Word score;
  Word horizontal[2];
};

// A cell that a seed's only hit ends in, and the piece of the alignment that begins there.
struct alignas(16) Anchor {
  // In place of a loss.
  static constexpr int kUnjoined = -1;

  int row;
  int column;
  int counted;  // The seeds up to its own that are anchors or have no hit.
  int next;     // The anchor in which the piece ends.
  int loss;
  int margin;
  int balance;
  int slack;
};

struct Cell {
  int row;
  int column;
};

// A piece that is left to a box.
struct Piece {
  Cell from;
  Cell to;
  int anchor;  // The index of the one that it begins in.
  int credit;  // Of the seeds after that anchor, up to and with the next.
  int is_last;
};

// A node in the search that finds spoa's ranks.
struct Visit {
  enum State : std::uint8_t { kWaiting, kOpen, kFinished };

  int rank;
  State state;
  bool follower;
};

// Words move in groups of four, and a rest of one or two.
GBIO_HOST_DEVICE constexpr int padded_words(int words) {
  return words % 4 == 3 ? words + 1 : words;
}

// What a lane passes on to later rows: H, the vertical gaps, and H one column to the left.
GBIO_HOST_DEVICE constexpr int row_words(int lane_words, int planes) {
  return padded_words(lane_words * (1 + planes) + 1);
}

// What a lane stores for the traceback: H, and the gaps in both directions.
GBIO_HOST_DEVICE constexpr int band_words(int lane_words, int planes) {
  return (lane_words * (1 + 2 * planes) + 3) / 4 * 4;
}

}  // namespace gbio::detail::poa
