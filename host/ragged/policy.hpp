// The launch parameters of the ragged routines.
#pragma once

#include "host/matmul/staging.hpp"

namespace gbio::detail::ragged {

// The parameter "kernel". Tuning records hold these numbers. All but the first are for a Uniform.
enum class RaggedMethod { any_sizes, thread_4x4, warp_16x16, warp_32x32, cublas };
constexpr int kRaggedMethods = 5;

struct RaggedPolicy {
  RaggedMethod method = RaggedMethod::any_sizes;
  level3::BlockSize block = {};
  int blocks = 0;  // For each multiprocessor, if there are entries enough.

  bool is_staged() const {
    return method != RaggedMethod::any_sizes && method != RaggedMethod::cublas;
  }

  void fields(auto&& field) {
    field("kernel", method);
    if (method != RaggedMethod::cublas) field("threads", block.threads);
    if (method == RaggedMethod::any_sizes) field("blocks", blocks);
    if (is_staged()) field("kib", block.kib);
  }
};

}  // namespace gbio::detail::ragged
