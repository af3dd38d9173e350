// The kernels that hold a small real matrix in the registers of a team, which is part of a warp.
#pragma once

#include <array>

#include "kernels/factor/launch.hpp"

namespace gbio::detail::factor {

// Each serves the orders above those of the one before it in its table.
struct SmallShape {
  int order;
  int team;
};

constexpr int kMaxSmallThreads = 128;

template <Method kMethod, class T>
constexpr auto kSmallShapes = [] {
  using Shape = SmallShape;
  if constexpr (kMethod == Method::eigen) {
    return std::array{Shape{3, 1}, Shape{4, 1}, Shape{6, 1}, Shape{8, 1}};
  } else if constexpr (kMethod == Method::qr) {
    return std::array{Shape{4, 1}, Shape{8, 2}, Shape{12, 4}, Shape{16, sizeof(T)}};
  } else if constexpr (kMethod == Method::lu && sizeof(T) == 8) {
    // Above order 27, half a warp has too few registers and too much code.
    return std::array{Shape{2, 1},  Shape{4, 1},   Shape{8, 2},   Shape{12, 4}, Shape{16, 4},
                      Shape{20, 8}, Shape{24, 16}, Shape{27, 16}, Shape{32, 32}};
  } else if constexpr (kMethod == Method::lu) {
    return std::array{Shape{2, 1},  Shape{4, 1},  Shape{8, 2},  Shape{12, 4},
                      Shape{16, 4}, Shape{24, 8}, Shape{32, 16}};
  } else {
    return std::array{Shape{4, 1},  Shape{8, 2},  Shape{12, 4},
                      Shape{16, 4}, Shape{24, 8}, Shape{32, 16}};
  }
}();

// Each gives the kernel for row `index` of its table, for `float` or `double`.
Kernel<TeamArgs> small_lu_kernel(NumberType type, int index);
Kernel<TeamArgs> small_cholesky_kernel(NumberType type, int index);
Kernel<TeamArgs> small_qr_kernel(NumberType type, int index);
Kernel<TeamArgs> small_eigen_kernel(NumberType type, int index);

}  // namespace gbio::detail::factor
