// The pair HMM's likelihoods of many short pairs.
//
// Work split: one thread for each pair. Pairs are tens of bases long, so a warp for each would
//   spend most of its time filling and draining the band.
// Memory: a row of the band, with the read bases under it, is in registers. Neighbouring threads
//   usually share a haplotype, so its bases and rates are broadcast.
// Invariants: this file is compiled without fused multiply-adds, as the CPU's code is.
#include "kernels/common/device.cuh"
#include "kernels/hmm/forward.hpp"

namespace gbio::detail::hmm {
namespace {

__global__ void __launch_bounds__(256) gbio_pair_hmm(const __grid_constant__ Args args) {
  const std::int64_t index = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  Pair pair{};
  if (index >= args.input.pairs.size() || !admit(args, index, pair)) return;
  Band<float, int, Pair> band{pair};
  for (int row = 0; row < pair.rows(); ++row) band.advance(row);
  args.log_likelihoods[index] = logarithm(band.corner(), band.exponent());
}

}  // namespace

Kernel<Args> forward_kernel() { return kernel_handle<gbio_pair_hmm>(); }

}  // namespace gbio::detail::hmm
