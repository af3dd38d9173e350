// Words of two scores, and the groups of lanes that share a pair.
#pragma once

#include "kernels/common/permute.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/pairwise/kernels.hpp"

namespace gbio::detail::pairwise {

GBIO_DEVICE Word pack(int low, int high) { return __byte_perm(low, high, 0x5410); }
GBIO_DEVICE Word splat(int value) { return pack(value, value); }
GBIO_DEVICE int half_of(Word word, int half) {
  return static_cast<int>(word >> 16 * half & 0xFFFF);
}

// The score that equals the low half of `bits` modulo 2^16, and is nearest to `near`.
GBIO_DEVICE int unwrap(Word bits, int near) {
  return near + static_cast<std::int16_t>(bits - static_cast<Word>(near));
}

// Sets the top bit of each half in which `a - b + bias >= 0`, given `threshold(bias)`.
GBIO_DEVICE Word compare(Word a, Word b, Word threshold) { return a - b + threshold; }

// Fills each half with its top bit.
GBIO_DEVICE Word spread(Word word) { return permute_with_signs(word, 0, 0xBB99); }
GBIO_DEVICE Word select(Word mask, Word set, Word clear) { return (set & mask) | (clear & ~mask); }

// Adjacent lanes. Lanes that are left over form a group without a pair. The whole warp must reach
// each collective.
struct Group {
  int lanes;
  int index;
  int rank;

  GBIO_DEVICE explicit Group(int size)
      : lanes(size), index(warp::lane() / size), rank(warp::lane() % size) {}

  GBIO_DEVICE bool leads() const { return rank == 0; }
  GBIO_DEVICE bool ends() const { return rank == lanes - 1; }
  GBIO_DEVICE int leader() const { return warp::lane() - rank; }

  template <class T>
  GBIO_DEVICE T from(T value, int source) const {
    return warp::from(value, (leader() + source) % warp::kLanes);
  }
  GBIO_DEVICE unsigned ballot(bool vote) const {
    return warp::ballot(vote) >> leader() & warp::kAllLanes >> (warp::kLanes - lanes);
  }
  GBIO_DEVICE int inclusive_sum(int value) const {
    for (int distance = 1; distance < lanes; distance *= 2) {
      const int below = warp::from_below(value, distance);
      if (rank >= distance) value += below;
    }
    return value;
  }
  GBIO_DEVICE Cell best(Cell cell) const {
    for (int distance = 1; distance < lanes; distance *= 2) {
      const int source = rank + distance - (rank + distance < lanes ? 0 : lanes);
      cell = better(cell,
                    {from(cell.score, source), from(cell.row, source), from(cell.column, source)});
    }
    return cell;
  }
};

// A row between two strips. An entry has a word for each piece. The first holds the cell's score
// and the insertion that leaves it; the second has its insertion in the high half too.
template <int kPieces>
struct alignas(4 * kPieces) RowEntry {
  Word words[kPieces];
};

template <int kPieces>
GBIO_DEVICE RowEntry<kPieces>* entries_of(RowHeader* row) {
  return reinterpret_cast<RowEntry<kPieces>*>(row + 1);
}

// The best cell of an anti-diagonal has the greatest key.
struct TopKey {
  using Bits = long long;
  static constexpr Bits kNone = INT64_MIN;
  static constexpr int kNumberBits = 28;

  static GBIO_DEVICE Bits of(int score, const AntiDiagonal& line, int number) {
    return score * (Bits{1} << 32) + (((line.rank(number) + 1) << kNumberBits) - 1 - number);
  }
  static GBIO_DEVICE Cell cell(Bits key, const AntiDiagonal& line, int sum) {
    const int column = line.first_column + static_cast<int>(~key & ((1 << kNumberBits) - 1));
    return {static_cast<int>(key >> 32), sum - column, column};
  }
};

// One pair's pass over one strip. A group that has nothing to do has no columns.
struct StripJob {
  const char* query = nullptr;
  const char* target = nullptr;
  Strips strips;
  int row_above = 0;
  int last_column = -1;
  int anchor = 0;
  RowHeader* above = nullptr;
  RowHeader* below = nullptr;  // It may be `above`.
  uint4* trace = nullptr;
  TopKey::Bits* tops = nullptr;
  bool searching = false;
  int score_to_beat = 0;  // In local mode.

  GBIO_DEVICE bool active() const { return last_column >= 0; }
};

// The parts of a warp's shared memory. Only the codes are shared between lanes.
struct WarpTables {
  static GBIO_DEVICE std::uint8_t* codes() { return dynamic_shared<std::uint8_t>(); }
  // The scores of a letter against the rows of one of this lane's runs.
  static GBIO_DEVICE uint4& profile(int letter, int half) {
    return dynamic_shared<uint4>()[kCodeBytes / 16 + (2 * letter + half) * warp::kLanes +
                                   warp::lane()];
  }
  static GBIO_DEVICE const uint4* profile_of(int byte) {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(&profile(0, 0));
    return reinterpret_cast<const uint4*>(first + codes()[byte] * kProfileBytes);
  }
  static GBIO_DEVICE Word& snapshot(int letters, int row) {
    auto* const all = dynamic_shared<std::uint8_t>() + shared_bytes(letters, false);
    return reinterpret_cast<Snapshot*>(all)[warp::lane()][row];
  }
};

}  // namespace gbio::detail::pairwise
