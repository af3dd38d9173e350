#include "host/groups/qualities.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "host/rescore/rescorer.hpp"

namespace gbio::detail::groups {
namespace {

// For each depth, the chance that all its reads have one error, which nothing would reveal.
std::array<float, 16> unseen_errors(const rescore::Locus& locus) {
  constexpr float kLeastDoubt = 1e-5F;
  std::int64_t bases = 1;
  for (const rescore::Layer& layer : locus.layers) bases += layer.end - layer.begin;
  const float rate = static_cast<float>(locus.differences.size() + 1) / static_cast<float>(bases);
  // Errors favour some places, so a further read shares one far more often than by chance.
  const float shared = std::min(0.08F + 2 * rate, 0.5F);
  std::array<float, 16> chances{1, rate};
  for (std::size_t depth = 2; depth < chances.size(); ++depth) {
    chances[depth] = chances[depth - 1] * shared;
  }
  for (float& chance : chances) chance += kLeastDoubt;
  return chances;
}

}  // namespace

std::string qualities_of(const rescore::Locus& locus, const rescore::ReadText& text) {
  const auto [begin, end] = locus.core;
  if (locus.layers.size() == 1 && locus.differences.empty() && locus.layers[0].begin <= begin &&
      locus.layers[0].end >= end) {
    const rescore::Layer& only = locus.layers[0];
    const char* const own = text.qualities.data() + only.text.offset;
    return {own + (begin - only.begin), own + (end - only.begin)};
  }
  const std::vector<std::int32_t> depths = locus.depths();
  const auto by_depth = unseen_errors(locus);
  std::vector<float> doubts(depths.size());
  for (std::int32_t at = begin; at < end; ++at) {
    doubts[at] = by_depth[std::min<std::size_t>(depths[at], by_depth.size() - 1)];
  }
  for (const rescore::Edit& edit : locus.edits) {
    // Next to an end, no edit can be scored, and the graph's choice stands.
    const auto depth = static_cast<float>(std::max(depths[edit.position], 2));
    doubts[edit.position] += edit.reads > 0 ? rescore::chance_of(edit.gain) : 1 / (depth * depth);
  }
  std::string qualities;
  qualities.reserve(end - begin);
  float last = -1;
  for (std::int32_t at = begin; at < end; ++at) {
    // Most bases have the doubt of their neighbour.
    const bool is_new = std::exchange(last, doubts[at]) != doubts[at];
    qualities += is_new ? rescore::quality_of(last) : qualities.back();
  }
  return qualities;
}

}  // namespace gbio::detail::groups
