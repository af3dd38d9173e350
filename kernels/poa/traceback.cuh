// Follows an alignment from its end cell back through the stored band.
#pragma once

#include "kernels/poa/stored.cuh"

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

// Each step returns false, and leaves the cursor as it was, if the band lacks a cell.
template <Recurrence kRecurrence>
class Traceback {
  using Cells = StoredCells<kRecurrence>;
  using Column = typename Cells::Column;
  static constexpr int kPlanes = gap_planes(kRecurrence);

  // A row and one of its scores. A step loads all of this for each row that it may go to, so that
  // the next step can begin without a load.
  struct Spot {
    int row;
    int score;
    Pair identity;    // As in Node.
    Pair first_edge;  // With the row's flags.
    int end_edge;
    int first_lane;
  };

  // What a predecessor says about a move.
  enum Verdict { kNo, kMissing, kEnds, kGoesOn };

 public:
  GBIO_DEVICE Traceback(const Team& team, const Graph& graph, const Matrix& matrix, Cursor cursor)
      : team_(team),
        costs_{team.settings},
        graph_(team, graph.half),
        backbone_length_(graph.backbone_length),
        lowest_id_(matrix.rows.span.begin),
        matrix_(matrix),
        cells_(team, matrix),
        bases_(matrix.bases(team)),
        records_(team.mine(&Scratch::records)),
        backbone_rows_(team.mine(&Scratch::backbone_rows)),
        paired_rows_(team.mine(&Scratch::paired_rows)),
        at_(cursor) {}

  GBIO_DEVICE Cursor run() {
    if (at_.state == Cursor::kDone || !enter()) return at_;
#pragma unroll 1
    while (at_.state != Cursor::kDone && step()) {
    }
    at_.row = here_.row;
    return at_;
  }

 private:
  GBIO_DEVICE Spot look_at(int row, const Column& column) const {
    const Node node = graph_.nodes[row];
    const RowRecord record = records_[row];
    return {row,
            cells_.score(row, column),
            node.identity,
            {__byte_perm(record.links.bits, node.place.bits, 0x7650)},
            graph_.first_edge(row + 1),
            cells_.first_lane(record)};
  }

  GBIO_DEVICE void go_to(const Spot& spot, int lane) {
    here_ = {warp::from(spot.row, lane),
             warp::from(spot.score, lane),
             {warp::from(spot.identity.bits, lane)},
             {warp::from(spot.first_edge.bits, lane)},
             warp::from(spot.end_edge, lane),
             kPlanes > 0 ? warp::from(spot.first_lane, lane) : 0};
  }

  GBIO_DEVICE int pair_score(const Spot& spot, int column) const {
    return spot.identity.narrow() == bases_[column - 1] ? costs_.match() : costs_.mismatch();
  }

  // Loads the cursor's cell. If that is still to be found, it is the lane's first with the score.
  GBIO_DEVICE bool enter() {
    const bool searches = at_.state == Cursor::kFindingEnd;
    const int offset = searches ? min(warp::lane(), matrix_.shape.lane_columns() - 1) : 0;
    const Column column = cells_.locate(at_.column + offset);
    const Spot spot = look_at(at_.row, column);
    if (!warp::any(cells_.holds(spot.first_lane, column))) return false;
    int lane = 0;
    if (searches) {
      const int best = team_.mine(&Scratch::notes)[at_.row].end_score;
      lane = warp::first_lane(warp::ballot(column.index >= 1 && spot.score == best));
      at_.end_column = at_.column += lane;
      at_.state = Cursor::kFree;
    }
    go_to(spot, lane);
    return true;
  }

  GBIO_DEVICE bool step() {
    if (here_.row == 0 || at_.column == 0) {
      at_.state = Cursor::kDone;
      return true;
    }
    if (here_.row < next_prefetch_) prefetch_ahead();
    if constexpr (kPlanes > 0) {
      if (at_.state == Cursor::kInUpRun) return continue_up();
      if (at_.state == Cursor::kInLeftRun) return continue_left();
    }
    if (may_follow_ && here_.identity.wide() < backbone_length_) {
      may_follow_ = follow_backbone();
      return true;
    }
    may_follow_ = true;
    return choose_move();
  }

