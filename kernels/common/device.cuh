// What every kernel source includes. Under nvcc the built-ins are the hardware's. Under a host
// compiler the tests' warp emulator has defined them, so the same source runs without a GPU.
#pragma once

#include <cstdint>

#include "gbio/plan.hpp"

#define GBIO_DEVICE __device__ __forceinline__

#ifdef __CUDACC__

namespace gbio::detail {

template <class Args>
Args argument_of(void (*)(Args));

// The handle by which a Plan launches `kernel`.
template <auto kernel>
Kernel<decltype(argument_of(kernel))> kernel_handle() {
  return {reinterpret_cast<const void*>(kernel)};
}

// The block's dynamic shared memory, aligned to 128 bytes.
template <class T>
GBIO_DEVICE T* dynamic_shared() {
  extern __shared__ __align__(128) unsigned char shared_bytes[];
  return reinterpret_cast<T*>(shared_bytes);
}

// Addresses in shared memory as 32-bit numbers, which can be stored and used without a base.
// Use each pointer where it is made: nvcc 13.0 may never finish a loop that carries one.
GBIO_DEVICE int shared_address(const void* pointer) {
  return static_cast<int>(__cvta_generic_to_shared(pointer));
}
template <class T>
GBIO_DEVICE T* at_shared_address(int address) {
  return static_cast<T*>(__cvta_shared_to_generic(static_cast<unsigned>(address)));
}

}  // namespace gbio::detail

#elif !defined(__global__)
#error "a host compiler needs the built-ins of the warp emulator before any kernel source"
#endif
