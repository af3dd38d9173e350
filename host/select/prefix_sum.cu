#include <climits>
#include <cub/device/device_scan.cuh>

#include "host/runtime/cuda_check.hpp"
#include "kernels/select/kernels.hpp"

namespace gbio::detail::selection {

void plan_prefix_sum(Plan& plan, std::int64_t* values, std::int64_t count) {
#if CUB_VERSION < 200800
  if (count > INT_MAX) refuse("SeedHits", "so many reads need a build with CUDA 12.9 or later");
#endif
  // CUB's own size query needs a GPU, which planning must not. It keeps a few words for each tile
  // of many hundred values, and refuses to run with too little.
  const std::size_t bytes = 8192 + count / 4;
  void* storage = plan.scratch<char>(bytes);
  plan.enqueue([=](Stream stream) {
    std::size_t available = bytes;
    cudaGetLastError();  // CUB would return an error that the caller's own work has left behind.
    check(cub::DeviceScan::ExclusiveSum(storage, available, values, values, count, stream),
          "launching a prefix sum");
  });
}

}  // namespace gbio::detail::selection
