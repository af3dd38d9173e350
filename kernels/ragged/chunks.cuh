// Copies in and around aligned chunks of 16 bytes, at addresses that are held as numbers.
#pragma once

#include "kernels/matmul/copy.cuh"

namespace gbio::detail::ragged {

constexpr int kChunk = kWidestAccess;

// The compiler cannot know that an address which it has loaded lies in global memory.
template <class T>
GBIO_DEVICE T* at_global_address(std::uintptr_t address) {
#ifdef __CUDA_ARCH__
  return static_cast<T*>(__cvta_global_to_generic(address));
#else
  return reinterpret_cast<T*>(address);
#endif
}

template <int kBytes>
GBIO_DEVICE void start_copy_at(int shared, std::uintptr_t global) {
  start_copy<kBytes>(at_shared_address<char>(shared), at_global_address<const char>(global));
}

// Loads the first `bytes` of a chunk, but not all. No copy of 2 bytes is asynchronous, so that one
// comes last.
template <class T>
GBIO_DEVICE void start_short_load(int shared, std::uintptr_t global, int bytes) {
  constexpr int kWord = alignof(T) < 4 ? 4 : alignof(T);
#pragma unroll
  for (int at = 0; at + kWord < kChunk; at += kWord) {
    if (at + kWord <= bytes) start_copy_at<kWord>(shared + at, global + at);
  }
  if (sizeof(T) == 2 && bytes % kWord != 0)
    start_copy_at<2>(shared + bytes - 2, global + bytes - 2);
}

}  // namespace gbio::detail::ragged
