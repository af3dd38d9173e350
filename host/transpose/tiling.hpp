// Plans the one launch of a transposition.
#pragma once

#include "gbio/detail/operand.hpp"
#include "kernels/transpose/tiling.hpp"

namespace gbio::detail::transposition {

// What tuning chooses. The sizes are powers of two, and targets rather than limits.
struct TilePolicy {
  int threads;
  int tile_bytes;
  int line_bytes;  // Of the output, in a tile that cuts both axes.

  void fields(auto&& field) {
    field("threads", threads);
    field("tile_bytes", tile_bytes);
    field("line_bytes", line_bytes);
  }
};

// `a` and `b` have passed validation.
void plan_tiles(const AnyMatrix& a, const AnyMatrix& b, bool conjugate, const TilePolicy& policy,
                Plan& plan);
// The same where one of them is interleaved, and `b` is not empty.
void plan_interleaved(const AnyMatrix& a, const AnyMatrix& b, bool conjugate, Plan& plan);

}  // namespace gbio::detail::transposition
