// Aligns one layer to the graph: describe the rows, fill the matrix, pick the end, trace back.
#pragma once

#include "kernels/poa/fill.cuh"
#include "kernels/poa/ranks.cuh"
#include "kernels/poa/traceback.cuh"
#include "kernels/poa/window.cuh"

namespace gbio::detail::poa {

struct Setup {
  PoaStatus status;
  Rows rows;
  Shape shape;
};

// Also writes the layer's other strand, if that is to be tried.
template <Recurrence kRecurrence>
GBIO_DEVICE Setup set_up(const Job& job, const Team& team, const Graph& graph, const Layer& layer) {
  const std::uint8_t* bases = job.input.bases + layer.offset;
  bool other_bytes = false;
#pragma unroll 4
  for (int at = warp::lane(); at < layer.length; at += kLanes) other_bytes |= !is_acgt(bases[at]);
  for (int at = warp::lane(); job.settings.either_strand && at < layer.length; at += kLanes) {
    mine(job, job.scratch.other_strand)[layer.length - 1 - at] = complement_of(bases[at]);
  }
  const Costs<kRecurrence> costs{job.settings};
  Shape shape = shape_for<kRecurrence>(job, team, layer.length, true);
  if (warp::any(other_bytes) || !scores_fit(costs, shape, graph)) {
    shape = shape_for<kRecurrence>(job, team, layer.length, false);
    if (!scores_fit(costs, shape, graph)) return {PoaStatus::overflow, {}, {}};
  }
  const PoaSpan span = spelled_out(given_span(job, layer.index), graph.backbone_length);
  const bool whole = job.settings.plain || uses_whole_graph(span, graph.backbone_length);
  const Rows rows = describe_rows(job, graph, whole ? PoaSpan{0, graph.backbone_length} : span,
                                  whole, shape.ring_rows);
  return {rows.far_count > job.capacity.far_rows ? PoaStatus::too_large : PoaStatus::ok, rows,
          shape};
}

template <class Action>
GBIO_DEVICE void for_each_end(const Job& job, const Rows& rows, const Action& action) {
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

GBIO_DEVICE Cursor find_end(const Job& job, const Graph& graph, const Matrix& matrix) {
  const int best = best_end_score(job, matrix.rows);
  if (job.settings.mode == PoaMode::local && best <= 0) return {Cursor::kDone, 0, 0, 0, 0};
  const int row = end_row(job, graph, matrix.rows, best);
  if (job.settings.mode == PoaMode::global) {
    return {Cursor::kFree, row, matrix.length, matrix.length, 0};
  }
  const int lane = mine(job, job.scratch.notes)[row].end_lane;
  return {Cursor::kFindingEnd, row, lane * matrix.shape.lane_columns(), 0, 0};
}

// The most lanes, up to `wanted`, that the scratch memory holds for the rows up to `last_row`.
template <Recurrence kRecurrence>
GBIO_DEVICE int lanes_with_room(const Job& job, const Shape& shape, int last_row, int wanted) {
  const std::size_t words = static_cast<std::size_t>(last_row + 1) *
                            band_words(shape.lane_words, gap_planes(kRecurrence));
  int lanes = 2;
  while (lanes < wanted && 2 * lanes * words <= job.scratch.band.count) lanes *= 2;
  return lanes;
}

// Moves the band to where the traceback stopped. If the last move gained little, the path does not
// follow the diagonal, and an upright band makes sure that it gains the band's width.
template <Recurrence kRecurrence>
GBIO_DEVICE Band band_after_miss(const Job& job, const Matrix& matrix, const Cursor& cursor,
                                 int previous_column) {
  const Shape& shape = matrix.shape;
  const int lanes = lanes_with_room<kRecurrence>(job, shape, cursor.row, shape.strips * kLanes);
  if (previous_column - cursor.column < lanes * shape.lane_columns()) {
    return upright_band(cursor.column, lanes, shape);
  }
  const int coordinate = mine(job, job.scratch.records)[cursor.row].coordinate;
  return band_through(coordinate, cursor.column, lanes, matrix.rows, matrix.length, shape);
}

template <Recurrence kRecurrence>
GBIO_DEVICE Alignment align(const Job& job, const Team& team, const Graph& graph,
                            const Layer& layer, const Setup& setup) {
  const Rows& rows = setup.rows;
  const Shape& shape = setup.shape;
  // Lanes with few columns make up for it in number.
  const int wanted = job.settings.band_lanes * (shape.lane_columns() < 10 ? 2 : 1);
  const int lanes = lanes_with_room<kRecurrence>(job, shape, rows.last, wanted);
  const std::uint8_t* given = job.input.bases + layer.offset;
  const std::uint8_t* other = mine(job, job.scratch.other_strand);
  Matrix matrix{job.settings.either_strand ? other : given, layer.length, rows, shape,
                band_through(rows.span.begin, 0, lanes, rows, layer.length, shape)};

  // One loop makes all passes, so that the fill's code exists once.
  enum {
    kScoringOther,
    kScoringGiven,
    kEnding,
    kTracing
  } goal = job.settings.either_strand ? kScoringOther : kEnding;
  Pass pass{rows.last, shape.strips, true};
  Cursor cursor{};
  int other_score = 0;
  int previous_column = INT32_MAX;
  while (true) {
    fill_matrix<kRecurrence>(job, team, graph, matrix, pass);
    if (goal == kScoringOther) {
      other_score = team.lead([&] { return best_end_score(job, rows); });
      matrix.bases = given;
      goal = kScoringGiven;
      continue;
    }
    if (goal == kScoringGiven) {
      goal = kEnding;
      if (other_score > team.lead([&] { return best_end_score(job, rows); })) {
        matrix.bases = other;
        continue;
      }
    }
    cursor = team.lead([&] {
      const Cursor from = goal == kEnding ? find_end(job, graph, matrix) : cursor;
      return Traceback<kRecurrence>(job, graph, matrix, from).run();
    });
    if (cursor.state == Cursor::kDone) break;
    goal = kTracing;
    matrix.band = band_after_miss<kRecurrence>(job, matrix, cursor, previous_column);
    pass = {cursor.row, cursor.column / (kLanes * shape.lane_columns()) + 1, false};
    previous_column = cursor.column;
  }
  const int begin = job.settings.mode == PoaMode::global ? 0 : cursor.column;
  return {begin, cursor.end_column, cursor.column, cursor.first_paired_row, matrix.bases == other};
}

}  // namespace gbio::detail::poa
