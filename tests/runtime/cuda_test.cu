// What the runtime assumes of CUDA.
#include <cuda.h>

#include <thread>

#include "gbio/buffer.hpp"
#include "host/runtime/cuda_launch.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/execute.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

constexpr int kWords = 8192;

// Each kind of shared memory is below the size that needs opting in, and their sum is above it.
__global__ void mirror_twice(int* out) {
  __shared__ int fixed[kWords];
  extern __shared__ int sized[];
  for (int at = threadIdx.x; at < kWords; at += blockDim.x) fixed[at] = sized[at] = at;
  __syncthreads();
  out[threadIdx.x] = fixed[kWords - 1 - threadIdx.x] + sized[kWords - 1 - threadIdx.x];
}

using Cuda = BackendTest;
GBIO_TEST_ON_GPU(Cuda);

TEST_P(Cuda, StaticSharedMemoryCountsTowardsOptingIn) {
  Buffer<int> out{ctx(), 2};
  Plan plan{ctx().info()};
  plan.launch(mirror_twice, {{1}, {2}, kWords * sizeof(int)}, out.data());
  detail::execute(plan, ctx().stream());
  EXPECT_EQ(out.to_host(), (std::vector{16382, 16380}));
}

TEST_P(Cuda, ThePoolKeepsFreedMemoryUntilItIsReleased) {
  constexpr std::uint64_t kBytes = 256 << 20;
  cudaMemPool_t pool = nullptr;
  {
    const Buffer<char> buffer{ctx(), kBytes};
    const auto query =
        detail::driver_function<decltype(cuPointerGetAttribute)>("cuPointerGetAttribute");
    ASSERT_EQ(query(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                    reinterpret_cast<CUdeviceptr>(buffer.data())),
              0);
  }
  if (pool == nullptr) GTEST_SKIP() << "this GPU has no pools";
  const auto held = [&] {
    std::uint64_t bytes = 0;
    EXPECT_EQ(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &bytes), 0);
    return bytes;
  };
  ctx().synchronize();
  EXPECT_GE(held(), kBytes);
  ctx().reserve_scratch(kBytes);
  ctx().release_memory();
  EXPECT_LT(held(), kBytes / 2);
}

// A thread without a context would have to create one on GPU 0 to select that again.
TEST_P(Cuda, AVisitToAGpuLeavesAThreadWithoutAContext) {
  std::thread{[&] {
    const auto has_context = [] {
      CUcontext current = nullptr;
      EXPECT_EQ(detail::driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent")(&current), 0);
      return current != nullptr;
    };
    EXPECT_EQ(detail::driver().current_device(), 0);
    EXPECT_FALSE(has_context());
    const int last = gpu_count() - 1;
    detail::driver().push_device(last);
    EXPECT_EQ(detail::driver().current_device(), last);
    {
      const Context there{Device::gpu(last)};
      Buffer<int> out{there, 1};
      Plan plan{there.info()};
      plan.launch(mirror_twice, {{1}, {1}, kWords * sizeof(int)}, out.data());
      detail::execute(plan, there.stream());
      EXPECT_EQ(out.to_host(), std::vector{16382});
    }
    detail::driver().pop_device();
    EXPECT_FALSE(has_context());
    EXPECT_EQ(detail::driver().current_device(), 0);
  }}.join();
}

}  // namespace
}  // namespace gbio::test
