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

// The lanes that share a row of a strip.
struct WholeWarp {
  static GBIO_DEVICE bool is_first() { return warp::lane() == 0; }
  // A lane with too few below it gets the value of itself or of the first one.
  template <class T>
  static GBIO_DEVICE T from_below(T value, int distance) {
    return warp::from_below(value, distance);
  }

  // Of `boundary` and all lanes below this one. A running maximum seldom crosses a whole lane, so
  // one shuffle nearly always settles it. Words with equal halves compare like their scores.
  template <class Cells>
  static GBIO_DEVICE Word highest_below(Word highest, Word boundary) {
    const auto passed_on = [&] {
      const Word below = from_below(highest, 1);
      return is_first() ? boundary : below;
    };
    Word carry = passed_on();
#pragma unroll 1
    while (warp::any(static_cast<int>(carry) > static_cast<int>(highest))) {
      highest = Cells::larger(highest, carry);
      carry = passed_on();
    }
    return carry;
  }
};

// What a lane uses in every row, as words of cells.
template <int kLines>
struct StepConstants {
  Word open[kLines];
  Word extend[kLines];
  Word floor;
  Word first_floor;
  Word least_highest;  // Lanes past the sequence's end never wait for a carry.
};

template <Recurrence kRecurrence, class Cells, int kWords>
class LaneRow {
  template <Recurrence, class, int>
  friend class LaneRow;

  using RowCosts = Costs<kRecurrence>;
  static constexpr int kPlanes = RowCosts::kPlanes;
  static constexpr int kLines = RowCosts::kLines;
  static constexpr int kLeft = kWords * (1 + kPlanes);
  static constexpr int kPlaneWords = kWords * (1 + 2 * kPlanes);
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
    steps_.floor = Cells::splat(floor);
    steps_.first_floor = Cells::pack(starts_free ? 0 : floor, floor);
    steps_.least_highest = Cells::splat(in_reach >= 0 ? Cells::kMinusInfinity : Cells::kGreatest);
    // After a shuffle these stay in registers, and are not made again for each row.
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      steps_.open[line] = warp::from(Cells::splat(costs.open(line)), 0);
      if (kPlanes > 0) steps_.extend[line] = warp::from(Cells::splat(costs.extend(line)), 0);
    }
    if (kPlanes == 0) steps_.extend[0] = steps_.open[0];
  }

  // Takes as much of another row as both have room for. The compiler keeps it in the same
  // registers.
  template <class OtherCells, int kOtherWords>
  GBIO_DEVICE void take(const LaneRow<kRecurrence, OtherCells, kOtherWords>& other) {
    constexpr int kCommon = std::min(kWords, kOtherWords);
#pragma unroll
    for (int at = 0; at <= kCommon * (1 + kPlanes); ++at) words_[at] = other.words_[at];
#pragma unroll
    for (int k = 0; k < kCommon; ++k) column_keys_[k] = other.column_keys_[k];
    steps_ = other.steps_;
  }

  // The recurrence needs only the greatest score of all predecessors in each column.
  GBIO_DEVICE void clear() {
#pragma unroll
    for (Word& word : words_) word = Cells::kNothing;
  }
  // Also clears the horizontal gaps.
  GBIO_DEVICE void forget() {
    clear();
#pragma unroll
    for (Word& word : horizontal_) word = Cells::kNothing;
  }
  GBIO_DEVICE void load(const Word* row) {
    read(row, [](Word /*own*/, Word other) { return other; });
  }
  GBIO_DEVICE void merge(const Word* row) {
    read(row, [](Word own, Word other) { return Cells::larger(own, other); });
  }

  // Merges what store_for_traceback has stored, if `held`. All lanes must call it.
  GBIO_DEVICE void merge_stored(const Word* slot, bool held) {
    const Word nothing = Cells::kNothing;
    Word other[kLeft];
#pragma unroll
    for (int at = 0; at < kLeft; ++at) {
      other[at] = held ? slot[at] : nothing;
      words_[at] = Cells::larger(words_[at], other[at]);
    }
    const Word last = other[kWords - 1];
    words_[kLeft] = Cells::larger(
        words_[kLeft], Cells::entering(from_lane_below(last, nothing, WholeWarp{}), last));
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

  // The same planes without padding, for the lanes of a box. Their slots lie beside each other.
  GBIO_DEVICE void store_planes(Word* slot) const {
    static_assert(kWords == 2);
#pragma unroll
    for (int at = 0; at < kPlaneWords; at += 2) {
      const Word* words = at < kLeft ? words_ + at : horizontal_ + (at - kLeft);
      *reinterpret_cast<uint2*>(slot + at) = {words[0], words[1]};
    }
  }
  GBIO_DEVICE void merge_planes(const Word* slot, bool has_left) {
    Word left = Cells::kNothing;
    if (has_left) left = slot[kWords - 1 - kPlaneWords];
#pragma unroll
    for (int at = 0; at < kLeft; at += 2) {
      const uint2 other = *reinterpret_cast<const uint2*>(slot + at);
      words_[at] = Cells::larger(words_[at], other.x);
      words_[at + 1] = Cells::larger(words_[at + 1], other.y);
      if (at == 0) words_[kLeft] = Cells::larger(words_[kLeft], Cells::entering(left, other.y));
    }
  }

  // Turns the merged predecessors into the row whose base has `row_key`.
  template <class Lanes = WholeWarp>
  GBIO_DEVICE void advance(RowCosts costs, Word row_key, const Boundary& left,
                           const Lanes& lanes = {}) {
    const Pairs pairs = pair_scores(costs, row_key);
    if constexpr (RowCosts::kTilted) {
      advance_tilted(pairs, left.score, lanes);
    } else {
      step_down(pairs);
      step_right(costs, left, lanes);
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
    Word best = Cells::kNothing;
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const Word kept = Cells::pack(-(columns >> k & 1), -(columns >> (k + kWords) & 1));
      best = Cells::larger(best, (words_[k] & kept) | (Cells::kNothing & ~kept));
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
        pairs[k] = costs.in_table(row_key, column_keys_[k]) + costs.lift();
      }
      return pairs;
    }
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      pairs[k] = Cells::pair_score(row_key, column_keys_[k], costs.lifted_match(),
                                   costs.lifted_mismatch());
    }
    return pairs;
  }

  template <class Lanes>
  static GBIO_DEVICE Word from_lane_below(Word word, Word boundary, const Lanes& lanes) {
    const Word below = lanes.from_below(word, 1);
    return lanes.is_first() ? boundary : below;
  }

  // The first loop works out each score less one gap, so that neither gap needs an addition, and
  // the pairs are lifted by two. The second loop adds the gap along with taking the carry. A plain
  // addition runs beside the maxima, on another unit.
  template <class Lanes>
  GBIO_DEVICE void advance_tilted(const Pairs& pairs, Word boundary, const Lanes& lanes) {
    const Word gap = steps_.open[0];
    Word diagonal = words_[kLeft];
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const Word above = words_[k];
      words_[k] = k == 0 ? Cells::add_max(diagonal, pairs[k], above)
                         : Cells::largest(above, words_[k - 1], Cells::add(diagonal, pairs[k]));
      diagonal = above;
    }
    const Word last = Cells::add(words_[kWords - 1], gap);
    const Word highest = Cells::splat_larger(last, steps_.least_highest);
    const Word carry = lanes.template highest_below<Cells>(highest, boundary);
    words_[kLeft] = Cells::larger(carry, Cells::entering(carry, last));
