#include "host/cli/distance.hpp"

#include <edlib.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "host/io/bases.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::cli {
namespace {

// Up to this length, sequences are aligned whole.
constexpr std::int64_t kWholeLength = 60'000;
constexpr std::int64_t kPieceLength = 4'000;
// The cells that one piece may take, which is about a second.
constexpr std::int64_t kMostCells = 30'000'000'000;

// Where a seed is in both sequences.
struct Anchor {
  std::int64_t result, truth;
};

// In the order of the result, which is `reversed` if most seeds say so.
std::vector<Anchor> find_anchors(const std::vector<Seed>& result, std::int64_t length,
                                 const std::vector<Seed>& truth, bool& reversed) {
  std::vector<Anchor> same;
  std::vector<Anchor> opposite;
  auto other = truth.begin();
  for (const Seed& seed : result) {
    while (other != truth.end() && other->hash < seed.hash) ++other;
    if (other == truth.end() || other->hash != seed.hash) continue;
    if (other->reverse == seed.reverse) {
      same.push_back({seed.position, other->position});
    } else {
      opposite.push_back({length - kSeedLength - seed.position, other->position});
    }
  }
  reversed = opposite.size() > same.size();
  std::vector<Anchor> anchors = std::move(reversed ? opposite : same);
  std::ranges::sort(anchors, {}, &Anchor::result);
  return anchors;
}

// The longest subsequence that rises in the truth.
std::vector<Anchor> longest_chain(const std::vector<Anchor>& anchors) {
  std::vector<std::int64_t> ends;  // For each length, the chain's last anchor that is lowest.
  std::vector<std::int64_t> previous(anchors.size());
  for (std::int64_t index = 0; index < std::ssize(anchors); ++index) {
    const auto place = std::ranges::lower_bound(
        ends, anchors[index].truth, {}, [&](std::int64_t end) { return anchors[end].truth; });
    previous[index] = place == ends.begin() ? -1 : place[-1];
    (place == ends.end() ? ends.emplace_back() : *place) = index;
  }
  std::vector<Anchor> chain;
  for (auto at = ends.empty() ? -1 : ends.back(); at >= 0; at = previous[at]) {
    chain.push_back(anchors[at]);
  }
  std::ranges::reverse(chain);
  return chain;
}

// The edit distance, or -1 if it is above `most`. Below 0, that is no limit.
int edit_distance(std::string_view a, std::string_view b, int most = -1) {
  if (a.empty() || b.empty()) return static_cast<int>(a.size() + b.size());
  if (a.size() > b.size()) std::swap(a, b);
  const EdlibAlignResult result =
      edlibAlign(a.data(), static_cast<int>(a.size()), b.data(), static_cast<int>(b.size()),
                 edlibNewAlignConfig(most, EDLIB_MODE_NW, EDLIB_TASK_DISTANCE, nullptr, 0));
  const int distance = result.editDistance;
  edlibFreeAlignResult(result);
  return distance;
}

// Where the truth starts in the result, if a chain that goes round its end is clearly longer than
// `straight`; otherwise 0.
std::int64_t find_rotation(const std::vector<Anchor>& anchors, std::size_t straight,
                           std::string_view result, std::string_view truth) {
  constexpr std::size_t kLeastGain = 3;
  if (anchors.size() < straight + kLeastGain) return 0;
  const std::int64_t length = std::ssize(truth);
  std::vector<Anchor> twice;
  for (const Anchor& anchor : anchors) {
    twice.insert(twice.end(), {{anchor.result, anchor.truth + length}, anchor});
  }
  const std::vector<Anchor> chain = longest_chain(twice);
  const auto after = std::ranges::lower_bound(chain, length, {}, &Anchor::truth);
  if (chain.size() < straight + kLeastGain || after == chain.begin() || after == chain.end() ||
      chain.back().truth - chain.front().truth >= length) {
    return 0;
  }
  // The anchors on both sides must be as far apart as in a circle, and not as in a rearrangement.
  const Anchor before = after[-1];
  const std::int64_t ahead = after->result - (after->truth - length);
  const std::int64_t behind = before.result + (length - before.truth);
  if (std::abs(ahead - behind) > 100 + (after->result - before.result) / 4) return 0;
  if (ahead <= 0 || ahead >= std::ssize(result)) return 0;

  // Insertions and deletions next to the start move it from either guess.
  const auto edits_if_cut = [&](std::int64_t cut) {
    return edit_distance(result.substr(before.result, cut - before.result),
                         truth.substr(before.truth)) +
           edit_distance(result.substr(cut, after->result - cut),
                         truth.substr(0, after->truth - length));
  };
  std::int64_t best = std::max(ahead, before.result);
  if (after->truth - before.truth > kPieceLength) return best;
  int fewest = edits_if_cut(best);
  const std::int64_t last = std::min(std::max(ahead, behind) + 4, after->result);
  for (auto cut = std::max(std::min(ahead, behind) - 4, before.result); cut <= last; ++cut) {
    if (const int edits = edits_if_cut(cut); edits < fewest) {
      fewest = edits;
      best = cut;
    }
  }
  return best;
}

// From the start to the end, about every kPieceLength bases. A cut lies in the middle of a seed
// whose two neighbours agree with it, which a seed from the wrong copy of a repeat does not.
std::vector<Anchor> choose_cuts(const std::vector<Anchor>& chain, Anchor end) {
  std::vector<Anchor> cuts{{0, 0}};
  const auto agree = [&](std::size_t a, std::size_t b) {
    const std::int64_t apart = chain[b].truth - chain[a].truth;
    return std::abs(chain[b].result - chain[a].result - apart) <= 2 + apart / 20;
  };
  const auto far = [](Anchor a, Anchor b) {
    return std::max(b.result - a.result, b.truth - a.truth) >= kPieceLength;
  };
  const bool is_long = std::max(end.result, end.truth) > kWholeLength;
  for (std::size_t at = 1; is_long && at + 1 < chain.size(); ++at) {
    if (!far(cuts.back(), chain[at]) || !agree(at - 1, at) || !agree(at, at + 1)) continue;
    cuts.push_back({chain[at].result + kSeedLength / 2, chain[at].truth + kSeedLength / 2});
  }
  cuts.push_back(end);
  return cuts;
}

// The edit distance, or -1 if that would take more than kMostCells.
int bounded_distance(std::string_view a, std::string_view b) {
  const auto [shorter, longer] = std::minmax({std::ssize(a), std::ssize(b)});
  if (shorter * longer <= kMostCells) return edit_distance(a, b);
  return edit_distance(a, b, static_cast<int>(kMostCells / longer));
}

}  // namespace

