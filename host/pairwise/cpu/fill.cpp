// The recurrence for both orders of rows. Highway compiles this file once for each instruction set.
//
// Insertions run across the lanes of a vector, and come from a scan. They open from scores that
// have no insertion yet, which loses no best path: two gaps in a row never beat one.

#include "host/pairwise/cpu/fill.hpp"

#include "host/runtime/vector_dispatch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/pairwise/cpu/fill.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gbio::detail::pairwise::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The insertions of one piece that enter each lane, from those that the lanes before it open.
template <class Score>
class InsertionScan {
  using Tag = hn::ScalableTag<Score>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag kTag{};
  static constexpr int kLanes = hn::MaxLanes(kTag);

 public:
  HWY_INLINE void set_scores(int open, int extend) {
    extend_ = extend;
    ramp_ = hn::Mul(hn::Iota(kTag, 0), hn::Set(kTag, extend));
    opened_ramp_ = hn::Add(ramp_, hn::Set(kTag, open - extend));
    across_ = hn::Set(kTag, kLanes * extend);
  }

  // Moves each lane one up, and puts `first` into the lowest.
  static HWY_INLINE Vector shift([[maybe_unused]] Vector lanes, int first) {
#if HWY_TARGET != HWY_SCALAR
    Vector moved = move_up<1>(lanes);
    if constexpr (sizeof(Score) == 2) moved = hn::Reverse2(kTag, hn::OddEven(moved, lanes));
    return hn::IfThenElse(hn::FirstN(kTag, 1), hn::Set(kTag, first), moved);
#else
    return hn::Set(kTag, first);
#endif
  }

  HWY_INLINE void start(int score_above) { carry_ = hn::Set(kTag, score_above + extend_); }

  // The insertions that enter the rows of the next vector. With the extensions taken out of the
  // scores, they are a running maximum.
  HWY_INLINE Vector next(Vector scores) {
    const Vector level = hn::Sub(scores, ramp_);
#if HWY_TARGET == HWY_SCALAR
    const Vector before = carry_;
    const Vector all = level;
#else
    // Only whole 32-bit words can cross a wide vector.
    Vector partner = level;
    if constexpr (sizeof(Score) == 2) partner = hn::Reverse2(kTag, level);
    const Vector running = scan<1>(hn::Max(level, partner));
    const Vector all = pick_words(running, hn::Set(kWords, kWordCount - 1));
    Vector before = hn::IfThenElse(hn::FirstN(kTag, 4 / sizeof(Score)), carry_,
                                   hn::Max(move_up<1>(running), carry_));
    if constexpr (sizeof(Score) == 2) before = hn::OddEven(hn::Max(before, partner), before);
#endif
    carry_ = hn::Add(hn::Max(carry_, all), across_);
    return hn::Add(before, opened_ramp_);
  }

 private:
#if HWY_TARGET != HWY_SCALAR
  static constexpr hn::Repartition<std::int32_t, Tag> kWords{};
  static constexpr int kWordCount = hn::MaxLanes(kWords);

  template <class Indices>
  static HWY_INLINE Vector pick_words(Vector lanes, Indices from) {
    return hn::BitCast(
        kTag, hn::TableLookupLanes(hn::BitCast(kWords, lanes), hn::IndicesFromVec(kWords, from)));
  }
  // The lowest words repeat the first.
  template <int kBy>
  static HWY_INLINE Vector move_up(Vector lanes) {
    return pick_words(lanes, hn::Max(hn::Iota(kWords, -kBy), hn::Zero(kWords)));
  }
  template <int kBy>
  static HWY_INLINE Vector scan(Vector lanes) {
    if constexpr (kBy == kWordCount) {
      return lanes;
    } else {
      return scan<2 * kBy>(hn::Max(lanes, move_up<kBy>(lanes)));
    }
  }
#endif

  int extend_;
  Vector ramp_, opened_ramp_, across_, carry_;
};

