// Without the toolkit a call can be planned, but no context exists that could launch it.
#include "kernels/blas/map.hpp"
#include "kernels/blas/reduce.hpp"

namespace gbio::detail::blas {

Kernel<MapArgs> map_kernel(MapOp, NumberType, bool) { return {}; }
Kernel<ReduceArgs> staged_kernel(ReduceOp, NumberType) { return {}; }
Kernel<ReduceArgs> direct_kernel(ReduceOp, NumberType, bool) { return {}; }
Kernel<ReduceArgs> short_product_kernel(NumberType) { return {}; }
Kernel<ReduceArgs> merge_kernel(ReduceOp, NumberType) { return {}; }

}  // namespace gbio::detail::blas