  // Asks for the cells of earlier rows around the line to the matrix's corner, and for the graph.
  GBIO_DEVICE void prefetch_ahead() {
    constexpr int kRows = 64;
    constexpr int kSpread = 7;
    const int first = matrix_.rows.first;
    const float slope =
        __fdividef(static_cast<float>(at_.column), static_cast<float>(here_.row - first + 1));
    const int from = min(next_prefetch_ - kLanes, here_.row);
#pragma unroll 1
    for (int row = from - warp::lane(); row > max(here_.row - kLanes - kRows, first);
         row -= kLanes) {
      const int column = static_cast<int>(slope * static_cast<float>(row - first));
      prefetch(cells_.address(row, cells_.locate(max(column - kSpread, 0))));
      prefetch(cells_.address(row, cells_.locate(column + kSpread)));
    }
    prefetch_before(graph_.nodes, from);
    prefetch_before(records_, from);
    prefetch_before(graph_.edges, here_.end_edge - kLanes);
    prefetch_before(graph_.edges, here_.end_edge - 5 * kLanes);
    prefetch_before(bases_, at_.column - 1);
    next_prefetch_ = here_.row - kRows;
  }

  // The first move to be tried from a backbone node is the diagonal to the backbone node before it.
  // Most steps are of that kind, so the lanes test 31 of them at once. Returns whether all were.
  GBIO_DEVICE bool follow_backbone() {
    const int id = here_.identity.wide();
    const int reach = min(id - lowest_id_, at_.column);
    const int back = min(warp::lane(), reach);
    const Column column = cells_.locate(at_.column - back);
    const Spot spot = look_at(backbone_rows_[id - back], column);
    prefetch(backbone_rows_ + max(id - 2 * kLanes - warp::lane(), 0));
    const int pair = pair_score(spot, max(column.index, 1));
    const unsigned held = warp::ballot(cells_.holds(spot.first_lane, column));
    const bool explained = warp::from_above(spot.score, 1) + pair == spot.score && back < reach &&
                           (costs_.mode() != PoaMode::local || spot.score != 0);
    const int steps = warp::first_lane(~(warp::ballot(explained) & held & held >> 1));
    if (steps == 0) return false;
    if (warp::lane() < steps) paired_rows_[column.index - 1] = spot.row;
    at_.first_paired_row = warp::from(spot.row, steps - 1);
    at_.column -= steps;
    go_to(spot, steps);
    return steps == kLanes - 1;
  }

  // Asks the row's predecessors, a lane each, and returns the first answer that is not kNo. Unless
  // its cell is missing, the traceback goes there.
  template <class Ask>
  GBIO_DEVICE Verdict ask_predecessors(const Column& column, const Ask& ask) {
    const bool is_source = (here_.first_edge.narrow() & RowRecord::kSource) != 0;
    int first = here_.first_edge.wide();
#pragma unroll 1
    do {
      const bool is_edge = !is_source && first + warp::lane() < here_.end_edge;
      const Spot spot = look_at(is_edge ? graph_.tail(first + warp::lane()) : 0, column);
      Verdict verdict = ask(spot);
      if (is_edge && !cells_.holds(spot.first_lane, column)) verdict = kMissing;
      if (is_edge ? spot.identity.wide() < lowest_id_ : !is_source) verdict = kNo;
      const unsigned answers = warp::ballot(verdict != kNo);
      if (answers != 0) {
        const int lane = warp::first_lane(answers);
        verdict = static_cast<Verdict>(warp::from<int>(verdict, lane));
        if (verdict != kMissing) go_to(spot, lane);
        return verdict;
      }
      first += kLanes;
    } while (first < here_.end_edge);
    return kNo;
  }

  GBIO_DEVICE bool choose_move() {
    const int row = here_.row;
    const int score = here_.score;
    if (costs_.mode() == PoaMode::local && score == 0) {
      at_.state = Cursor::kDone;
      return true;
    }
    const int before = score - pair_score(here_, at_.column);
    const Verdict diagonal =
        ask_predecessors(cells_.locate(at_.column - 1),
                         [&](const Spot& above) { return above.score == before ? kEnds : kNo; });
    if (diagonal == kMissing) return false;
    if (diagonal == kEnds) {
      take_base(row);
      at_.first_paired_row = row;
      return true;
    }
    const Column column = cells_.locate(at_.column);
    const Verdict up = ask_predecessors(column, [&](const Spot& above) {
      Verdict verdict = kNo;
#pragma unroll
      for (int line = costs_.kLines - 1; line >= 0; --line) {
        if (score == above.score + costs_.open(line)) verdict = kEnds;
        if (kPlanes > 0 && score == extended(line, above.row, column)) verdict = kGoesOn;
      }
      return verdict;
    });
    return up != kNo ? moved_up(up) : start_left();
  }