template <class Score, int kPieces, bool kTraced>
class Recurrence {
  using Tag = hn::ScalableTag<Score>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag kTag{};
  static constexpr int kLanes = hn::MaxLanes(kTag);
  static constexpr int kMaskBytes = (kLanes + 7) / 8;

 public:
  // A lane has `segments` adjacent rows.
  HWY_INLINE Recurrence(const Rules& rules, int segments) {
    floor_ = hn::Set(kTag, rules.local() ? 0 : kLowestScore<Score>);
    deletion_bias_ = hn::Set(kTag, rules.deletion_bias() + 1);
    later_move_bias_ = hn::Set(kTag, rules.later_move_bias() + 1);
    for (int piece = 0; piece < kPieces; ++piece) {
      open_[piece] = hn::Set(kTag, rules.open[piece]);
      extend_[piece] = hn::Set(kTag, rules.extend[piece]);
      go_on_bias_[piece] = hn::Set(kTag, -rules.go_on_bias(piece) - 1);
      scans_[piece].set_scores(rules.open[piece], rules.extend[piece] * segments);
    }
  }

  // Computes `count` rows in their natural order, from index `first` on.
  HWY_INLINE void fill_in_order(const Columns<Score>& columns, int column, int first, int count,
                                int score_above, std::uint8_t* trace) {
    const std::int8_t* const profile = columns.scores_of(column) + first;
    const Score* const corners = columns.cells[1 - column % 2] + first - 1;
    Score* const cells = columns.cells[column % 2] + first;
    Score* const deletions[] = {columns.deletions[0] + first, columns.deletions[1] + first};
    for (int piece = 0; piece < kPieces; ++piece) scans_[piece].start(score_above);
    for (int at = 0; at < count; at += kLanes) {
      const Vector diagonal = hn::Add(hn::LoadU(kTag, corners + at), scores_at(profile + at));
      Vector so_far = diagonal;
      for (int piece = 0; piece < kPieces; ++piece) {
        so_far = hn::Max(so_far, hn::LoadU(kTag, deletions[piece] + at));
      }
      Vector insertion[kPieces];
      for (int piece = 0; piece < kPieces; ++piece) insertion[piece] = scans_[piece].next(so_far);
      hn::StoreU(finish(so_far, diagonal, insertion, deletions, at, trace), kTag, cells + at);
    }
  }

  // Computes striped rows, and returns the best score of each lane. A first pass finds the
  // insertions that leave each lane, so that one scan serves the whole column.
  HWY_INLINE Vector fill_striped(const Columns<Score>& columns, int column, int score_above,
                                 std::uint8_t* trace) {
    const int count = columns.order.segments * kLanes;
    const std::int8_t* const profile = columns.scores_of(column);
    const Score* const before = columns.cells[1 - column % 2];
    Score* const cells = columns.cells[column % 2];
    const Vector first_corner =
        InsertionScan<Score>::shift(hn::Load(kTag, before + count - kLanes), before[-1]);
    Vector insertion[kPieces];
    for (Vector& gap : insertion) gap = floor_;
    Vector corner = first_corner;
    for (int at = 0; at < count; at += kLanes) {
      Vector so_far = hn::Max(hn::Add(corner, scores_at(profile + at)), floor_);
      corner = hn::Load(kTag, before + at);
      for (int piece = 0; piece < kPieces; ++piece) {
        so_far = hn::Max(so_far, hn::Load(kTag, columns.deletions[piece] + at));
      }
      hn::Store(so_far, kTag, cells + at);
      for (int piece = 0; piece < kPieces; ++piece) {
        insertion[piece] = hn::Max(hn::Add(insertion[piece], extend_[piece]), so_far);
      }
    }
    for (int piece = 0; piece < kPieces; ++piece) {
      scans_[piece].start(score_above);
      insertion[piece] = scans_[piece].next(insertion[piece]);
    }

    Vector best = floor_;
    corner = first_corner;
    for (int at = 0; at < count; at += kLanes) {
      const Vector diagonal = hn::Add(corner, scores_at(profile + at));
      corner = hn::Load(kTag, before + at);
      const Vector cell =
          finish(hn::Load(kTag, cells + at), diagonal, insertion, columns.deletions, at, trace);
      hn::Store(cell, kTag, cells + at);
      best = hn::Max(best, cell);
      for (int piece = 0; piece < kPieces; ++piece)
        insertion[piece] = go_on(insertion[piece], cell, piece);
    }
    return best;
  }

