// Picks the cell in which an alignment ends.
#pragma once

#include "kernels/poa/ranks.cuh"
#include "kernels/poa/traceback.cuh"

namespace gbio::detail::poa {

template <class Action>
GBIO_DEVICE void for_each_end(const Job& job, const Rows& rows, const Action& action) {
#pragma unroll 2
  for (int at = warp::lane(); at < rows.end_count; at += kLanes) {
    const int row = mine(job, job.scratch.end_rows)[at];
    action(row, mine(job, job.scratch.notes)[row].end_score);
  }
}

GBIO_DEVICE int best_end_score(const Job& job, const Rows& rows) {
  int best = kNoScore;
  for_each_end(job, rows, [&](int /*row*/, int score) { best = max(best, score); });
  return warp::maximum(best);
}

// The row of the lowest rank that has this score.
GBIO_DEVICE int end_row(const Job& job, const Graph& graph, const Rows& rows, int best) {
  int first = INT32_MAX;
  int last = 0;
  for_each_end(job, rows, [&](int row, int score) {
    if (score != best) return;
    first = min(first, row);
    last = max(last, row);
  });
  first = warp::minimum(first);
  if (first == warp::maximum(last)) return first;

  const RowRecord* records = mine(job, job.scratch.records);
  rank_rows(job, graph, GraphView(job, graph.half).column_begin(first), rows.last, [&](int row) {
    return row >= rows.first && !(records[row].flags & RowRecord::kAbsent);
  });
  LowestRank lowest;
  for_each_end(job, rows, [&](int row, int score) {
    if (score == best) lowest.offer(job, row);
  });
  return lowest.winner();
}

GBIO_DEVICE Cursor find_end(const Job& job, const Graph& graph, const Matrix& matrix, int best) {
  if (job.settings.mode == PoaMode::local && best <= 0) return {Cursor::kDone, 0, 0, 0, 0};
  const int row = end_row(job, graph, matrix.rows, best);
  if (job.settings.mode == PoaMode::global) {
    return {Cursor::kFree, row, matrix.length, matrix.length, 0};
  }
  const int lane = mine(job, job.scratch.notes)[row].end_lane;
  return {Cursor::kFindingEnd, row, lane * matrix.shape.lane_columns(), 0, 0};
}

}  // namespace gbio::detail::poa
