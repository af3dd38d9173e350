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

// Several of those searches at once, so that their loads overlap. Search s looks for the first
// word_at(index) that is not below `bounds[s]`, up to `end`, at which a word can be read too.
template <int kSearches, class WordAt>
GBIO_DEVICE void lower_bounds(int (&begins)[kSearches], int end,
                              const std::uint64_t (&bounds)[kSearches], WordAt word_at) {
  int ends[kSearches];
  for (int& own : ends) own = end;
  for (bool is_open = true; is_open;) {
    is_open = false;
#pragma unroll
    for (int search = 0; search < kSearches; ++search) {
      const int middle = begins[search] + (ends[search] - begins[search]) / 2;
      const bool is_before = (word_at(middle) < bounds[search]) & (middle < ends[search]);
      begins[search] = is_before ? middle + 1 : begins[search];
      ends[search] = is_before ? ends[search] : middle;
      is_open |= begins[search] < ends[search];
    }
  }
}

// The least `target_word` that has the strand and target of `anchor`, and is within `reach` of it.
GBIO_DEVICE std::uint64_t least_in_reach(const Anchor& anchor, int reach) {
  return anchor.target_word - min(reach, anchor.x());
}

// The first of the sorted anchors from `begin` on that has the strand and target of the one at
// `index`, and lies at most `reach` before it.
GBIO_DEVICE int first_in_reach(const Anchor* anchors, int begin, int index, int reach) {
  const std::uint64_t least = least_in_reach(anchors[index], reach);
  return partition_point(begin, index,
                         [&](int other) { return anchors[other].target_word < least; });
}

// One lane's earlier anchor in a scan.
struct Candidate {
  int index;
  bool fits;
  int bonus;  // Its offer less its score.
};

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

  // The same for candidates whose links are `theirs`, and whose parents it marks.
  template <class Marks>
  GBIO_DEVICE int take_marking(const Candidate& own, const Link& theirs, const Marks& marks,
                               int max_skip) {
    if (own.fits) marks.set(theirs.parent);
    warp::sync();
    const unsigned parents = warp::ballot(own.fits && marks.has(own.index));
    return take(own.index, own.fits ? theirs.score + own.bonus : kNoOffer, parents, max_skip);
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
