// Finds where the seeds of a layer occur in a graph.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "host/poa/cpu/rows.hpp"
#include "host/poa/cpu/workspace.hpp"
#include "kernels/poa/credit.hpp"

namespace gbio::detail::poa {

// Gives each seed the only row in which a walk that spells it ends, or else kNoHit or kManyHits.
// Returns false if skipping is out of reach: the layer has other bytes than A, C, G and T, too many
// of its seeds have no hit, or the workspace is too small.
bool find_hits(const Rows& rows, std::string_view bases, const Seeds& seeds, Workspace& workspace,
               std::vector<std::int32_t>& hits);

}  // namespace gbio::detail::poa
