// A lane's part of one row, and the step from its predecessors to it.
#pragma once

#include <array>

#include "kernels/poa/matrix.cuh"

namespace gbio::detail::poa {

// Calls move(index, group) for the parts of `kCount` words that move in one access each. The groups
// of a warp's lanes are adjacent, so that they coalesce and meet no bank conflicts.
template <int kCount, class Pointer, class Move>
GBIO_DEVICE void for_each_group(Pointer row, const Move& move) {
  using Four = std::conditional_t<std::is_same_v<Pointer, Word*>, uint4, const uint4>;
  using Two = std::conditional_t<std::is_same_v<Pointer, Word*>, uint2, const uint2>;
#pragma unroll
  for (int at = 0; at + 4 <= kCount; at += 4) {
    move(at, reinterpret_cast<Four*>(row + at * kLanes)[warp::lane()]);
  }
  constexpr int kRest = kCount / 4 * 4;
  if constexpr (kCount % 4 == 2)
    move(kRest, reinterpret_cast<Two*>(row + kRest * kLanes)[warp::lane()]);
  if constexpr (kCount % 4 == 1) move(kRest, row[kRest * kLanes + warp::lane()]);
}

template <Recurrence kRecurrence, class Cells, int kWords>
class LaneRow {
  using RowCosts = Costs<kRecurrence>;
  static constexpr int kPlanes = RowCosts::kPlanes;
  static constexpr int kLines = RowCosts::kLines;
  static constexpr int kLeft = kWords * (1 + kPlanes);
  using Pairs = std::array<Word, kWords>;

 public:
  static constexpr int kColumns = kWords * Cells::kPerWord;
  static constexpr int kRowWords = row_words(kWords, kPlanes);
  static constexpr int kBandWords = band_words(kWords, kPlanes);

