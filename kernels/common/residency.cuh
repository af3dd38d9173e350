// What the second number of a kernel's launch bounds may ask for.
#pragma once

#include <algorithm>

namespace gbio::detail {

// A multiprocessor holds at least so many threads.
#if __CUDA_ARCH__ < 800
constexpr int kResidentThreads = 1024;
#else
constexpr int kResidentThreads = 1536;
#endif

// The assembler warns of more blocks than fit.
constexpr int blocks_that_fit(int threads, int wanted) {
  return std::min(wanted, kResidentThreads / threads);
}

}  // namespace gbio::detail
