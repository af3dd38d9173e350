// A pass over the band of a matrix, with Myers's bit-parallel recurrence.
//
// Work split: a group of lanes takes the rows in stripes, a word of 32 for each lane. A stripe
//   crosses the columns that its rows have in the band, in chunks of as many steps as there are
//   lanes. Lane l runs l columns behind lane 0, so a step passes horizontal deltas down by a
//   shuffle. A traced sweep has the whole warp. The two sweeps towards a cut have half a warp each,
//   and run in step: lower stripes follow a narrow band more closely.
// Memory: the deltas below a stripe wait in `border` for the next, a chunk to a word, first column
//   in the top bit. A lane looks up the rows that equal a base by its two nibbles, in its own bank
//   of shared memory, which serves any alphabet in 4 KiB.
// Invariants: a stripe begins at a whole chunk. Scores left of it are taken to grow by 1 a row, and
//   those above it that no stripe wrote by 1 a column, which is never too low.
#pragma once

#include "kernels/align/edit_paths.hpp"
#include "kernels/common/warp.cuh"

namespace gbio::detail::align {

using Word = std::uint32_t;
constexpr int kWordBits = 32;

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
  // For each group: the offsets in `rows` of the last chunk's bases, then of this chunk's.
  uint2 columns[2 * warp::kLanes];

  static GBIO_DEVICE uint2 offsets_of(unsigned base) {
    return {base % kNibbles * warp::kLanes, (kNibbles + base / kNibbles) * warp::kLanes};
  }
};

// Where the trace of a piece keeps each word. What the lanes compute in one step is adjacent.
struct TraceLayout {
  int words, columns;

  // The words are padded to whole sectors, unless the trace then outgrows its room.
  static GBIO_DEVICE TraceLayout of(int rows, int columns) {
    const int words = (rows + kWordBits - 1) / kWordBits;
    const int padded = (words + kSectorWords - 1) & -kSectorWords;
    return {padded * columns <= kTraceWords ? padded : words, columns};
  }

  GBIO_DEVICE int stride(int word) const {
    return min(warp::kLanes, words - (word & -warp::kLanes));
  }
  // `step` is the column plus the lane, modulo the columns.
  GBIO_DEVICE int at_step(int word, int step) const {
    return (word & -warp::kLanes) * columns + step * stride(word) + word % warp::kLanes;
  }
  GBIO_DEVICE int at(int word, int column) const {
    const int step = column + word % warp::kLanes;
    return at_step(word, step < columns ? step : step % columns);
  }
};

GBIO_DEVICE int total(Deltas<Word> deltas, Word mask = ~Word{0}) {
  return __popc(deltas.plus & mask) - __popc(deltas.minus & mask);
}

template <bool kTraced>
struct Sweep {
  static constexpr int kLanes = kTraced ? warp::kLanes : warp::kLanes / 2;
  static constexpr int kStripeRows = kLanes * kWordBits;

  Piece piece;  // Gives the rows and the band.
  int columns;  // The most that a group has.
  SharedTables& tables;
  TraceWord* trace;

  // The rest is the group's own.
  Strand query, target;
  int own_columns;  // `columns`, or one fewer.
  Deltas<Word>* border;
  ColumnWord* last_column;  // Receives the words that the band has there.

  // What a lane carries along a stripe.
  struct Lane {
    int word;
    Deltas<Word> vertical;
    Deltas<Word> horizontal;  // Of its last step.
    // In the last lane, the border's bits leave at the top, for lane 0, as its own enter below.
    Deltas<Word> queue;
    TraceWord* traced;  // Where the next step of an inner chunk goes.
  };

  static GBIO_DEVICE int rank() { return warp::lane() % kLanes; }
  static GBIO_DEVICE int leader() { return warp::lane() - rank(); }
  GBIO_DEVICE TraceLayout layout() const { return TraceLayout::of(piece.rows, columns); }

  GBIO_DEVICE void run() const {
    for (int chunk = rank(); chunk * kLanes < columns; chunk += kLanes) {
      border[chunk] = {~Word{0}, 0};
    }
    warp::sync();
    int begin = 0;
    int corner = 0;  // The score above and left of the stripe.
    for (int row = 0; row < min(piece.rows, columns + piece.below()); row += kStripeRows) {
      const int next_begin = max(0, row - piece.below()) & -kLanes;
      corner += border_total(begin, next_begin);
      begin = next_begin;
      const int end = min(columns, (row + kStripeRows + piece.above() + kLanes - 1) & -kLanes);
      const bool may_be_last = end + 1 >= columns;
      const int score_above = may_be_last ? corner + border_total(begin, min(end, own_columns)) : 0;
      const int word = row / kWordBits + rank();
      index_rows(word);
      const Deltas<Word> vertical = cross_stripe(word, begin, end);
      if (may_be_last) store_last_column(word, vertical, score_above, end >= own_columns);
      corner += kStripeRows;
      warp::sync();
    }
  }

