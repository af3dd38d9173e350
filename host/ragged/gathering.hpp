// Laying out entries of one shape, each at an address of its own, in shared memory. `call` is the
// same product on packed strided batches, whose planner cuts the tiles and spaces the lines.
#pragma once

#include "host/matmul/staging.hpp"
#include "kernels/ragged/gathered.hpp"

namespace gbio::detail::ragged {

// Whether whole entries fit in shared memory.
bool suits_threads(const level3::ProductCall& call, const DeviceInfo& device);

Gathering gather_for_threads(const level3::ProductCall& call, level3::BlockSize size,
                             const DeviceInfo& device);
Gathering gather_for_tensor_cores(const level3::ProductCall& call, level3::BlockSize size,
                                  const DeviceInfo& device);

// A transpose holds its tile twice, and both have gaps.
constexpr int kTileBytesPerKib = 400;

Gathering gather_for_transpose(const UniformProduct& shape, int element_bytes,
                               level3::BlockSize size, const DeviceInfo& device);

}  // namespace gbio::detail::ragged
