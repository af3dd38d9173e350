// The rules of chaining that both back ends share.
//
// Anchors are sorted by strand, target and x. Each starts with its span as its score. Earlier
// anchors make it offers, and a strictly greater offer becomes its score, and that anchor its
// parent. Chains are then cut from the forest of parents, the best end first.
#pragma once

#include <cstdint>
#include <cstring>

#include "gbio/chains.hpp"
#include "kernels/map/team.hpp"

namespace gbio::detail::map {

// A sort finishes a range of up to this many items stably.
constexpr int kStableRange = 64;
// The second round sees at most this many anchors before the current one, and scans those within
// this many bases.
constexpr int kMostActive = 100'000;
constexpr int kNearReach = 1000;

constexpr int kNoParent = -1;

struct alignas(8) Link {
  int score;  // Complemented once the anchor is in a chain.
  int parent;
};

// Products and sums that are rounded one by one. Host code is built without contraction.
#ifdef __CUDA_ARCH__
__device__ inline float times(float a, float b) { return __fmul_rn(a, b); }
__device__ inline double times(double a, double b) { return __dmul_rn(a, b); }
#else
template <class Real>
GBIO_HOST_DEVICE Real times(Real a, Real b) {
  return a * b;
}
#endif

// What one round of chaining goes by.
struct Rules {
  float gap_weight;
  int reach;  // The most bases between two anchors of a chain.
  int band;
  int max_skip, max_scan;
  int min_score, min_anchors;

  static Rules of(int k, const ChainOptions& options, bool joining) {
    const int band = joining ? options.long_band : options.band;
    return {.gap_weight = static_cast<float>(double{0.8F} * 0.01 * k),
            .reach = options.max_gap > band ? options.max_gap : band,
            .band = band,
            .max_skip = options.max_skip,
            .max_scan = options.max_scan,
            .min_score = options.min_score,
            .min_anchors = options.min_anchors};
  }

  // Linear in the gap, plus half of a parabola's estimate of log2(gap + 1).
  GBIO_HOST_DEVICE int cost(int gap) const {
    const auto above = static_cast<float>(static_cast<unsigned>(gap) + 1);
    std::uint32_t bits = 0;
    std::memcpy(&bits, &above, sizeof bits);
    const auto exponent = static_cast<float>(static_cast<int>(bits >> 23) - 128);
    bits = (bits & 0x7FFFFF) | 0x3F800000;
    float mantissa = 0;
    std::memcpy(&mantissa, &bits, sizeof bits);
    const float parabola =
        times(times(-0.34484843F, mantissa) + 2.02466578F, mantissa) - 0.67487759F;
    // At a gap of 0 the sum is 0.002, so that costs nothing.
    return static_cast<int>(times(gap_weight, static_cast<float>(gap)) +
                            times(0.5F, exponent + parabola));
  }

  // The second round tries the anchor with the greatest priority first.
  GBIO_HOST_DEVICE double priority(int score, int x, int y) const {
    return score + times(0.5 * gap_weight, static_cast<double>(x) + y);
  }
};

inline bool has_second_round(const ChainOptions& options) {
  return options.long_join && options.long_band > options.band;
}

// From an earlier anchor to the current one.
struct Jump {
  int dx, dy;