  GBIO_DEVICE int border_total(int begin, int end) const {
    int sum = 0;
    for (int at = begin + rank() * kLanes; at < end; at += kLanes * kLanes) {
      sum += total(border[at / kLanes], ~Word{0} << (kWordBits - min(kLanes, end - at)));
    }
    for (int mask = kLanes / 2; mask > 0; mask /= 2) sum += warp::from_xor(sum, mask);
    return sum;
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

  // Returns the lane's vertical deltas in its last column before `end`.
  GBIO_DEVICE Deltas<Word> cross_stripe(int word, int begin, int end) const {
    constexpr int kSpareBits = kWordBits - kLanes;
    const bool is_last = rank() == kLanes - 1;
    const auto base_at = [&](int first) { return target[min(first + rank(), end - 1)]; };
    uint2* const window = tables.columns + 2 * leader() + rank();
    Lane lane{word, {~Word{0}, 0}, {}, {}, nullptr};
    uint2 offsets = SharedTables::offsets_of(0);
    unsigned base = base_at(begin);
    Deltas<Word> incoming = border[begin / kLanes];
    for (int first = begin; first < end + kLanes; first += kLanes) {
      warp::sync();
      window[0] = offsets;
      window[kLanes] = offsets = SharedTables::offsets_of(base);
      lane.queue = incoming;
      // Loaded a chunk early, to hide the latency.
      base = base_at(first + kLanes);
      if (is_last && first + kLanes < end) incoming = border[first / kLanes + 1];
      warp::sync();
      if (first > begin && first + kLanes <= min(end, columns - 1)) {
        if constexpr (kTraced) lane.traced = trace + layout().at_step(word, first);
#pragma unroll 16
        for (int offset = 0; offset < kLanes; ++offset) step<true>(lane, first, offset, true);
      } else {
#pragma unroll 2
        for (int offset = 0; offset < kLanes; ++offset) {
          const int column = first + offset - rank();
          step<false>(lane, first, offset, column >= begin && column < min(end, own_columns));
        }
      }
      if (is_last && first > begin) {
        border[first / kLanes - 1] = {lane.queue.plus << kSpareBits,
                                      lane.queue.minus << kSpareBits};
      }
    }
    return lane.vertical;
  }

  // Lane 0 is in column first + offset. In an inner chunk every lane is active.
  template <bool kInner>
  GBIO_DEVICE void step(Lane& lane, int first, int offset, bool active) const {
    const Deltas<Word> sent = rank() == kLanes - 1 ? lane.queue : lane.horizontal;
    const int source = leader() + (rank() + kLanes - 1) % kLanes;
    const Deltas<Word> above{warp::from(sent.plus, source), warp::from(sent.minus, source)};
    lane.queue = {(lane.queue.plus << 1) | (lane.horizontal.plus >> (kWordBits - 1)),
                  (lane.queue.minus << 1) | (lane.horizontal.minus >> (kWordBits - 1))};
    if (!active) return;

    const uint2 offsets = tables.columns[2 * leader() + kLanes - rank() + offset];
    const Word* const mine = tables.rows + warp::lane();
    lane.horizontal = advance(lane.vertical, mine[offsets.x] & mine[offsets.y], above);
    if constexpr (kTraced) record<kInner>(lane, first + offset - rank());
  }

  // The lanes of a sector write while any of them is in the band, since the GPU reads a sector
  // before it writes a part of it. Each lane meets the band kLag steps after the one above.
  template <bool kInner>
  GBIO_DEVICE void record(Lane& lane, int column) const {
    constexpr int kLag = kWordBits + 1;
    const int early = rank() % kSectorWords * kLag;
    const auto into_band =
        static_cast<unsigned>(column - lane.word * kWordBits + piece.below() + early);
    const unsigned band =
        lane.word < layout().words ? piece.limit + kWordBits + (kSectorWords - 1) * kLag : 0;
    if (into_band < band) {
      *(kInner ? lane.traced : trace + layout().at(lane.word, column)) = {lane.vertical.plus,
                                                                          lane.horizontal.plus};
    }
    if constexpr (kInner) lane.traced += layout().stride(lane.word);
  }

  GBIO_DEVICE void store_last_column(int word, Deltas<Word> vertical, int score_above,
                                     bool reached) const {
    const int change = total(vertical);
    const int before = warp::inclusive_scan(change, [](int a, int b) { return a + b; }) - change;
    const int score = score_above + before - warp::from(before, leader());
    if (reached && word * kWordBits < piece.rows) last_column[word] = {vertical, score};
  }
};

// The score in a row of the band, in the last column of a sweep over `columns` columns.
GBIO_DEVICE int score_at(const ColumnWord* last_column, int columns, int row) {
  if (row == 0) return columns;
  const ColumnWord word = last_column[(row - 1) / kWordBits];
  return word.score_above + total(word.deltas, ~Word{0} >> (-row & (kWordBits - 1)));
}

}  // namespace gbio::detail::align
