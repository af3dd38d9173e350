// One warp's pass over the band of a matrix, with Myers's bit-parallel recurrence.
//
// Work split: the rows are taken in stripes of 1,024, a word of 32 for each lane. A stripe crosses
//   the columns that its rows have in the band, in chunks of 32 steps. Lane l runs l columns behind
//   lane 0, so a step passes horizontal deltas down by one shuffle.
// Memory: the deltas below a stripe wait in `border` for the next, first column in the top bit. A
//   lane looks up the rows that equal a base by its two nibbles, in its own bank of shared memory,
//   which serves any alphabet in 4 KiB.
// Invariants: a stripe begins at a multiple of 32 columns. Scores left of it are taken to grow by 1
//   a row, and those above it that no stripe wrote by 1 a column, which is never too low.
#pragma once

#include "kernels/align/edit_paths.hpp"
#include "kernels/common/warp.cuh"

namespace gbio::detail::align {

using Word = std::uint32_t;
constexpr int kWordBits = 32;
constexpr int kStripeRows = warp::kLanes * kWordBits;

// A sequence read forwards or backwards.
struct Strand {
  const char* first;
  int direction;

  GBIO_DEVICE unsigned operator[](int index) const {
    return static_cast<unsigned char>(first[index * direction]);
  }
};

struct SharedTables {
  static constexpr int kNibbles = 16;
  // For each value of a low nibble, then of a high one: each lane's rows that have it.
  Word rows[2 * kNibbles * warp::kLanes];
  // The offsets in `rows` of the bases of the last chunk's columns, then of this chunk's.
  uint2 columns[2 * kWordBits];

  static GBIO_DEVICE uint2 offsets_of(unsigned base) {
    return {base % kNibbles * warp::kLanes, (kNibbles + base / kNibbles) * warp::kLanes};
  }
};

// Where the trace of a piece keeps each word. What the lanes compute in one step is adjacent.
struct TraceLayout {
  int words, columns;

  GBIO_DEVICE int stride(int word) const {
    return min(warp::kLanes, words - (word & -warp::kLanes));
  }
  // `step` is the column plus the lane, modulo the columns.
  GBIO_DEVICE int at_step(int word, int step) const {
    return (word & -warp::kLanes) * columns + step * stride(word) + word % warp::kLanes;
  }
  GBIO_DEVICE int at(int word, int column) const {
    return at_step(word, (column + word % warp::kLanes) % columns);
  }
};

GBIO_DEVICE int total(Deltas<Word> deltas, Word mask = ~Word{0}) {
  return __popc(deltas.plus & mask) - __popc(deltas.minus & mask);
}

template <bool kTraced>
struct Sweep {
  Strand query, target;
  Piece piece;  // Gives the rows and the band.
  int columns;
  SharedTables& tables;
  Deltas<Word>* border;
  ColumnWord* last_column;  // Receives the words that the band has there.
  TraceWord* trace;

  // What a lane carries along a stripe.
  struct Lane {
    int word;
    Deltas<Word> vertical;
    Deltas<Word> horizontal;  // Of its last step.
    // In the last lane, the border's bits leave at the top, for lane 0, as its own enter below.
    Deltas<Word> queue;
  };

  GBIO_DEVICE void run() const {
    for (int word = warp::lane(); word * kWordBits < columns; word += warp::kLanes) {
      border[word] = {~Word{0}, 0};
    }
    warp::sync();
    int begin = 0;
    int corner = 0;  // The score above and left of the stripe.
    for (int row = 0; row < min(piece.rows, columns + piece.below()); row += kStripeRows) {
      const int next_begin = max(0, row - piece.below()) & -kWordBits;
      corner += border_total(begin, next_begin);
      begin = next_begin;
      const int end = min(columns, (row + kStripeRows + piece.above() + 31) & -kWordBits);
      const int score_above = end == columns ? corner + border_total(begin, end) : 0;
      const int word = row / kWordBits + warp::lane();
      index_rows(word);
      const Deltas<Word> vertical = cross_stripe(word, begin, end);
      if (end == columns) store_last_column(word, vertical, score_above);
      corner += kStripeRows;
      warp::sync();
    }
  }

  GBIO_DEVICE int border_total(int begin, int end) const {
    int sum = 0;
    for (int at = begin + warp::lane() * kWordBits; at < end; at += warp::kLanes * kWordBits) {
      sum += total(border[at / kWordBits], ~Word{0} << max(0, at + kWordBits - end));
    }
    return warp::reduce(sum, [](int a, int b) { return a + b; });
  }

