// One lane's walk from a cell back through the stored band, by spoa's rules for linear gaps.
#pragma once

#include "kernels/poa/walker.cuh"

namespace gbio::detail::poa {

// A step waits for memory once, and the slowest lane decides how many there are. So each asks a
// predecessor about both the diagonal and the vertical move.
template <Recurrence kRecurrence>
class LinearWalker : public WalkerBase<kRecurrence> {
  using Base = WalkerBase<kRecurrence>;
  using Base::last_column_, Base::bases_, Base::paired_rows_, Base::at_, Base::score_;
  using Base::team_, Base::costs_, Base::graph_, Base::matrix_, Base::cells_;
  using Cells = StoredCells<kRecurrence>;
  using Column = typename Cells::Column;

 public:
  using Base::Base;

  GBIO_DEVICE void walk(const Cursor& entry) {
    const Cursor earlier = at_;
    at_ = entry;
    column_ = left_ = cells_.locate(at_.column);
    score_ = cells_.score(at_.row, column_);
    if (!cells_.holds(cells_.position(at_.row), column_)) return;
    asked_ = 0;
    up_ = kNone;
    // The loads come last in the loop, since ptxas would else wait for each before the next.
    Question question;
    bool meets = false;
#pragma unroll 1
    while (true) {
      meets = question.earlier_row == at_.row;
      const bool goes_on = take_answers(question, meets);
      if (!goes_on | is_at_start() | (at_.column <= last_column_)) break;
      question = ask(earlier.column);
    }
    if (is_at_start()) at_.state = Cursor::kDone;
    if (meets) at_ = earlier;
  }

 private:
  // In place of the first predecessor that explains the cell's score by some move.
  static constexpr int kNone = -1;
  static constexpr int kNotStored = -2;  // The band lacks a cell that is to be asked before it.

  struct Question {
    Predecessor above{kNone, false};
    Word24x8 position{};
    Word left = 0;  // This and `own` hold its cells in the two columns.
    Word own = 0;
    int pair = 0;
    int earlier_row = kNone;  // The one that the walk before has paired with this base.
  };

  GBIO_DEVICE bool is_at_start() const {
    return (at_.row == 0) | (at_.column == 0) | (costs_.mode() == PoaMode::local && score_ == 0);
  }

  // Loads the cells of the next predecessor.
  GBIO_DEVICE Question ask(int earlier_column) {
    const unsigned base = at_.column - 1;
    const RowRecord record = cells_.record(at_.row);
    const unsigned letter = bases_[base];
    Question question;
    if (at_.column > earlier_column) question.earlier_row = paired_rows_[base];
    left_ = cells_.locate(base);
    question.above = listed_predecessor(at_.row, record.distances >> 8 * (asked_ % 8));
    question.pair = record.base() == letter ? costs_.match() : costs_.mismatch();
    // The rare cases share one branch.
    if (record.has(RowRecord::kUnlisted) || costs_.has_matrix()) {
      question.pair = costs_.pair(record.base(), letter);
      if (record.has(RowRecord::kUnlisted)) {
        question.above = unlisted_predecessor(team_, graph_, matrix_.rows, at_.row, asked_);
      }
    }
    ++asked_;
    question.position = cells_.position(question.above.row);
    question.left = cells_.word(question.above.row, left_);
    question.own = cells_.word(question.above.row, column_);
    return question;
  }

  GBIO_DEVICE int answer(const Question& question, Word word, const Column& column,
                         int wanted) const {
    const int row = question.above.row;
    const int score = row == 0 ? costs_.start_row(column.index) : Cells::cell_in(word, column);
    const bool is_stored = cells_.holds(question.position, column) | (row <= 0);
    return !is_stored ? kNotStored : (score == wanted ? row : kNone);
  }

  // Moves if the answers so far decide how. Returns false if the walk ends here.
  GBIO_DEVICE bool take_answers(const Question& question, bool meets) {
    const int before_pair = score_ - question.pair;
    const int before_gap = score_ - costs_.open(0);
    const int diagonal = answer(question, question.left, left_, before_pair);
    const int up = answer(question, question.own, column_, before_gap);
    up_ = up_ == kNone ? up : up_;
    const bool pairs = diagonal != kNone;
    const bool is_decided = pairs | question.above.is_last;
    const int row = pairs ? diagonal : up_;
    const bool ends = meets | (is_decided & (row == kNotStored));
    if (ends | !is_decided) return !ends;
    if (pairs || row == kNone) {
      paired_rows_[static_cast<unsigned>(--at_.column)] = pairs ? at_.row : 0;
      column_ = left_;
    }
    if (pairs) at_.first_paired_row = at_.row;
    score_ = pairs ? before_pair : before_gap - (row == kNone ? costs_.tilt() : 0);
    if (row != kNone) at_.row = row;
    asked_ = 0;
    up_ = kNone;
    return true;
  }

  Column column_{};
  Column left_{};
  unsigned asked_ = 0;  // The predecessors that have been asked about this cell.
  int up_ = kNone;
};

}  // namespace gbio::detail::poa
