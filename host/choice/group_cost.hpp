// The time that the consensus of groups of reads takes.
#pragma once

#include "host/choice/costs.hpp"

namespace gbio::detail {

// The sizes of the groups may not be known yet, so it takes them to be usual ones.
inline JobCost group_cost(std::int64_t reads, std::int64_t bases, const PoaScores& scores) {
  constexpr std::int64_t kUsualGroup = 10;
  if (reads == 0) return {};
  const double groups = static_cast<double>(reads) / kUsualGroup;
  JobCost cost =
      polished_window_cost(kUsualGroup, static_cast<double>(bases) / groups, scores, true);
  cost.cpu_seconds *= groups;
  cost.gpu_seconds *= groups;
  return cost;
}

}  // namespace gbio::detail
