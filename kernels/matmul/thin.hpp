// The launch of the kernel for products with very few rows or columns.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/matmul/problem.hpp"

namespace gbio::detail::level3 {

// The *long* operand is the one with more outers. A task has kThinSide of those, and as many of the
// short operand, or its only one.
constexpr int kThinSide = 4;

struct ThinSplit {
  bool b_is_long;
  bool lanes_are_adjacent;  // If not, adjacent threads have adjacent tasks.
  int lane_bits;            // 2^this lanes share the depths of a task.
  std::int64_t long_tasks, short_tasks;
  std::int64_t warps;  // Of one piece.
};

void launch_thin(const ProductCall& call, const ThinSplit& split, Plan& plan);

}  // namespace gbio::detail::level3
