// Kernels such as a user would bring.
#pragma once

namespace gbio::test {

struct AffineArgs {
  const int* x;
  int* y;
  int n;
  int factor;
};

// One thread for each element: y = factor * x + 1.
extern void (*const affine_kernel)(AffineArgs);
// The same by way of n ints of dynamic shared memory, with separate parameters and one block.
extern void (*const staged_kernel)(const int* x, int* y, int n, char factor);

}  // namespace gbio::test
