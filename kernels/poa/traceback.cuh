// Follows an alignment from its end cell back through the stored band, 32 stretches at once.
//
// The last lane starts from the true cell, and each other lane from a guess. A lane then walks
// again if the one above it has arrived elsewhere. Best paths to nearby cells soon join, so that
// second walk takes only a few steps. A poor guess costs time and changes no result.
#pragma once

#include "kernels/poa/gap_walker.cuh"
#include "kernels/poa/linear_walker.cuh"

namespace gbio::detail::poa {

template <Recurrence kRecurrence>
class Traceback {
  using Cells = StoredCells<kRecurrence>;
  using Walker = std::conditional_t<gap_planes(kRecurrence) == 0, LinearWalker<kRecurrence>,
                                    GapWalker<kRecurrence>>;
  static constexpr int kLastLane = kLanes - 1;

 public:
  GBIO_DEVICE Traceback(const Team& team, const Graph& graph, const Matrix& matrix)
      : team_(team), graph_(graph), matrix_(matrix), cells_(team, matrix) {}

  // Moves on from kFindingEnd to the lane's first cell with the row's score, if the band has it.
  GBIO_DEVICE Cursor find_end_column(const Cursor& at) const {
    const int offset = min(warp::lane(), matrix_.shape.lane_columns() - 1);
    const auto column = cells_.locate(at.column + offset);
    if (!warp::any(cells_.holds(cells_.position(at.row), column))) return at;
    const int best = team_.mine(&Scratch::notes)[at.row].end_score;
    const unsigned lanes = warp::ballot(column.index >= 1 && cells_.score(at.row, column) == best);
    return {Cursor::kDiagonal, at.row, at.column + warp::first_lane(lanes), 0};
  }

  // Returns where the alignment begins, or where the band lacks a cell.
  GBIO_DEVICE Cursor follow(const Cursor& end) const {
    Cursor entry = warp::lane() == kLastLane ? end : guess(end);
    const int reach = warp::inclusive_scan(entry.column, [](int a, int b) { return max(a, b); });
    const int below = warp::from_below(reach, 1);
    const int last_column = warp::lane() == 0 ? 0 : below;
    const bool takes_part = entry.column > last_column || warp::lane() == kLastLane;
    const unsigned lanes = warp::ballot(takes_part);
    const int above = warp::first_lane(lanes & ~1U << warp::lane());

    Walker walker(team_, graph_, matrix_, cells_, entry.column, last_column);
#pragma unroll 1
    for (bool walks = takes_part; warp::any(walks);) {
      if (walks) walker.walk(entry);
      const Cursor handed = from(walker.cursor(), above & kLastLane);
      const bool is_handed = warp::from<int>(walker.has_arrived(), above & kLastLane) != 0;
      walks = takes_part && above >= 0 && is_handed &&
              (handed.row != entry.row || handed.state != entry.state);
      if (walks) entry = {handed.state, handed.row, handed.column, 0};
    }
    warp::sync();

    const int stopped = warp::maximum(takes_part && !walker.has_arrived() ? warp::lane() : 0);
    const int paired_row = walker.cursor().first_paired_row;
    const unsigned paired = warp::ballot(paired_row != 0) & ~0U << stopped;
    Cursor last = from(walker.cursor(), stopped);
    last.first_paired_row = warp::from(paired_row, warp::first_lane(paired | 1U << kLastLane));
    return last;
  }

 private:
  static GBIO_DEVICE Cursor from(const Cursor& cursor, int lane) {
    return {static_cast<Cursor::State>(warp::from<int>(cursor.state, lane)),
            warp::from(cursor.row, lane), warp::from(cursor.column, lane), 0};
  }

  // The best stored cell of this lane's row, or column 0 for none. Scores fall on both sides of the
  // path, so halving the step finds it.
  GBIO_DEVICE Cursor guess(const Cursor& end) const {
    const int first = matrix_.rows.first;
    const int row = first + (end.row - first) * (warp::lane() + 1) / kLanes;
    const RowRecord record = cells_.record(row);
    const int lane_columns = matrix_.shape.lane_columns();
    const int band_begin = matrix_.band.first_lane(record.position) * lane_columns;
    const int lowest = max(band_begin, 1);
    const int highest = min(band_begin + matrix_.band.lanes * lane_columns, end.column) - 1;
    if (record.has(RowRecord::kAbsent) || lowest > highest) return {};
    const Costs<kRecurrence> costs{team_.settings};
    const auto score = [&](int column) {
      return cells_.score(row, cells_.locate(column)) - costs.usual_gain() * column;
    };
    int column = (lowest + highest) / 2;
    int best = score(column);
#pragma unroll 1
    for (int step = (highest - lowest) / 2; step > 0; step = step == 1 ? 0 : step) {
      step = (step + 1) / 2;
      const int left = max(column - step, lowest);
      const int right = min(column + step, highest);
      const int left_score = score(left);
      const int right_score = score(right);
      if (max(left_score, right_score) <= best) continue;
      column = left_score > right_score ? left : right;
      best = max(left_score, right_score);
    }
    return {Cursor::kDiagonal, row, column, 0};
  }

  const Team& team_;
  const Graph& graph_;
  const Matrix& matrix_;
  Cells cells_;
};

}  // namespace gbio::detail::poa
