// The device memory of the default allocator: a stream-ordered pool for each GPU. They are gbio's
// own, because the settings of CUDA's default pool belong to the program.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <map>
#include <mutex>

namespace gbio::detail {

// Members act on the current device, and are thread-safe.
class Pools {
 public:
  // Some virtual GPUs have no stream-ordered allocator.
  static bool are_supported() noexcept;

  cudaError_t allocate(void** pointer, std::size_t bytes, cudaStream_t stream);

  // See Driver.
  void add_user();
  void remove_user() noexcept;
  void trim();

  // What has been freed and is kept for later allocations.
  std::size_t idle_bytes();

 private:
  struct Pool {
    cudaMemPool_t handle = nullptr;  // Made by the first allocation.
    int users = 0;

    cudaError_t set_threshold() const;
  };

  Pool& current();

  std::mutex mutex_;
  std::map<int, Pool> pools_;
};

}  // namespace gbio::detail