 private:
  static HWY_INLINE Vector scores_at(const std::int8_t* profile) {
    return hn::PromoteTo(kTag, hn::LoadU(hn::Rebind<std::int8_t, Tag>{}, profile));
  }

  HWY_INLINE Vector go_on(Vector gap, Vector cell, int piece) const {
    return hn::Max(hn::Add(gap, extend_[piece]), hn::Add(cell, open_[piece]));
  }

  // Lets the insertions compete, stores the deletions that leave the cells, and returns those.
  HWY_INLINE Vector finish(Vector cell, Vector diagonal, const Vector* insertion,
                           Score* const* deletions, int at, std::uint8_t*& trace) const {
    Vector deletion[kPieces];
    for (int piece = 0; piece < kPieces; ++piece) cell = hn::Max(cell, insertion[piece]);
    for (int piece = 0; piece < kPieces; ++piece) {
      deletion[piece] = hn::LoadU(kTag, deletions[piece] + at);
      hn::StoreU(go_on(deletion[piece], cell, piece), kTag, deletions[piece] + at);
    }
    if constexpr (kTraced) trace = record(diagonal, insertion, deletion, cell, trace);
    return cell;
  }

  HWY_INLINE std::uint8_t* record(Vector diagonal, const Vector* insertion, const Vector* deletion,
                                  Vector cell, std::uint8_t* trace) const {
    Vector rival = diagonal;
    for (int piece = 0; piece < kPieces; ++piece) {
      const Vector gap = hn::Max(insertion[piece], deletion[piece]);
      const Vector all_gaps =
          piece + 1 < kPieces ? hn::Max(gap, hn::Max(insertion[kPieces - 1], deletion[kPieces - 1]))
                              : gap;
      const Vector bar = hn::Add(cell, go_on_bias_[piece]);
      const hn::Mask<Tag> flags[kFlagsPerPiece] = {
          hn::Gt(hn::Add(deletion[piece], deletion_bias_), insertion[piece]),
          hn::Gt(hn::Add(all_gaps, later_move_bias_), rival), hn::Gt(insertion[piece], bar),
          hn::Gt(deletion[piece], bar)};
      for (const auto& flag : flags) {
        hn::StoreMaskBits(kTag, flag, trace);
        trace += kMaskBytes;
      }
      rival = gap;
    }
    return trace;
  }

  Vector floor_, deletion_bias_, later_move_bias_;
  Vector open_[kPieces], extend_[kPieces], go_on_bias_[kPieces];
  InsertionScan<Score> scans_[kPieces];
};

