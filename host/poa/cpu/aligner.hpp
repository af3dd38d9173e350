// Aligns one sequence to a graph, with the ties of spoa's scalar engine.
#pragma once

#include <string_view>

#include "host/poa/cpu/graph.hpp"
#include "host/poa/cpu/rows.hpp"
#include "host/poa/cpu/workspace.hpp"
#include "kernels/poa/scoring.hpp"

namespace gbio::detail::poa {

// Neither the graph nor the sequence may be empty. Throws Unsolvable.
Alignment align(const Rows& rows, std::string_view bases, const Scoring& scoring, PoaMode mode,
                Workspace& workspace);

}  // namespace gbio::detail::poa
