// Byte permutations that CUDA has no function for.
#pragma once

#include "kernels/common/device.cuh"

namespace gbio::detail {

// Like __byte_perm, but a selector with its top bit set gives the sign of its byte.
GBIO_DEVICE std::uint32_t permute_with_signs(std::uint32_t low, std::uint32_t high,
                                             std::uint32_t selectors) {
#ifdef __CUDACC__
  std::uint32_t result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selectors));
  return result;
#else
  return emulator::permute(low, high, selectors);
#endif
}

}  // namespace gbio::detail
