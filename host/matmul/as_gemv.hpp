// A product with one row or one column, computed by the kernels of gemv.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/matmul/problem.hpp"

namespace gbio::detail::level3 {

// Why those kernels cannot serve, or null.
const char* obstacle_to_gemv(const ProductCall& call);

// It adds two launches, of which the second is empty unless the sums are cut.
void plan_as_gemv(const ProductCall& call, Plan& plan);

// What the estimate of its time depends on.
struct GemvWay {
  bool is_staged, cuts_sums;
};
GemvWay way_as_gemv(const ProductCall& call, const DeviceInfo& device);

}  // namespace gbio::detail::level3
