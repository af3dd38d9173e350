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

// A smaller team is faster, until its code outgrows the instruction cache.
template <Method kMethod, class T>
constexpr auto kSmallShapes = [] {
  using Shape = SmallShape;
  if constexpr (kMethod == Method::eigen) {
    return std::array{Shape{3, 1}, Shape{4, 1}, Shape{6, 1}, Shape{8, 1}};
  } else if constexpr (kMethod == Method::qr) {
    return std::array{Shape{4, 1}, Shape{8, 2}, Shape{12, 4}, Shape{16, sizeof(T)}};
  } else if constexpr (kMethod == Method::lu && sizeof(T) == 8) {
    return std::array{Shape{2, 1},  Shape{4, 1},  Shape{8, 2},   Shape{12, 4}, Shape{16, 4},
                      Shape{20, 8}, Shape{24, 8}, Shape{27, 16}, Shape{32, 32}};
  } else if constexpr (kMethod == Method::lu) {
    return std::array{Shape{2, 1},  Shape{4, 1},  Shape{8, 2},  Shape{12, 4}, Shape{16, 4},
                      Shape{20, 4}, Shape{24, 8}, Shape{27, 8}, Shape{32, 16}};
  } else {
    return std::array{Shape{4, 1},  Shape{8, 2},  Shape{12, 4},
                      Shape{16, 4}, Shape{24, 8}, Shape{32, 16}};
  }
}();

// The kernel for row `index` of the method's table, for `float` or `double`.
Kernel<TeamArgs> small_kernel(Method method, NumberType type, int index);

// LU or QR without tiles, for matrices whose steps are at most kMostDirectStep elements.
constexpr int kMostDirectOrder = 4;
constexpr int kMostDirectStep = 1 << 24;

Kernel<Job> direct_kernel(Method method, NumberType type, int order);

}  // namespace gbio::detail::factor
