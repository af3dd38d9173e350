// The estimate of costs.hpp for a pairwise alignment, from the rates in
// docs/performance/pairwise.md.
#pragma once

#include "gbio/pairwise.hpp"
#include "host/choice/costs.hpp"

namespace gbio::detail {

inline JobCost align_cost(std::int64_t query, std::int64_t target, const AlignOptions& options,
                          AlignOutput output) {
  const auto shorter = static_cast<double>(std::min(query, target));
  const auto longer = static_cast<double>(std::max(query, target));
  const double cells = shorter * (options.band ? std::min(longer, 2.0 * *options.band) : longer);
  const double weight = (output == AlignOutput::cigars ? 1.7 : 1) * (options.gap2 ? 1.7 : 1) *
                        (options.zdrop || options.mode == AlignMode::extend ? 2.5 : 1);
  const double cpu = weight * (cells * 0.25e-9 + longer * 5e-9);
  // A warp takes a step for each column of a strip of up to 1,024 rows.
  const double alone = weight * (cells / 1024 + 2 * longer) * 200e-9;
  return {cpu, cpu, weight * cells * 0.25e-12 + (shorter + longer) * 0.1e-9, alone};
}

}  // namespace gbio::detail
