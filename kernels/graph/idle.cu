// CUDA refuses an empty grid, and switching a node off does not survive a new instantiation. So a
// node without work launches one thread of this kernel, and keeps its place and its edges.
#include "kernels/graph/idle.hpp"

namespace gbio::detail {
namespace {

__global__ void gbio_idle() {}

}  // namespace

const void* idle_kernel() { return reinterpret_cast<const void*>(gbio_idle); }

}  // namespace gbio::detail
