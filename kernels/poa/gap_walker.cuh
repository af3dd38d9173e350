// One lane's walk from a cell back through the stored band, by spoa's rules for affine and convex
// gaps.
#pragma once

#include "kernels/poa/walker.cuh"

namespace gbio::detail::poa {

// Each step asks one predecessor about one move, so that a lane at a node with many edges does not
// hold up the others.
template <Recurrence kRecurrence>
class GapWalker : public WalkerBase<kRecurrence> {
  using Base = WalkerBase<kRecurrence>;
  using Base::last_column_, Base::bases_, Base::paired_rows_, Base::at_, Base::score_;
  using Base::team_, Base::costs_, Base::graph_, Base::matrix_, Base::cells_;
  using Cells = StoredCells<kRecurrence>;
  using Column = typename Cells::Column;
  static constexpr int kPlanes = gap_planes(kRecurrence);

  // What a predecessor says about a move.
  enum Verdict { kNo, kEnds, kGoesOn };

 public:
  using Base::Base;

  GBIO_DEVICE void walk(const Cursor& entry) {
    earlier_ = at_;
    at_ = entry;
    const RowRecord record = cells_.record(at_.row);
    const Column column = cells_.locate(at_.column);
    go_to(at_.row, record, cells_.score(at_.row, column));
    base_ = bases_[at_.column - 1];
    if (!cells_.holds(record.position, column)) return;
#pragma unroll 1
    while (goes_on() && (at_.state == Cursor::kLeftRun ? continue_left() : ask())) {
    }
  }

 private:
  GBIO_DEVICE bool goes_on() {
    const bool starts_here =
        costs_.mode() == PoaMode::local && at_.state == Cursor::kDiagonal && score_ == 0;
    if (at_.row == 0 || at_.column == 0 || starts_here) at_.state = Cursor::kDone;
    return at_.state != Cursor::kDone && at_.column > last_column_;
  }

  GBIO_DEVICE void go_to(int row, const RowRecord& record, int score) {
    at_.row = row;
    record_ = record;
    score_ = score;
    unasked_ = Unasked(record);
  }

  // This and the steps below return false if the walk ends, or the band lacks a cell.
  GBIO_DEVICE bool ask() {
    const bool diagonal = at_.state == Cursor::kDiagonal;
    const auto [row, is_last] = unasked_.take(team_, graph_, matrix_.rows, at_.row, record_);
    read_base_before();
    if (row >= 0) {
      const Column column = cells_.locate(at_.column - (diagonal ? 1 : 0));
      const RowRecord record = cells_.record(row);
      const int score = cells_.score(row, column);
      const int pair = costs_.pair(record_.base(), base_);
      const int paired_before = at_.column > earlier_.column ? paired_rows_[at_.column - 1] : 0;
      const Verdict verdict =
          diagonal ? (score + pair == score_ ? kEnds : kNo) : judge_up(row, column, score);
      if (row != 0 && !cells_.holds(record.position, column)) return false;
      if (verdict != kNo) {
        if (diagonal) {
          if (paired_before == at_.row) return end_like_earlier_walk();
          at_.first_paired_row = at_.row;
          take_base(at_.row);
        }
        at_.state = verdict == kGoesOn ? Cursor::kUpRun : Cursor::kDiagonal;
        go_to(row, record, score);
        return true;
      }
    }
    return !is_last || try_next_move();
  }

  GBIO_DEVICE bool end_like_earlier_walk() {
    at_ = earlier_;
    return false;
  }

  // In a run with affine gaps spoa takes the first predecessor that fits, and rather ends; with
  // convex gaps it extends wherever it can.
  GBIO_DEVICE Verdict judge_up(int above, const Column& column, int its_score) const {
    const bool in_run = at_.state != Cursor::kUp;
    const bool may_end = kPlanes == 1 || at_.state != Cursor::kUpRun;
    Verdict verdict = kNo;
#pragma unroll
    for (int line = kPlanes - 1; line >= 0; --line) {
      const int gap = in_run ? cells_.vertical(line, at_.row, column) : score_;
      const bool opens = may_end && gap == its_score + costs_.open(line);
      const bool extends = gap == cells_.vertical(line, above, column) + costs_.extend(line);
      if (opens || extends) verdict = (in_run ? opens : !extends) ? kEnds : kGoesOn;
    }
    return verdict;
  }

  GBIO_DEVICE bool try_next_move() {
    go_to(at_.row, record_, score_);
    if (at_.state == Cursor::kDiagonal) {
      at_.state = Cursor::kUp;
    } else if (at_.state == Cursor::kUp) {
      return start_left();
    } else {
      at_.state = kPlanes == 2 && at_.state == Cursor::kUpRun ? Cursor::kEndOfUpRun : Cursor::kDone;
    }
    return true;
  }

  // A step early, so that a step waits for memory only once.
  GBIO_DEVICE void read_base_before() { base_before_ = bases_[max(at_.column - 2, 0)]; }
  GBIO_DEVICE void take_base(int paired_row) {
    paired_rows_[--at_.column] = paired_row;
    base_ = base_before_;
  }

  // Moves left if the band has the two cells there, which decide whether a horizontal gap goes on.
  GBIO_DEVICE bool step_left() {
    const Column left = cells_.locate(at_.column - 1);
    if (!cells_.holds(record_.position, left) ||
        !cells_.holds(record_.position, cells_.locate(max(at_.column - 2, 0)))) {
      return false;
    }
    score_ = cells_.score(at_.row, left);
    take_base(0);
    at_.state = Cursor::kDiagonal;
    return true;
  }

  // The score of a horizontal gap that ends in `column`.
  GBIO_DEVICE int gap_into(int line, int column) const {
    if (column == 0) return WideCells::kMinusInfinity;
    return cells_.horizontal(line, at_.row, cells_.locate(column - 1)) + costs_.open(line);
  }

  GBIO_DEVICE bool start_left() {
    const int score = score_;
    if (!step_left()) return false;
#pragma unroll
    for (int line = kPlanes - 1; line >= 0; --line) {
      if (score == score_ + costs_.open(line)) at_.state = Cursor::kDiagonal;
      if (score == gap_into(line, at_.column) + costs_.extend(line)) at_.state = Cursor::kLeftRun;
    }
    return true;
  }

  // As in spoa, the gap goes on while either line extends, whichever of them it began on.
  GBIO_DEVICE bool continue_left() {
    read_base_before();
    if (!step_left()) return false;
#pragma unroll
    for (int line = 0; line < kPlanes; ++line) {
      if (gap_into(line, at_.column) + costs_.extend(line) == gap_into(line, at_.column + 1)) {
        at_.state = Cursor::kLeftRun;
      }
    }
    return true;
  }

  Cursor earlier_{};  // Where the walk before ended.
  RowRecord record_{};
  unsigned base_ = 0;
  unsigned base_before_ = 0;
  Unasked unasked_;
};

}  // namespace gbio::detail::poa
