// How shared memory limits the blocks that a multiprocessor holds.
#pragma once

#include "gbio/device.hpp"

namespace gbio::detail {

// CUDA keeps this much of a multiprocessor's shared memory for each block.
constexpr int kReservedSharedBytes = 1024;

inline int blocks_by_shared_memory(const DeviceInfo& device, int bytes_per_block) {
  return static_cast<int>(device.shared_bytes_per_multiprocessor) /
         (bytes_per_block + kReservedSharedBytes);
}

}  // namespace gbio::detail
