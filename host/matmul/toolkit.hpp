// The ways to a product that need more than a plain kernel. Each adds its step to the plan and
// returns true, or returns false if the program lacks what it takes.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/matmul/problem.hpp"

namespace gbio::detail::level3 {

// The caller has checked that the call suits them.
bool plan_on_hopper(const ProductCall& call, Plan& plan);
bool plan_on_cublas(const ProductCall& call, bool allow_tf32, Plan& plan);

}  // namespace gbio::detail::level3
