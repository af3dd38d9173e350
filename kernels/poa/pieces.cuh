// The team's pass over the boxes that the chain of anchors has left unfilled.
#pragma once

#include "kernels/poa/box_traceback.cuh"
#include "kernels/poa/ends.cuh"

namespace gbio::detail::poa {

// Notes, for each row of the last box, its first best cell in which an alignment may end. Returns
// the best score.
template <Recurrence kRecurrence>
GBIO_DEVICE int note_box_ends(const Team& team, const Box<kRecurrence>& box) {
  RowNotes* const notes = team.mine(&Scratch::notes);
  const int offset = box.shape.row_offset;
  const int first_column = team.settings.mode == PoaMode::global ? box.shape.columns : 0;
  int best = kNoScore;
  for_each_index(0, box.shape.rows + 1, [&](int row) {
    RowNotes own{0, kNoScore, 0};
    const int last_column = box.record(row).has(RowLinks::kEnd) ? box.shape.columns : -1;
#pragma unroll 1
    for (int column = first_column; column <= last_column; ++column) {
      if (box.score(row, column) > own.end_score) own = {0, box.score(row, column), column};
    }
    notes[offset + row].end_score = own.end_score;
    notes[offset + row].end_place = own.end_place;
    best = max(best, own.end_score);
  });
  warp::sync();
  return warp::maximum(best);
}

// Of the noted cells with the best score, that of the lowest rank.
GBIO_DEVICE Cell find_box_end(const Team& team, const Progress& now, const BoxShape& box,
                              int best) {
  const RowNotes* const notes = team.mine(&Scratch::notes);
  const int offset = box.row_offset;
  const int row = lowest_ranked(team, now.graph, now.matrix.rows, [&](const auto& offer) {
    for_each_index(offset, offset + box.rows + 1, [&](int other) {
      if (notes[other].end_score == best) offer(other);
    });
  });
  return {row - offset, notes[row].end_place};
}

// What a box needs to know of its two anchors.
struct Piece {
  Cell from;
  Cell to;
  int most_loss;
  int credit;  // Of the seeds after the first anchor, up to and with the second.
  bool is_last;

  GBIO_DEVICE Piece of_lane(int lane) const {
    const auto told = [&](int value) { return warp::from(value, lane); };
    return {{told(from.row), told(from.column)},
            {told(to.row), told(to.column)},
            told(most_loss),
            told(credit),
            told(is_last ? 1 : 0) != 0};
  }
};

// Aligns the piece that begins in one anchor, and notes its loss there.
template <Recurrence kRecurrence>
GBIO_DEVICE void align_piece(const Team& team, Progress& now, int index, const Piece& piece,
                             SharedPart shared) {
  constexpr bool kTilted = Costs<kRecurrence>::kTilted;
  Anchor* const anchors = team.mine(&Scratch::anchors);
  const auto& [from, to, first_bound, credit, is_last] = piece;
  const Box<kRecurrence> box(team, now, from, to, shared);
  const int full_score = team.settings.scoring.match * box.shape.columns;
  Cell end{box.shape.rows, box.shape.columns};
  int score = 0;
#pragma unroll 1
  for (int most_loss = first_bound;; most_loss = BoxShape::kAnyLoss) {
    box.fill(most_loss);
    score = is_last ? note_box_ends(team, box) : warp::from(box.score(end.row, end.column), 0);
    if (!kTilted || full_score - score <= most_loss || most_loss == BoxShape::kAnyLoss) break;
    warp::sync();
  }
  const bool is_joined = score >= -BoxShape::kMostScore;
  // Such a loss leaves one of the two anchors without slack, so a larger box will follow.
  const bool is_replaced = kTilted && now.goal == Goal::kJoining && full_score - score >= credit;
  const bool is_traced = is_joined && !is_replaced;
  if (is_last && is_traced) end = find_box_end(team, now, box.shape, score);
  BoxTraceback<kRecurrence> traceback(box, team.settings.scoring,
                                      team.mine(&Scratch::paired_rows) + from.column, end.row,
                                      end.column);
  const int begin = is_traced ? traceback.follow() : 0;
  warp::sync();
  if (warp::lane() != 0) return;
  anchors[index].loss = is_joined ? full_score - score : Anchor::kUnjoined;
  anchors[index].margin = traceback.margin();
  if (box.start != PoaMode::global) now.alignment.begin = begin;
  if (is_last) now.alignment.end = from.column + end.column;
}

// The warps take 32 anchors at a time in turn.
template <Recurrence kRecurrence>
GBIO_DEVICE void align_pieces(const Team& team, Progress& now, SharedPart shared) {
#pragma unroll 1
  for (int chunk = team.warp * kLanes; chunk < now.last_anchor; chunk += team.warps * kLanes) {
    const int at = min(chunk + warp::lane(), now.last_anchor);
    const Anchor from = team.mine(&Scratch::anchors)[at];
    const bool is_unfilled = from.loss == Anchor::kUnfilled;
    // Another warp may be writing the rest of that anchor, but these members stay.
    const Anchor& to = team.mine(&Scratch::anchors)[is_unfilled ? from.next : at];
    const Piece own{{from.row, from.column},
                    {to.row, to.column},
                    from.most_loss,
                    (to.counted - from.counted) * now.seeds.credit,
                    from.next == now.last_anchor};
#pragma unroll 1
    for (unsigned lanes = warp::ballot(is_unfilled); lanes != 0; lanes &= lanes - 1) {
      const int lane = warp::first_lane(lanes);
      align_piece<kRecurrence>(team, now, chunk + lane, own.of_lane(lane), shared);
      converge();
    }
  }
}

}  // namespace gbio::detail::poa
