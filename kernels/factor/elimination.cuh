// Gaussian elimination with partial pivoting, on rows in the registers of a team of lanes.
//
// Rows never move between registers. Each keeps track of the *place* that the exchanges have given
// it, so the pivots are LAPACK's even among equal candidates. A row is *open* until it becomes a
// pivot's.
#pragma once

#include "kernels/factor/team.cuh"

namespace gbio::detail::factor {

// The greatest or least of the values of all slots and lanes of a team.
template <bool kGreatest, int kTeam, class Integer, int kSlots>
GBIO_DEVICE Integer extreme_of_team(const Integer (&values)[kSlots]) {
  const auto better = [](Integer a, Integer b) { return kGreatest ? max(a, b) : min(a, b); };
  Integer value = values[0];
#pragma unroll
  for (int s = 1; s < kSlots; ++s) value = better(value, values[s]);
#if __CUDA_ARCH__ >= 800
  if constexpr (kTeam == warp::kLanes) {
    return kGreatest ? __reduce_max_sync(warp::kAllLanes, value)
                     : __reduce_min_sync(warp::kAllLanes, value);
  } else
#endif
  {
#pragma unroll
    for (int mask = 1; mask < kTeam; mask *= 2) value = better(value, warp::from_xor(value, mask));
    return value;
  }
}

template <class T, int kTeam, int kSlots, int kColumns>
class Elimination {
 public:
  T rows[kSlots][kColumns];

  // A row of slot s starts at a place of at least s * kTeam. A slot that is not `used` may hold
  // anything.
  GBIO_DEVICE void start(int slot, int place, bool used) {
    tags_[slot] = used ? place * kPlace + lane_ : -1;
  }

  GBIO_DEVICE bool is_open(int slot) const { return tags_[slot] >= 0; }
  GBIO_DEVICE int place_of(int slot) const {
    return is_open(slot) ? source_of(slot) : ~tags_[slot] >> kStepShift;
  }
  // Where a row was when it became a pivot's, or where an open one is.
  GBIO_DEVICE int source_of(int slot) const { return (tags_[slot] & (kStep - 1)) / kPlace; }

  // Gives place k to the pivot of column k, and turns the rest of that column into multipliers.
  GBIO_DEVICE void eliminate(int k) {
    const auto [pivot_tag, key] = find_pivot(k);
    T pivot_row[kColumns];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const bool is_pivot = tags_[s] == pivot_tag;
#pragma unroll
      for (int j = 0; j < kColumns; ++j) {
        if (j >= k) pivot_row[j] = s == 0 || is_pivot ? rows[s][j] : pivot_row[j];
      }
      // The row at place k is one of the first k + 1.
      if (s * kTeam <= k && tags_[s] == k * kPlace + lane_)
        tags_[s] = (pivot_tag & -kPlace) | lane_;
      if (is_pivot) tags_[s] = pivot_tag - (k + 1) * kStep;
    }
    const auto from_pivot = [source = pivot_tag](auto value) {
      if (kTeam == 1) return value;
      return by_words(value, [&](unsigned word) { return warp::from(word, source); });
    };
    // The pivot's magnitude is known long before its sign. A pivot of 0 has only zeros below it.
    const T shift = Scale<T>::of(key).inverse;
    const T size = moderate_reciprocal(key == 0 ? 1 : bit_cast<T>(key) * shift);
    const T inverse = from_pivot(high_word(pivot_row[k])) < 0 ? -size : size;
    T multipliers[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      multipliers[s] = is_open(s) ? rows[s][k] * shift * inverse : 0;
      if (is_open(s)) rows[s][k] = multipliers[s];
    }
#pragma unroll
    for (int j = 0; j < kColumns; ++j) {
      if (j <= k) continue;
      const T above = from_pivot(pivot_row[j]);
#pragma unroll
      for (int s = 0; s < kSlots; ++s) rows[s][j] -= multipliers[s] * above;
    }
  }

 private:
  // An open row's tag is its place times kPlace, plus its lane. The pivot of column k has k + 1
  // times kStep less than it last had. Flags would cost many more instructions.
  static constexpr int kPlace = warp::kLanes;
  static constexpr int kStepShift = 16;
  static constexpr int kStep = 1 << kStepShift;

  static constexpr bool kHasLow = sizeof(T) == 8;  // Whether a number has a second word.

  GBIO_DEVICE static int high_word(T value) {
    return static_cast<int>(bit_cast<Key<T>>(value) >> (kHasLow ? 32 : 0));
  }

  struct Pivot {
    int tag;
    Key<T> key;
  };

  // The first open row with the largest element in column k. A NaN is largest.
  GBIO_DEVICE Pivot find_pivot(int k) const {
    int highs[kSlots], tags[kSlots];
    unsigned lows[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      // With the tag's sign, only an open row's is positive.
      const auto high = bit_cast<float>(high_word(rows[s][k]));
      highs[s] = bit_cast<int>(std::copysign(high, bit_cast<float>(tags_[s])));
    }
    const int high = extreme_of_team<true, kTeam>(highs);
    const auto low_of = [&](int s) {
      return kHasLow ? static_cast<unsigned>(key_of(rows[s][k])) : 0;
    };
#pragma unroll
    for (int s = 0; s < kSlots; ++s) lows[s] = highs[s] == high ? low_of(s) : 0;
    const unsigned low = kHasLow ? extreme_of_team<true, kTeam>(lows) : 0;
#pragma unroll
    for (int s = 0; s < kSlots; ++s)
      tags[s] = highs[s] == high && low_of(s) == low ? tags_[s] : kStep;
    const auto key = static_cast<Key<T>>(kHasLow ? std::int64_t{high} << 32 | low : high);
    return {extreme_of_team<false, kTeam>(tags), key};
  }

  // For a team of one thread, a constant lets the compiler work out the first tags.
  const int lane_ = kTeam == 1 ? 0 : warp::lane();
  int tags_[kSlots];
};

// The position of the first zero on the diagonal, counted from 1, or 0.
template <int kTeam, int kSlots, class T>
GBIO_DEVICE int first_zero_of_team(const Tile<T>& a, int order) {
  int rows[kSlots];
#pragma unroll
  for (int s = 0; s < kSlots; ++s) {
    const int i = min(s * kTeam + warp::lane() % kTeam, order - 1);
    rows[s] = a(i, i) == 0 ? i : order;
  }
  const int row = extreme_of_team<false, kTeam>(rows);
  return row == order ? 0 : row + 1;
}

}  // namespace gbio::detail::factor
