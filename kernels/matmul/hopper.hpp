// The kernel for products of 16-bit numbers on compute capability 9.0, built on TMA and wgmma.
#pragma once

#include <array>

#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {

struct Hopper {
  // The columns of the three shapes of tile.
  static constexpr int kWide = 256, kNarrow = 128, kSmall = 64;
  // TMA moves squares of this side, whose lines fill the 128-byte swizzle.
  static constexpr int kSquare = 64;
  static constexpr int kSquareBytes = kSquare * kSquare * 2;
  static constexpr int kSwizzleAlignment = 1024;
  static constexpr int kMostStages = 4;
};

struct HopperShape {
  int rows, cols;
  int stages;
  int blocks;  // That a multiprocessor holds.

  // Small tiles of a short sum need few stages, which leaves room for more blocks.
  GBIO_INLINE static constexpr HopperShape of(int cols, std::int64_t k = 0) {
    if (cols == Hopper::kWide) return {128, cols, 4, 1};
    if (cols == Hopper::kNarrow) return {128, cols, 3, 2};
    return k > 2 * Hopper::kSquare ? HopperShape{64, cols, 4, 3} : HopperShape{64, cols, 2, 5};
  }

  // A warp multiplies 16 rows.
  GBIO_INLINE constexpr int multiplying_threads() const { return 2 * rows; }
  GBIO_INLINE constexpr int threads() const { return multiplying_threads() + 32; }
  GBIO_INLINE constexpr int a_bytes() const { return rows * Hopper::kSquare * 2; }
  GBIO_INLINE constexpr int stage_bytes() const { return (rows + cols) * Hopper::kSquare * 2; }
  // The ring, a square's width of results, and room to align them.
  constexpr int shared_bytes() const {
    return stages * stage_bytes() + a_bytes() + Hopper::kSwizzleAlignment;
  }
};

// A CUtensorMap with the axes position, line and entry.
struct alignas(64) TensorMap {
  std::array<std::uint64_t, 16> opaque;
};

template <class T>
struct HopperArgs {
  TensorMap a, b;
  TiledArgs<T> tiled;
  int stages;
  bool mirrors;  // A tile on the diagonal has the same squares of a and of b.
};

// The tiles have one of the three shapes.
void launch_on_hopper(const ProductCall& call, const Tiling& tiling, const TensorMap& a,
                      const TensorMap& b, bool mirrors, Plan& plan);

}  // namespace gbio::detail::level3
