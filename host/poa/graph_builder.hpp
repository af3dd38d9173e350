// Makes the public graph from the little that a back end records.
#pragma once

#include <cstdint>
#include <memory>

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

struct GraphTrace {
  // The node of every base of every used sequence, one after another, on the strand it was added.
  Span<const std::int32_t> nodes;
  // For each of those bases, if it made a new node in a column, the node it was paired with; else
  // -1. The order within a column follows from this, and the order of the columns from that.
  Span<const std::int32_t> partners;
  // Before trimming and the minimum coverage.
  Span<const std::int32_t> consensus;
  // A flag for each used sequence, or empty if none is reversed.
  Span<const std::uint8_t> reversed;
};

std::shared_ptr<const PoaGraph> build_graph(const PoaWindow& window, const PoaOptions& options,
                                            const GraphTrace& trace);

// The result of a window that is not plain and has fewer than two layers.
PoaResult backbone_result(const PoaWindow& window, const PoaOptions& options);

}  // namespace gbio::detail::poa
