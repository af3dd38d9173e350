// Comparing a variant's results with the expected ones, without moving them to the host.
#pragma once

#include <cstdint>

#include "gbio/plan.hpp"
#include "gbio/tuner.hpp"

namespace gbio::detail {

struct CompareArgs {
  const unsigned char* actual;
  const unsigned char* expected;
  std::int64_t bytes;
  NumberFormat format;
  TuneTolerance tolerance;
  int* differs;  // Set to 1 if any element is out of tolerance, and otherwise left alone.
};

Kernel<CompareArgs> compare_kernel();

}  // namespace gbio::detail