  GBIO_HOST_DEVICE int gap() const {
    const unsigned difference = static_cast<unsigned>(dx) - dy;
    return static_cast<int>((dx > dy ? difference : -difference) & INT32_MAX);
  }
  // The new bases that the earlier anchor's span lets it count.
  GBIO_HOST_DEVICE int gain(int span) const {
    const int shorter = dx < dy ? dx : dy;
    return shorter < span ? shorter : span;
  }
  // In the first round, for an anchor that is within reach in x.
  GBIO_HOST_DEVICE bool fits(const Rules& rules) const {
    return (dx > 0) & (static_cast<unsigned>(dy) - 1 < static_cast<unsigned>(rules.reach)) &
           (gap() <= rules.band);
  }
  // In the second round, such a jump from the anchor of the greatest priority ends the search.
  GBIO_HOST_DEVICE bool is_seamless(int span) const { return dx == dy && dy <= span; }
};

// Whether no chain can cross from `earlier`, or any anchor before it, to `later`.
GBIO_HOST_DEVICE inline bool is_cut(const Anchor& earlier, const Anchor& later, int reach) {
  return (earlier.target_word ^ later.target_word) >> 32 != 0 || later.x() - earlier.x() > reach;
}

// Whether a read's chains go through the second round. `first` is the first of them.
GBIO_HOST_DEVICE inline bool needs_joining(int chains, const Anchor* first, int count, int length) {
  if (chains < 2) return false;
  const int covered = first[count - 1].y() - first[0].y();
  return std::int64_t{length} - covered > 1000 ||
         static_cast<float>(covered) > static_cast<float>(length) * 0.1F;
}

// An anchor at which a chain may end: its score times 2^32, plus its index.
using End = std::uint64_t;

template <class Team>
GBIO_TEAM_STEP int list_ends(const Link* links, int begin, int count, int min_score, End* ends) {
  return compact<Team>(count, ends, [&](int index, End& end) {
    prefetch_ahead<Team>(links + begin, index, count);
    const int score = links[begin + index].score;
    end = static_cast<End>(score) << 32 | static_cast<unsigned>(begin + index);
    return score >= min_score;
  });
}

// Where `Backtrack` puts a read's chains.
struct FoundChains {
  int* path;      // The indices of their anchors, each chain from its end backwards.
  Chain* chains;  // Their `first` is a place in `path`.
  Anchor* order;  // For sorting: the `target_word` of a chain's lowest anchor, and its number.
};

constexpr int kLinkWindow = 256;

// Cuts the chains of one read, whose anchors start at `begin`, from the forest of parents. A warp
// needs a `window` in shared memory. It is faster with `leaps`: each anchor's ancestor that is as
// many steps away as it has lanes.
template <class Team>
class Backtrack {
 public:
  GBIO_TEAM_STEP Backtrack(const Anchor* anchors, Link* links, int begin, const Rules& rules,
                           const FoundChains& found, Link* window = nullptr,
                           const int* leaps = nullptr)
      : anchors_(anchors),
        links_(links),
        begin_(begin),
        rules_(rules),
        found_(found),
        window_(window),
        leaps_(leaps) {}

  // `ends` is sorted by score. Returns the number of chains.
  GBIO_TEAM_STEP int run(const End* ends, int count) {
    for (int top = count - 1; top >= 0; top -= Team::kLanes) {
      const int place = top - Team::lane();
      if (place >= kPrefetchAhead) {
        Team::prefetch(ends + place - kPrefetchAhead);
        Team::prefetch(links_ + (ends[place - kPrefetchAhead / 2] & INT32_MAX));
      }
      const int own = place >= 0 ? static_cast<int>(ends[place] & INT32_MAX) : kNoParent;
      for (unsigned open = Team::ballot(own >= 0 && may_gain(own)); open != 0;) {
        const bool marked = follow(Team::from(own, Team::first_lane(open)));
        open &= open - 1;
        if (marked && open != 0) open &= Team::ballot(own >= 0 && links_[own].score >= 0);
      }
    }
    return chains_;
  }

 private:
  // How far a walk from an end has come.
  struct Walk {
    int end_score;
    int steps = 0;
    int best_gain = 0;
    int best_steps = 0;

    GBIO_TEAM_STEP int gain_at(int score) const { return end_score - (score < 0 ? ~score : score); }
  };
  // Past the root a walk ends as at a used anchor with no score.
  static constexpr int kRootScore = ~0;

  // Most walks that gain nothing end within a few steps. Once this is false, it stays so.
  GBIO_TEAM_STEP bool may_gain(int end) const {
    Link link = links_[end];
    const Walk walk{link.score};
    for (int step = 0; step < 4 && link.score >= 0; ++step) {
      if (link.parent == kNoParent) return true;
      link = links_[link.parent];
      if (walk.gain_at(link.score) > 0) return true;
    }
    return link.score >= 0;
  }

  // Lists the anchors that it passes in `path`.
  GBIO_TEAM_STEP Walk walk_from(int end, int* path) {
    window_begin_ = end + 1;
    Link link = link_of(end, 0);
    Walk walk{link.score};
    for (int at = end;;) {
      if (Team::lane() == 0) path[walk.steps] = at;
      if constexpr (Team::kLanes > 1) {
        if (walk.steps == Team::kLanes && leaps_ != nullptr) return leap_on(walk, path);
      }
      ++walk.steps;
      at = link.parent;
      link = at != kNoParent ? link_of(at, walk.steps) : Link{kRootScore, kNoParent};
      const int gain = walk.gain_at(link.score);
      if (gain > walk.best_gain) {
        walk.best_gain = gain;
        walk.best_steps = walk.steps;
      }
      if (link.score < 0 || walk.best_gain - gain > rules_.band) return walk;
    }
  }