  // Becomes the start row of the lane's columns from `first_column` on.
  GBIO_DEVICE void start(const Team& team, const Matrix& matrix, int first_column) {
    const RowCosts costs{team.settings};
    start(costs, costs.mode(), matrix.bases(team), matrix.length, first_column);
  }
  // The same for any bases, with the borders of any mode.
  GBIO_DEVICE void start(RowCosts costs, PoaMode mode, const std::uint8_t* bases, int length,
                         int first_column) {
    const std::uint8_t* before = bases + first_column - 1;
    const int in_reach = length - first_column;
    const auto base = [&](int place) -> unsigned {
      return place <= in_reach && (place > 0 || first_column > 0) ? before[place] : kNoBase;
    };
    const auto score = [&](int column) {
      return max(costs.start_row(column, mode), Cells::kMinusInfinity);
    };
    clear();
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const int column = first_column + k;
      column_keys_[k] = Cells::column_key(base(k), Cells::kPerWord == 2 ? base(k + kWords) : 0);
      if (reads_table(costs)) {
        column_keys_[k] = base(k) == kNoBase ? PairTable::kNoLetter : costs.letter(base(k));
      }
      words_[k] = Cells::pack(score(column), score(column + kWords));
    }
    words_[kLeft] = Cells::pack(first_column == 0 ? Cells::kMinusInfinity : score(first_column - 1),
                                score(first_column + kWords - 1));
    const int floor = mode == PoaMode::local ? 0 : Cells::kMinusInfinity;
    const bool starts_free = mode == PoaMode::semi_global && first_column == 0;
    floor_ = Cells::splat(floor);
    first_floor_ = Cells::pack(starts_free ? 0 : floor, floor);
    least_highest_ = Cells::splat(in_reach >= 0 ? Cells::kMinusInfinity : Cells::kGreatest);
    // After a shuffle these stay in registers, and are not made again for each row.
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      open_[line] = warp::from(Cells::splat(costs.open(line)), 0);
      if (kPlanes > 0) extend_[line] = warp::from(Cells::splat(costs.extend(line)), 0);
    }
    if (kPlanes == 0) extend_[0] = open_[0];
  }

  // With tilted cells: lets the lane pass on `score` in place of any lower one, and so wait for
  // fewer carries.
  GBIO_DEVICE void ignore_below(int score) {
    least_highest_ = Cells::larger(least_highest_, Cells::splat(score));
  }

  // The recurrence needs only the greatest score of all predecessors in each column.
  GBIO_DEVICE void clear() {
#pragma unroll
    for (Word& word : words_) word = Cells::splat(Cells::kMinusInfinity);
  }
  // Also clears the horizontal gaps.
  GBIO_DEVICE void forget() {
    clear();
#pragma unroll
    for (Word& word : horizontal_) word = Cells::splat(Cells::kMinusInfinity);
  }
  GBIO_DEVICE void load(const Word* row) {
    read(row, [](Word /*own*/, Word other) { return other; });
  }
  GBIO_DEVICE void merge(const Word* row) {
    read(row, [](Word own, Word other) { return Cells::larger(own, other); });
  }

  // Merges what store_for_traceback has stored, if `held`. All lanes must call it.
  GBIO_DEVICE void merge_stored(const Word* slot, bool held) {
    const Word nothing = Cells::splat(Cells::kMinusInfinity);
    Word other[kLeft];
#pragma unroll
    for (int at = 0; at < kLeft; ++at) {
      other[at] = held ? slot[at] : nothing;
      words_[at] = Cells::larger(words_[at], other[at]);
    }
    const Word last = other[kWords - 1];
    words_[kLeft] =
        Cells::larger(words_[kLeft], Cells::entering(from_lane_below(last, nothing), last));
  }

  GBIO_DEVICE void store(Word* row) const {
    for_each_group<kRowWords>(row, [&](int at, auto& group) {
      if constexpr (sizeof group == 16) {
        group = uint4{words_[at], words_[at + 1], words_[at + 2], words_[at + 3]};
      } else if constexpr (sizeof group == 8) {
        group = uint2{words_[at], words_[at + 1]};
      } else {
        group = words_[at];
      }
    });
  }

  // Stores the planes one after another: H, the vertical gaps, then the horizontal ones.
  GBIO_DEVICE void store_for_traceback(Word* slot) const {
    const auto word = [&](int at) {
      if (at < kLeft) return words_[at];
      return at - kLeft < kPlanes * kWords ? horizontal_[at - kLeft] : words_[kLeft];
    };
#pragma unroll
    for (int at = 0; at < kBandWords; at += 4) {
      *reinterpret_cast<uint4*>(slot + at) = {word(at), word(at + 1), word(at + 2), word(at + 3)};
    }
  }

  // The same planes, `pitch` words apart, for lanes of one word whose neighbours lie beside them.
  GBIO_DEVICE void store_planes(Word* cells, int pitch) const {
    static_assert(kWords == 1);
#pragma unroll
    for (int plane = 0; plane <= 2 * kPlanes; ++plane) {
      cells[plane * pitch] = plane < kLeft ? words_[plane] : horizontal_[plane - kLeft];
    }
  }
  GBIO_DEVICE void merge_planes(const Word* cells, int pitch, bool has_left) {
    const Word left = has_left ? cells[-1] : Cells::splat(Cells::kMinusInfinity);
    words_[kLeft] = Cells::larger(words_[kLeft], Cells::entering(left, cells[0]));
#pragma unroll
    for (int plane = 0; plane < kLeft; ++plane) {
      words_[plane] = Cells::larger(words_[plane], cells[plane * pitch]);
    }
  }

  // Turns the merged predecessors into the row whose base has `row_key`.
  GBIO_DEVICE void advance(RowCosts costs, Word row_key, const Boundary& left) {
    const Pairs pairs = pair_scores(costs, row_key);
    if constexpr (RowCosts::kTilted) {
      advance_tilted(pairs, left.score);
    } else {
      step_down(pairs);
      step_right(costs, left);
    }
  }

  GBIO_DEVICE Boundary right_boundary() const {
    Boundary right{Cells::splat_last(words_[kWords - 1]), {}};
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      right.horizontal[line] =
          kPlanes == 0 ? right.score : Cells::splat_last(horizontal_[(line + 1) * kWords - 1]);
    }
    return right;
  }

  GBIO_DEVICE int best() const {
    Word best = words_[0];
#pragma unroll
    for (int k = 1; k < kWords; ++k) best = Cells::larger(best, words_[k]);
    return max(Cells::first(best), Cells::last(best));
  }

  // The best of the lane's columns `from` to `to`, counted from its first.
  GBIO_DEVICE int best_between(int from, int to) const {
    const auto below = [](int column) { return (1U << min(max(column, 0), kColumns)) - 1; };
    const unsigned columns = below(to + 1) & ~below(from);
    Word best = Cells::splat(Cells::kMinusInfinity);
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const Word kept = Cells::pack(-(columns >> k & 1), -(columns >> (k + kWords) & 1));
      best =
          Cells::larger(best, (words_[k] & kept) | (Cells::splat(Cells::kMinusInfinity) & ~kept));
    }
    return columns == 0 ? kNoScore : max(max(Cells::first(best), Cells::last(best)), kNoScore);
  }

 private:
  template <class Combine>
  GBIO_DEVICE void read(const Word* row, const Combine& combine) {
    const auto take = [&](int at, Word word) {
      if (at <= kLeft) words_[at] = combine(words_[at], word);
    };
    for_each_group<kRowWords>(row, [&](int at, auto group) {
      if constexpr (sizeof group == 4) {
        take(at, group);
      } else {
        take(at, group.x);
        take(at + 1, group.y);
      }
      if constexpr (sizeof group == 16) {
        take(at + 2, group.z);
        take(at + 3, group.w);
      }
    });
  }

  // Packed cells have a matrix's scores in the row's key, and a sliding band takes no matrix.
  static GBIO_DEVICE bool reads_table(RowCosts costs) {
    return Cells::kPerWord == 1 && kWords == kWideLaneWords && costs.has_matrix();
  }

  GBIO_DEVICE Pairs pair_scores(RowCosts costs, Word row_key) const {
    Pairs pairs;
    if (reads_table(costs)) {
#pragma unroll
      for (int k = 0; k < kWords; ++k) {
        pairs[k] = costs.in_table(row_key, column_keys_[k]) + costs.tilt();
      }
      return pairs;
    }
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      pairs[k] = Cells::pair_score(row_key, column_keys_[k], costs.match(), costs.mismatch());
    }
    return pairs;
  }

  static GBIO_DEVICE Word from_lane_below(Word word, Word boundary) {
    const Word below = warp::from_below(word, 1);
    return warp::lane() == 0 ? boundary : below;
  }

  GBIO_DEVICE void advance_tilted(const Pairs& pairs, Word boundary) {
    const Word gap = open_[0];
    Word diagonal = words_[kLeft];
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const Word above = words_[k];
      const Word gaps = k == 0 ? Cells::add(above, gap) : Cells::add_max(above, gap, words_[k - 1]);
      words_[k] = Cells::add_max(diagonal, pairs[k], gaps);
      diagonal = above;
    }
    // A running maximum seldom crosses a whole lane, so one shuffle nearly always settles it.
    // Words with equal halves compare like their scores.
    Word highest = Cells::splat_larger(words_[kWords - 1], least_highest_);
    Word carry = from_lane_below(highest, boundary);
