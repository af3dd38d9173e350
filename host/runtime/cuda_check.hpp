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
  throw DeviceError(
      concat(action, ": ", cudaGetErrorString(code), " (", cudaGetErrorName(code), ")"), code);
}

}  // namespace gbio::detail
