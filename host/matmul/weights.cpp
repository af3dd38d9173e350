#include "host/matmul/weights.hpp"

#include <algorithm>

namespace gbio::detail::level3 {
namespace {

struct Architecture {
  int compute_capability;
  Weights weights;
};

constexpr Architecture kArchitectures[] = {
    // NVIDIA H200
    {90,
     {.launch = 2490,
      .round_trip = 2240,
      .instruction_latency = 3.81,
      .dependent_latency = 3.22,
      .bank_latency = 18.7,
      .cut_line = 2.03,
      .cut_triangle_line = 13.3,
      .shared_input = {6.44, 5.98},
      .cache_bytes_per_cycle = 80.6,
      .memory_bytes_per_cycle = 50.9,
      .memory_wait = 2.2,
      .run_chunk = 7.68,
      .line_chunk = 27,
      .ragged_chunk = 3.43,
      .ragged_grain = 12.7,
      .element_move = 9.89,
      .padded_line = 1.97,
      .slice = 79.7,
      .task = 102,
      .load = 0.796,
      .thread_depth = {12.1, 16.7, 44.5, 65.8, 13.5, 18.8},
      .warp_step = {10.5, 3.14, 32.4, 109, 126},
      .bank_pass = {0.195, 0.416, 0.0621, 0.316, 0.275},
      .thread_banks = {0.145, 0.0325, 0.0316, 0.0291, 0.13, 0.0406},
      .pipelined_float = {56.9, 4.69, 26.8, 1.1},
      .pipelined_double = {85.9, 6.31, 67.2, 1.1},
      .hopper = {1800, 377, 1020, 1.02},
      .unaligned_pace = 0.973,
      .merge_piece = 33.5,
      .merge_factor = 6.71,
      .thin_vector_depth = {38.2, 24, 47.7, 17.2, 31, 28.2},
      .thin_depth = {202, 173, 389, 970, 107, 147},
      .thin_task = 90.7,
      .thin_shuffle = 1.02,
      .thin_latency = {236, 198},
      .thin_load = {3.77, 3.51},
      .thin_memory_factor = {1.19, 2.72},
      .cublas_launch = 13100,
      .cublas_split = 29500,
      .cublas = {{{67.2, 110, 14, 3.41, 2.89, 3.88, 910},
                  {92.8, 139, 56.1, 1.89, 2.97, 1.49, 856},
                  {21.3, 39.4, 3.19, 2.76, 2.12, 0.62, 983},
                  {56.8, 27, 60.6, 2.76, 6.72, 0.717, 798},
                  {136, 443, 84.3, 1.24, 1.5, 0.504, 392},
                  {186, 606, 122, 0.965, 1.5, 0.5, 200},
                  {161, 240, 63.8, 1.41, 5.07, 0.859, 432}}},
      .subtraction = {5, 7.33, 18.2, 33.7},
      .division = {26.8, 52.3, 75.8, 141},
      .strip = 48.8,
      .warp_solve_latency = {146, 265, 416, 633},
      .warp_solve_step = {89.9, 38.9, 94.1, 173}}},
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