#pragma unroll
    for (int k = 0; k < kWords; ++k) words_[k] = Cells::add_max(words_[k], gap, words_[kLeft]);
  }

  // Leaves in H the best of all moves but the horizontal one.
  GBIO_DEVICE void step_down(const Pairs& pairs) {
    Word diagonal = words_[kLeft];
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const Word above = words_[k];
      Word best = k == 0 ? steps_.first_floor : steps_.floor;
      best = Cells::add_max(diagonal, pairs[k], best);
      if (kPlanes == 0) best = Cells::add_max(above, steps_.open[0], best);
#pragma unroll
      for (int line = 0; line < kPlanes; ++line) {
        Word& vertical = words_[(line + 1) * kWords + k];
        vertical = Cells::add(vertical, steps_.extend[line]);
        vertical = Cells::add_max(above, steps_.open[line], vertical);
        best = Cells::larger(best, vertical);
      }
      words_[k] = best;
      diagonal = above;
    }
  }

  // For each line, Y[j] = max(H[j], Y[j - 1] + extend), and a gap into column j + 1 scores
  // Y[j] + open. No best gap opens from another gap, so H may lack the horizontal ones here.
  template <class Lanes>
  GBIO_DEVICE void step_right(RowCosts costs, const Boundary& left, const Lanes& lanes) {
    Word running[kLines];
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      running[line] = entering_gap(costs, line, Cells::last(left.horizontal[line]), lanes);
    }
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      const Word own = words_[k];
#pragma unroll
      for (int line = 0; line < kLines; ++line) {
        words_[k] = Cells::add_max(running[line], steps_.open[line], words_[k]);
        running[line] = Cells::add_max(running[line], steps_.extend[line], own);
        horizontal_[line * kWords + k] = running[line];
      }
    }
    const Word last = words_[kWords - 1];
    words_[kLeft] = Cells::entering(from_lane_below(last, left.score, lanes), last);
  }

  // Y in the columns to the left of the lane's first word.
  template <class Lanes>
  GBIO_DEVICE Word entering_gap(RowCosts costs, int line, int boundary, const Lanes& lanes) const {
    const int extend = costs.extend(line);
    Word ends = words_[0];
#pragma unroll
    for (int k = 1; k < kWords; ++k) ends = Cells::add_max(ends, steps_.extend[line], words_[k]);
    int leaving = max(Cells::last(ends), Cells::first(ends) + kWords * extend);
    if (lanes.is_first()) leaving = max(leaving, boundary + kColumns * extend);
#pragma unroll
    for (int distance = 1; distance < kLanes; distance *= 2) {
      leaving = max(leaving, lanes.from_below(leaving, distance) + distance * kColumns * extend);
    }
    const int entering = static_cast<int>(from_lane_below(leaving, boundary, lanes));
    return Cells::pack(entering, max(Cells::first(ends), entering + kWords * extend));
  }

  Word words_[kRowWords];
  Word horizontal_[kLines * kWords];
  Word column_keys_[kWords];
  StepConstants<kLines> steps_;
};

}  // namespace gbio::detail::poa