  // The rest of a walk, with a step for each lane at a time.
  GBIO_TEAM_STEP Walk leap_on(Walk walk, int* path) const {
    Team::sync();
    for (int next = leaps_[path[1 + Team::lane()]];; walk.steps += Team::kLanes) {
      const int own = next;
      next = own != kNoParent ? leaps_[own] : kNoParent;
      const int score = own != kNoParent ? links_[own].score : kRootScore;
      const int gain = walk.gain_at(score);
      const int best = Team::inclusive_maximum(gain > walk.best_gain ? gain : walk.best_gain);
      const unsigned stopping = Team::ballot(score < 0 || best - gain > rules_.band);
      const int passed = stopping != 0 ? Team::first_lane(stopping) : Team::kLanes;
      if (Team::lane() < passed) path[walk.steps + 1 + Team::lane()] = own;
      const int best_gain = Team::from(best, stopping != 0 ? passed : Team::kLanes - 1);
      if (best_gain > walk.best_gain) {
        walk.best_gain = best_gain;
        walk.best_steps = walk.steps + 1 + Team::first_lane(Team::ballot(gain == best_gain));
      }
      if (stopping != 0) return walk;
    }
  }

  // Walks from an unused end, and uses the anchors up to the step with the greatest gain. Returns
  // whether it used any.
  GBIO_TEAM_STEP bool follow(int end) {
    int* const path = found_.path + used_;
    const Walk walk = walk_from(end, path);
    const int best_gain = walk.best_gain;
    const int count = walk.best_steps;
    Team::sync();
    if (count == 0) return false;
    struct Visited {
      int anchor, score;
    };
    sweep(
        Team::kLanes, Team::lane(), count,
        [&](int step) {
          return Visited{path[step], links_[path[step]].score};
        },
        [&](int, const Visited& visited) { links_[visited.anchor].score = ~visited.score; });
    if (best_gain >= rules_.min_score && count >= rules_.min_anchors) {
      if (Team::lane() == 0) {
        found_.chains[chains_] = {0, used_, count, best_gain};
        found_.order[chains_] = {anchors_[path[count - 1]].target_word,
                                 static_cast<std::uint64_t>(chains_)};
      }
      used_ += count;
      ++chains_;
    }
    Team::sync();
    return true;
  }

  // Most parents are near, so a warp fetches the links below too, and more once a walk proves long.
  GBIO_TEAM_STEP Link link_of(int anchor, int steps) {
    if constexpr (Team::kLanes == 1) return links_[anchor];
    if (anchor < window_begin_)
      steps < 8 ? fetch<1>(anchor) : fetch<kLinkWindow / Team::kLanes>(anchor);
    return window_[anchor - window_begin_];
  }

  template <int kParts>
  GBIO_TEAM_STEP void fetch(int top) {
    window_begin_ = top + 1 - kParts * Team::kLanes;
    Link fetched[kParts];
    for (int part = 0; part < kParts; ++part) {
      const int anchor = window_begin_ + part * Team::kLanes + Team::lane();
      fetched[part] = links_[anchor > begin_ ? anchor : begin_];
      if (kParts > 1 && anchor - begin_ >= 2 * kLinkWindow)
        Team::prefetch(links_ + anchor - 2 * kLinkWindow);
    }
    Team::sync();
    for (int part = 0; part < kParts; ++part)
      window_[part * Team::kLanes + Team::lane()] = fetched[part];
    Team::sync();
  }

  const Anchor* anchors_;
  Link* links_;
  int begin_;
  Rules rules_;
  FoundChains found_;
  Link* window_;
  const int* leaps_;
  int window_begin_ = 0;
  int used_ = 0;
  int chains_ = 0;
};

// Lays out the `count` chains of a read in the sorted `found.order`, each from its lowest anchor.
// Their anchors pass through `spare`, and replace the read's from `begin` on. Returns their number.
template <class Team>
GBIO_TEAM_STEP int gather_chains(const FoundChains& found, int count, int read, Anchor* anchors,
                                 int begin, Anchor* spare, Chain* chains) {
  int placed = 0;
  for (int base = 0; base < count; base += Team::kLanes) {
    const int own = base + Team::lane();
    const Chain chain = own < count ? found.chains[found.order[own].read_word] : Chain{};
    const int first = placed + Team::inclusive_sum(chain.count) - chain.count;
    if (own < count) chains[own] = {read, begin + first, chain.count, chain.score};
    spread_lists<Team>(chain.count, [&](bool present, int owner, int step) {
      const int lowest = Team::from(chain.first + chain.count - 1, owner);
      const int to = Team::from(first, owner) + step;
      if (!present) return;
      if (lowest - step >= kPrefetchAhead) {
        Team::prefetch(found.path + lowest - step - kPrefetchAhead);
        Team::prefetch(anchors + found.path[lowest - step - kPrefetchAhead / 2]);
      }
      spare[to] = anchors[found.path[lowest - step]];
    });
    placed = Team::from(first + chain.count, Team::kLanes - 1);
  }
  Team::sync();
  sweep(
      Team::kLanes, Team::lane(), placed, [spare](int index) { return spare[index]; },
      [&](int index, const Anchor& anchor) { anchors[begin + index] = anchor; });
  Team::sync();
  return placed;
}

}  // namespace gbio::detail::map
