// One pass of each group of a warp over a strip of its pair.
//
// Work split: a lane holds two runs of kRunRows rows in registers, one in each half of its words.
//   A step moves every run on by a column, and each run is one column behind the run above it.
// Memory: the rows above and below the strip travel on a belt, which has an entry in each lane and
//   moves towards the leader. The leader takes entries off, and the last lane puts its own on. A
//   round has a step for each lane, after which the group stores the belt and loads the next. With
//   a trace, each lane writes the flags of a step as one vector for each piece.
// Invariants:
//   - Runs also compute the columns before 1 and after the last, and rows before 1, with a padding
//     letter. Its scores keep each such cell equal to its border, so no step tests for them.
//   - A group's scores are relative to `offset`, which follows the row above. They therefore fit
//     into 15 bits whatever the lengths.
//   - Only steps at the edges of the band mask cells, or look at the last column.
#pragma once

#include "kernels/pairwise/search.cuh"
#include "kernels/pairwise/trace.cuh"

namespace gbio::detail::pairwise {

struct SweepResult {
  Cell found;      // This lane's best cell, or its best of the last column.
  int last_score;  // Near the score of the strip's last cell.
};

template <int kPieces, Search kSearch, bool kTraced>
class Sweep {
  using Entry = RowEntry<kPieces>;
  static constexpr bool kLocal = kSearch == Search::best_cell;
  static constexpr bool kTops = kSearch == Search::tops && !kTraced;
  // With an offset that is never negative, DPX raises local scores to 0 at no cost. Gaps may then
  // be negative, which the comparisons of a trace do not allow.
  static constexpr bool kFromZero = kLocal && !kTraced;
  static constexpr int kLowest = kFromZero ? 0 : kMinusInfinity;

 public:
  GBIO_DEVICE Sweep(const AlignArgs& args, const Group& group, const StripJob& job)
      : args_(args), rules_(args.rules), group_(group), job_(job) {
    const Strips& strips = job.strips;
    const int first_entry = strips.first_entry(job.row_above);
    const int first_below = strips.first_entry(job.row_above + strips.height());
    place_ = {job.row_above + group.rank * kLaneRows + 1, first_entry + 1 - 2 * group.rank,
              offset_for(job.anchor)};
    last_above_ = min(strips.last_entry(job.row_above), job.last_column) - first_entry;
    first_stored_ = first_entry + 2 - 2 * group.lanes - first_below;
    stored_count_ = max(job.last_column + 1 - first_below, 0);
    target_count_ = max(job.last_column, 0);
    steps_ = job.active() ? job.last_column - first_entry + 2 * group.lanes - 1 : 0;
    if (kTops && job.searching && job.active()) steps_ += kRunRows - 1;
    trace_ = job.trace + group.rank * kPieces;
    start_cells(first_entry);
    if constexpr (kLocal) best_.start(job.score_to_beat, place_.offset);
  }

  GBIO_DEVICE SweepResult run() {
    const int steps = warp::maximum(steps_);
    const Interval plain = plain_steps();
    for (int step = 0, next_check = 0; step < steps;) {
      const int count = min(group_.lanes, steps - step);
      const int until = step + count;
      if (step >= next_check) {
        recentre(step);
        // A group that is smaller than the scores allow has that much room to drift.
        next_check = step + (args_.most_lanes - group_.lanes) * kLaneRows;
      }
      load_belt(step);
      if (kLocal || (step >= plain.begin && until <= plain.end)) {
#pragma unroll 1
        for (; step < until; ++step) advance<false>(step);
      } else if constexpr (!kLocal) {
#pragma unroll 1
        for (; step < until; ++step) advance<true>(step);
      }
      store_belt(until, count);
    }
    if constexpr (kLocal) found_ = best_.find(place_.row, args_);
    return {found_, place_.offset + kCentre};
  }

 private:
  struct Interval {
    int begin;
    int end;
  };

