// What a lane keeps of its cells in order to find the end of an alignment.
//
// `cells` are a lane's scores after a step. Their low halves are rows `row` and on of `column`, and
// their high halves the next kRunRows rows of the column before. Adding `offset` gives true scores.
#pragma once

#include "kernels/pairwise/lanes.cuh"

namespace gbio::detail::pairwise {

using Cells = Word[kRunRows];

struct Place {
  int row;
  int column;
  int offset;

  GBIO_DEVICE int row_of(int half) const { return row + half * kRunRows; }
  GBIO_DEVICE int column_of(int half) const { return column - half; }
};

// The bits of a run's rows from `first` to `last`, which may lie outside it.
GBIO_DEVICE Word rows_between(int first, int last) {
  const auto below = [](int row) { return (1U << min(max(row, 0), kRunRows)) - 1; };
  return below(last + 1) & ~below(first);
}

// A mask of the halves in which `rows` has the bit of `row`.
GBIO_DEVICE Word row_mask(Word rows, int row) {
  return permute_with_signs(rows << (7 - row % 8), 0, row < 8 ? 0xAA88 : 0xBB99);
}

// The best of a run's inner cells.
GBIO_DEVICE Cell best_of_run(const Cells& cells, const Place& place, int half) {
  int key = 0;
#pragma unroll
  for (int row = 0; row < kRunRows; ++row) {
    if (place.row_of(half) + row > 0) {
      key = max(key, half_of(cells[row], half) * kRunRows + kRunRows - 1 - row);
    }
  }
  if (key == 0) return {};
  return {key / kRunRows + place.offset, place.row_of(half) + kRunRows - 1 - key % kRunRows,
          place.column_of(half)};
}

// The best cell of a local alignment. A step only notices a new best score, and saves the cells if
// the row will be needed.
class BestCell {
 public:
  GBIO_DEVICE void start(int score_to_beat, int offset) {
    score_ = score_to_beat;
    rebase(offset);
  }
  GBIO_DEVICE void rebase(int offset) { bar_ = splat(min(max(score_ - offset, 0), INT16_MAX)); }

  GBIO_DEVICE void visit(const Cells& cells, const Place& place, const AlignArgs& args,
                         bool saves) {
    Word top = bar_;
#pragma unroll
    for (int row = 0; row < kRunRows; row += 2) {
      top = __vimax3_s16x2(top, cells[row], cells[row + 1]);
    }
    if (top == bar_) return;
    bar_ = __vmaxs2(top, __byte_perm(top, 0, 0x1032));
    score_ = half_of(bar_, 1) + place.offset;
    column_ = place.column;
    if (!saves) return;
#pragma unroll
    for (int row = 0; row < kRunRows; ++row) WarpTables::snapshot(args.letters, row) = cells[row];
  }

  GBIO_DEVICE Cell find(int first_row, const AlignArgs& args) const {
    if (column_ == 0) return {};
    if (!args.walks) return {score_};
    Cells cells;
#pragma unroll
    for (int row = 0; row < kRunRows; ++row) cells[row] = WarpTables::snapshot(args.letters, row);
    const Place place{first_row, column_, 0};
    const Cell best = better(best_of_run(cells, place, 0), best_of_run(cells, place, 1));
    return {score_, best.row, best.column};
  }

 private:
  Word bar_ = 0;
  int score_ = 0;
  int column_ = 0;
};

// The tops of anti-diagonals. One moves up a row with each step, so its greatest score within a
// run, and the rows that have it, move through these words and leave from the first.
class RunTops {
 public:
  // `inner` has the bits of the rows that count.
  template <bool kMasked>
  GBIO_DEVICE void visit(const Cells& cells, Word inner, const Place& place, const StripJob& job) {
#pragma unroll
    for (int row = 0; row < kRunRows; ++row) {
      const Word score = kMasked ? cells[row] & row_mask(inner, row) : cells[row];
      if (row + 1 < kRunRows) {
        const Word earlier = scores_[row + 1];
        rows_[row] = (rows_[row + 1] & spread(compare(earlier, score, threshold(0)))) |
                     (both(1 << row) & spread(compare(score, earlier, threshold(0))));
        scores_[row] = __vmaxs2(earlier, score);
      } else {
        rows_[row] = both(1 << row);
        scores_[row] = score;
      }
    }
    publish(place, 0, job);
    publish(place, 1, job);
  }

  // A score of 0 stands for no cell, and stays.
  GBIO_DEVICE void rebase(int drift) {
#pragma unroll
    for (Word& score : scores_) score -= (compare(score, 0, threshold(-1)) >> 15 & both(1)) * drift;
  }

 private:
  // Of the rows with the greatest score, picks the one that AntiDiagonal::rank prefers.
  GBIO_DEVICE void publish(const Place& place, int half, const StripJob& job) const {
    const int score = half_of(scores_[0], half);
    if (score == 0 || !job.active()) return;
    const int sum = place.row_of(half) + place.column_of(half);
    const AntiDiagonal line = job.strips.grid.anti_diagonal(sum);
    const int number = place.column_of(half) - line.first_column;  // Of row 0; it falls from there.
    const Word rows = half_of(rows_[0], half);
    const Word in_fours = rows & rows_between(number - (line.last & ~3) + 1, kRunRows);
    Word chosen = number >= line.last ? rows & 1U << (number - line.last) : 0;
#pragma unroll
    for (int among_four = 0; among_four < 4; ++among_four) {
      if (chosen == 0) chosen = in_fours & 0x1111U << ((number - among_four) & 3);
    }
    const int row = 31 - __clz(static_cast<int>(chosen != 0 ? chosen : rows));
    atomicMax(job.tops + sum, TopKey::of(score + place.offset, line, number - row));
  }

  Cells scores_{};
  Cells rows_{};
};

}  // namespace gbio::detail::pairwise
