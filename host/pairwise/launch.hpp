// The steps of pairwise alignment on a GPU.
#pragma once

#include <cstdint>

#include "gbio/plan.hpp"
#include "kernels/pairwise/rules.hpp"

namespace gbio::detail::pairwise {

struct AlignPolicy {
  int warps;  // On each multiprocessor, as far as they fit.
  int lanes;  // Of every group, or 0 to choose by the pair.

  void fields(auto&& field) {
    field("warps", warps);
    field("lanes", lanes);
  }
};

// The largest group whose scores fit into 15 bits.
int most_lanes(const AlignOptions& options);

// The working memory for `count` pairs, none of which is larger than `largest`.
struct MemoryNeeds {
  std::int64_t least;
  std::int64_t useful;  // More would hardly add speed.
};
MemoryNeeds memory_needs(const AlignOptions& options, const Grid& largest, bool walks,
                         std::int64_t count, const DeviceInfo& device);

void plan_alignment(Plan& plan, const Pairs& pairs, const AlignOptions& options,
                    const AlignPolicy& policy);

}  // namespace gbio::detail::pairwise