  // The steps in which no lane of the warp is at an edge.
  GBIO_DEVICE Interval plain_steps() const {
    Interval steps{0, INT32_MAX};
    const int band = rules_.band;
    const int last_row = place_.row + kLaneRows - 1;
    if (job_.active() && band != kNoBand) {
      if (last_row > band) steps.begin = last_row - band + 1 - place_.column;
      const int last_column = max(place_.row, 0) + band;
      if (last_column < job_.last_column) steps.end = last_column + 1 - place_.column;
    }
    if (job_.active() && job_.searching && (kTops || rules_.free.query_end)) {
      steps.end = min(steps.end, job_.last_column - place_.column);
      if (kTops) steps.begin = place_.row < 1 ? INT32_MAX : max(steps.begin, 2 - place_.column);
    }
    return {warp::maximum(steps.begin), warp::minimum(steps.end)};
  }

  static GBIO_DEVICE int offset_for(int centre) {
    return kFromZero ? max(centre - kCentre, 0) : centre - kCentre;
  }

  // A true score, as this group holds it.
  GBIO_DEVICE int relative(int score) const { return max(score - place_.offset, kLowest); }

  GBIO_DEVICE int border(int row, int column) const {
    return column == 0 && row <= rules_.band ? relative(rules_.left_border(row)) : kMinusInfinity;
  }

  // The insertion that leaves a border cell.
  GBIO_DEVICE int border_insertion(int row, int column, int piece) const {
    const int score = border(row, column);
    if (score == kMinusInfinity || rules_.free.query_begin) return score + rules_.open[piece];
    return max(score + rules_.open[piece],
               relative(rules_.open[piece] + max(row, 0) * rules_.extend[piece]));
  }

  // Sets up the state after the column before the strip's first.
  GBIO_DEVICE void start_cells(int column) {
    const int first = place_.row;
#pragma unroll
    for (int row = 0; row < kRunRows; ++row) {
      cells_[row] = pack(border(first + row, column), border(first + kRunRows + row, column));
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece) {
        deletions_[piece][row] = __vadd2(cells_[row], args_.constants.open_halves[piece]);
      }
    }
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      insertions_[piece] = pack(border_insertion(first + kRunRows - 1, column, piece),
                                border_insertion(first + kLaneRows - 1, column, piece));
    }
    corner_ = pack(group_.leads() ? relative(job_.anchor) : border(first - 1, column),
                   border(first + kRunRows - 1, column));
    adopt_offset();
    fetch(0);
    profile_ = WarpTables::profile_of(kPadByte);
    read_scores(WarpTables::profile_of(target_byte(place_.column)));
    next_byte_ = target_byte(place_.column + 1);
  }

  GBIO_DEVICE void adopt_offset() {
    floor_ = splat(min(relative(0), INT16_MAX));
    leaving_ = __byte_perm(cells_[kRunRows - 1], insertions_[0], 0x7632);
  }

  GBIO_DEVICE int target_byte(int column) const {
    const auto at = static_cast<unsigned>(column - 1);
    return at < target_count_ ? static_cast<std::uint8_t>(job_.target[at]) : kPadByte;
  }

  // Starts to read the next step's substitution scores. The high halves take the letter that the
  // low ones leave.
  GBIO_DEVICE void read_scores(const uint4* next_profile) {
    high_scores_ = profile_[warp::kLanes];
    profile_ = next_profile;
    low_scores_ = profile_[0];
  }

  // Starts to read this lane's entry for the round that begins with `step`.
  GBIO_DEVICE void fetch(int step) {
    const int entry = step + group_.rank + 1;
    if (entry <= last_above_) fetched_ = entries_of<kPieces>(job_.above)[entry];
  }

  GBIO_DEVICE void load_belt(int step) {
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      belt_.words[piece] = step + group_.rank < last_above_
                               ? __vadd2(fetched_.words[piece], splat(-place_.offset))
                               : both(kLowest);
    }
    fetch(step + group_.lanes);
  }

  // The last `count` lanes hold the entries of the steps before `until`.
  GBIO_DEVICE void store_belt(int until, int count) {
    const int back = group_.lanes - group_.rank;
    const int entry = first_stored_ + until - back;
#pragma unroll
    for (Word& word : belt_.words) word = __vadd2(word, splat(place_.offset));
    if (back <= count && static_cast<unsigned>(entry) < stored_count_) {
      entries_of<kPieces>(job_.below)[entry] = belt_;
    }
  }

  // Moves the offset to the score above the leader, if that has drifted far.
  GBIO_DEVICE void recentre(int step) {
    const int centre = place_.offset + kCentre;
    const int above = unwrap(group_.from(fetched_.words[0], 0), centre);
    const int drift = offset_for(above) - place_.offset;
    if (step >= last_above_ || (drift <= kMostDrift && drift >= -kMostDrift)) return;
    const auto shift = [down = splat(-drift)](Word& word) {
      const Word finite = kLocal ? ~0U : spread(compare(word, both(kLowest), threshold(-1)));
      word = __viaddmax_s16x2(word, down & finite, both(kLowest));
    };
#pragma unroll
    for (int row = 0; row < kRunRows; ++row) {
      shift(cells_[row]);
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece) shift(deletions_[piece][row]);
    }
