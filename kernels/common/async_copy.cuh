// Copies from global to shared memory, which bypass the registers where the GPU has cp.async.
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

template <int kBytes>
GBIO_DEVICE void copy_now(void* to, const void* from) {
  *static_cast<Word<kBytes>*>(to) = *static_cast<const Word<kBytes>*>(from);
}

// Starts copying kBytes that are aligned to their size.
template <int kBytes>
GBIO_DEVICE void start_copy(void* to, const void* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kBytes == kWidestAccess) {
    start_wide_copy(to, from);
  } else if constexpr (kBytes >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(to)), "l"(from),
                 "n"(kBytes));
  } else {
    copy_now<kBytes>(to, from);
  }
#else
  copy_now<kBytes>(to, from);
#endif
}

// Makes one group of the copies that this thread has started since the last.
GBIO_DEVICE void close_copy_group() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// A barrier for the block, after which all but the latest kPending groups have arrived.
template <int kPending>
GBIO_DEVICE void await_copy_groups() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
  __syncthreads();
}

GBIO_DEVICE void await_copies() {
  close_copy_group();
  await_copy_groups<0>();
}

}  // namespace gbio::detail
