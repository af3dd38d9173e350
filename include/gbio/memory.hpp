/// @file
/// What a memory budget can be chosen from.
#pragma once

#include <cstddef>

#include "gbio/device.hpp"

namespace gbio {

/// The bytes of a GPU's memory that no process has taken at this moment; 0 for the host.
/// @throws DeviceError if the GPU cannot be asked.
std::size_t free_gpu_bytes(const Device& device);

}  // namespace gbio
