// Picks the cell in which an alignment ends.
#pragma once

#include "kernels/poa/ranks.cuh"
#include "kernels/poa/walker.cuh"

namespace gbio::detail::poa {

template <class Action>
GBIO_DEVICE void for_each_end(const Team& team, const Rows& rows, const Action& action) {
  for_each_index(0, rows.end_count, [&](int at) {
    const int row = team.mine(&Scratch::end_rows)[at];
    action(row, team.mine(&Scratch::notes)[row].end_score);
  });
}

GBIO_DEVICE int best_end_score(const Team& team, const Rows& rows) {
  int best = kNoScore;
  for_each_end(team, rows, [&](int /*row*/, int score) { best = max(best, score); });
  return warp::maximum(best);
}

// The row of the lowest rank that has this score.
GBIO_DEVICE int end_row(const Team& team, const Graph& graph, const Rows& rows, int best) {
  int first = INT32_MAX;
  int last = 0;
  for_each_end(team, rows, [&](int row, int score) {
    if (score != best) return;
    first = min(first, row);
    last = max(last, row);
  });
  first = warp::minimum(first);
  if (first == warp::maximum(last)) return first;

  const RowRecord* records = team.mine(&Scratch::records);
  rank_rows(team, graph, GraphView(team, graph.half).column_begin(first), rows.last,
            [&](int row) { return row >= rows.first && !(records[row].has(RowRecord::kAbsent)); });
  LowestRank lowest;
  for_each_end(team, rows, [&](int row, int score) {
    if (score == best) lowest.offer(team, row);
  });
  return lowest.winner();
}

GBIO_DEVICE Cursor find_end(const Team& team, const Graph& graph, const Matrix& matrix, int best) {
  if (team.settings.mode == PoaMode::local && best <= 0) return {Cursor::kDone, 0, 0, 0};
  const int row = end_row(team, graph, matrix.rows, best);
  if (team.settings.mode == PoaMode::global) return {Cursor::kDiagonal, row, matrix.length, 0};
  const int lane = team.mine(&Scratch::notes)[row].end_lane;
  return {Cursor::kFindingEnd, row, lane * matrix.shape.lane_columns(), 0};
}

}  // namespace gbio::detail::poa
