// What makes the short steps around a product cheap in a direct call.
#include "host/matmul/toolkit.hpp"
#include "host/runtime/cuda_check.hpp"
#include "host/runtime/cuda_launch.hpp"
#include "kernels/matmul/early_launch.hpp"

namespace gbio::detail::level3 {
namespace {

__device__ double2 zero;

}  // namespace

void EarlyLaunch::operator()(Stream stream) const {
  // Code for an older architecture does not wait for the kernel before it.
  cudaFuncAttributes compiled;
  check(cudaFuncGetAttributes(&compiled, launch.function), "loading a kernel");
  allow_shared_memory(launch.function, launch.shape.shared_bytes);
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = to_dim3(launch.shape.grid),
                                  .blockDim = to_dim3(launch.shape.block),
                                  .dynamicSmemBytes = launch.shape.shared_bytes,
                                  .stream = stream,
                                  .attrs = &early,
                                  .numAttrs = compiled.ptxVersion >= 90 ? 1U : 0U};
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
