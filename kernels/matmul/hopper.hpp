// The kernel for large products of 16-bit numbers on compute capability 9.0, built on TMA and
// wgmma.
#pragma once

#include <array>

#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {

struct Hopper {
  static constexpr int kRows = 128;
  static constexpr int kCols = 256;
  // TMA moves squares of this side, whose lines fill the 128-byte swizzle.
  static constexpr int kSquare = 64;
  static constexpr int kSquareBytes = kSquare * kSquare * 2;
  static constexpr int kStageBytes = (kRows + kCols) / kSquare * kSquareBytes;
  static constexpr int kStages = 4;
  static constexpr int kSwizzleAlignment = 1024;
  static constexpr int kSharedBytes = kStages * kStageBytes + kSwizzleAlignment;
  static constexpr int kMultiplyingThreads = 256;
  static constexpr int kThreads = kMultiplyingThreads + 32;
};

// A CUtensorMap with the axes position, line and entry.
struct alignas(64) TensorMap {
  std::array<std::uint64_t, 16> opaque;
};

template <class T>
struct HopperArgs {
  TensorMap a, b;
  TiledArgs<T> tiled;
};

void launch_on_hopper(const ProductCall& call, const Tiling& tiling, const TensorMap& a,
                      const TensorMap& b, Plan& plan);

}  // namespace gbio::detail::level3
