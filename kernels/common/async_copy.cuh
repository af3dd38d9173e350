// Copies from global to shared memory, which bypass the registers where the GPU can.
#pragma once

#include "kernels/common/pack.cuh"

namespace gbio::detail {

// Starts copying 16 aligned bytes.
GBIO_DEVICE void start_wide_copy(void* to, const void* from) {
#if __CUDA_ARCH__ >= 800
  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from));
#else
  *static_cast<uint4*>(to) = *static_cast<const uint4*>(from);
#endif
}

// Waits for the copies of this thread alone.
GBIO_DEVICE void finish_wide_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace gbio::detail
