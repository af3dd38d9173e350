// For builds without the CUDA toolkit, which have no GPU to plan for.
#include "gbio/error.hpp"
#include "kernels/matmul/launch.hpp"
#include "kernels/matmul/tensor.hpp"
#include "kernels/matmul/thin.hpp"

namespace gbio::detail::level3 {
namespace {

[[noreturn]] void no_kernels() { throw DeviceError("this build of gbio has no CUDA kernels"); }

}  // namespace

void launch_staged(const ProductCall&, const Staging&, Worker, Plan&) { no_kernels(); }
void launch_unstaged(const ProductCall&, Plan&) { no_kernels(); }
void launch_interleaved(const ProductCall&, Plan&) { no_kernels(); }
void launch_interleaved(const SystemCall&, Plan&) { no_kernels(); }
void launch_tensor(const ProductCall&, const TensorTiling&, Plan&) { no_kernels(); }
void launch_guard(const ProductCall&, const Guard&, bool, Plan&) { no_kernels(); }
void launch_thin(const ProductCall&, const ThinSplit&, Plan&) { no_kernels(); }
void launch_merge(const ProductCall&, const Product&, Plan&) { no_kernels(); }
void launch_solve_by_warps(const SystemCall&, const Split&, int, Plan&) { no_kernels(); }
void launch_solve_in_chains(const SystemCall&, Plan&) { no_kernels(); }
void launch_solve(const SystemCall&, const SolveStaging&, int, Plan&) { no_kernels(); }
void launch_pipelined(const ProductCall&, const Tiling&, Plan&) { no_kernels(); }

}  // namespace gbio::detail::level3
