// Estimates of the time that each way to compute a product or a solve takes, in cycles, without the
// first launch. The defaults are the ways with the least.
//
// The estimates count what the kernels do, and weigh that by the constants of weights.hpp.
#pragma once

#include "host/matmul/staging.hpp"
#include "host/matmul/weights.hpp"

namespace gbio::detail::level3 {

// No estimate takes an empty problem.
struct CostModel {
  const DeviceInfo& device;
  const Weights& weights;
  double memory_pace = memory_pace_of(device);

  double staged(const ProductCall& call, Worker worker, BlockSize size) const;
  double tensor(const ProductCall& call, BlockSize size) const;
  double pipelined(const ProductCall& call) const;
  double thin(const ProductCall& call) const;
  double gemv(const ProductCall& call) const;
  double hopper(const ProductCall& call, int cols) const;
  double cublas(const ProductCall& call) const;
  // Of the second launch of a product in pieces.
  double merge(const ProductCall& call, int pieces) const;

  double solve_staged(const SystemCall& call, BlockSize size) const;
  double solve_in_chains(const SystemCall& call) const;
  double solve_by_warps(const SystemCall& call, int threads) const;

  // For a call that moves `bytes`. One that fits in the L2 cache is taken to find them there.
  double memory(double bytes) const;
  double multiprocessors() const { return std::max(1, device.multiprocessors); }
};

}  // namespace gbio::detail::level3
