// The team's pass over the boxes that the chain of anchors has left unfilled.
#pragma once

#include "kernels/poa/box_traceback.cuh"
#include "kernels/poa/ends.cuh"

namespace gbio::detail::poa {

struct BoxCell {
  int row;
  int column;
};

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
GBIO_DEVICE BoxCell find_box_end(const Team& team, const Progress& now, const BoxShape& box,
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

// Aligns the piece that begins in one anchor, and notes its loss there.
template <Recurrence kRecurrence>
GBIO_DEVICE void align_piece(const Team& team, Progress& now, int index, SharedPart shared) {
  constexpr bool kTilted = Costs<kRecurrence>::kTilted;
  Anchor* const anchors = team.mine(&Scratch::anchors);
  const Anchor from = anchors[index];
  const bool is_last = from.next == now.last_anchor;
  const Anchor to = anchors[from.next];
  const Box<kRecurrence> box(team, now, from, to, shared);
  const int full_score = team.settings.scoring.match * box.shape.columns;
  BoxCell end{box.shape.rows, box.shape.columns};
  int score = 0;
#pragma unroll 1
  for (int most_loss = from.most_loss;; most_loss = BoxShape::kAnyLoss) {
    box.fill(most_loss);
    score = is_last ? note_box_ends(team, box) : box.score(end.row, end.column);
    if (!kTilted || full_score - score <= most_loss || most_loss == BoxShape::kAnyLoss) break;
    warp::sync();
  }
  const bool is_joined = score >= -BoxShape::kMostScore;
  // Such a loss leaves one of the two anchors without slack, so a larger box will follow.
  const bool is_replaced = kTilted && now.goal == Goal::kJoining &&
                           full_score - score >= (to.counted - from.counted) * now.seeds.credit;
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
    const bool is_unfilled = team.mine(&Scratch::anchors)[at].loss == Anchor::kUnfilled;
#pragma unroll 1
    for (unsigned lanes = warp::ballot(is_unfilled); lanes != 0; lanes &= lanes - 1) {
      warp::sync();
      align_piece<kRecurrence>(team, now, chunk + warp::first_lane(lanes), shared);
    }
  }
}

}  // namespace gbio::detail::poa