// Offers the cells of a column to their anti-diagonals. This is AntiDiagonal::rank for a vector.
// Columns rise, so among equal ranks the first stays.
template <class Score>
HWY_NOINLINE void offer_tops(const Columns<Score>& columns, int column, int first_row,
                             int last_row) {
  constexpr hn::ScalableTag<std::int32_t> kTag;
  constexpr hn::Rebind<Score, decltype(kTag)> kScores;
  const Grid grid = columns.grid;
  const Tops tops = columns.tops;
  const auto here = hn::Set(kTag, column);
  const auto one = hn::Set(kTag, 1);
  const auto three = hn::Set(kTag, 3);
  for (int row = first_row; row <= last_row; row += hn::Lanes(kTag)) {
    const int at = row + column;
    const auto stored = hn::LoadU(kScores, columns.cells[column % 2] + row - 1);
    hn::Vec<decltype(kTag)> score;
    if constexpr (sizeof(Score) == 2) {
      score = hn::PromoteTo(kTag, stored);
    } else {
      score = stored;
    }
    score = hn::IfThenElse(hn::FirstN(kTag, std::min(last_row + 1 - row, kMostVectorLanes)), score,
                           hn::Set(kTag, INT32_MIN));
    const auto top = hn::LoadU(kTag, tops.scores + at);
    if (hn::AllTrue(kTag, hn::Gt(top, score))) continue;

    const auto sum = hn::Iota(kTag, at);
    const auto first = hn::Max(hn::Max(one, hn::Sub(sum, hn::Set(kTag, grid.rows))),
                               hn::ShiftRight<1>(hn::Sub(sum, hn::Set(kTag, grid.band - 1))));
    const auto end = hn::Min(hn::Min(hn::Set(kTag, grid.columns), hn::Sub(sum, one)),
                             hn::ShiftRight<1>(hn::Add(sum, hn::Set(kTag, grid.band))));
    const auto number = hn::Sub(here, first);
    const auto rank =
        hn::IfThenElse(hn::Eq(here, end), hn::Set(kTag, 5),
                       hn::IfThenElseZero(hn::Lt(number, hn::AndNot(three, hn::Sub(end, first))),
                                          hn::Sub(hn::Set(kTag, 4), hn::And(number, three))));
    const auto top_rank = hn::LoadU(kTag, tops.ranks + at);
    const auto wins =
        hn::Or(hn::Gt(score, top), hn::And(hn::Eq(score, top), hn::Gt(rank, top_rank)));
    hn::StoreU(hn::Max(score, top), kTag, tops.scores + at);
    hn::StoreU(hn::IfThenElse(wins, rank, top_rank), kTag, tops.ranks + at);
    hn::StoreU(hn::IfThenElse(wins, here, hn::LoadU(kTag, tops.columns + at)), kTag,
               tops.columns + at);
  }

  Ends& ends = *columns.ends;
  const int complete = grid.complete_after(column, grid.columns);
  for (int sum = grid.complete_after(column - 1, grid.columns) + 1;
       sum <= complete && !ends.dropped; ++sum) {
    ends.visit_top(*columns.rules, {tops.scores[sum], sum - tops.columns[sum], tops.columns[sum]});
  }
}

template <class Score, int kPieces, bool kTraced>
void fill_columns(const Columns<Score>& shared, int done, int last) {
  constexpr hn::ScalableTag<Score> kTag;
  constexpr int kLanes = hn::MaxLanes(kTag);
  const Columns<Score> columns = shared;  // A trace's bytes may alias anything else.
  const Rules rules = *columns.rules;
  const Grid& grid = columns.grid;
  Ends* const ends = columns.ends;
  const int last_place = columns.order.place(grid.rows);
  const bool watches_last_row = rules.free.target_end || rules.mode == AlignMode::extend;
  const std::int64_t column_bytes = TraceShape{kLanes, kPieces * kFlagsPerPiece}.column_bytes(grid);
  Recurrence<Score, kPieces, kTraced> recurrence{rules, columns.order.segments};
  auto best_so_far = hn::Zero(kTag);
  for (int column = done + 1; column <= last; ++column) {
    Score* const cells = columns.cells[column % 2];
    const int first_row = std::max(1, column - grid.band);
    const int last_row = std::min(columns.last_row, column + grid.band);
    if (last_row == column + grid.band) {
      for (int piece = 0; piece < kPieces; ++piece) {
        columns.deletions[piece][last_row - 1] = kLowestScore<Score>;
      }
    }
    const int above = column <= grid.band ? rules.top_border(column) : kLowestScore<Score>;
    cells[-1] = static_cast<Score>(above);
    std::uint8_t* const trace =
        kTraced ? columns.trace + (column - done - 1) * column_bytes : nullptr;
    if (columns.order.striped) {
      const auto best = recurrence.fill_striped(columns, column, above, trace);
      if (columns.best_cells == nullptr) {
        best_so_far = hn::Max(best_so_far, best);
      } else if (!hn::AllFalse(kTag, hn::Gt(best, best_so_far))) {
        best_so_far = hn::MaxOfLanes(kTag, best);
        ends->best.column = column;
        // A call of memcpy would drive every vector out of its register.
        for (int at = 0; at < columns.order.segments * kLanes; at += kLanes) {
          hn::Store(hn::Load(kTag, cells + at), kTag, columns.best_cells + at);
        }
      }
    } else {
      recurrence.fill_in_order(columns, column, first_row - 1, last_row - first_row + 1, above,
                               trace);
    }
    if (ends == nullptr) continue;
    if (last_row == grid.rows && (watches_last_row || column == grid.columns)) {
      ends->edge = better(ends->edge, {cells[last_place], last_row, column});
    }
    if (columns.tops.scores != nullptr) {
      offer_tops(shared, column, first_row, last_row);
      if (ends->dropped) return;
    }
  }
  if (ends != nullptr && rules.local()) {
    ends->best.score = hn::GetLane(hn::MaxOfLanes(kTag, best_so_far));
  }
}

