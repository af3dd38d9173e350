// Launching a kernel so that it may start while the one before it still runs.
#pragma once

#include "gbio/plan.hpp"

namespace gbio::detail::level3 {

// The step that does it, which a plan holds as work to enqueue.
struct EarlyLaunch {
  Plan::Launch launch;

  void operator()(Stream stream) const;
};

// Adds the step and returns true, or returns false if the GPU or the plan's target rules that out.
bool plan_early_launch(const Plan::Launch& launch, Plan& plan);

// The kernel must begin with await_previous_kernel of early_start.cuh.
template <class Args>
void launch_early(Kernel<Args> kernel, const LaunchShape& shape, const Args& args, Plan& plan) {
  static_assert(sizeof args <= Plan::kMaxArgumentBytes);
  if (!plan_early_launch({kernel.function, shape, &args, sizeof args}, plan))
    plan.launch(kernel, shape, args);
}

}  // namespace gbio::detail::level3
