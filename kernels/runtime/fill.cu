// Sets memory to a repeating pattern. It is a kernel and not a memset so that it takes values of 8
// bytes, and so that a graph node that holds it can be updated in place.
//
// Work split: the grid strides over the aligned stretches of 16 bytes that the range touches.
// Memory: a whole stretch is one store. The first and the last may be partial, and go byte by byte.
// Invariants: the range starts at a multiple of the pattern's period.
#include "kernels/runtime/fill.hpp"

#include "kernels/common/device.cuh"

namespace gbio::detail {
namespace {

__global__ void gbio_fill(const __grid_constant__ FillArgs args) {
  constexpr int kStretch = sizeof(FillArgs::Pattern);
  const auto lead = static_cast<int>(reinterpret_cast<std::uintptr_t>(args.to) % kStretch);
  const std::int64_t thread = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x * kStretch;
  for (std::int64_t at = thread * kStretch - lead; at < args.bytes; at += step) {
    if (at >= 0 && at + kStretch <= args.bytes) {
      *reinterpret_cast<FillArgs::Pattern*>(args.to + at) = args.pattern;
      continue;
    }
    for (int i = 0; i < kStretch; ++i) {
      if (at + i >= 0 && at + i < args.bytes) args.to[at + i] = args.pattern.bytes[i];
    }
  }
}

}  // namespace

Kernel<FillArgs> fill_kernel() { return kernel_handle<gbio_fill>(); }

}  // namespace gbio::detail
