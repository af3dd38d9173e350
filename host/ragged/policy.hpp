// The launch parameters of the ragged routines.
#pragma once

#include "host/matmul/staging.hpp"

namespace gbio::detail::ragged {

// The parameter "kernel". Tuning records hold these numbers. Those from 1 to 3 are for a Uniform.
enum class RaggedMethod {
  any_sizes,
  threads,
  tensor,
  cublas,
  tiled,
  small,
  equal_vectors,
  transpose
};
constexpr int kRaggedMethods = 8;

struct RaggedPolicy {
  RaggedMethod method = RaggedMethod::any_sizes;
  level3::BlockSize block = {};
  int blocks = 0;   // For each multiprocessor, if there are entries enough.
  int entries = 0;  // The most that a block reads.

  bool is_staged() const {
    return method > RaggedMethod::any_sizes && method < RaggedMethod::cublas;
  }

  void fields(auto&& field) {
    field("kernel", method);
    const bool is_tiled = method == RaggedMethod::tiled;
    if (method < RaggedMethod::cublas || method == RaggedMethod::transpose)
      field("threads", block.threads);
    if (method == RaggedMethod::any_sizes) field("blocks", blocks);
    if (is_tiled) field("entries", entries);
    if (is_staged() || method > RaggedMethod::cublas) field("kib", block.kib);
  }
};

}  // namespace gbio::detail::ragged