template <class Score>
void fill_in_any_way(const Columns<Score>& columns, int done, int last) {
  const bool traced = columns.trace != nullptr;
  if (columns.rules->pieces == 1) {
    (traced ? fill_columns<Score, 1, true> : fill_columns<Score, 1, false>)(columns, done, last);
  } else {
    (traced ? fill_columns<Score, 2, true> : fill_columns<Score, 2, false>)(columns, done, last);
  }
}

}  // namespace

void fill_16(const Columns<std::int16_t>& columns, int done, int last) {
  fill_in_any_way(columns, done, last);
}

void fill_32(const Columns<std::int32_t>& columns, int done, int last) {
  fill_in_any_way(columns, done, last);
}

int lanes_of(int score_bytes) {
  return score_bytes == 2 ? hn::Lanes(hn::ScalableTag<std::int16_t>())
                          : hn::Lanes(hn::ScalableTag<std::int32_t>());
}

void look_up(const std::int8_t* scores, const std::uint8_t* letters, std::int64_t count,
             std::int8_t* to) {
#if HWY_TARGET == HWY_SCALAR
  for (std::int64_t at = 0; at < count; ++at) {
    to[at] = letters[at] == kNoLetter ? INT8_MIN : scores[letters[at]];
  }
#else
  constexpr hn::ScalableTag<std::int8_t> kTag;
  const auto low = hn::LoadDup128(kTag, scores);
  const auto high = hn::LoadDup128(kTag, scores + 16);
  const auto fifteen = hn::Set(kTag, 15);
  for (std::int64_t at = 0; at < count; at += hn::Lanes(kTag)) {
    const auto letter = hn::LoadU(kTag, reinterpret_cast<const std::int8_t*>(letters + at));
    const auto place = hn::And(letter, fifteen);
    const auto score = hn::IfThenElse(hn::Gt(letter, fifteen), hn::TableLookupBytes(high, place),
                                      hn::TableLookupBytes(low, place));
    hn::StoreU(hn::IfThenElse(hn::Lt(letter, hn::Zero(kTag)), letter, score), kTag, to + at);
  }
#endif
}

}  // namespace gbio::detail::pairwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gbio::detail::pairwise {

int vector_lanes(int score_bytes) { return GBIO_DISPATCH(lanes_of)(score_bytes); }

void look_up_scores(const std::int8_t* scores, const std::uint8_t* letters, std::int64_t count,
                    std::int8_t* to) {
  GBIO_DISPATCH(look_up)(scores, letters, count, to);
}

void fill(const Columns<std::int16_t>& columns, int done, int last) {
  GBIO_DISPATCH(fill_16)(columns, done, last);
}

void fill(const Columns<std::int32_t>& columns, int done, int last) {
  GBIO_DISPATCH(fill_32)(columns, done, last);
}

}  // namespace gbio::detail::pairwise
#endif