#pragma unroll
    for (Word& insertion : insertions_) shift(insertion);
    shift(corner_);
    place_.offset += drift;
    adopt_offset();
    if constexpr (kLocal) best_.rebase(place_.offset);
    if constexpr (kTops) tops_.rebase(drift);
  }

  // The rows of both runs that are in the band. Padding counts as the border that it copies.
  GBIO_DEVICE Word rows_in_band() const {
    const auto of = [&](int half) {
      const int column = max(place_.column_of(half), 0);
      const int first = column > rules_.band ? column - rules_.band - place_.row_of(half) : 0;
      return rows_between(first, column + rules_.band - place_.row_of(half));
    };
    return pack(of(0), of(1));
  }

  GBIO_DEVICE Word inner_rows() const {
    const auto of = [&](int half) {
      const bool inner = static_cast<unsigned>(place_.column_of(half) - 1) < target_count_;
      return inner ? rows_between(1 - place_.row_of(half), kRunRows) : 0;
    };
    return pack(of(0), of(1));
  }

  // Hands each run the last row of the run above, and returns its score.
  GBIO_DEVICE Word pass_down() {
    const Entry on_belt = belt_;
    Entry entering;
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      entering.words[piece] = warp::from_below(piece == 0 ? leaving_ : insertions_[piece], 1);
      belt_.words[piece] = warp::from_above(belt_.words[piece], 1);
    }
    if (group_.leads()) entering = on_belt;
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      insertions_[piece] = __byte_perm(entering.words[piece], insertions_[piece], 0x5432);
    }
    return __byte_perm(entering.words[0], cells_[kRunRows - 1], 0x5410);
  }

  GBIO_DEVICE void put_on_belt() {
    leaving_ = __byte_perm(cells_[kRunRows - 1], insertions_[0], 0x7632);
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      if (group_.ends()) belt_.words[piece] = piece == 0 ? leaving_ : insertions_[piece];
    }
  }

  // The best move into a cell, given its score by the diagonal. A trace also gets the comparisons
  // for kPieceWins.
  GBIO_DEVICE Word choose_move(int row, Word diagonal, Word (&wins)[kPieces]) const {
    if constexpr (kTraced) {
      const StepConstants& constants = args_.constants;
      Word gaps[kPieces];
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece) {
        gaps[piece] = __vmaxs2(insertions_[piece], deletions_[piece][row]);
      }
      const Word gap = kPieces == 1 ? gaps[0] : __vmaxs2(gaps[0], gaps[kPieces - 1]);
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece) {
        const Word rival = piece == 0 ? diagonal : gaps[0];
        wins[piece] = __vadd2(piece == 0 ? gap : gaps[piece],
                              rival * constants.minus_one + constants.piece_wins);
      }
      return kLocal ? __vimax3_s16x2(gap, diagonal, floor_) : __vmaxs2(gap, diagonal);
    } else {
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece) {
        // As the last operand, the sum is not fused into a second instruction of the integer unit.
        diagonal = kFromZero
                       ? __vimax3_s16x2_relu(deletions_[piece][row], insertions_[piece], diagonal)
                       : __vimax3_s16x2(deletions_[piece][row], insertions_[piece], diagonal);
      }
      return diagonal;
    }
  }

  // Opens or extends the gaps that leave a cell.
  GBIO_DEVICE void leave_cell(int row, Word cell, const Word (&wins)[kPieces],
                              Word (&flags)[kPieces][4]) {
    const StepConstants& constants = args_.constants;
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      Word& insertion = insertions_[piece];
      Word& deletion = deletions_[piece][row];
      if constexpr (kTraced) {
        const Word bar = cell * constants.minus_one + constants.goes_on[piece];
        const Word down = __vadd2(insertion, bar);
        const Word right = __vadd2(deletion, bar);
        record(flags[piece][row / 8 * 2], row, compare(right, down, constants.deletion_wins),
               wins[piece]);
        record(flags[piece][row / 8 * 2 + 1], row, down, right);
      }
      const Word opened =
          kFromZero ? __vadd2(cell, constants.open_halves[piece]) : cell + constants.open[piece];
      insertion = __viaddmax_s16x2(insertion, constants.extend_halves[piece], opened);
      deletion = __viaddmax_s16x2(deletion, constants.extend_halves[piece], opened);
    }
  }

  template <bool kEdge>
  GBIO_DEVICE void advance(int step) {
    // A shuffle ends the stretch of code that the compiler may reorder, so it comes first.
    const Word above = pass_down();
    const uint4* const next_profile = WarpTables::profile_of(next_byte_);
    next_byte_ = target_byte(place_.column + 2);
    const Word lows[] = {low_scores_.x, low_scores_.y, low_scores_.z, low_scores_.w};
    const Word highs[] = {high_scores_.x, high_scores_.y, high_scores_.z, high_scores_.w};

    // All sums come first, so that a cell's new score can take the register of its old one.
    Cells diagonals;
#pragma unroll
    for (int row = 0; row < kRunRows; ++row) {
      const Word pair =
          permute_with_signs(lows[row / 4], highs[row / 4], 0xC480 + row % 4 * 0x1111);
      diagonals[row] = __vadd2(row == 0 ? corner_ : cells_[row - 1], pair);
    }
    corner_ = above;
    read_scores(next_profile);
    const Word in_band = kEdge ? rows_in_band() : 0;
    Word flags[kPieces][4] = {};
#pragma unroll
    for (int row = 0; row < kRunRows; ++row) {
      Word wins[kPieces] = {};
      Word cell = choose_move(row, diagonals[row], wins);
      if constexpr (kEdge) cell = select(row_mask(in_band, row), cell, splat(kMinusInfinity));
      cells_[row] = cell;
      leave_cell(row, cell, wins, flags);
    }

    put_on_belt();
    if constexpr (kTraced) {
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece) {
        const Word* const four = flags[piece];
        if (step < steps_) store_streaming(trace_ + piece, {four[0], four[1], four[2], four[3]});
      }
      trace_ += group_.lanes * kPieces;
    }
    search<kEdge>(in_band);
    ++place_.column;
  }

  template <bool kEdge>
  GBIO_DEVICE void search(Word in_band) {
    if constexpr (kLocal) {
      best_.visit(cells_, place_, args_, kTraced || args_.walks);
    } else if constexpr (kTops) {
      if (job_.searching) tops_.visit<kEdge>(cells_, in_band & inner_rows(), place_, job_);
    } else if constexpr (kEdge && kSearch == Search::edges) {
      const int half = place_.column - job_.last_column;
      if (rules_.free.query_end && (half == 0 || half == 1)) {
        found_ = better(found_, best_of_run(cells_, place_, half));
      }
    }
  }

  const AlignArgs& args_;
  const Rules& rules_;
  const Group& group_;
  const StripJob& job_;

  Place place_;
  Cells cells_;
  Cells deletions_[kPieces];  // Those that enter the next column.
  Word insertions_[kPieces];  // Those that enter the next row.
  Word corner_;               // The scores above both runs, a column ago.
  Word leaving_;              // The first word of the lane's last row.

  Word floor_;  // A true score of 0.
  // The target is read ahead, so that no step waits for memory.
  uint4 low_scores_, high_scores_;
  const uint4* profile_;  // Of the letter that `low_scores_` belong to.
  int next_byte_;
  unsigned target_count_;

  Entry belt_;
  Entry fetched_{};
  int last_above_;    // The last entry of the row above.
  int first_stored_;  // The entry of the row below that step 0 produces. It may be negative.
  unsigned stored_count_;
  uint4* trace_;
  int steps_;

  Cell found_;
  BestCell best_;
  RunTops tops_;
};

}  // namespace gbio::detail::pairwise
