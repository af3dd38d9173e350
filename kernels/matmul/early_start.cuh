// From compute capability 9.0 on, a kernel can be launched to start before the one before it ends.
#pragma once

#include "kernels/common/device.cuh"

namespace gbio::detail::level3 {

// Such a kernel calls this before it touches global memory. In any other launch it does nothing.
GBIO_DEVICE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// It starts once every block before it has called this, or has ended.
GBIO_DEVICE void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace gbio::detail::level3
