// Plans the one launch of a transposition.
#pragma once

#include "gbio/detail/operand.hpp"
#include "kernels/transpose/tiling.hpp"

namespace gbio::detail::transposition {

// What tuning chooses. The sizes are powers of two, and targets rather than limits.
struct TileGoal {
  int threads;
  int tile_bytes;
  int line_bytes;  // Of the output, in a tile that cuts both axes.
};

// `a` and `b` have passed validation.
void plan_tiles(const AnyMatrix& a, const AnyMatrix& b, bool conjugate, const TileGoal& goal,
                Plan& plan);

}  // namespace gbio::detail::transposition
