// The launches of the factorisations' kernels.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/factor/tiling.hpp"

namespace gbio::detail::factor {

struct TeamArgs {
  Job job;
  Tiling tiling;
};

// Where a kernel keeps an entry while it works on it.
enum class Place { shared, global };

Kernel<TeamArgs> lu_kernel(NumberType type, Place place);
Kernel<TeamArgs> cholesky_kernel(NumberType type);  // In shared memory.
Kernel<TeamArgs> qr_kernel(NumberType type, Place place);
Kernel<TeamArgs> eigen_kernel(NumberType type, Place place);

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
