// Follows an alignment from its end cell back through the stored band.
#pragma once

#include "kernels/poa/matrix.cuh"

namespace gbio::detail::poa {

// Where a traceback stands. It can stop at any step for want of a cell, and go on from there.
struct Cursor {
  enum State { kFindingEnd, kFree, kInUpRun, kInLeftRun, kDone };

  State state;
  int row;
  int column;  // While finding the end, the first column of the lane that has it.
  int end_column;
  int first_paired_row;
};

// Reads the cells that the fill has stored.
template <Recurrence kRecurrence>
class StoredCells {
  static constexpr int kPlanes = gap_planes(kRecurrence);

 public:
  struct Column {
    int index;
    int lane;
    int word;
    int shift;  // Brings its cell to the top of the word.
  };

  GBIO_DEVICE StoredCells(const Job& job, const Matrix& matrix)
      : costs_{job.settings},
        shape_(matrix.shape),
        band_(matrix.band),
        words_(mine(job, job.scratch.band)),
        reciprocal_(~0U / shape_.lane_columns() + 1) {}

  GBIO_DEVICE Column locate(int column) const {
    const int lane = static_cast<int>(__umulhi(column, reciprocal_));
    const int place = column - lane * shape_.lane_columns();
    if (place >= shape_.lane_words) return {column, lane, place - shape_.lane_words, 0};
    return {column, lane, place, shape_.packed ? 16 : 0};
  }

  GBIO_DEVICE bool holds(int row, const RowRecord& record, const Column& column) const {
    return row == 0 || band_.holds(record.coordinate, column.lane);
  }

  GBIO_DEVICE int score(int row, const Column& column) const {
    const int stored = read(row, column, 0);
    return row == 0 ? costs_.start_row(column.index) : stored;
  }
  GBIO_DEVICE int vertical(int line, int row, const Column& column) const {
    const int stored = read(row, column, 1 + line);
    return row == 0 ? WideCells::kMinusInfinity : stored;
  }
  // The best score from which a horizontal gap can go on past this column, before it is opened.
  GBIO_DEVICE int horizontal(int line, int row, const Column& column) const {
    return max(read(row, column, 1 + kPlanes + line), read(row, column, 0));
  }

 private:
  // Any cell of a row up to the last may be read. It has a meaning only if the band holds it.
  GBIO_DEVICE int read(int row, const Column& column, int plane) const {
    const Word* slot =
        words_ + band_.slot(row, column.lane) * band_words(shape_.lane_words, kPlanes);
    const Word word = slot[plane * shape_.lane_words + column.word];
    return static_cast<int>(word << column.shift) >> (shape_.packed ? 16 : 0);
  }

  Costs<kRecurrence> costs_;
  Shape shape_;
  Band band_;
  const Word* words_;
  unsigned reciprocal_;
};

// Each step returns false, and leaves the cursor as it was, if the band lacks a cell.
template <Recurrence kRecurrence>
class Traceback {
  using Cells = StoredCells<kRecurrence>;
  using Column = typename Cells::Column;
  static constexpr int kPlanes = gap_planes(kRecurrence);

  // What a predecessor says about a move.
  enum Verdict { kNo, kMissing, kEnds, kGoesOn };
  struct Answer {
    Verdict verdict;
    int row;
  };

 public:
  GBIO_DEVICE Traceback(const Job& job, const Graph& graph, const Matrix& matrix, Cursor cursor)
      : job_(job),
        costs_{job.settings},
        graph_(job, graph.half),
        backbone_length_(graph.backbone_length),
        matrix_(matrix),
        cells_(job, matrix),
        records_(mine(job, job.scratch.records)),
        paired_rows_(mine(job, job.scratch.paired_rows)),
        at_(cursor) {}

  GBIO_DEVICE Cursor run() {
    if (at_.state == Cursor::kFindingEnd && !find_end_column()) return at_;
    while (at_.state != Cursor::kDone && step()) {
    }
    return at_;
  }

 private:
  GBIO_DEVICE bool at_border() const { return at_.row == 0 || at_.column == 0; }

  GBIO_DEVICE int pair_score(const RowRecord& record, int column) const {
    return record.base == matrix_.bases[column - 1] ? costs_.match() : costs_.mismatch();
  }

