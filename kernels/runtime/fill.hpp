// The kernel behind Plan::fill.
#pragma once

#include <cstdint>

#include "gbio/plan.hpp"

namespace gbio::detail {

struct FillArgs {
  static constexpr int kThreads = 256;
  // What every aligned stretch of this size is to hold.
  struct alignas(16) Pattern {
    unsigned char bytes[16];
  };

  unsigned char* to;
  std::int64_t bytes;
  Pattern pattern;
};

Kernel<FillArgs> fill_kernel();

}  // namespace gbio::detail
