// What a seed is worth when an alignment skips cells, for both back ends.
// docs/internals/poa-skipping.md has the method and its proof.
#pragma once

#include <algorithm>

#include "gbio/poa.hpp"
#include "kernels/poa/scoring.hpp"

namespace gbio::detail::poa {

// A scan takes so many seeds at once, a bit each.
constexpr int kScanSeeds = 64;
constexpr int kShortestSeed = 8;
constexpr int kLongestSeed = 12;
// How often anchors are chosen, less those that could not be joined, before a layer is given up.
constexpr int kMostAnchorings = 12;

// What the scan finds for a seed, if not the only row in which a walk that spells it ends.
constexpr int kNoHit = 0;
constexpr int kManyHits = -1;

// A layer cut into seeds. The bases that are left over come first, and are no seed.
struct Seeds {
  int length;
  int count;
  int first_base;
  // The least that a path loses for each seed that it does not match exactly.
  int credit;
  // An end of the layer that is left unaligned may lose this much less than its seeds' credit.
  int discount;

  GBIO_HOST_DEVICE int end_column(int seed) const { return first_base + (seed + 1) * length; }
  GBIO_HOST_DEVICE int seed_at(int end_column) const {
    return (end_column - first_base) / length - 1;
  }

  // The upper limit keeps the kernel's sums of losses within 32 bits.
  GBIO_HOST_DEVICE bool allow_skipping() const {
    return credit > 0 && length >= kShortestSeed && count >= 3 && count <= 1 << 16;
  }
  // Whether few cuts would come of it. A long layer has more to gain, and so may be noisier.
  GBIO_HOST_DEVICE bool are_too_noisy(std::int64_t without_hit, int scanned) const {
    return without_hit * (count <= 2 * kScanSeeds ? 3 : 2) > scanned;
  }
};

// Short seeds give narrow boxes, and long ones are unique in larger or denser graphs.
GBIO_HOST_DEVICE inline int seed_length_for(int bases, int rows) {
  if (rows > 1 << 15) return kLongestSeed;
  if (rows > 2 * bases) return kShortestSeed + 2;
  return std::clamp(bases / (kScanSeeds + 1) + 1, +kShortestSeed, kShortestSeed + 2);
}

// With scores for which the proof does not hold, the credit is not positive.
GBIO_HOST_DEVICE inline Seeds cut_into_seeds(int bases, int length, const Scoring& scoring,
                                             PoaMode mode) {
  const int match = scoring.match;
  const int mismatch = match - scoring.mismatch;
  const int deletion = -scoring.open[0];
  // An insertion of two bases can break two seeds, and each further one takes `length` bases more.
  const int insertion = std::min((2 * match - static_cast<int>(scoring.gap(2))) / 2,
                                 length * (match - scoring.extend[1]));
  int credit = std::min(std::min(mismatch, deletion), insertion);
  if (mode != PoaMode::global) credit = std::min(credit, length * match);
  const bool has_free_line = scoring.model == GapModel::convex && scoring.extend[1] == 0;
  if (!scoring.has_losses() || has_free_line) credit = 0;
  return {length, bases / length, bases % length, credit,
          mode == PoaMode::global ? 0 : std::max(credit - match, 0)};
}

// Whether a seed has one hit, which lies as one path would have it with that of a seed nearby.
// `reach` is the most rows that a seed is expected to span. Any choice gives the same alignment.
template <class HitOf>
GBIO_HOST_DEVICE bool is_anchor(const HitOf& hit, int seed, int reach) {
  const auto agree = [](int earlier, int later, int most) {
    return earlier > 0 && later > earlier && later - earlier <= most;
  };
  const int own = hit(seed);
  return agree(hit(seed - 1), own, reach) || agree(own, hit(seed + 1), reach) ||
         agree(hit(seed - 2), own, 2 * reach) || agree(own, hit(seed + 2), 2 * reach);
}

// A search for a walk without loss gives up after so many steps, and leaves its piece to a box.
GBIO_HOST_DEVICE constexpr int most_walk_steps(int bases) { return 3 * bases + 16; }

// A convex gap of `length` bases or nodes, scored on the worse of its two lines.
GBIO_HOST_DEVICE inline int worse_gap(const Scoring& scoring, int length) {
  if (length < 2) return length * scoring.open[0];
  return std::min(scoring.open[0] + (length - 1) * scoring.extend[0],
                  scoring.open[1] + (length - 1) * scoring.extend[1]);
}

// A window in which skipping keeps failing, as in a repeat, tries it ever more seldom. This
// changes the time and never the result.
struct Backoff {
  int misses = 0;
  int rest = 0;

  GBIO_HOST_DEVICE Backoff after_miss() const {
    const int counted = std::min(misses + 1, 7);
    return {counted, (1 << counted) / 8};
  }
};

}  // namespace gbio::detail::poa
