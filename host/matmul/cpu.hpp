// The CPU back end. Its sums take the order of the kernels that use no tensor cores.
#pragma once

#include "kernels/matmul/problem.hpp"

namespace gbio::detail::level3 {

void multiply_on_cpu(const ProductCall& call, int threads);
void solve_on_cpu(const SystemCall& call, int threads);

}  // namespace gbio::detail::level3
