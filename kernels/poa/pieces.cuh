// The team's pass over the boxes that the chain of anchors has left unfilled.
#pragma once

#include "kernels/poa/box_fill.cuh"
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

// The boxes that a warp fills at once: the first of those in a list, and the next ones as long as
// lanes and memory last. Lane i has the piece of box i.
template <Recurrence kRecurrence>
class BoxRound {
 public:
  GBIO_DEVICE BoxRound(const Team& team, Progress& now, const Piece* pieces, int count)
      : team_(team), now_(now), piece_(pieces[min(warp::lane(), count - 1)]) {
    const SharedPart shared = team.own_shared(kRecurrence);
    const BoxShape shape(now.matrix.rows, piece_);
    const int room = shared.bytes;
    const int bytes = static_cast<int>(shape.words(gap_planes(kRecurrence)) * sizeof(Word));
    const Needs own = Needs::of(min(shape.lanes(), kLanes), bytes, bytes <= room);
    const Needs sum{warp::inclusive_scan(own.bits, [](unsigned a, unsigned b) { return a + b; })};
    const bool fits = warp::lane() < count && sum.lanes() <= kLanes && sum.bytes() <= room &&
                      sum.in_scratch() <= 1;
    count_ = __clz(static_cast<int>(__brev(warp::ballot(!fits))));
    first_lanes_ = warp::unite(warp::lane() < count_ ? 1U << (sum.lanes() - own.lanes()) : 0);
    address_ = bytes <= room ? shared.address + sum.bytes() - bytes : Box<kRecurrence>::kInScratch;
  }

  GBIO_DEVICE int count() const { return count_; }

  GBIO_DEVICE void fill() const {
    const unsigned up_to_here = first_lanes_ << (kLanes - 1 - warp::lane());
    const int index = __popc(up_to_here) - 1;
    const Box<kRecurrence> box(team_, now_, piece(index), warp::from(address_, index));
    BoxFill<kRecurrence>(team_, box, warp::lane() - __clz(static_cast<int>(up_to_here))).run();
  }

  // The whole warp traces one filled box, and notes its loss in the anchor that it begins in.
  GBIO_DEVICE void trace(int index) const {
    const Piece own = piece(index);
    const Box<kRecurrence> box(team_, now_, own, warp::from(address_, index));
    Cell end{box.shape.rows, box.shape.columns};
    const int score =
        own.is_last ? note_box_ends(team_, box) : warp::from(box.score(end.row, end.column), 0);
    const int loss = team_.settings.scoring.match * box.shape.columns - score;
    const bool is_joined = score >= -BoxShape::kMostScore;
    // Such a loss leaves one of the two anchors without slack, so a larger box will follow.
    const bool is_replaced =
        Costs<kRecurrence>::kTilted && now_.goal == Goal::kJoining && loss >= own.credit;
    const bool is_traced = is_joined && !is_replaced;
    if (own.is_last && is_traced) end = find_box_end(team_, now_, box.shape, score);
    BoxTraceback<kRecurrence> traceback(box, team_.settings.scoring,
                                        team_.mine(&Scratch::paired_rows) + own.from.column,
                                        end.row, end.column);
    const int begin = is_traced ? traceback.follow() : 0;
    publish_with([&] {
      Anchor& anchor = team_.mine(&Scratch::anchors)[own.anchor];
      anchor.loss = is_joined ? loss : Anchor::kUnjoined;
      if (!is_joined) atomicOr(&now_.has_unjoined, 1);
      anchor.margin = traceback.margin();
      if (box.start != PoaMode::global) now_.alignment.begin = begin;
      if (own.is_last) now_.alignment.end = own.from.column + end.column;
    });
  }

 private:
  // What some boxes take together, in one word. Only sums up to the first that is too large matter.
  struct Needs {
    unsigned bits;

    static GBIO_DEVICE Needs of(unsigned lanes, unsigned bytes, bool is_shared) {
      return {lanes | (is_shared ? bytes << 8 : 1U << 28)};
    }
    GBIO_DEVICE int lanes() const { return static_cast<int>(bits & 0xFF); }
    GBIO_DEVICE int bytes() const { return static_cast<int>(bits << 4 >> 12); }
    GBIO_DEVICE int in_scratch() const { return static_cast<int>(bits >> 28); }
  };

  GBIO_DEVICE Piece piece(int index) const {
    const auto told = [&](int value) { return warp::from(value, index); };
    return {{told(piece_.from.row), told(piece_.from.column)},
            {told(piece_.to.row), told(piece_.to.column)},
            told(piece_.anchor),
            told(piece_.credit),
            told(piece_.is_last)};
  }

  const Team& team_;
  Progress& now_;
  Piece piece_;
  int address_;
  int count_;
  unsigned first_lanes_;  // A bit for each box.
};

// Each warp takes an equal part of the list.
template <Recurrence kRecurrence>
GBIO_DEVICE void align_pieces(const Team& team, Progress& now) {
  const auto part_begin = [&](unsigned warp) -> int { return now.box_count * warp / team.warps; };
  const int end = part_begin(team.warp + 1);
#pragma unroll 1
  for (int at = part_begin(team.warp); at < end;) {
    const BoxRound<kRecurrence> round(team, now, team.mine(&Scratch::pieces) + at, end - at);
    round.fill();
#pragma unroll 1
    for (int index = 0; index < round.count(); ++index) round.trace(index);
    at += round.count();
    converge();
  }
}

}  // namespace gbio::detail::poa
