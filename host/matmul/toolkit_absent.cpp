// For builds without the CUDA toolkit, and for the warp emulator.
#include "host/matmul/toolkit.hpp"
#include "kernels/matmul/early_launch.hpp"

namespace gbio::detail::level3 {

bool plan_on_hopper(const ProductCall&, int, Plan&) { return false; }
bool plan_on_cublas(const ProductCall&, bool, Plan&, void* const*) { return false; }
bool has_cublas() { return false; }
bool plan_early_launch(const Plan::Launch&, Plan&) { return false; }

}  // namespace gbio::detail::level3
