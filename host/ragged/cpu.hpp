// The ragged routines as plain loops.
#pragma once

#include "kernels/ragged/problem.hpp"

namespace gbio::detail::ragged {

void run_on_cpu(const Problem& problem, NumberType type, int threads);

}  // namespace gbio::detail::ragged
