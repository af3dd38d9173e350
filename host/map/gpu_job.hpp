// Mapping one batch of reads on a GPU, through the batch engine.
#pragma once

#include "host/map/reference.hpp"

namespace gbio::detail::map {

// What one batch after another uses of a GPU.
struct GpuSeat {
  explicit GpuSeat(const Context& context);

  Context ctx;
  // Bases reach the GPU through this, since pinning room for a whole batch takes longer than
  // mapping it, and holds up all other threads' calls of CUDA.
  Buffer<char> staging;
};

// Launches each kernel of chaining once, on nothing. CUDA loads a kernel at its first launch, and
// all streams then wait until the work that any of them has enqueued is done.
void load_chaining(const Context& ctx, const MapOptions& options);

// Fills a result for each read, with one lane and at most `budget` bytes of the GPU's memory.
MapCounts map_on_gpu(GpuSeat& seat, const Reference& reference, Span<const NamedSequence> reads,
                     Span<MappedRead> results, std::size_t budget);

}  // namespace gbio::detail::map