std::vector<Seed> find_seeds(std::string_view bases) {
  constexpr std::uint64_t kMask = (std::uint64_t{1} << 2 * kSeedLength) - 1;
  std::vector<Seed> seeds;
  std::uint64_t forward = 0;
  std::uint64_t reverse = 0;
  for (std::int32_t at = 0, valid = 0; at < std::ssize(bases); ++at) {
    const std::uint64_t code = bases[at] >> 1 & 3;
    valid = bases[at] == "ACTG"[code] ? valid + 1 : 0;
    forward = (forward << 2 | code) & kMask;
    reverse = reverse >> 2 | (code ^ 2) << 2 * (kSeedLength - 1);
    const std::uint64_t hash = (std::min(forward, reverse) + 1) * 0x9E3779B97F4A7C15;
    if (hash >> 60 == 0 && valid >= kSeedLength && forward != reverse) {
      seeds.push_back({hash, at + 1 - kSeedLength, reverse < forward});
    }
  }
  std::ranges::sort(seeds, {}, &Seed::hash);
  std::vector<Seed> unique;
  for (std::size_t at = 0; at < seeds.size(); ++at) {
    if ((at == 0 || seeds[at - 1].hash != seeds[at].hash) &&
        (at + 1 == seeds.size() || seeds[at + 1].hash != seeds[at].hash)) {
      unique.push_back(seeds[at]);
    }
  }
  return unique;
}

Distance measure_distance(std::string result, const std::vector<Seed>& result_seeds,
                          std::string_view truth, const std::vector<Seed>& truth_seeds,
                          int threads) {
  Distance distance;
  if (result == truth) return distance;
  const std::int64_t length = std::ssize(result);
  std::vector<Anchor> anchors = find_anchors(result_seeds, length, truth_seeds, distance.reversed);
  if (anchors.empty() && std::max(length, std::ssize(truth)) <= kPieceLength) {
    // Without seeds, the other strand must be far better, as it is by chance for some.
    const int edits = edit_distance(result, truth);
    io::reverse_complement(result);
    const int opposite = edit_distance(result, truth, (edits - 1) / 2);
    const bool is_better = opposite >= 0 && (opposite == 0 || length >= kSeedLength);
    return {.edits = is_better ? opposite : edits, .reversed = is_better};
  }
  if (distance.reversed) io::reverse_complement(result);

  std::vector<Anchor> chain = longest_chain(anchors);
  if (const std::int64_t start = find_rotation(anchors, chain.size(), result, truth)) {
    distance.rotated = true;
    std::rotate(result.begin(), result.begin() + start, result.end());
    for (Anchor& anchor : anchors) anchor.result = (anchor.result - start + length) % length;
    std::erase_if(anchors, [&](const Anchor& a) { return a.result + kSeedLength > length; });
    std::ranges::sort(anchors, {}, &Anchor::result);
    chain = longest_chain(anchors);
  }

  const std::vector<Anchor> cuts = choose_cuts(chain, {length, std::ssize(truth)});
  std::atomic<std::int64_t> edits = 0;
  std::atomic<bool> is_upper_bound = false;
  detail::parallel_for(threads, std::ssize(cuts) - 1, [&](int, std::int64_t index) {
    const auto [from, to] = std::pair{cuts[index], cuts[index + 1]};
    const auto a = std::string_view{result}.substr(from.result, to.result - from.result);
    const auto b = truth.substr(from.truth, to.truth - from.truth);
    const int whole = bounded_distance(a, b);
    edits += std::max(whole, 0);
    if (whole >= 0) return;
    is_upper_bound = true;
    const std::size_t parts = std::max(a.size(), b.size()) / (kPieceLength / 4) + 1;
    const auto part = [&](std::string_view text, std::size_t at) {
      const std::size_t begin = text.size() * at / parts;
      return text.substr(begin, text.size() * (at + 1) / parts - begin);
    };
    for (std::size_t at = 0; at < parts; ++at) edits += edit_distance(part(a, at), part(b, at));
  });
  distance.edits = edits;
  distance.is_upper_bound = is_upper_bound;
  return distance;
}

}  // namespace gbio::cli
