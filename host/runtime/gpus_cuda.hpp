// Finding, starting and selecting CUDA's devices, for the members of Gpus and Driver that do so.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace gbio::detail {

int count_gpus();
int gpu_attribute(cudaDeviceAttr which, int ordinal);
void check_gpu_supported(int ordinal);
void start_gpu(int ordinal, std::size_t least_free_bytes);

void push_gpu(int ordinal);
void pop_gpu() noexcept;

}  // namespace gbio::detail
