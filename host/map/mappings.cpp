#include "host/map/mappings.hpp"

#include <algorithm>
#include <cmath>

#include "host/map/cpu/sort.hpp"

namespace gbio::detail::map {
namespace {

// Thomas Wang's mix of 32 bits.
std::uint32_t mix_word(std::uint32_t bits) {
  bits = bits * (1U - (1U << 15)) - 1;
  bits = (bits ^ bits >> 10) * 9;
  bits = (bits ^ bits >> 6) * (1U - (1U << 11)) - 1;
  return bits ^ bits >> 16;
}

std::uint32_t salt_of(const NamedSequence& read, int seed) {
  std::uint32_t hash = 0;
  for (const char byte : read.name) hash = 31 * hash + static_cast<signed char>(byte);
  return mix_word(hash ^ (mix_word(read.bases.size()) + mix_word(seed)));
}

float single(std::int64_t number) { return static_cast<float>(number); }

bool is_same_place(const ChainSummary& a, const ChainSummary& b) {
  return a.target == b.target && a.read_begin == b.read_begin && a.read_end == b.read_end &&
         a.target_begin == b.target_begin && a.target_end == b.target_end;
}

}  // namespace

// By falling score. A hash decides between equals, so that repeats share their reads evenly.
void MappingMaker::rank(const NamedSequence& read, Span<const ChainSummary> chains) {
  const std::uint32_t salt = salt_of(read, options_.seed);
  order_.clear();
  for (const ChainSummary& chain : chains) {
    const auto hash = static_cast<std::uint32_t>(mix(chain.hash ^ salt) ^ chain.count);
    order_.push_back({static_cast<std::uint64_t>(chain.score) << 32 | hash, order_.size()});
  }
  sort_by_target_word(order_.data(), static_cast<int>(order_.size()));
  hits_.clear();
  for (const auto& item : order_)
    hits_.push_back({&chains[static_cast<std::int64_t>(item.read_word)]});
  std::ranges::reverse(hits_);
}

// The bases of the chain's part of the read that no primary so far covers.
int MappingMaker::uncovered_bases(const ChainSummary& chain) {
  covers_.clear();
  for (const int primary : primaries_) {
    const ChainSummary& other = *hits_[primary].chain;
    if (other.read_begin < chain.read_end && other.read_end > chain.read_begin) {
      covers_.emplace_back(other.read_begin, other.read_end);
    }
  }
  std::sort(covers_.begin(), covers_.end());
  int uncovered = 0;
  int reached = chain.read_begin;
  for (const auto& [begin, end] : covers_) {
    uncovered += std::max(begin - reached, 0);
    reached = std::max(reached, end);
  }
  return uncovered + std::max(chain.read_end - reached, 0);
}

void MappingMaker::find_parents() {
  primaries_.clear();
  for (int place = 0; place < std::ssize(hits_); ++place) {
    const ChainSummary& chain = *hits_[place].chain;
    const int uncovered = uncovered_bases(chain);
    const auto masks = [&](int primary) {
      const ChainSummary& other = *hits_[primary].chain;
      const int overlap =
          std::min(chain.read_end, other.read_end) - std::max(chain.read_begin, other.read_begin);
      const auto [shorter, longer] =
          std::minmax({chain.read_end - chain.read_begin, other.read_end - other.read_begin});
      return overlap > 0 && single(overlap) / single(shorter) - single(uncovered) / single(longer) >
                                options_.mask_level;
    };
    const auto found = std::find_if(primaries_.begin(), primaries_.end(), masks);
    if (found == primaries_.end()) {
      primaries_.push_back(place);
      continue;
    }
    hits_[place].parent = *found;
    Hit& parent = hits_[*found];
    parent.secondary_score = std::max(parent.secondary_score, chain.score);
    parent.rivals += chain.count >= parent.chain->count ? 1 : 0;
  }
}

// Keeps the primaries, and each secondary for which stays(hit, parent) holds. As in minimap2, the
// list is overwritten meanwhile, so `parent` is whatever has moved to the parent's place by then.
template <class Stays>
void MappingMaker::keep(Stays stays) {
  places_.resize(hits_.size());
  int kept = 0;
  for (int place = 0; place < std::ssize(hits_); ++place) {
    Hit hit = hits_[place];
    if (hit.parent >= 0) {
      if (!stays(hit, hits_[hit.parent])) continue;
      hit.parent = places_[hit.parent];
    }
    places_[place] = kept;
    hits_[kept++] = hit;
  }
  hits_.resize(kept);
}

void MappingMaker::select_secondaries() {
  const auto least_on_other_strand = static_cast<int>(0.8 * options_.chain.max_gap);
  int room = options_.max_secondaries;
  keep([&](Hit& hit, const Hit& parent) {
    const ChainSummary& own = *hit.chain;
    const ChainSummary& other = *parent.chain;
    const bool is_close = single(own.score) >= single(other.score) * options_.secondary_ratio ||
                          other.score - own.score <= 2 * options_.sketch.k;
    hit.on_trial = !is_close && own.reverse != other.reverse && own.score > least_on_other_strand;
    const bool stays = room > 0 && (is_close ? !is_same_place(own, other) : hit.on_trial);
    room -= stays ? 1 : 0;
    return stays;
  });
}

// From the share of the seeds along the chain that it has matched.
float MappingMaker::divergence(const ChainSummary& chain, int length,
                               const ReadSeeds& seeds) const {
  const float span = single(seeds.span_sum) / single(seeds.count);
  const auto has_room = [&](int in_read, int in_target) {
    return single(in_read) > span && single(in_target) > span ? 1 : 0;
  };
  const int tried =
      chain.seeds + has_room(chain.read_begin, chain.target_begin) +
      has_room(length - chain.read_begin, target_lengths_[chain.target] - chain.target_end);
  if (chain.count >= tried) return 0;
  return static_cast<float>(1 - std::pow(static_cast<double>(chain.count) / tried, 1.0 / span));
}

int MappingMaker::quality(const Hit& hit, float unique_share) const {
  const float score = single(hit.chain->score);
  const float by_score = (score > 100 ? 1 : 0.01F * score) * unique_share;
  const float by_anchors = hit.chain->count > 10 ? 1 : 0.1F * single(hit.chain->count);
  const float lead = 1 - single(std::max(hit.secondary_score, options_.chain.min_score)) / score;
  return std::clamp(static_cast<int>(std::min(by_score, by_anchors) * 40 * lead * std::log(score)) -
                        static_cast<int>(4.343F * std::log(single(hit.rivals + 1)) + 0.499F),
                    0, 60);
}

MappedRead MappingMaker::make(const NamedSequence& read, const ReadSeeds& seeds,
                              Span<const ChainSummary> chains, const Anchor* anchors) {
  rank(read, chains);
  if (!options_.all_pairs) {
    find_parents();
    if (options_.secondary_ratio > 0) select_secondaries();
  }
  for (Hit& hit : hits_) {
    hit.divergence = divergence(*hit.chain, static_cast<int>(read.bases.size()), seeds);
  }
  keep([](const Hit& hit, const Hit& parent) {
    return !hit.on_trial || hit.divergence < 0.01F || hit.divergence < parent.divergence * 5;
  });

  std::int64_t primary_scores = 0;
  for (const Hit& hit : hits_) primary_scores += hit.parent < 0 ? hit.chain->score : 0;
  MappedRead result{.repeat_length = seeds.repeat_length};
  result.mappings.reserve(hits_.size());
  for (const Hit& hit : hits_) {
    const ChainSummary& chain = *hit.chain;
    const bool primary = hit.parent < 0 && !options_.all_pairs;
    if (!primary && !options_.secondaries) continue;
    const float unique_share =
        single(primary_scores) / single(primary_scores + seeds.repeat_length);
    result.mappings.push_back({.target = chain.target,
                               .reverse = chain.reverse != 0,
                               .primary = primary,
                               .read_begin = chain.read_begin,
                               .read_end = chain.read_end,
                               .target_begin = chain.target_begin,
                               .target_end = chain.target_end,
                               .matches = chain.matches,
                               .block_length = chain.block_length,
                               .quality = primary ? quality(hit, unique_share) : 0,
                               .score = chain.score,
                               .secondary_score = hit.secondary_score,
                               .divergence = hit.divergence,
                               .anchor_count = chain.count,
                               .first_anchor = static_cast<std::int32_t>(result.anchors.size())});
    if (options_.keep_anchors) {
      result.anchors.insert(result.anchors.end(), anchors + chain.first,
                            anchors + chain.first + chain.count);
    }
  }
  return result;
}

}  // namespace gbio::detail::map
