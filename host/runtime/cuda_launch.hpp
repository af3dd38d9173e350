// What direct launches and kernel nodes share. For sources that are only built with the toolkit.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "gbio/plan.hpp"

namespace gbio::detail {

inline dim3 to_dim3(const Extent& extent) { return {extent.x, extent.y, extent.z}; }

// Opts a kernel in to so much dynamic shared memory on the current device, if it needs that.
void allow_shared_memory(const void* function, std::size_t bytes);

}  // namespace gbio::detail
