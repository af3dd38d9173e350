// Estimates of the time that each way to compute a product or a solve takes, in cycles, without the
// launch. The defaults are the ways with the least.
//
// The estimates count what the kernels do. Their weights are fitted to sweeps of some thousands of
// random shapes on an H100, and only their order matters on another GPU.
#pragma once

#include <cmath>

#include "host/matmul/staging.hpp"

namespace gbio::detail::level3 {

// None of these takes an empty problem.
double staged_cycles(const ProductCall& call, Worker worker, BlockSize size,
                     const DeviceInfo& device);
double pipelined_cycles(const ProductCall& call, const DeviceInfo& device);
double hopper_cycles(const ProductCall& call, const DeviceInfo& device);
double cublas_cycles(const ProductCall& call, const DeviceInfo& device);
double solve_cycles(const SystemCall& call, BlockSize size, const DeviceInfo& device);

struct CheapestBlock {
  BlockSize size = kBlockSizes[0];
  double cycles = INFINITY;
};

template <class CyclesOf>
CheapestBlock cheapest_block(const DeviceInfo& device, const CyclesOf& cycles_of) {
  CheapestBlock best;
  for (const BlockSize size : kBlockSizes) {
    if (!size.fits(device)) continue;
    if (const double cycles = cycles_of(size); cycles < best.cycles) best = {size, cycles};
  }
  return best;
}

}  // namespace gbio::detail::level3
