/// @file
/// What a memory budget can be chosen from.
#pragma once

#include <cstddef>

#include "gbio/device.hpp"

namespace gbio {

/// The bytes of a GPU's memory that are free, or idle in gbio's pool, just now; 0 for the host.
/// @throws DeviceError if the GPU cannot be asked.
std::size_t free_gpu_bytes(const Device& device);

}  // namespace gbio
