// The parts of the harness that need the CUDA toolkit.
#pragma once

#include <memory>

#include "benchmarks/support/random.hpp"
#include "gbio/context.hpp"

namespace gbio::bench {

void fill_on_gpu(const RandomFill& fill, Stream stream);

// The highest clock of the multiprocessors, in cycles a second.
double peak_clock(const Device& device);

// Keeps freed device memory for the next case: mapping gigabytes takes longer than timing them.
std::shared_ptr<Allocator> retaining_allocator(const Device& device);

}  // namespace gbio::bench
