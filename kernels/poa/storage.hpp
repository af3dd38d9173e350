// The records that the POA kernel keeps in scratch memory.
#pragma once

#include <cstdint>

#include "gbio/span.hpp"

namespace gbio::detail::poa {

// One 32-bit score, or two of 16 bits.
using Word = std::uint32_t;

constexpr int kMaxWarps = 8;
// The most words of H that a lane holds.
constexpr int kMaxLaneWords = 9;
// Those that it holds of a sliding band.
constexpr int kSlidingLaneWords = 4;
// Nodes and edges are counted in 24 bits.
constexpr int kMaxGraphSize = (1 << 24) - 1;
constexpr int kBitmaps = 3;

// Nodes lie in a topological order, in which those of a column are adjacent and oldest first. A
// node's place in that order is its row. Row 0 is the start row, and a sentinel follows the last.
struct alignas(8) Node {
  unsigned first_edge : 24;  // Its in-edges end where those of the next row begin.
  unsigned column_index : 8;
  unsigned id : 24;
  unsigned base : 8;
};

struct Edge {
  std::uint64_t tail : 24;  // A row.
  std::uint64_t weight : 40;
};

// Kept by id, so that they need not move with the rows.
struct NodeFacts {
  unsigned coverage;
  unsigned partner;  // The column index of the node that its first base was paired with.
};

// Predecessors up to this many rows back are bits of a mask. Others are far.
constexpr int kNearRows = 24;
// Near rows that have left the ring in shared memory wait in one of this size in global memory.
constexpr int kSpillRows = 32;

// What one alignment needs to know of a row.
struct alignas(8) RowRecord {
  enum Flag : unsigned {
    kAbsent = 1,  // Outside the subgraph.
    kSource = 2,
    kHasFarPredecessor = 4,
    kReadFromRing = 8,
    kReadFromSpill = 16,
    kReadFromFar = 32,
    kEnd = 64,  // An alignment may end in it.
  };

  unsigned near : 24;  // Bit d - 1 stands for the predecessor d rows back.
  unsigned flags : 8;
  unsigned coordinate : 24;  // Backbone nodes up to this row.
  unsigned base : 8;
};

// What only a few rows have.
struct RowNotes {
  int far_slot;
  int end_score;
  int end_lane;  // The first lane, counted over all strips, that has this score.
};

// A row's scores in the last column of a strip.
struct alignas(16) Boundary {
  Word score;
  Word horizontal[2];
};

// A node in the search that finds spoa's ranks.
struct Visit {
  enum State : std::uint8_t { kWaiting, kOpen, kFinished };

  int rank;
  State state;
  bool follower;
};

// A node in the heaviest bundle.
struct alignas(16) Pick {
  std::int64_t score;
  int tail;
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
