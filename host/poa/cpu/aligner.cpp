#include "host/poa/cpu/aligner.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "host/poa/cpu/matrix.hpp"
#include "kernels/poa/credit.hpp"

namespace gbio::detail::poa {
namespace {

// Whether every score that matters stays clear of both ends of a cell's range.
template <class Cell>
bool fits(const Rows& rows, std::int64_t length, const Scoring& scoring, PoaMode mode) {
  const std::int64_t two_steps = 2 * std::int64_t{scoring.lowest_step()};
  const std::int64_t best_pair = std::max({scoring.match, scoring.mismatch, 0});
  const std::int64_t highest = best_pair * std::min<std::int64_t>(length, rows.size());
  std::int64_t lowest = 0;
  if (mode != PoaMode::local) {
    // No cell is worse than a gap in each direction. The scan across lanes extends a gap by up to
    // half a padded row at once, on the steeper line too.
    const std::int64_t depth = mode == PoaMode::global ? rows.max_depth : 0;
    const std::int64_t half_row = (length + vector_lanes(sizeof(Cell))) / 2;
    lowest = std::min(scoring.gap(length) + scoring.gap(depth), half_row * scoring.extend[0]);
  }
  return highest <= std::numeric_limits<Cell>::max() && lowest + two_steps > kMinusInfinity<Cell>;
}

PoaMode borders_of(PoaMode mode, Corners corners) {
  return corners.starts_in_anchor ? PoaMode::global : mode;
}

template <class Cell>
class Aligner {
 public:
  Aligner(const Rows& rows, std::string_view bases, const Scoring& scoring, PoaMode mode,
          Corners corners, Workspace& workspace)
      : rows_(rows),
        bases_(bases),
        scoring_(scoring),
        mode_(mode),
        borders_(borders_of(mode, corners)),
        corners_(corners),
        planes_(gap_planes(scoring.model)),
        matrix_(rows, bases, scoring, borders_, workspace) {}

  Alignment run() {
    if (!find_end()) return {};
    Alignment alignment{.end = column_, .score = score()};
    alignment.nodes.assign(bases_.size(), kNone);
    const bool has_margin = scoring_.model == GapModel::convex && scoring_.has_losses();
    while (row_ != 0 && column_ != 0) {
      matrix_.reach(row_);
      const std::int32_t here = score();
      if (borders_ == PoaMode::local && here == 0) break;
      const std::int32_t node = rows_[row_].node;
      if (step_diagonally()) {
        alignment.nodes[column_] = node;
        continue;
      }
      int length = step_up();
      if (length == 0) length = step_left();
      if (has_margin) alignment.margin += here - score() - worse_gap(scoring_, length);
    }
    // What is left of the path is one gap.
    if (has_margin && corners_.starts_in_anchor) {
      alignment.margin += score() - worse_gap(scoring_, column_ + rows_[row_].depth);
    }
    alignment.begin = borders_ == PoaMode::global ? 0 : column_;
    return alignment;
  }

 private:
  std::int32_t score() const { return matrix_.score(row_, column_); }

  // Fills the matrix, and moves to the best cell that may end the alignment: the first of its row,
  // in the first row that has one. An anchor's row and column are inside the whole matrix.
  bool find_end() {
    const auto length = static_cast<std::int32_t>(bases_.size());
    const std::int32_t first = corners_.starts_in_anchor ? 0 : 1;
    const std::int32_t first_column = mode_ == PoaMode::global ? length : first;
    std::int32_t best = borders_ == PoaMode::local ? 0 : INT32_MIN;
    for (std::int32_t row = first; row < rows_.size(); ++row) {
      matrix_.reach(row);
      const std::int32_t before = best;
      if (corners_.ends_in_anchor) continue;
      if (borders_ == PoaMode::local) {
        best = std::max(best, matrix_.row_best(row));
      } else if (mode_ == PoaMode::local || rows_[row].last_successor == 0) {
        for (auto column = first_column; column <= length; ++column) {
          best = std::max(best, matrix_.score(row, column));
        }
      }
      if (best > before) row_ = row;
    }
    if (corners_.ends_in_anchor) {
      row_ = rows_.size() - 1;
      column_ = length;
      return true;
    }
    if (row_ < first) return false;
    matrix_.reach(row_);
    for (column_ = first_column; score() != best;) ++column_;
    return true;
  }

  bool step_diagonally() {
    const std::int32_t before = score() - scoring_.pair(rows_[row_].base, bases_[column_ - 1]);
    for (const std::int32_t above : rows_.predecessors(row_)) {
      if (matrix_.score(above, column_ - 1) == before) {
        row_ = above;
        --column_;
        return true;
      }
    }
    return false;
  }

