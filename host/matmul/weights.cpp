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
     {.launch = 2110,
      .round_trip = 2020,
      .instruction_latency = 3.54,
      .dependent_latency = 3.49,
      .bank_latency = 17.2,
      .cut_line = 3.49,
      .cut_triangle_line = 25.5,
      .cache_bytes_per_cycle = 72.5,
      .memory_bytes_per_cycle = 41.1,
      .memory_wait = 1.45,
      .run_chunk = 13.9,
      .line_chunk = 31.5,
      .ragged_chunk = 12.1,
      .ragged_grain = 10.6,
      .element_move = 11.4,
      .padded_line = 1.24,
      .slice = 95,
      .task = 98,
      .load = 0.978,
      .thread_depth = {12.8, 17.3, 43.4, 63.8, 13.9, 17.1},
      .warp_step = {7.75, 5.74, 30.9, 89.7, 120},
      .bank_pass = {0.307, 0.415, 0.119, 0.36, 0.5},
      .thread_banks = {0.0787, 0.0395, 0.0406, 0.0384, 0.0674, 0.0446},
      .pipelined_float = {56.9, 4.03, 35.5, 1.1},
      .pipelined_double = {63.2, 7.89, 41.2, 1.08},
      .hopper = {1640, 460, 905, 1.03},
      .unaligned_pace = 1.09,
      .merge_piece = 91.7,
      .merge_factor = 5.09,
      .thin_vector_depth = {22, 28, 45, 75, 28, 28},
      .thin_depth = {48, 70, 110, 210, 56, 56},
      .thin_task = 300,
      .thin_shuffle = 3,
      .thin_latency = {300, 300},
      .thin_load = {2, 4},
      .thin_memory_factor = {1.1, 1.2},
      .cublas_launch = 8950,
      .cublas_split = 24900,
      .cublas = {{{77.3, 114, 19.3, 2.84, 2.04, 0.584, 729},
                  {97, 120, 52.2, 1.57, 2.47, 0.973, 556},
                  {21.8, 33.3, 4.47, 2.24, 1.3, 0.546, 362},
                  {58, 27, 69, 2.61, 1.81, 0.5, 202},
                  {147, 492, 90.2, 1.16, 1.5, 0.5, 200},
                  {154, 471, 130, 1.07, 1.5, 0.5, 200},
                  {143, 268, 68.5, 1.51, 3.86, 0.811, 382}}},
      .subtraction = {5.15, 6.35, 19.8, 31},
      .division = {22.2, 44.3, 63.5, 132},
      .strip = 51,
      .warp_solve_latency = {134, 221, 263, 586},
      .warp_solve_step = {51.4, 49.5, 88.4, 179}}},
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
