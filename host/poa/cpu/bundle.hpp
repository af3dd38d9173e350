// The consensus path of a graph.
#pragma once

#include <cstdint>
#include <vector>

#include "host/poa/cpu/graph.hpp"
#include "host/poa/cpu/rows.hpp"

namespace gbio::detail::poa {

// The heaviest bundle, completed to a sink, with spoa's ties. `rows` are those of the whole graph.
std::vector<std::int32_t> heaviest_bundle(const Graph& graph, const Rows& rows);

}  // namespace gbio::detail::poa
