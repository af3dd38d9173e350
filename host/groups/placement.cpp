#include "host/groups/placement.hpp"

#include <cstdlib>
#include <optional>

#include "host/groups/selection.hpp"

namespace gbio::detail::groups {
namespace {

using rescore::Interval;

// A read is taken to match so far beyond its outermost anchors.
constexpr std::int32_t kReach = 100;

// Anchors that follow each other in both sequences, from the first to the last.
struct Chain {
  Anchor first, last;
  std::int32_t score;  // About the bases that its seeds stand for.
};

std::int32_t drift(Anchor from, Anchor to) {
  return std::abs((to.read - from.read) - (to.target - from.target));
}

// The chains that need no long gap.
std::vector<Chain> straight_chains(const std::vector<Anchor>& anchors, int step) {
  std::vector<Chain> chains;
  for (const Anchor anchor : anchors) {
    const Anchor last = chains.empty() ? anchor : chains.back().last;
    if (anchor.target > last.target && drift(last, anchor) <= 6 + (anchor.read - last.read) / 8) {
      chains.back().last = anchor;
      chains.back().score += step;
    } else {
      chains.push_back({anchor, anchor, step});
    }
  }
  return chains;
}

// It crosses long gaps, but takes only one copy from a read that has the target twice.
std::optional<Chain> best_chain(const std::vector<Anchor>& anchors, int step) {
  constexpr std::ptrdiff_t kLookBack = 32;
  constexpr std::int32_t kBasesPerPoint = 32;
  constexpr std::int32_t kMostOverlap = 50;
  std::vector<Chain> chains = straight_chains(anchors, step);
  for (std::ptrdiff_t index = 0; index < std::ssize(chains); ++index) {
    const Chain own = chains[index];
    for (auto earlier = std::max(index - kLookBack, {}); earlier < index; ++earlier) {
      const Chain& before = chains[earlier];
      if (own.first.target < before.last.target - kMostOverlap ||
          own.last.target <= before.last.target) {
        continue;
      }
      const std::int32_t score =
          before.score + own.score - 2 * step - drift(before.last, own.first) / kBasesPerPoint;
      if (score > chains[index].score) chains[index] = {before.first, own.last, score};
    }
  }
  if (chains.empty()) return std::nullopt;
  return std::ranges::max(chains, {}, &Chain::score);
}

rescore::Layer layer_along(const Chain& chain, const Read& read, std::int32_t target_length) {
  const auto length = static_cast<std::int32_t>(read.text.length);
  const std::int32_t before = std::min({chain.first.read, chain.first.target, kReach});
  const std::int32_t after =
      std::min({length - chain.last.read, target_length - chain.last.target, kReach});
  const std::int32_t begin = chain.first.read - before;
  return {{read.text.offset + begin, chain.last.read + after - begin},
          chain.first.target - before,
          chain.last.target + after,
          read.is_reverse()};
}

// From the first to the last base that half the sequences of the graph have, and not one alone.
Interval well_covered(const PoaResult& result) {
  const std::int64_t sequences = result.sequences_used;
  const auto is_covered = [&](std::int64_t coverage) {
    return 2 * coverage >= sequences && coverage > 1;
  };
  const std::vector<std::uint32_t>& coverage = result.coverage;
  const auto first = std::ranges::find_if(coverage, is_covered);
  if (first == coverage.end()) return {0, static_cast<std::int32_t>(coverage.size())};
  const auto end = std::find_if(coverage.rbegin(), coverage.rend(), is_covered).base();
  return {static_cast<std::int32_t>(first - coverage.begin()),
          static_cast<std::int32_t>(end - coverage.begin())};
}

}  // namespace

Placed place_reads(Reads& reads, Sampling sampling, const Members& members, PoaResult graph_result,
                   bool spanning) {
  Placed placed;
  rescore::Locus& locus = placed.locus;
  locus.core = well_covered(graph_result);
  locus.sequence = std::move(graph_result.consensus);
  const auto length = static_cast<std::int32_t>(locus.sequence.size());
  // The ends that one chimera adds may be a second copy of the core.
  const SeedIndex index{seeds_of(locus.sequence, sampling), locus.core.begin, locus.core.end};
  const Interval whole = spanning ? Interval{0, length} : locus.core;
  std::vector<Kin> kin = kin_of(index, members);
  std::ranges::sort(kin, {}, &Kin::read);
  std::vector<std::int32_t> begins, ends;
  for (const auto [read, is_reversed] : kin) {
    if (!spanning && is_reversed) reads.turn(*read, sampling);
    const auto chain =
        spanning ? std::nullopt : best_chain(index.anchors(read->seeds), sampling.step);
    if (chain && chain->score > 2 * sampling.step) {
      locus.layers.push_back(layer_along(*chain, *read, length));
      begins.push_back(chain->first.target);
      ends.push_back(chain->last.target + sampling.k);
    } else if (spanning ||
               std::abs(read->text.length - locus.core.size()) <= locus.core.size() / 2) {
      // It is too short or repetitive for anchors.
      locus.layers.push_back({read->text, whole.begin, whole.end, read->is_reverse()});
    } else {
      continue;
    }
    placed.used.push_back(read);
  }
  // Local alignment leaves out the shorter side of a long gap, which the read covers all the same.
  if (begins.size() > 2 && 2 * begins.size() > placed.used.size()) {
    locus.core.begin = std::min(locus.core.begin, quantile(std::move(begins), 0.5));
    locus.core.end = std::max(locus.core.end, quantile(std::move(ends), 0.49));
  }
  return placed;
}

}  // namespace gbio::detail::groups
