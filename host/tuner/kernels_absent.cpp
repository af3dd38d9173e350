#include "kernels/tuner/compare.hpp"

namespace gbio::detail {

Kernel<CompareArgs> compare_kernel() { return {}; }

}  // namespace gbio::detail
