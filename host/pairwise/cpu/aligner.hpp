// Pairwise alignment on the host's threads.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/pairwise/rules.hpp"

namespace gbio::detail::pairwise {

// The CIGARs of a call, in pieces that each hold those of some consecutive pairs.
using CigarPieces = std::vector<std::vector<std::uint32_t>>;

// Writes all results but `cigars`, whose size does not limit the offsets.
CigarPieces align_on_cpu(const Pairs& pairs, const AlignOptions& options, int threads);

}  // namespace gbio::detail::pairwise
