// Which of the optimal paths is returned. Both back ends run this search over their own sweeps.
//
// Row i of the matrix stands for the first i query bases, column j for the first j target bases. A
// small matrix is traced back from its end, preferring an insertion, then a deletion, then the
// diagonal. A larger one is cut at its middle column, in the first row on an optimal path in the
// order 1, 2, ..., rows - 1, 0, rows, and each part is treated alike. These are edlib's choices.
//
// A sweep computes only a band. Its scores are never too low, and are exact on every path whose
// cost is within the band's limit, so the band changes no choice once the limit reaches the
// distance.
#pragma once

#include <cstdint>

#include "gbio/align.hpp"

#ifdef __CUDACC__
#define GBIO_ALIGN_SHARED __device__ __forceinline__
#else
#define GBIO_ALIGN_SHARED inline
#endif

namespace gbio::detail::align {

// edlib traces back a matrix whose data takes less than this.
constexpr std::int64_t kTraceLimitBytes = 1 << 20;
constexpr std::int64_t kTraceBytesPer64Rows = 20;

// A part of the matrix between two cells of the path.
struct Piece {
  int query, target;  // Where it begins.
  int rows, columns;
  int limit;  // Of the cost of the paths that are searched; at least |rows - columns|.

  // The band: the cells with -above() <= i - j <= below(). It is the same seen from the other end.
  GBIO_ALIGN_SHARED int above() const { return (limit - (rows - columns)) / 2; }
  GBIO_ALIGN_SHARED int below() const { return (limit + (rows - columns)) / 2; }
  GBIO_ALIGN_SHARED int middle() const { return columns / 2; }
  // The rows of the band in the middle column.
  GBIO_ALIGN_SHARED int first_cut() const { return middle() > above() ? middle() - above() : 0; }
  GBIO_ALIGN_SHARED int last_cut() const {
    return middle() + below() < rows ? middle() + below() : rows;
  }

  GBIO_ALIGN_SHARED bool is_traced() const {
    return (kTraceBytesPer64Rows * ((rows + 63) / 64) + 8) * columns < kTraceLimitBytes;
  }
  // Of two cuts, the one with the lower key wins.
  GBIO_ALIGN_SHARED std::int64_t cut_key(int row, int cost) const {
    return (std::int64_t{cost} << 32) + (row == 0 ? rows : row == rows ? rows + 1 : row);
  }
  GBIO_ALIGN_SHARED int row_of(std::int64_t cut_key) const {
    const int place = static_cast<int>(cut_key & 0xFFFFFFFF);
    return place == rows ? 0 : place > rows ? rows : place;
  }
};

struct Cut {
  int row;
  int cost_before, cost_after;
};

// The differences between neighbouring scores, a bit for each: +1, -1, or else 0.
template <class Word>
struct Deltas {
  Word plus, minus;
};

// Myers's step: moves `vertical` one column on, and returns the horizontal deltas of its rows.
// `matches` has the rows that equal the column's base. The top bits of `above` are the horizontal
// delta of the row before the first.
template <class Word, int kBits = 8 * sizeof(Word)>
GBIO_ALIGN_SHARED Deltas<Word> advance(Deltas<Word>& vertical, Word matches, Deltas<Word> above) {
  constexpr int kTop = kBits - 1;
  const Word sources = matches | (above.minus >> kTop);
  const Word reached = (((sources & vertical.plus) + vertical.plus) ^ vertical.plus) | sources;
  const Deltas<Word> horizontal{vertical.minus | ~(reached | vertical.plus),
                                vertical.plus & reached};
  const Word plus = (horizontal.plus << 1) | (above.plus >> kTop);
  const Word minus = (horizontal.minus << 1) | (above.minus >> kTop);
  const Word level = matches | vertical.minus;
  vertical = {minus | ~(level | plus), plus & level};
  return horizontal;
}

GBIO_ALIGN_SHARED bool is_valid(const EditPair& pair, std::int64_t bases, std::int64_t path_words) {
  const auto fits = [](std::int64_t begin, std::int64_t size, std::int64_t total) {
    return begin >= 0 && size >= 0 && size <= kEditMaxLength && begin <= total - size;
  };
  return fits(pair.query, pair.query_length, bases) &&
         fits(pair.target, pair.target_length, bases) &&
         fits(pair.path, edit_path_words(pair), path_words);
}

// Marks the path of a piece with no rows or at most one column, and returns its cost. A single
// target base pairs with its first match, or else with the first query base.
template <class Aligner>
GBIO_ALIGN_SHARED int mark_thin(Aligner& aligner, const Piece& piece) {
  if (piece.rows == 0 || piece.columns == 0) {
    aligner.mark_inserted(piece.query, piece.rows);
    aligner.mark_deleted(piece.target, piece.columns);
    return piece.rows + piece.columns;
  }
  int match = 0;
  while (match < piece.rows && !aligner.matches(piece.query + match, piece.target)) ++match;
  const int paired = match < piece.rows ? match : 0;
  aligner.mark_inserted(piece.query, paired);
  aligner.mark_inserted(piece.query + paired + 1, piece.rows - paired - 1);
  return match < piece.rows ? piece.rows - 1 : piece.rows;
}

// Marks the pair's path and returns its distance. The first band allows `first_slack` edits besides
// the difference in length. Beyond what `mark_thin` uses, the aligner has
//   int sweep_traced(piece), which returns the cost found, void trace_back(piece), and
//   Cut find_cut(piece).
template <class Aligner>
GBIO_ALIGN_SHARED int search(Aligner& aligner, int rows, int columns, int first_slack) {
  constexpr int kGrowth = 16;
  Piece pending[32];  // Each cut halves the columns.
  int count = 0;
  int distance = 0;
  Piece piece{0, 0, rows, columns,
              (rows > columns ? rows - columns : columns - rows) + first_slack};
  while (true) {
    if (piece.rows == 0 || piece.columns <= 1) {
      distance += mark_thin(aligner, piece);
    } else if (piece.limit > 0) {
      const Cut cut =
          piece.is_traced() ? Cut{0, aligner.sweep_traced(piece), 0} : aligner.find_cut(piece);
      const int cost = cut.cost_before + cut.cost_after;
      if (cost > piece.limit) {  // Only the whole pair's limit is a guess.
        piece.limit = cost / kGrowth < piece.limit ? cost : kGrowth * piece.limit;
        continue;
      }
      if (!piece.is_traced()) {
        pending[count++] = {piece.query + cut.row, piece.target + piece.middle(),
                            piece.rows - cut.row, piece.columns - piece.middle(), cut.cost_after};
        piece = {piece.query, piece.target, cut.row, piece.middle(), cut.cost_before};
        continue;
      }
      aligner.trace_back(piece);
      distance += cost;
    }
    if (count == 0) return distance;
    piece = pending[--count];
  }
}

}  // namespace gbio::detail::align
