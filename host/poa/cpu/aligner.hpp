// Aligns one sequence to a graph, with the ties of spoa's scalar engine.
#pragma once

#include <string_view>

#include "host/poa/cpu/graph.hpp"
#include "host/poa/cpu/rows.hpp"
#include "host/poa/cpu/workspace.hpp"
#include "kernels/poa/scoring.hpp"

namespace gbio::detail::poa {

// Where a box of the matrix has a corner in an anchor, the mode does not apply: the alignment
// starts in row 0 and column 0, or ends in the last row and column.
struct Corners {
  bool starts_in_anchor = false;
  bool ends_in_anchor = false;
};

// Only a box that starts in an anchor may lack nodes or bases. Throws Unsolvable.
Alignment align(const Rows& rows, std::string_view bases, const Scoring& scoring, PoaMode mode,
                Workspace& workspace, Corners corners = {});

}  // namespace gbio::detail::poa
