// The kernel for large products of 16-bit numbers on compute capability 9.0, built on TMA and
// wgmma.
#pragma once

#include <array>

#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {

struct Hopper {
  static constexpr int kRows = 128;
  // A multiprocessor holds one block with wide tiles, or two with narrow ones.
  static constexpr int kWide = 256, kNarrow = 128;
  // TMA moves squares of this side, whose lines fill the 128-byte swizzle.
  static constexpr int kSquare = 64;
  static constexpr int kSquareBytes = kSquare * kSquare * 2;
  static constexpr int kSwizzleAlignment = 1024;
  static constexpr int kMultiplyingThreads = 256;
  static constexpr int kThreads = kMultiplyingThreads + 32;
};

template <int kTileCols>
struct HopperShape {
  static constexpr int kBlocks = Hopper::kWide / kTileCols;
  static constexpr int kStages = kBlocks == 1 ? 4 : 3;
  static constexpr int kStageBytes =
      (Hopper::kRows + kTileCols) / Hopper::kSquare * Hopper::kSquareBytes;
  static constexpr int kSharedBytes = kStages * kStageBytes + Hopper::kSwizzleAlignment;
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

// The tiles are wide or narrow.
void launch_on_hopper(const ProductCall& call, const Tiling& tiling, const TensorMap& a,
                      const TensorMap& b, Plan& plan);

}  // namespace gbio::detail::level3
