// Cutting a product into the units and tasks of the kernel for the tensor cores.
#pragma once

#include "host/matmul/staging.hpp"
#include "kernels/matmul/tensor.hpp"

namespace gbio::detail::level3 {

// What the kernel that gets the tiling can do.
struct TensorAbilities {
  bool has_long_tasks = true;
  bool has_sweeps = true;
};

// For a product that has terms.
TensorTiling tile_for_tensor_cores(const ProductCall& call, BlockSize size,
                                   const DeviceInfo& device, TensorAbilities abilities = {});

}  // namespace gbio::detail::level3
