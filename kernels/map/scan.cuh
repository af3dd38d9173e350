// The search for an anchor's parent, 32 candidates at a time.
#pragma once

#include <climits>

#include "kernels/map/crew.cuh"

namespace gbio::detail::map {

constexpr int kNoOffer = INT_MIN;

// The first index from `begin` up to `end` at which `is_before` no longer holds. By one thread.
template <class IsBefore>
GBIO_DEVICE int partition_point(int begin, int end, IsBefore is_before) {
  while (begin < end) {
    const int middle = begin + (end - begin) / 2;
    if (is_before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

// The first of the sorted anchors from `begin` on that has the strand and target of the one at
// `index`, and lies at most `reach` before it.
GBIO_DEVICE int first_in_reach(const Anchor* anchors, int begin, int index, int reach) {
  const Anchor own = anchors[index];
  const std::uint64_t least = own.target_word - min(reach, own.x());
  return partition_point(begin, index,
                         [&](int other) { return anchors[other].target_word < least; });
}

// A scan counts the candidates that lose and are parents of earlier candidates, less those that
// win, and stops when that exceeds a limit. Being such a parent does not depend on who wins, and
// few win, so the lanes between two winners are counted at once. All lanes hold the same state.
struct WarpScan {
  Link link;
  int skips = 0;

  // Candidates come in the order of the lanes. Returns the lane at which the scan stops, or 32.
  GBIO_DEVICE int take(int candidate, int offer, unsigned parents, int max_skip) {
    for (;;) {
      const unsigned better = warp::ballot(offer > link.score);
      const unsigned losers = (better & -better) - 1;
      const unsigned skipped = parents & losers;
      if (__popc(skipped) > max_skip - skips) {
        return __popc(warp::ballot(warp::count_below(skipped) <= max_skip - skips)) - 1;
      }
      skips += __popc(skipped);
      if (better == 0) return warp::kLanes;
      const int winner = __popc(losers);
      link = {warp::from(offer, winner), warp::from(candidate, winner)};
      skips = max(skips - 1, 0);
      parents &= ~(2 * losers + 1);
    }
  }

  // The same for candidates in memory.
  template <class Marks>
  GBIO_DEVICE int take_marking(bool fits, int candidate, const Jump& jump, int span,
                               const Link* links, const Marks& marks, const Rules& rules) {
    const Link theirs = fits ? links[candidate] : Link{0, kNoParent};
    marks.set(theirs.parent);
    warp::sync();
    const bool is_parent = fits && marks.has(candidate);
    const int offer = fits ? theirs.score + jump.gain(span) - rules.cost(jump.gap()) : kNoOffer;
    return take(candidate, offer, warp::ballot(is_parent), rules.max_skip);
  }
};

// The marks that a scan leaves on parents, while no other scans the piece: its own anchor's index.
struct StampMarks {
  int* stamps;
  int anchor;

  GBIO_DEVICE void set(int parent) const {
    if (parent != kNoParent) stamps[parent] = anchor;
  }
  GBIO_DEVICE bool has(int candidate) const { return stamps[candidate] == anchor; }
};

// The same where the warps of a block scan at once. Each has a bit for each anchor of its window,
// in shared memory if they fit, and otherwise in its share of the piece's stamps.
class BitMarks {
 public:
  static constexpr int kSharedWords = 160;

  GBIO_DEVICE BitMarks(unsigned* shared, int* stamps, const Task& piece, int oldest, int end)
      : words_(shared), oldest_(oldest) {
    const int words = (end - oldest) / 32 + 1;
    if (words > kSharedWords) {
      words_ = reinterpret_cast<unsigned*>(stamps) + piece.begin +
               warp_in_block() * (piece.size / 32 + 1);
    }
    warp::sync();
    for (int word = warp::lane(); word < words; word += warp::kLanes) words_[word] = 0;
    warp::sync();
  }

  GBIO_DEVICE void set(int parent) const {
    const int bit = parent - oldest_;
    if (bit >= 0) atomicOr(words_ + (bit >> 5), 1U << (bit & 31));
  }
  GBIO_DEVICE bool has(int candidate) const {
    const int bit = candidate - oldest_;
    return (static_cast<volatile unsigned*>(words_)[bit >> 5] >> (bit & 31) & 1) != 0;
  }

 private:
  unsigned* words_;
  int oldest_;
};

}  // namespace gbio::detail::map
