// What the launchers of kernels share. For sources that are only built with the toolkit.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "gbio/plan.hpp"

namespace gbio::detail {

inline dim3 to_dim3(const Extent& extent) { return {extent.x, extent.y, extent.z}; }

// Opts a kernel in to so much dynamic shared memory on the current device, if it needs that.
void allow_shared_memory(const void* function, std::size_t bytes);

void* driver_address(const char* name);

// A function of the driver API, asked of the runtime so that programs start without the driver.
// It is then null.
template <class Function>
Function* driver_function(const char* name) {
  return reinterpret_cast<Function*>(driver_address(name));
}

}  // namespace gbio::detail
