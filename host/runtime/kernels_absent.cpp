// Without CUDA there is no GPU context, so no plan is ever run.
#include "kernels/runtime/fill.hpp"

namespace gbio::detail {

Kernel<FillArgs> fill_kernel() { return {}; }

}  // namespace gbio::detail
