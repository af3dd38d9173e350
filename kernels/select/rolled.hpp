#pragma once

// Precedes a loop of few passes in code that kernels share with the host. Unrolled, such a loop
// costs a warp more, since its lanes part between the unrolled body and the remainder.
#ifdef __CUDA_ARCH__
#define GBIO_ROLLED _Pragma("unroll 1")
#else
#define GBIO_ROLLED
#endif
