// Turns CUDA's error codes into exceptions. For sources that are only built with the toolkit.
#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

#include "gbio/error.hpp"
#include "host/runtime/message.hpp"

namespace gbio::detail {

inline void check(cudaError_t code, std::string_view action) {
  if (code == cudaSuccess) return;
  cudaGetLastError();  // Reported here, so the caller's own checks must not find it again.
  const auto message =
      concat(action, ": ", cudaGetErrorString(code), " (", cudaGetErrorName(code), ")");
  // Streams, graphs and a kernel's first launch take memory too, of a size that CUDA does not tell.
  if (code == cudaErrorMemoryAllocation) throw OutOfMemory(message, 0, code);
  throw DeviceError(message, code);
}

}  // namespace gbio::detail
