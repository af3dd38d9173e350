#include "tests/graph/kernels.hpp"

namespace gbio::test {
namespace {

__global__ void affine(AffineArgs args) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < args.n) args.y[i] = args.factor * args.x[i] + 1;
}

__global__ void staged(const int* x, int* y, int n, char factor) {
  extern __shared__ int stage[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) stage[n - 1 - i] = x[n - 1 - i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = factor * stage[i] + 1;
}

}  // namespace

void (*const affine_kernel)(AffineArgs) = affine;
void (*const staged_kernel)(const int*, int*, int, char) = staged;

}  // namespace gbio::test