  // The scores that a vertical gap has here if it is extended from, or opened in, the row `above`.
  std::int32_t extended(int line, std::int32_t above) const {
    return matrix_.vertical(line, above, column_) + scoring_.extend[line];
  }
  std::int32_t opened(int line, std::int32_t above) const {
    return matrix_.score(above, column_) + scoring_.open[line];
  }

  // This and step_left return the length of the gap that they have followed.
  int step_up() {
    const std::int32_t here = score();
    for (const std::int32_t above : rows_.predecessors(row_)) {
      for (int line = 0; line < std::max(planes_, 1); ++line) {
        const bool in_gap = planes_ > 0 && here == extended(line, above);
        if (!in_gap && here != opened(line, above)) continue;
        row_ = above;
        int length = 1;
        for (bool running = in_gap; running && row_ != 0; ++length) running = continue_up();
        return length;
      }
    }
    return 0;
  }

  // One more step of a vertical gap; returns whether the gap goes on. With affine gaps spoa takes
  // the first predecessor that fits, and rather ends; with convex gaps it extends wherever it can.
  bool continue_up() {
    matrix_.reach(row_);
    const auto predecessors = rows_.predecessors(row_);
    const auto first_that = [&](auto candidate) {
      return std::find_if(predecessors.begin(), predecessors.end(), [&](std::int32_t above) {
        for (int line = 0; line < planes_; ++line) {
          if (matrix_.vertical(line, row_, column_) == (this->*candidate)(line, above)) return true;
        }
        return false;
      });
    };
    const std::int32_t* extends = first_that(&Aligner::extended);
    const std::int32_t* opens = first_that(&Aligner::opened);
    const bool goes_on =
        scoring_.model == GapModel::convex ? extends != predecessors.end() : extends < opens;
    row_ = goes_on ? *extends : *opens;
    return goes_on;
  }

  int step_left() {
    const std::int32_t end = column_;
    if (planes_ == 0) {
      --column_;
      return 1;
    }
    find_horizontal_gaps();
    const std::int32_t here = score();
    --column_;
    bool running = false;
    for (int line = 0; line < planes_; ++line) {
      running = here == horizontal_[column_][line] + scoring_.extend[line];
      if (running || here == score() + scoring_.open[line]) break;
    }
    // As in spoa, the gap goes on while either line extends, whichever of them it began on.
    while (running) {
      --column_;
      running = false;
      for (int line = 0; line < planes_; ++line) {
        running |=
            horizontal_[column_][line] + scoring_.extend[line] == horizontal_[column_ + 1][line];
      }
    }
    return end - column_;
  }

  // Horizontal gaps follow from the scores of their row, so the matrix does not keep them.
  void find_horizontal_gaps() {
    if (horizontal_row_ == row_) return;
    horizontal_row_ = row_;
    horizontal_.resize(column_ + 1);
    std::array<std::int32_t, 2> gaps;
    gaps.fill(kMinusInfinity<std::int32_t>);
    for (std::int32_t column = 0; column <= column_; ++column) {
      horizontal_[column] = gaps;
      const std::int32_t from = matrix_.score(row_, column);
      for (int line = 0; line < 2; ++line) {
        gaps[line] = std::max(gaps[line] + scoring_.extend[line], from + scoring_.open[line]);
      }
    }
  }

  const Rows& rows_;
  std::string_view bases_;
  Scoring scoring_;
  PoaMode mode_;
  PoaMode borders_;  // The mode that says where the alignment may start.
  Corners corners_;
  int planes_;
  Matrix<Cell> matrix_;
  std::int32_t row_ = 0;
  std::int32_t column_ = 0;
  std::vector<std::array<std::int32_t, 2>> horizontal_;
  std::int32_t horizontal_row_ = 0;
};

}  // namespace

Alignment align(const Rows& rows, std::string_view bases, const Scoring& scoring, PoaMode mode,
                Workspace& workspace, Corners corners) {
  if (fits<std::int16_t>(rows, std::ssize(bases), scoring, borders_of(mode, corners))) {
    return Aligner<std::int16_t>(rows, bases, scoring, mode, corners, workspace).run();
  }
  if (fits<std::int32_t>(rows, std::ssize(bases), scoring, borders_of(mode, corners))) {
    return Aligner<std::int32_t>(rows, bases, scoring, mode, corners, workspace).run();
  }
  throw Unsolvable{PoaStatus::overflow};
}

}  // namespace gbio::detail::poa