  GBIO_DEVICE bool step() {
    if (at_.state == Cursor::kFree && !at_border()) follow_backbone();
    if (at_border()) {
      at_.state = Cursor::kDone;
      return true;
    }
    if constexpr (kPlanes > 0) {
      if (at_.state == Cursor::kInUpRun) return continue_up();
      if (at_.state == Cursor::kInLeftRun) return continue_left();
    }
    return choose_move();
  }

  GBIO_DEVICE bool find_end_column() {
    if (!cells_.holds(at_.row, records_[at_.row], cells_.locate(at_.column))) return false;
    const int column = at_.column + min(warp::lane(), matrix_.shape.lane_columns() - 1);
    const int best = mine(job_, job_.scratch.notes)[at_.row].end_score;
    const bool is_end = column >= 1 && cells_.score(at_.row, cells_.locate(column)) == best;
    at_.column += warp::first_lane(warp::ballot(is_end));
    at_.end_column = at_.column;
    at_.state = Cursor::kFree;
    return true;
  }

  // The first move to be tried from a backbone node is the diagonal to the backbone node before it.
  // Most steps are of that kind, so the lanes test 31 of them at once.
  GBIO_DEVICE void follow_backbone() {
    const int id = graph_.nodes[at_.row].id;
    if (id >= backbone_length_) return;
    const int reach = min(id - matrix_.rows.span.begin, at_.column);
    const int back = min(warp::lane(), reach);
    const int row = mine(job_, job_.scratch.backbone_rows)[id - back];
    const Column column = cells_.locate(at_.column - back);
    const RowRecord record = records_[row];
    const int score = cells_.score(row, column);
    const int pair = pair_score(record, max(column.index, 1));
    const unsigned held = warp::ballot(cells_.holds(row, record, column));
    const bool explained = warp::from_above(score, 1) + pair == score && back < reach &&
                           (costs_.mode() != PoaMode::local || score != 0);
    const int steps = warp::first_lane(~(warp::ballot(explained) & held & held >> 1));
    if (warp::lane() < steps) paired_rows_[column.index - 1] = row;
    const int last_paired = warp::from(row, max(steps - 1, 0));
    if (steps > 0) at_.first_paired_row = last_paired;
    at_.row = warp::from(row, steps);
    at_.column -= steps;
  }

  // Asks the row's predecessors, a lane each, and returns the first answer that is not kNo.
  template <class Ask>
  GBIO_DEVICE Answer ask_predecessors(const RowRecord& own, const Column& column,
                                      const Ask& ask) const {
    const bool is_source = (own.flags & RowRecord::kSource) != 0;
    const int end = graph_.first_edge(at_.row + 1);
    int first = graph_.first_edge(at_.row);
    do {
      int row = first + warp::lane() < end ? graph_.tail(first + warp::lane()) : 0;
      if (row < matrix_.rows.first || is_source) row = 0;
      const RowRecord record = records_[row];
      Verdict verdict = ask(row);
      if (!cells_.holds(row, record, column)) verdict = kMissing;
      if (row == 0 ? !is_source : (record.flags & RowRecord::kAbsent) != 0) verdict = kNo;
      const unsigned answers = warp::ballot(verdict != kNo);
      if (answers != 0) {
        const int both = warp::from(row * 4 + verdict, warp::first_lane(answers));
        return {static_cast<Verdict>(both & 3), both >> 2};
      }
      first += kLanes;
    } while (first < end);
    return {kNo, 0};
  }

  GBIO_DEVICE bool choose_move() {
    const RowRecord own = records_[at_.row];
    const Column column = cells_.locate(at_.column);
    const Column left = cells_.locate(at_.column - 1);
    const int here = cells_.score(at_.row, column);
    const int before = here - pair_score(own, at_.column);
    const Answer diagonal = ask_predecessors(
        own, left, [&](int above) { return cells_.score(above, left) == before ? kEnds : kNo; });
    if (!cells_.holds(at_.row, own, column)) return false;
    if (costs_.mode() == PoaMode::local && here == 0) {
      at_.state = Cursor::kDone;
      return true;
    }
    if (diagonal.verdict == kMissing) return false;
    if (diagonal.verdict == kEnds) {
      take_base(at_.row);
      at_.first_paired_row = at_.row;
      at_.row = diagonal.row;
      return true;
    }
    const Answer up = ask_predecessors(own, column, [&](int above) {
      Verdict verdict = kNo;
#pragma unroll
      for (int line = costs_.kLines - 1; line >= 0; --line) {
        if (here == opened(line, above, column)) verdict = kEnds;
        if (kPlanes > 0 && here == extended(line, above, column)) verdict = kGoesOn;
      }
      return verdict;
    });
    return up.verdict != kNo ? move_up(up) : start_left(own, here);
  }

