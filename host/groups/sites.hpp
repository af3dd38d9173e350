// The places of a consensus at which its reads fall into two kinds.
#pragma once

#include <cstdint>
#include <vector>

#include "host/rescore/locus.hpp"

namespace gbio::detail::groups {

struct Site {
  rescore::Interval place;
  // For each layer, 1 or -1 for its kind, or 0 if it does not tell.
  std::vector<std::int8_t> votes;
  // The chance that a read of one kind looks like the other.
  double error;
};

// The sites of an aligned locus whose rarer kind has `least_reads` or more.
std::vector<Site> find_sites(const rescore::Locus& locus, bool spanning,
                             const rescore::ReadText& text, std::int64_t least_reads);

}  // namespace gbio::detail::groups
