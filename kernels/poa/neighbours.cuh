// What the warps of a multiprocessor share, whichever launch they belong to. Only the time depends
// on it, and never a result.
#pragma once

#include "kernels/common/device.cuh"

namespace gbio::detail::poa {

struct alignas(128) Neighbours {
  unsigned gate;  // As in gate.hpp.
  int noise;      // The level with which the latest window ended.
};

#ifdef __CUDACC__
constexpr int kMostMultiprocessors = 256;
static __device__ Neighbours all_neighbours[kMostMultiprocessors];

GBIO_DEVICE Neighbours& neighbours() {
  unsigned multiprocessor = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
  return all_neighbours[multiprocessor % kMostMultiprocessors];
}
#else
// The emulator runs one block after another on each thread, so each convoy has one member.
inline Neighbours& neighbours() {
  thread_local Neighbours own{};
  return own;
}
#endif

// For a word that other warps write.
template <class T>
GBIO_DEVICE T latest(const T& word) {
  return *static_cast<const volatile T*>(&word);
}

}  // namespace gbio::detail::poa
