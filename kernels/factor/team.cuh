// The threads that work on one entry: some adjacent lanes of a warp, or a whole block.
//
// All teams of a warp must reach each collective together. Every collective but `sum_down` and
// `any_team` also orders the team's memory accesses.
#pragma once

#include "kernels/common/pack.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/factor/launch.hpp"
#include "kernels/factor/matrix.hpp"

namespace gbio::detail::factor {

GBIO_DEVICE int log2_of(int power) { return __popc(power - 1); }

// Applies a shuffle to each word of a value.
template <class Value, class Shuffle>
GBIO_DEVICE Value by_words(const Value& value, const Shuffle& shuffle) {
  auto words = bit_cast<Pack<unsigned, sizeof(Value) / 4>>(value);
#pragma unroll
  for (unsigned& word : words.items) word = shuffle(word);
  return bit_cast<Value>(words);
}

class Team {
 public:
  // `threads` is a power of two. A team of several warps uses the first kTeamBytes of the block's
  // shared memory.
  GBIO_DEVICE explicit Team(int threads)
      : size(threads), rank(static_cast<int>(threadIdx.x) & (threads - 1)) {}

  const int size, rank;

  // Which of the block's teams this is.
  GBIO_DEVICE int index() const { return static_cast<int>(threadIdx.x) >> log2_of(size); }

  GBIO_DEVICE void sync() const {
    if (is_wide()) {
      __syncthreads();
    } else {
      warp::sync();
    }
  }

  // Whether a condition, on which each team agrees, holds for any team of the warp.
  GBIO_DEVICE bool any_team(bool condition) const { return warp::any(condition); }

  // Gives each column as many threads as can be spared.
  GBIO_DEVICE Split split(int cols) const {
    const int down = max(1, min(size >> (32 - __clz(max(cols, 1) - 1)), warp::kLanes));
    const int width = lanes() >> log2_of(down);
    const int lane = rank % warp::kLanes;
    return {rank / warp::kLanes * width + (lane & (width - 1)), size >> log2_of(down),
            lane >> log2_of(width), down};
  }

  // For columns of quads: eight lanes that go down one of them use every bank once.
  GBIO_DEVICE Split strips() const { return {rank / 8, (size + 7) / 8, rank % 8, min(size, 8)}; }

  template <class Value>
  GBIO_DEVICE Value sum(const Value& value) {
    const auto add = [](const Value& a, const Value& b) { return a + b; };
    return over_warps(over_lanes(value, 1, add), add);
  }

  // The sum over the threads of one column.
  template <class Value>
  GBIO_DEVICE Value sum_down(const Value& value, const Split& split) const {
    return over_lanes(value, lanes() >> log2_of(split.down),
                      [](const Value& a, const Value& b) { return a + b; });
  }

  template <class K>
  GBIO_DEVICE K maximum(K key) {
    const auto greater = [](K a, K b) { return a > b ? a : b; };
    return over_warps(over_lanes(key, 1, greater), greater);
  }

  // The row of the best candidate.
  template <class K>
  GBIO_DEVICE int winner(Candidate<K> own) {
    const auto better = [](const Candidate<K>& a, const Candidate<K>& b) {
      return a.beats(b) ? a : b;
    };
    if (size >= warp::kLanes) return over_warps(best_of_warp(own), better).row;
#pragma unroll 1
    for (int mask = 1; mask < size; mask *= 2) {
      own = better(own, {warp::from_xor(own.key, mask), warp::from_xor(own.row, mask)});
    }
    warp::sync();
    return own.row;
  }

  template <class Value>
  GBIO_DEVICE Value from_first(const Value& value) {
    const int first = warp::lane() & -lanes();
    return over_warps(by_words(value, [&](unsigned word) { return warp::from(word, first); }),
                      [](const Value& a, const Value&) { return a; });
  }

  template <class K>
  GBIO_DEVICE static Candidate<K> best_of_warp(const Candidate<K>& own) {
    K key = 0;
    if constexpr (sizeof(K) == 4) {
      key = warp::maximum(own.key);
    } else {
      constexpr unsigned kSign = 0x80000000U;
      const int high = warp::maximum(static_cast<int>(own.key >> 32));
      const unsigned own_low = own.key >> 32 == high ? static_cast<unsigned>(own.key) : 0;
      const unsigned low = warp::maximum(static_cast<int>(own_low ^ kSign)) ^ kSign;
      key = static_cast<K>(static_cast<std::uint64_t>(high) << 32 | low);
    }
    return {key, warp::minimum(own.key == key ? own.row : std::numeric_limits<int>::max())};
  }

 private:
  GBIO_DEVICE bool is_wide() const { return size > warp::kLanes; }
  GBIO_DEVICE int lanes() const { return min(size, warp::kLanes); }

  template <class Value, class Combine>
  GBIO_DEVICE Value over_lanes(Value value, int distance, const Combine& combine) const {
#pragma unroll 1
    for (int mask = distance; mask < lanes(); mask *= 2) {
      value = combine(value,
                      by_words(value, [&](unsigned word) { return warp::from_xor(word, mask); }));
    }
    return value;
  }

  // Two places take turns, so that a fast warp cannot overwrite what a slow one has yet to read.
  template <class Value, class Combine>
  GBIO_DEVICE Value over_warps(Value value, const Combine& combine) {
    static_assert(sizeof(Value) * kMaxThreads / warp::kLanes <= kTeamBytes / 2);
    if (!is_wide()) {
      warp::sync();
      return value;
    }
    turn_ ^= kTeamBytes / 2;
    auto* posted = reinterpret_cast<Value*>(dynamic_shared<char>() + turn_);
    if (warp::lane() == 0) posted[rank / warp::kLanes] = value;
    __syncthreads();
    value = posted[0];
#pragma unroll 1
    for (int other = 1; other < size / warp::kLanes; ++other) value = combine(value, posted[other]);
    return value;
  }

  int turn_ = 0;
};

}  // namespace gbio::detail::factor
