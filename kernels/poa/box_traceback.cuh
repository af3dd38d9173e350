// Follows an alignment back through a filled box, by spoa's rules. All lanes stand in the same
// cell.
#pragma once

#include "kernels/poa/box.cuh"

namespace gbio::detail::poa {

template <Recurrence kRecurrence>
class BoxTraceback {
  static constexpr int kPlanes = gap_planes(kRecurrence);
  static constexpr bool kConvex = kRecurrence == Recurrence::convex;

 public:
  // `paired_rows` has the entries of the box's bases.
  GBIO_DEVICE BoxTraceback(const Box<kRecurrence>& box, const Scoring& scoring, int* paired_rows,
                           int row, int column)
      : box_(box), scoring_(scoring), paired_rows_(paired_rows), row_(row), column_(column) {}

  // Returns the column in which the path begins, or reaches the box's first row.
  GBIO_DEVICE int follow() {
    // A gap down the first column pairs nothing, but counts towards the margin.
    const int least_column = kConvex && !box_.is_first ? 0 : 1;
#pragma unroll 1
    while (row_ != 0 && column_ >= least_column && !starts_in(row_, column_)) {
      if (follow_diagonal()) continue;
      const int score = box_.score(row_, column_);
      int length = step_up(score);
      if (length == 0) length = step_left(score);
      if (kConvex) margin_ += score - box_.score(row_, column_) - worse_gap(scoring_, length);
    }
    if (kConvex && !box_.is_first) margin_ += box_.score(0, column_) - worse_gap(scoring_, column_);
    for_each_index(0, column_, [&](int base) { paired_rows_[base] = 0; });
    return column_;
  }

  // How far below the best score the paths lie whose cells were compared. A convex gap also reads
  // the line that it is not on.
  GBIO_DEVICE int margin() const { return margin_; }

 private:
  GBIO_DEVICE bool starts_in(int row, int column) const {
    return box_.start == PoaMode::local && box_.score(row, column) == 0;
  }

  // Lane i tries the cell i rows up and i columns left, so that a run of adjacent rows takes one
  // step. Returns whether the path has moved.
  GBIO_DEVICE bool follow_diagonal() {
    const int row = row_ - warp::lane();
    const int column = column_ - warp::lane();
    int above = -1;
    if (row > 0 && column > 0 && !starts_in(row, column)) {
      const RowBrief own = box_.brief(row);
      const bool matches = own.letter() == code_of(box_.bases[column - 1]);
      const int pair = matches ? scoring_.match : scoring_.mismatch;
      const int before = box_.score(row, column) - pair;
      above = box_.first_predecessor(
          row, own, [&](int other) { return box_.score(other, column - 1) == before; });
    }
    const int last = warp::first_lane(warp::ballot(above < 0 || above != row - 1) | 1U << 31);
    const int arrival = warp::from(above, last);
    const int steps = arrival < 0 ? last : last + 1;
    if (warp::lane() < steps) paired_rows_[column - 1] = box_.shape.row_offset + row;
    row_ = arrival < 0 ? row_ - last : arrival;
    column_ -= steps;
    return steps > 0;
  }

  template <class Test>
  GBIO_DEVICE int first_predecessor(const Test& test) const {
    return box_.first_predecessor(row_, box_.brief(row_), test);
  }
  GBIO_DEVICE int opened(int line, int above) const {
    return box_.score(above, column_) + scoring_.open[line];
  }
  GBIO_DEVICE int extended(int line, int above) const {
    return box_.vertical(line, above, column_) + scoring_.extend[line];
  }

  // Whether a gap of several steps explains `score`, if any gap does. spoa tries the first line's
  // extension, its opening, and then the second line's extension.
  template <class Extended>
  static GBIO_DEVICE bool is_run(int score, int opened, const Extended& extended) {
    if constexpr (kPlanes == 0) return false;
    return score == extended(0) || (kConvex && score != opened && score == extended(1));
  }

  // This and step_left return the length of the gap that they have followed.
  GBIO_DEVICE int step_up(int score) {
    bool runs = false;
    const int above = first_predecessor([&](int other) {
      runs = is_run(score, opened(0, other), [&](int line) { return extended(line, other); });
      return runs || score == opened(0, other);
    });
    if (above < 0) return 0;
    row_ = above;
    int length = 1;
#pragma unroll 1
    for (; kPlanes > 0 && runs && row_ != 0; ++length) runs = continue_up();
    return length;
  }

  // With affine gaps spoa takes the first predecessor that fits, and rather ends the gap. With
  // convex gaps it extends wherever it can.
  GBIO_DEVICE bool continue_up() {
    int first_opening = -1;
    const int extending = first_predecessor([&](int above) {
      bool opens = false;
      bool extends = false;
#pragma unroll
      for (int line = 0; line < kPlanes; ++line) {
        opens |= box_.vertical(line, row_, column_) == opened(line, above);
        extends |= box_.vertical(line, row_, column_) == extended(line, above);
      }
      if (opens && first_opening < 0) first_opening = above;
      return extends && (kConvex || first_opening < 0);
    });
    row_ = extending >= 0 ? extending : max(first_opening, 0);
    return extending >= 0;
  }

  // The score of a horizontal gap that ends in `column`.
  GBIO_DEVICE int gap_into(int line, int column) const {
    if (column == 0) return WideCells::kMinusInfinity;
    return box_.horizontal(line, row_, column - 1) + scoring_.open[line];
  }

  // As in spoa, the gap goes on while either line extends, whichever of them it began on.
  GBIO_DEVICE int step_left(int score) {
    const int end = column_--;
    const auto extended = [&](int line) { return gap_into(line, column_) + scoring_.extend[line]; };
#pragma unroll 1
    for (bool runs = is_run(score, opened(0, row_), extended); runs;) {
      --column_;
      runs = extended(0) == gap_into(0, column_ + 1) ||
             (kConvex && extended(1) == gap_into(1, column_ + 1));
    }
    for_each_index(column_, end, [&](int base) { paired_rows_[base] = 0; });
    return end - column_;
  }

  const Box<kRecurrence>& box_;
  const Scoring& scoring_;
  int* paired_rows_;
  int row_;
  int column_;
  int margin_ = 0;
};

}  // namespace gbio::detail::poa
