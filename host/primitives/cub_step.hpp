// One call of a device-wide CUB algorithm as a step of a plan.
#pragma once

#include <climits>
#include <cub/version.cuh>

#include "gbio/plan.hpp"
#include "host/runtime/cuda_check.hpp"

namespace gbio::detail {

// `run(storage, bytes, stream)` is the call, which with null storage only reports its size.
template <class Run>
void plan_cub_step(Plan& plan, const char* action, [[maybe_unused]] std::int64_t count, Run run) {
#if CUB_VERSION < 200800
  if (count > INT_MAX) refuse(action, count, " items need a build with CUDA 12.9 or later");
#endif
  const auto checked = [=](void* storage, std::size_t bytes, Stream stream) {
    cudaGetLastError();  // CUB would return an error that the caller's own work has left behind.
    check(run(storage, bytes, stream), action);
    return bytes;
  };
  const std::size_t bytes = checked(nullptr, 0, nullptr);
  const Plan::ScratchScope scope{plan};
  void* storage = plan.scratch<char>(bytes);
  plan.enqueue([=](Stream stream) { checked(storage, bytes, stream); });
}

}  // namespace gbio::detail