  GBIO_DEVICE void take_base(int paired_row) {
    --at_.column;
    if (warp::lane() == 0) paired_rows_[at_.column] = paired_row;
  }

  // The score that a vertical gap has here if it is extended from the row `above`.
  GBIO_DEVICE int extended(int line, int above, const Column& column) const {
    return cells_.vertical(line, above, column) + costs_.extend(line);
  }

  GBIO_DEVICE bool moved_up(Verdict verdict) {
    if (verdict == kMissing) return false;
    at_.state = verdict == kGoesOn ? Cursor::kInUpRun : Cursor::kFree;
    return true;
  }

  // With affine gaps spoa takes the first predecessor that fits, and rather ends; with convex gaps
  // it extends wherever it can.
  GBIO_DEVICE bool continue_up() {
    const Column column = cells_.locate(at_.column);
    Verdict verdict = kNo;
#pragma unroll 1
    for (int attempt = kPlanes == 2 ? 0 : 1; attempt < 2 && verdict == kNo; ++attempt) {
      verdict = ask_predecessors(column, [&](const Spot& above) {
        bool opens = false;
        bool extends = false;
#pragma unroll
        for (int line = 0; line < kPlanes; ++line) {
          const int gap = cells_.vertical(line, here_.row, column);
          opens |= gap == above.score + costs_.open(line);
          extends |= gap == extended(line, above.row, column);
        }
        return opens && attempt == 1 ? kEnds : (extends ? kGoesOn : kNo);
      });
    }
    if (verdict == kNo) here_.row = 0;
    return moved_up(verdict);
  }

  // Moves left if the band has the two cells there, which decide whether a horizontal gap goes on.
  GBIO_DEVICE bool step_left() {
    const Column left = cells_.locate(at_.column - 1);
    if (!cells_.holds(here_.first_lane, left) ||
        !cells_.holds(here_.first_lane, cells_.locate(max(at_.column - 2, 0)))) {
      return false;
    }
    take_base(0);
    here_.score = cells_.score(here_.row, left);
    at_.state = Cursor::kFree;
    return true;
  }

  // The score of a horizontal gap that ends in `column`.
  GBIO_DEVICE int gap_into(int line, int column) const {
    if (column == 0) return WideCells::kMinusInfinity;
    return cells_.horizontal(line, here_.row, cells_.locate(column - 1)) + costs_.open(line);
  }

  GBIO_DEVICE bool start_left() {
    const int score = here_.score;
    if constexpr (kPlanes == 0) {
      take_base(0);
      here_.score = score - costs_.open(0) - costs_.tilt();
    } else {
      if (!step_left()) return false;
#pragma unroll
      for (int line = kPlanes - 1; line >= 0; --line) {
        if (score == here_.score + costs_.open(line)) at_.state = Cursor::kFree;
        if (score == gap_into(line, at_.column) + costs_.extend(line))
          at_.state = Cursor::kInLeftRun;
      }
    }
    return true;
  }

  // As in spoa, the gap goes on while either line extends, whichever of them it began on.
  GBIO_DEVICE bool continue_left() {
    if (!step_left()) return false;
#pragma unroll
    for (int line = 0; line < kPlanes; ++line) {
      if (gap_into(line, at_.column) + costs_.extend(line) == gap_into(line, at_.column + 1)) {
        at_.state = Cursor::kInLeftRun;
      }
    }
    return true;
  }

  const Team& team_;
  Costs<kRecurrence> costs_;
  GraphView graph_;
  int backbone_length_;
  int lowest_id_;
  const Matrix& matrix_;
  Cells cells_;
  const std::uint8_t* bases_;
  const RowRecord* records_;
  const int* backbone_rows_;
  int* paired_rows_;
  Cursor at_;  // Its row is set only at the end.
  Spot here_{};
  bool may_follow_ = true;
  int next_prefetch_ = INT32_MAX;
};

}  // namespace gbio::detail::poa
