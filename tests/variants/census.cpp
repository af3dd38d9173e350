// Fails a whole run of this suite unless it has launched every kernel in the program. The linker
// passes CUDA's registration and launch of a kernel through here.
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <iostream>
#include <map>
#include <mutex>
#include <string_view>

#include "gbio/device.hpp"

namespace {

class Census final : public testing::Environment {
 public:
  // CUB launches its own kernels in another way, and the idle one is launched by graphs alone.
  void add(const void* kernel, std::string_view name) {
    if (name.find("3cub") == name.npos && name.find("gbio_idle") == name.npos) {
      unused_.emplace(kernel, name);
    }
  }

  void count_launch(const void* kernel) {
    const std::lock_guard lock{mutex_};
    used_ += unused_.erase(kernel);
    ++launches_;
  }

  void TearDown() override {
    const testing::UnitTest& run = *testing::UnitTest::GetInstance();
    // A test that was skipped is no excuse: its kernels were not launched.
    if (gbio::why_no_gpu()) return;
    if (run.test_to_run_count() < run.total_test_count() || run.failed_test_count() > 0) {
      std::cout << "No census of the kernels, since tests were left out or failed\n";
      return;
    }
    std::cout << launches_ << " launches of " << used_ << " kernels\n";
    EXPECT_GT(used_, 0U);
    const bool is_hopper = gbio::describe(gbio::Device::gpu()).compute_capability == 90;
    for (const auto& [kernel, name] : unused_) {
      // No other GPU has warpgroup instructions.
      if (!is_hopper && name.find("hopper") != name.npos) continue;
      ADD_FAILURE() << "never launched: " << name;
    }
  }

 private:
  std::mutex mutex_;
  std::map<const void*, std::string_view> unused_;
  std::size_t used_ = 0;
  std::size_t launches_ = 0;
};

Census& census() {
  static auto* const instance = testing::AddGlobalTestEnvironment(new Census);
  return static_cast<Census&>(*instance);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" {

void __real___cudaRegisterFunction(void**, const char*, char*, const char*, int, uint3*, uint3*,
                                   dim3*, dim3*, int*);
decltype(cudaLaunchKernel) __real_cudaLaunchKernel;
decltype(cudaLaunchKernelExC) __real_cudaLaunchKernelExC;

void __wrap___cudaRegisterFunction(void** module, const char* kernel, char* entry, const char* name,
                                   int most_threads, uint3* thread, uint3* block,
                                   dim3* block_extent, dim3* grid_extent, int* warp_size) {
  census().add(kernel, name);
  __real___cudaRegisterFunction(module, kernel, entry, name, most_threads, thread, block,
                                block_extent, grid_extent, warp_size);
}

cudaError_t __wrap_cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                    std::size_t shared_bytes, cudaStream_t stream) {
  census().count_launch(kernel);
  return __real_cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                       void** arguments) {
  census().count_launch(kernel);
  return __real_cudaLaunchKernelExC(config, kernel, arguments);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
