// Cutting a product into the units and tasks of the kernel for the tensor cores.
#pragma once

#include "host/matmul/staging.hpp"
#include "kernels/matmul/tensor.hpp"

namespace gbio::detail::level3 {

// For a product that has terms.
TensorTiling tile_for_tensor_cores(const ProductCall& call, BlockSize size,
                                   const DeviceInfo& device, bool has_long_tasks = false);

}  // namespace gbio::detail::level3
