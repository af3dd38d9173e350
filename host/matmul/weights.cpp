#include "host/matmul/weights.hpp"

#include <algorithm>

namespace gbio::detail::level3 {
namespace {

struct Architecture {
  int compute_capability;
  Weights weights;
};

constexpr Architecture kArchitectures[] = {
    // NVIDIA H100 80GB HBM3
    {90,
     {.launch = 4000,
      .round_trip = 1250,
      .instruction_latency = 2.3,
      .dependent_latency = 5.2,
      .bank_latency = 12,
      .cut_line = 2.2,
      .cut_triangle_line = 11,
      .cache_bytes_per_cycle = 43,
      .memory_bytes_per_cycle = 14,
      .memory_wait = 0.45,
      .run_chunk = 18,
      .line_chunk = 34,
      .ragged_chunk = 14,
      .ragged_grain = 10.5,
      .element_move = 16,
      .slice = 46,
      .task = 88,
      .load = 1.6,
      .thread_depth = {14, 19, 47, 84, 16, 16},
      .warp_step = {11.5, 11.5, 20, 109},
      .bank_pass = {0.52, 0.52, 0.24, 0.24},
      .thread_banks = {0.05, 0.05, 0.05, 0.05, 0.05, 0.05},
      .pipelined_float = {95, 4, 38, 1.1},
      .pipelined_double = {88, 8, 36, 1.1},
      .hopper = {1750, 350, 500, 1.1},
      .unaligned_pace = 0.82,
      .merge_factor = 1.5,
      .cublas_launch = 3000,
      .cublas_split = 6000,
      .cublas = {{{85, 103, 24, 1.23, 1.3},
                  {79, 90, 40, 1.07, 1.3},
                  {27.5, 30, 12, 1.12, 1.3},
                  {26, 27, 14, 1.34, 1.3},
                  {140, 1000, 88, 1.07, 1.5},
                  {140, 1000, 88, 1.07, 1.5},
                  {177, 290, 58, 1.63, 2}}},
      .subtraction = {5.4, 5.9, 15, 32},
      .division = {12, 24, 37, 73},
      .strip = 33,
      .warp_solve_latency = {90, 110, 250, 450},
      .warp_solve_step = {30, 40, 80, 160}}},
};

const Architecture* find_architecture(const DeviceInfo& device) {
  const auto* found = std::ranges::find(kArchitectures, device.compute_capability,
                                        &Architecture::compute_capability);
  return found == std::end(kArchitectures) ? nullptr : found;
}

}  // namespace

const Weights& weights_for(const DeviceInfo& device) {
  const Architecture* own = find_architecture(device);
  return (own != nullptr ? *own : kArchitectures[0]).weights;
}

bool has_weights_for(const DeviceInfo& device) { return find_architecture(device) != nullptr; }

}  // namespace gbio::detail::level3