  GBIO_DEVICE void take_base(int paired_row) {
    --at_.column;
    if (warp::lane() == 0) paired_rows_[at_.column] = paired_row;
  }

  // The scores that a vertical gap has here if it is opened in, or extended from, the row `above`.
  GBIO_DEVICE int opened(int line, int above, const Column& column) const {
    return cells_.score(above, column) + costs_.open(line);
  }
  GBIO_DEVICE int extended(int line, int above, const Column& column) const {
    return cells_.vertical(line, above, column) + costs_.extend(line);
  }

  GBIO_DEVICE bool move_up(const Answer& answer) {
    if (answer.verdict == kMissing) return false;
    at_.row = answer.row;
    at_.state = answer.verdict == kGoesOn ? Cursor::kInUpRun : Cursor::kFree;
    return true;
  }

  // With affine gaps spoa takes the first predecessor that fits, and rather ends; with convex gaps
  // it extends wherever it can.
  GBIO_DEVICE bool continue_up() {
    const RowRecord own = records_[at_.row];
    const Column column = cells_.locate(at_.column);
    if (!cells_.holds(at_.row, own, column)) return false;
    const auto ask = [&](bool may_end) {
      return ask_predecessors(own, column, [&](int above) {
        bool opens = false;
        bool extends = false;
#pragma unroll
        for (int line = 0; line < kPlanes; ++line) {
          const int gap = cells_.vertical(line, at_.row, column);
          opens |= gap == opened(line, above, column);
          extends |= gap == extended(line, above, column);
        }
        return opens && may_end ? kEnds : (extends ? kGoesOn : kNo);
      });
    };
    Answer answer{kNo, 0};
    if (kPlanes == 2) answer = ask(false);
    return move_up(answer.verdict != kNo ? answer : ask(true));
  }

  // Whether the band has the two cells to the left, which decide if a horizontal gap goes on.
  GBIO_DEVICE bool holds_left(const RowRecord& own) const {
    return cells_.holds(at_.row, own, cells_.locate(at_.column - 1)) &&
           cells_.holds(at_.row, own, cells_.locate(max(at_.column - 2, 0)));
  }

  // The score of a horizontal gap that ends in `column`.
  GBIO_DEVICE int gap_into(int line, int column) const {
    if (column == 0) return WideCells::kMinusInfinity;
    return cells_.horizontal(line, at_.row, cells_.locate(column - 1)) + costs_.open(line);
  }

  GBIO_DEVICE bool start_left(const RowRecord& own, int here) {
    if (kPlanes > 0 && !holds_left(own)) return false;
    take_base(0);
#pragma unroll
    for (int line = kPlanes - 1; line >= 0; --line) {
      if (here == opened(line, at_.row, cells_.locate(at_.column))) at_.state = Cursor::kFree;
      if (here == gap_into(line, at_.column) + costs_.extend(line)) at_.state = Cursor::kInLeftRun;
    }
    return true;
  }

  // As in spoa, the gap goes on while either line extends, whichever of them it began on.
  GBIO_DEVICE bool continue_left() {
    if (!holds_left(records_[at_.row])) return false;
    take_base(0);
    at_.state = Cursor::kFree;
#pragma unroll
    for (int line = 0; line < kPlanes; ++line) {
      if (gap_into(line, at_.column) + costs_.extend(line) == gap_into(line, at_.column + 1)) {
        at_.state = Cursor::kInLeftRun;
      }
    }
    return true;
  }

  const Job& job_;
  Costs<kRecurrence> costs_;
  GraphView graph_;
  int backbone_length_;
  const Matrix& matrix_;
  Cells cells_;
  const RowRecord* records_;
  int* paired_rows_;
  Cursor at_;
};

}  // namespace gbio::detail::poa
