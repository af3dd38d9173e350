// The main program of every benchmark. A family describes its cases; the harness times, compares
// and tunes them. Ordinary Google Benchmark registrations run in the same program.
//
//   void set_up(const Shape& shape, Workload& work) {
//     const std::int64_t n = shape.integer("n");
//     const float* x = work.input<float>(n);
//     float* y = work.output<float>(n, sum_tolerance<float>(1));
//     work.routine = std::make_unique<Saxpy>(2.0F, x, y, n);
//     work.bytes = 3.0 * sizeof(float) * n;
//   }
//   int main(int argc, char** argv) {
//     return run(argc, argv, {"saxpy/n:N", {"saxpy/n:1M", "saxpy/n:128M"}, set_up});
//   }
#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "benchmarks/support/shape.hpp"
#include "benchmarks/support/workload.hpp"

namespace gbio::bench {

struct Suite {
  std::string shape_help;           // The forms that --shape takes.
  std::vector<std::string> shapes;  // The standard set.
  std::function<void(const Shape&, Workload&)> set_up;
  // Draws a shape of the kind that users have, for --random.
  std::function<std::string(std::mt19937_64&)> random_shape;
  // What --tune takes in place of a standard set that needs data files, runs for long or has cases
  // that are only for comparison. They must have the same tuning keys.
  std::vector<std::string> tuning_shapes;
};

// Returns the exit status: not 0 if a case failed or a variant gave wrong results.
int run(int argc, char** argv, const Suite& suite);

// A size from `lowest` to `highest` whose logarithm is uniform.
std::int64_t random_size(std::mt19937_64& random, std::int64_t lowest, std::int64_t highest);

}  // namespace gbio::bench
