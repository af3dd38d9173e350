// Small uses of each family that check their own results, to be run under faults and under load.
#pragma once

#include <vector>

#include "gbio/context.hpp"

namespace gbio::test {

struct Job {
  const char* name;
  // Sizes grow with `scale`, from 1. A lack of memory is thrown as OutOfMemory.
  void (*run)(const Context& ctx, unsigned seed, int scale);
};

// Those that this program's back ends can run.
std::vector<Job> all_jobs();

}  // namespace gbio::test