  GBIO_DEVICE void index_rows(int word) const {
    Word* const mine = tables.rows + warp::lane();
    for (int entry = 0; entry < 2 * SharedTables::kNibbles; ++entry) mine[entry * warp::kLanes] = 0;
    const int count = min(kWordBits, piece.rows - word * kWordBits);
#pragma unroll 8
    for (int bit = 0; bit < count; ++bit) {
      const uint2 offsets = SharedTables::offsets_of(query[word * kWordBits + bit]);
      mine[offsets.x] |= Word{1} << bit;
      mine[offsets.y] |= Word{1} << bit;
    }
  }

  // Returns the lane's vertical deltas in the column before `end`.
  GBIO_DEVICE Deltas<Word> cross_stripe(int word, int begin, int end) const {
    const bool is_last = warp::lane() == warp::kLanes - 1;
    const auto base_at = [&](int first) { return target[min(first + warp::lane(), end - 1)]; };
    Lane lane{word, {~Word{0}, 0}, {}, {}};
    uint2 offsets = SharedTables::offsets_of(0);
    unsigned base = base_at(begin);
    Deltas<Word> incoming = border[begin / kWordBits];
    for (int first = begin; first < end + kWordBits; first += kWordBits) {
      warp::sync();
      tables.columns[warp::lane()] = offsets;
      offsets = SharedTables::offsets_of(base);
      tables.columns[kWordBits + warp::lane()] = offsets;
      lane.queue = incoming;
      // Loaded a chunk early, to hide the latency.
      base = base_at(first + kWordBits);
      if (is_last && first + kWordBits < end) incoming = border[first / kWordBits + 1];
      warp::sync();
      if (first > begin && first + kWordBits <= end) {
#pragma unroll
        for (int offset = 0; offset < kWordBits; ++offset) step<true>(lane, first, offset, true);
      } else {
#pragma unroll 2
        for (int offset = 0; offset < kWordBits; ++offset) {
          const int column = first + offset - warp::lane();
          step<false>(lane, first, offset, column >= begin && column < end);
        }
      }
      if (is_last && first > begin) border[first / kWordBits - 1] = lane.queue;
    }
    return lane.vertical;
  }

  // Lane 0 is in column first + offset. In an inner chunk every lane is active.
  template <bool kInner>
  GBIO_DEVICE void step(Lane& lane, int first, int offset, bool active) const {
    const Deltas<Word> sent = warp::lane() == warp::kLanes - 1 ? lane.queue : lane.horizontal;
    const int source = (warp::lane() + warp::kLanes - 1) % warp::kLanes;
    const Deltas<Word> above{warp::from(sent.plus, source), warp::from(sent.minus, source)};
    lane.queue = {(lane.queue.plus << 1) | (lane.horizontal.plus >> (kWordBits - 1)),
                  (lane.queue.minus << 1) | (lane.horizontal.minus >> (kWordBits - 1))};
    if (!active) return;

    const uint2 offsets = tables.columns[kWordBits + offset - warp::lane()];
    const Word* const mine = tables.rows + warp::lane();
    lane.horizontal = advance(lane.vertical, mine[offsets.x] & mine[offsets.y], above);
    if constexpr (kTraced) {
      const TraceLayout layout{(piece.rows + kWordBits - 1) / kWordBits, columns};
      const int column = first + offset - warp::lane();
      const auto into_band = static_cast<unsigned>(column - lane.word * kWordBits + piece.below());
      const unsigned band = lane.word < layout.words ? piece.limit + kWordBits : 0;
      if (into_band < band) {
        trace[kInner ? layout.at_step(lane.word, first + offset) : layout.at(lane.word, column)] = {
            lane.vertical.plus, lane.horizontal.plus};
      }
    }
  }

  GBIO_DEVICE void store_last_column(int word, Deltas<Word> vertical, int score_above) const {
    const int change = total(vertical);
    const int before = warp::inclusive_scan(change, [](int a, int b) { return a + b; }) - change;
    if (word * kWordBits < piece.rows) last_column[word] = {vertical, score_above + before};
  }
};

// The score in a row of the band, in the last column of a sweep over `columns` columns.
GBIO_DEVICE int score_at(const ColumnWord* last_column, int columns, int row) {
  if (row == 0) return columns;
  const ColumnWord word = last_column[(row - 1) / kWordBits];
  return word.score_above + total(word.deltas, ~Word{0} >> (-row & (kWordBits - 1)));
}

}  // namespace gbio::detail::align
