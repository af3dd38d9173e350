// The launches of the factorisations' kernels.
#pragma once

#include <array>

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

// A kernel that holds a real square matrix in the registers of a team. Each serves the orders above
// those of the one before it in its table.
struct RegisterShape {
  int order;
  int team;
};

// The largest block of teams that are no larger than a warp.
constexpr int kMaxSmallThreads = 128;

// The shapes whose team is part of a warp.
template <Method kMethod, class T>
constexpr auto kSmallShapes = [] {
  using Shape = RegisterShape;
  if constexpr (kMethod == Method::eigen) {
    return std::array{Shape{3, 1}, Shape{4, 1}, Shape{6, 1}, Shape{8, 1}};
  } else if constexpr (kMethod == Method::qr) {
    return std::array{Shape{4, 1}, Shape{8, 2}, Shape{12, 4}, Shape{16, sizeof(T)}};
  } else if constexpr (kMethod == Method::lu && sizeof(T) == 8) {
    return std::array{Shape{4, 1},   Shape{8, 2},   Shape{12, 4}, Shape{16, 8},
                      Shape{20, 32}, Shape{24, 32}, Shape{32, 32}};
  } else {
    return std::array{Shape{4, 1},  Shape{8, 2},  Shape{12, 4},
                      Shape{16, 4}, Shape{24, 8}, Shape{32, 16}};
  }
}();

// The shapes whose team is a block.
constexpr std::array<RegisterShape, 3> kMiddleLuShapes{{{64, 128}, {96, 256}, {128, 256}}};
constexpr std::array<RegisterShape, 2> kMiddleCholeskyShapes{{{64, 64}, {128, 256}}};

// Each gives the kernel for row `index` of its table, for `float` or `double`.
Kernel<TeamArgs> small_lu_kernel(NumberType type, int index);
Kernel<TeamArgs> small_cholesky_kernel(NumberType type, int index);
Kernel<TeamArgs> small_qr_kernel(NumberType type, int index);
Kernel<TeamArgs> small_eigen_kernel(NumberType type, int index);
Kernel<TeamArgs> middle_lu_kernel(NumberType type, int index);
Kernel<TeamArgs> middle_cholesky_kernel(NumberType type, int index);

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
