// The launches of the factorisations' kernels.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/factor/tiling.hpp"

namespace gbio::detail::factor {

struct TeamArgs {
  Job job;
  Tiling tiling;
  int ahead;  // If positive, a block prefetches the image of a for the block so much later.
};

// Where a kernel keeps an entry while it works on it.
enum class Place { shared, global };

// Cholesky has none in global memory.
Kernel<TeamArgs> general_kernel(Method method, NumberType type, Place place);

// LU or Cholesky of a real matrix with up to so many rows, and as many right-hand sides.
constexpr int kMostPanelRows = 128;
constexpr int kMostPanelSides = 8;

Kernel<TeamArgs> panel_kernel(Method method, NumberType type);

// The small steps between the products of a blocked algorithm.
enum class Chore : int {
  identity,     // b(i, j) = 1 if i = j + offset, else 0.
  copy,         // Copies a to b, which have the same shape. Either may have a table.
  conjugate,    // Conjugates b.
  expand,       // b = [V, V diag(tau)^H], for the reflectors V in a and tau in the list.
  find_zero,    // info = the first zero on the diagonal of a.
  determinant,  // The sign goes to column 0 of b, and the logarithm to `extra`.
};

struct ChoreArgs {
  Chore chore;
  Job job;
  void* extra;
};

constexpr int kChoreThreads = 256;

Kernel<ChoreArgs> chore_kernel(NumberType type);

// Exchanges row j of job.b with the row that job.list gives for it, for each j of the list, and in
// reverse if job.steps.adjoint. Both are counted from job.offset. A warp takes kSwapColumns
// columns.
constexpr int kSwapColumns = 8;

Kernel<Job> swap_kernel(NumberType type);

}  // namespace gbio::detail::factor
