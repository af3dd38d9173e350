// Picks the cell in which an alignment ends.
#pragma once

#include "kernels/poa/ranks.cuh"
#include "kernels/poa/stored.cuh"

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

// Of the rows that `offer_all` hands to its argument, the one with the lowest rank.
template <class OfferAll>
GBIO_DEVICE int lowest_ranked(const Team& team, const Graph& graph, const Rows& rows,
                              const OfferAll& offer_all) {
  int first = INT32_MAX;
  int last = 0;
  offer_all([&](int row) {
    first = min(first, row);
    last = max(last, row);
  });
  first = warp::minimum(first);
  if (first == warp::maximum(last)) return first;

  const RowRecord* records = team.mine(&Scratch::records);
  rank_rows(team, graph, GraphView(team, graph.half).column_begin(first), rows.last,
            [&](int row) { return row >= rows.first && !(records[row].has(RowRecord::kAbsent)); });
  LowestRank lowest;
  offer_all([&](int row) { lowest.offer(team, row); });
  return lowest.winner();
}

GBIO_DEVICE Cursor find_end(const Team& team, const Graph& graph, const Matrix& matrix, int best) {
  if (team.settings.mode == PoaMode::local && best <= 0) return {Cursor::kDone, 0, 0, 0};
  const int row = lowest_ranked(team, graph, matrix.rows, [&](const auto& offer) {
    for_each_end(team, matrix.rows, [&](int end, int score) {
      if (score == best) offer(end);
    });
  });
  if (team.settings.mode == PoaMode::global) return {Cursor::kDiagonal, row, matrix.length, 0};
  const int lane = team.mine(&Scratch::notes)[row].end_place;
  return {Cursor::kFindingEnd, row, lane * matrix.shape.lane_columns(), 0};
}

}  // namespace gbio::detail::poa