#pragma unroll 1
    while (warp::any(static_cast<int>(carry) > static_cast<int>(highest))) {
      highest = Cells::larger(highest, carry);
      carry = from_lane_below(highest, boundary);
    }
    words_[kLeft] = Cells::larger(carry, Cells::entering(carry, words_[kWords - 1]));
#pragma unroll
    for (int k = 0; k < kWords; ++k) words_[k] = Cells::larger(words_[k], words_[kLeft]);
  }

  // Leaves in H the best of all moves but the horizontal one.
  GBIO_DEVICE void step_down(const Pairs& pairs) {
    Word diagonal = words_[kLeft];
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const Word above = words_[k];
      Word best = k == 0 ? first_floor_ : floor_;
      best = Cells::add_max(diagonal, pairs[k], best);
      if (kPlanes == 0) best = Cells::add_max(above, open_[0], best);
#pragma unroll
      for (int line = 0; line < kPlanes; ++line) {
        Word& vertical = words_[(line + 1) * kWords + k];
        vertical = Cells::add(vertical, extend_[line]);
        vertical = Cells::add_max(above, open_[line], vertical);
        best = Cells::larger(best, vertical);
      }
      words_[k] = best;
      diagonal = above;
    }
  }

  // For each line, Y[j] = max(H[j], Y[j - 1] + extend), and a gap into column j + 1 scores
  // Y[j] + open. No best gap opens from another gap, so H may lack the horizontal ones here.
  GBIO_DEVICE void step_right(RowCosts costs, const Boundary& left) {
    Word running[kLines];
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      running[line] = entering_gap(costs, line, Cells::last(left.horizontal[line]));
    }
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const Word own = words_[k];
#pragma unroll
      for (int line = 0; line < kLines; ++line) {
        words_[k] = Cells::add_max(running[line], open_[line], words_[k]);
        running[line] = Cells::add_max(running[line], extend_[line], own);
        horizontal_[line * kWords + k] = running[line];
      }
    }
    const Word last = words_[kWords - 1];
    words_[kLeft] = Cells::entering(from_lane_below(last, left.score), last);
  }

  // Y in the columns to the left of the lane's first word.
  GBIO_DEVICE Word entering_gap(RowCosts costs, int line, int boundary) const {
    const int extend = costs.extend(line);
    Word ends = words_[0];
#pragma unroll
    for (int k = 1; k < kWords; ++k) ends = Cells::add_max(ends, extend_[line], words_[k]);
    int leaving = max(Cells::last(ends), Cells::first(ends) + kWords * extend);
    if (warp::lane() == 0) leaving = max(leaving, boundary + kColumns * extend);
#pragma unroll
    for (int distance = 1; distance < kLanes; distance *= 2) {
      leaving = max(leaving, warp::from_below(leaving, distance) + distance * kColumns * extend);
    }
    const int entering = static_cast<int>(from_lane_below(leaving, boundary));
    return Cells::pack(entering, max(Cells::first(ends), entering + kWords * extend));
  }

  Word words_[kRowWords];
  Word horizontal_[kLines * kWords];
  Word column_keys_[kWords];
  Word open_[kLines];
  Word extend_[kLines];
  Word floor_;
  Word first_floor_;
  Word least_highest_;  // Lanes past the sequence's end never wait for a carry.
};

}  // namespace gbio::detail::poa
