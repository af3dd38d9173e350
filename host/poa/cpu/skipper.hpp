// Aligns a layer without its whole matrix, where that provably gives the same result.
// docs/internals/poa-skipping.md has the method and its proof.
#pragma once

#include <optional>
#include <string_view>

#include "host/poa/cpu/aligner.hpp"
#include "kernels/poa/credit.hpp"

namespace gbio::detail::poa {

// What `align` returns, or nothing if the layer needs its whole matrix. Throws Unsolvable.
std::optional<Alignment> align_by_skipping(const Rows& rows, std::string_view bases,
                                           const Scoring& scoring, PoaMode mode,
                                           Workspace& workspace);

}  // namespace gbio::detail::poa
