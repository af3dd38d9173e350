#include "host/polish/edges.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "host/polish/job.hpp"

namespace gbio::detail::polish {
namespace {

using rescore::Alignment;
using rescore::Difference;

// A read drifts where it gains or loses so many bases within this span, and more if it is noisy.
constexpr int kDriftSpan = 40;
constexpr int kLeastDrift = 8;
// An aligner may put the same drift of a repeat at another place in the next read.
constexpr int kDriftClearance = 70;
constexpr int kBlockEdgeRange = kBlockReach - 512;
// An edge may move so far to get past a tandem repeat.
constexpr int kFarthestEdge = 3500;

// An edge's cost is its reads' mean number of errors in the anchor, and these.
constexpr float kCostOfDrift = 20;  // If all reads drift.
constexpr float kCostOfRepeat = 2;
constexpr float kCostOfMoving = 0.002F;  // By one base.

// For each place of an interval, how many of the intervals added cover it.
class Cover {
 public:
  explicit Cover(Interval range) : range_(range), counts_(range.size() + 1) {}

  void add(Interval interval) {
    ++counts_[std::clamp(interval.begin, range_.begin, range_.end) - range_.begin];
    --counts_[std::clamp(interval.end, range_.begin, range_.end) - range_.begin];
  }
  void finish() { std::partial_sum(counts_.begin(), counts_.end(), counts_.begin()); }
  float operator[](std::int32_t position) const {
    return static_cast<float>(counts_[position - range_.begin]);
  }

 private:
  Interval range_;
  std::vector<std::int32_t> counts_;
};

void add_drift(const Alignment& read, Cover& drifting) {
  const auto least = kLeastDrift + kDriftSpan * 3 / 2 * read.differences.size() /
                                       std::max(read.end - read.begin, 1);
  Interval open{0, 0};
  const Difference* first = read.differences.begin();
  // Where the span lies within so many differences, their gaps bound its drift.
  constexpr int kRecent = 8;
  const auto gap_of = [](const Difference& d) { return std::abs(d.read_length - d.target_length); };
  int recent_gaps = 0;
  for (const Difference& last : read.differences) {
    recent_gaps += gap_of(last);
    if (&last - read.differences.begin() >= kRecent) {
      const Difference* earlier = &last - kRecent;
      recent_gaps -= gap_of(*earlier);
      if (last.target - earlier->target > kDriftSpan) {
        first = std::max(first, earlier);
        if (recent_gaps < least) continue;
      }
    }
    while (last.target - first->target > kDriftSpan) ++first;
    const int drift = (last.read_end() - first->read) - (last.target_end() - first->target);
    if (std::abs(drift) < least) continue;
    if (first->target - kDriftClearance > open.end) {
      drifting.add(open);
      open.begin = first->target - kDriftClearance;
    }
    open.end = last.target_end() + kDriftClearance;
  }
  drifting.add(open);
}

class EdgeFinder {
 public:
  EdgeFinder(const DraftText& draft, Interval range, Span<const Alignment> reads)
      : draft_(draft), depth_(range), errors_(range), drifting_(range) {
    for (const Alignment& read : reads) {
      depth_.add({read.begin, read.end});
      for (const Difference& d : read.differences) {
        errors_.add({d.target - kAnchor + 1, d.target_end() + kAnchor});
      }
      add_drift(read, drifting_);
    }
    for (Cover* cover : {&depth_, &errors_, &drifting_}) cover->finish();
  }

  // The cheapest edge from `allowed.begin` to `allowed.end`, which include `ideal`.
  std::int32_t best(std::int32_t ideal, Interval allowed) const {
    std::int32_t best = ideal;
    float least = std::numeric_limits<float>::infinity();
    const std::int32_t farthest = std::max(ideal - allowed.begin, allowed.end - ideal);
    for (std::int32_t distance = 0; distance <= farthest; ++distance) {
      const float moving = kCostOfMoving * static_cast<float>(distance);
      if (moving >= least) break;
      for (const std::int32_t edge : {ideal - distance, ideal + distance}) {
        if (edge < allowed.begin || edge > allowed.end) continue;
        float cost = moving + (errors_[edge] + kCostOfDrift * drifting_[edge]) /
                                  std::max(depth_[edge], 1.0F);
        if (cost < least && is_in_repeat(edge)) cost += kCostOfRepeat;
        if (cost >= least) continue;
        least = cost;
        best = edge;
      }
    }
    return best;
  }

 private:
  // Whether the edge splits a homopolymer, or the middle of its anchor occurs again nearby.
  bool is_in_repeat(std::int32_t edge) const {
    constexpr int kNear = 64;
    constexpr int kHalf = 4;
    if (edge < kHalf || edge > draft_.target_length - kHalf) return true;
    const std::string_view middle = draft_[{edge - kHalf, edge + kHalf}];
    const std::string_view around =
        draft_[{std::max(edge - kNear, 0), std::min(edge + kNear, draft_.target_length)}];
    return middle[kHalf - 1] == middle[kHalf] || around.find(middle) != around.rfind(middle);
  }

  const DraftText& draft_;
  Cover depth_, errors_, drifting_;
};

// The runs of two or more N, in order.
std::vector<Interval> find_gaps(const DraftText& draft, Interval range) {
  const std::string_view bases = draft[range];
  std::vector<Interval> gaps;
  for (std::size_t begin = bases.find("NN"); begin != bases.npos;) {
    const std::size_t end = std::min(bases.find_first_not_of('N', begin), bases.size());
    gaps.push_back({range.begin + static_cast<std::int32_t>(begin),
                    range.begin + static_cast<std::int32_t>(end)});
    begin = bases.find("NN", end);
  }
  return gaps;
}

Interval common(Interval a, Interval b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

// It cannot overflow, even at the end of the longest target.
Interval widened(Interval interval, std::int32_t by, Interval limits) {
  return {interval.begin - std::min(by, interval.begin - limits.begin),
          interval.end + std::min(by, limits.end - interval.end)};
}

}  // namespace

std::vector<EdgedWindow> choose_windows(const DraftText& draft, Interval block,
                                        Span<const Alignment> reads, int length) {
  const Interval target{0, draft.target_length};
  const Interval range = widened(block, kBlockReach, target);
  const EdgeFinder finder{draft, range, reads};
  for (std::int32_t* edge : {&block.begin, &block.end}) {
    if (*edge == target.begin || *edge == target.end) continue;
    *edge = finder.best(*edge, widened({*edge, *edge}, kBlockEdgeRange, target));
  }

  std::vector<EdgedWindow> windows;
  const auto add_island = [&](Interval island) {
    const Interval own = common(island, block);
    for (std::int32_t begin = own.begin; begin < own.end;) {
      std::int32_t end = own.end;
      if (const std::int32_t left = own.end - begin; left > length + length / 2) {
        end = finder.best(begin + length,
                          {begin + (length + 1) / 2,
                           begin + std::min(length + kFarthestEdge, left - length / 2)});
      }
      windows.push_back({{begin, end}, widened({begin, end}, kMargin, island), false});
      begin = end;
    }
  };
  std::int32_t island_begin = range.begin;
  for (const Interval gap : find_gaps(draft, range)) {
    add_island({island_begin, gap.begin});
    if (const Interval own = common(gap, block); own.size() > 0)
      windows.push_back({own, own, true});
    island_begin = gap.end;
  }
  add_island({island_begin, range.end});
  return windows;
}

}  // namespace gbio::detail::polish
