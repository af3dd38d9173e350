// The ways to a product that need more than a plain kernel. Each adds its step to the plan and
// returns true, or returns false if the program lacks what it takes.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/matmul/problem.hpp"

namespace gbio::detail::level3 {

// The caller has checked that the call suits them.
bool plan_on_hopper(const ProductCall& call, int cols, Plan& plan);
// With `tables`, the addresses of the entries are read from there: those of a, then of b and of c.
bool plan_on_cublas(const ProductCall& call, bool allow_tf32, Plan& plan,
                    void* const* tables = nullptr);
bool has_cublas();
// They otherwise last as long as the process, which a leak check would report. Needs the toolkit.
void destroy_cublas_handles();

// The address of a 0 of any type, on the current device.
const void* zero_on_device();

}  // namespace gbio::detail::level3
