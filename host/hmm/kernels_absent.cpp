// Without CUDA there is no GPU context, so no plan is ever run.
#include "kernels/hmm/forward.hpp"

namespace gbio::detail::hmm {

Kernel<Args> forward_kernel() { return {}; }

}  // namespace gbio::detail::hmm
