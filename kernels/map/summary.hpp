// All that the host needs of a chain to make a mapping of it, without its anchors.
#pragma once

#include <type_traits>

#include "gbio/chains.hpp"
#include "kernels/map/sketch.hpp"

namespace gbio::detail::map {

struct ChainSummary {
  std::uint64_t hash;  // Of its lowest anchor.
  int target, reverse;
  int first, count, score;
  int read_begin, read_end;
  int target_begin, target_end;
  int matches, block_length;
  int seeds;  // The read's kept seeds from its first anchor to its last.
};
// Padding would be copied to the host unset, which initcheck reports.
static_assert(std::has_unique_object_representations_v<ChainSummary>);

// `anchors` are the chain's own, and `seeds` and `length` its read's.
GBIO_HOST_DEVICE inline ChainSummary summarize(const Chain& chain, const Anchor* anchors,
                                               Span<const Seed> seeds, int length) {
  const Anchor first = anchors[0];
  Anchor last = first;
  int matches = first.span();
  unsigned block_length = first.span();
  for (int index = 1; index < chain.count; ++index) {
    const Anchor next = anchors[index];
    const int dx = next.x() - last.x();
    const int dy = next.y() - last.y();
    const int shorter = dx < dy ? dx : dy;
    matches += shorter < next.span() ? shorter : next.span();
    block_length += dx < dy ? dy : dx;
    last = next;
  }
  const bool reverse = first.reverse();
  const auto seed_of = [&](const Anchor& anchor) {
    const int position = reverse ? length - anchor.y() - 2 + anchor.span() : anchor.y();
    std::int64_t low = 0;
    for (std::int64_t high = seeds.size(); low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (static_cast<int>(seeds[middle].position) < position) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return static_cast<int>(low);
  };
  const int low = first.y() + 1 - first.span();
  const int high = last.y() + 1;
  const int seeds_between = seed_of(last) - seed_of(first);
  return {.hash = mix(first.target_word) + mix(first.read_word),
          .target = first.target(),
          .reverse = reverse,
          .first = chain.first,
          .count = chain.count,
          .score = chain.score,
          .read_begin = reverse ? length - high : low,
          .read_end = reverse ? length - low : high,
          .target_begin = first.x() + 1 > first.span() ? first.x() + 1 - first.span() : 0,
          .target_end = last.x() + 1,
          .matches = matches,
          .block_length = static_cast<int>(block_length),
          .seeds = (reverse ? -seeds_between : seeds_between) + 1};
}

}  // namespace gbio::detail::map
