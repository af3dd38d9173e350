// Mapping one batch of reads on a GPU, through the batch engine.
#pragma once

#include "host/map/reference.hpp"

namespace gbio::detail::map {

// Fills a result for each read, with one lane of `ctx` and at most `budget` bytes of its memory.
MapCounts map_on_gpu(const Context& ctx, const Reference& reference,
                     Span<const NamedSequence> reads, Span<MappedRead> results, std::size_t budget);

}  // namespace gbio::detail::map
