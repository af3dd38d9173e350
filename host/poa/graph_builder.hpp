// Makes the public graph from the little that a back end records.
#pragma once

#include <cstdint>
#include <memory>

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

struct GraphTrace {
  // The node of every base of every used sequence, one after another, on the strand it was added.
  Span<const std::int32_t> path_nodes;
  // For each node a number below the node count, which aligned nodes share and which grows with
  // their rank.
  Span<const std::int32_t> columns;
  Span<const std::int32_t> consensus;
  // A flag for each used sequence, or empty if none is reversed.
  Span<const std::uint8_t> reversed;
};

std::shared_ptr<const PoaGraph> build_graph(const PoaWindow& window, const PoaOptions& options,
                                            const GraphTrace& trace);

// The result of a window that is not plain and has fewer than two layers.
PoaResult backbone_result(const PoaWindow& window, const PoaOptions& options);

}  // namespace gbio::detail::poa
