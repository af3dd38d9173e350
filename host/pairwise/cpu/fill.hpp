// Filling a pair's matrix column by column, with the widest vectors of the processor.
#pragma once

#include <cstdint>

#include "kernels/pairwise/rules.hpp"

namespace gbio::detail::pairwise {

// Arrays by row reach this far past the last row, since whole vectors are written.
constexpr int kMostVectorLanes = 64;

// 16 bits serve if no score is further than kNarrowReach from 0. The rest is for the gaps that
// span a vector.
constexpr int kNarrowReach = 27000;
template <class Score>
constexpr Score kLowestScore = sizeof(Score) == 2 ? -28000 : kNoScore;

// The tops of the anti-diagonals so far, by row plus column.
struct Tops {
  std::int32_t* scores = nullptr;
  std::int32_t* ranks = nullptr;
  std::int32_t* columns = nullptr;
};

// Where a row is in the arrays. Striped rows are faster: each lane has `segments` adjacent ones,
// which lie in successive vectors. A band and the tops need the natural order.
struct RowOrder {
  bool striped;
  int lanes;
  int segments;  // 1 in the natural order.

  int place(int row) const {
    return striped ? (row - 1) % segments * lanes + (row - 1) / segments : row - 1;
  }
};

// Arrays by row have room for row 0 before their first place.
template <class Score>
struct Columns {
  const Rules* rules;
  const ScoreMatrix* matrix;
  Grid grid;
  RowOrder order;
  const char* target;
  const std::int8_t* profile;  // For each letter, its scores against the query.
  std::int64_t profile_stride;
  Score* cells[2];      // Of even and of odd columns.
  Score* deletions[2];  // Those of each piece that enter the next column.

  int last_row = 0;               // Later rows may be left out.
  std::uint8_t* trace = nullptr;  // If not null, receives the flags.
  Ends* ends = nullptr;           // If not null, receives the candidates.
  Score* best_cells = nullptr;    // If not null, receives the column of the best local cell.
  Tops tops = {};                 // Where the search follows them.

  const std::int8_t* scores_of(int column) const {
    return profile + matrix->index_of(target[column - 1]) * profile_stride;
  }
};

// A column of a trace has, for each vector from its first row on, a mask of lanes for each flag.
struct TraceShape {
  int lanes;
  int flags;

  int mask_bytes() const { return (lanes + 7) / 8; }
  std::int64_t column_bytes(const Grid& grid) const {
    const std::int64_t rows = std::min(grid.rows, 2 * grid.band + 1);
    return (rows + lanes - 1) / lanes * flags * mask_bytes();
  }
};

int vector_lanes(int score_bytes);

// The letter of the rows past the last. Its score is -128, so that they win no local alignment.
constexpr std::uint8_t kNoLetter = 0x80;

// to[i] = scores[letters[i]], for a multiple of kMostVectorLanes letters. `scores` has 32 entries.
void look_up_scores(const std::int8_t* scores, const std::uint8_t* letters, std::int64_t count,
                    std::int8_t* to);

// Computes the columns after `done`, up to `last` or until the search drops.
void fill(const Columns<std::int16_t>& columns, int done, int last);
void fill(const Columns<std::int32_t>& columns, int done, int last);

}  // namespace gbio::detail::pairwise
