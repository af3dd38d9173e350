// The level 1 routines on vectors without gaps that all have one length, which the host knows.
#pragma once

#include "kernels/ragged/uniform.hpp"

namespace gbio::detail::ragged {

constexpr int kVectorThreads = 128;
constexpr int kChunksInFlight = 2;  // Of each operand, for each lane.

struct EqualVectorArgs {
  UniformProduct shape;  // The length is m. An operand that the routine lacks repeats a.
  Multiplier alpha, beta;
  blas::MapOp map;
  blas::ReduceOp reduce;
  void* results;
  void* parts;         // The folds of all pieces, if a vector has several.
  WideDivisor pieces;  // Of a vector.
  int piece_length;
  int lane_bits;  // 2^this lanes take a piece.
  bool has_b;
  bool merges;  // The launch gives each vector a warp, which folds its parts.
};

// For real types.
Kernel<EqualVectorArgs> equal_vector_kernel(const Problem& problem, NumberType type);

}  // namespace gbio::detail::ragged
