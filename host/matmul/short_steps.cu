// What makes the short steps around a product cheap in a direct call.
#include <map>
#include <mutex>

#include "host/matmul/toolkit.hpp"
#include "host/runtime/cuda_check.hpp"
#include "host/runtime/cuda_launch.hpp"
#include "host/runtime/driver.hpp"
#include "kernels/matmul/early_launch.hpp"

namespace gbio::detail::level3 {
namespace {

__device__ double2 zero;

// Code for an older architecture does not wait for the kernel before it. The answer is remembered,
// since the query costs as much as the rest of a call.
bool awaits_previous_kernel(const void* function) {
  static auto* const known = new std::map<std::pair<int, const void*>, bool>;
  static std::mutex mutex;
  const std::pair key{driver().current_device(), function};
  const std::lock_guard lock{mutex};
  if (const auto found = known->find(key); found != known->end()) return found->second;
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, function), "loading a kernel");
  return (*known)[key] = compiled.ptxVersion >= 90;
}

}  // namespace

void EarlyLaunch::operator()(Stream stream) const {
  allow_shared_memory(launch.function, launch.shape.shared_bytes);
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = to_dim3(launch.shape.grid),
                                  .blockDim = to_dim3(launch.shape.block),
                                  .dynamicSmemBytes = launch.shape.shared_bytes,
                                  .stream = stream,
                                  .attrs = &early,
                                  .numAttrs = awaits_previous_kernel(launch.function) ? 1U : 0U};
  void* argument = const_cast<unsigned char*>(launch.argument.data());
  check(cudaLaunchKernelExC(&config, launch.function, &argument), "launching a kernel");
}

bool plan_early_launch(const Plan::Launch& launch, Plan& plan) {
  if (plan.target() != Plan::Target::stream || plan.device().compute_capability < 90) return false;
  plan.enqueue(EarlyLaunch{launch});
  return true;
}

const void* zero_on_device() {
  void* address = nullptr;
  check(cudaGetSymbolAddress(&address, zero), "finding a constant");
  return address;
}

}  // namespace gbio::detail::level3
