// Dividing the reads of a consensus between two alleles.
#pragma once

#include <array>
#include <optional>

#include "host/groups/sites.hpp"

namespace gbio::detail::groups {

struct Division {
  // The logarithm of how much likelier the reads are with two alleles than with one.
  double evidence = 0;
  // For each layer, 1 or -1 for its allele, or 0 if it fits both equally.
  std::vector<std::int8_t> sides;
};

// The division that the sites support best, if they leave little doubt of it.
std::optional<Division> best_division(const std::vector<Site>& sites);

}  // namespace gbio::detail::groups
