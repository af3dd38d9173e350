// Jobs that do not fit in shared memory, as panels that do, and tuned products and solves.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/factor/job.hpp"

namespace gbio::detail::factor {

constexpr int kLeastPanel = 8;

// Claims a column-major matrix of the job's type for each of its entries.
Operand scratch_operand(const Job& job, int rows, int cols, Plan& plan);

// The job's list must have an address. No kernel factors more than `panel` columns.
void plan_blocked(const Job& job, int panel, Plan& plan);

}  // namespace gbio::detail::factor
