#include "host/matmul/weights.hpp"

#include <algorithm>

namespace gbio::detail::level3 {
namespace {

struct Architecture {
  int compute_capability;
  Weights weights;
};

// The fitting program prints each member as one flat list.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
constexpr Architecture kArchitectures[] = {
    // NVIDIA H100 and H200
    {90,
     {.first_launch = 8970,
      .launch = 7640,
      .round_trip = 1570,
      .instruction_latency = 2.73,
      .dependent_latency = 4.69,
      .bank_latency = 5,
      .cut_line = 2.83,
      .cut_triangle_line = 6.36,
      .shared_input = {0.803, 0.603},
      .cache_bytes_per_cycle = 50.4,
      .memory_bytes_per_cycle = 19.6,
      .memory_wait = 0.821,
      .run_chunk = 23.7,
      .line_chunk = 40.9,
      .ragged_chunk = 3.31,
      .ragged_grain = 14.6,
      .element_move = 16.5,
      .padded_line = 1.41,
      .slice = 71.6,
      .task = 99.1,
      .load = 1.34,
      .thread_depth = {12.4, 18.5, 54.8, 78.7, 14.9, 17.6},
      .warp_step = {8.87, 11.2, 41.4, 89.9, 134},
      .bank_pass = {0.703, 0.726, 0.0244, 0.926, 1.37},
      .thread_banks = {0.0633, 0.0338, 0.0262, 0.0234, 0.0947, 0.0331},
      .tensor = {235,   122,   100,     59.4,    0.818,   0.721,  0.195,  3.49,    10.4,   0.136,
                 2.86,  8.5,   1.38,    9.56,    43.8,    18.2,   10.4,   0.00634, 0.0787, 80.1,
                 1.96,  1.55,  1.7,     1.78,    1.89,    8.75,   7.05,   1.2,     0.799,  0.325,
                 0.866, 0.356, 0.00343, 0.00285, 0.00991, 0.0146, 0.0186, 0.0239,  0.0781, 0.589,
                 0.93,  1.18,  4.31,    0.5,     6.25,    1900,   60.6,   3.7,     1.45,   0.535,
                 59.8,  40.9,  89.3,    21.3,    65.5,    46.4,   1.36,   1.3,     1.27,   1.33,
                 1.37,  1.23,  1.25,    1.31,    0.00289, 1.05,   2.36},
      .pipelined_float = {94.3, 13.4, 29, 0.727},
      .pipelined_double = {101, 25.4, 101, 1.41},
      .hopper = {8490,  2870,  290,   421,   202,   104,  0.0372, 0.187, 0.307, 1.74,  1.79,
                 1520,  719,   9.45,  1460,  300,   50.8, 518,    159,   162,   0.114, 0.0434,
                 0.335, 0.994, 1.52,  2310,  679,   36.9, 1660,   100,   19.6,  71.9,  186,
                 234,   0.207, 0.149, 0.355, 0.963, 1.57, 1350,   532,   20.5},
      .unaligned_pace = 0.75,
      .merge_piece = 57.8,
      .merge_factor = 2.89,
      .thin_vector_depth = {46.3, 32.9, 88.8, 2.38, 16.3, 33.4},
      .thin_depth = {172, 191, 327, 943, 212, 106},
      .thin_task = 163,
      .thin_shuffle = 0.439,
      .thin_latency = {146, 272},
      .thin_load = {3.68, 3.09},
      .thin_memory_factor = {1.49, 1.64},
      .gemv = {7590,   5930,   1.44, 0.0957, 0.0114, 0.865, 0.0262, 457,    8940,   0.22,
               0.0831, 0.0133, 1.24, 0.0229, 2820,   8590,  0.801,  0.0254, 0.0321, 0.956,
               0.017,  876,    4000, 0.541,  0.0971, 0.012, 1.09,   0.0736},
      .cublas_launch = 5570,
      .cublas_guard = 762,
      .cublas_split = 6310,
      .cublas_depths = 141000,
      .cublas = {73.3, 112,  18.1, 1.81,  2.32, 1.74, 3.24,  4.66,  1460, 1490, 9.41,  2690,
                 106,  143,  64.6, 1.23,  2.06, 1.3,  1.27,  5.96,  1560, 1430, 24.6,  2970,
                 27.2, 28.9, 10.3, 1.79,  1.12, 1.66, 1.42,  16.9,  2340, 508,  52.1,  1860,
                 50.1, 27,   40.7, 1.98,  1.71, 1.4,  9.91,  19,    1010, 1240, 4.71,  2040,
                 136,  1790, 278,  1.38,  1.18, 2.68, 0.658, 0.754, 1280, 781,  0.861, 7200,
                 167,  1010, 151,  0.853, 7.46, 5.53, 0.5,   0.506, 206,  1770, 1.39,  7230,
                 162,  233,  64,   2.29,  2.47, 1.61, 3.96,  11.4,  590,  373,  1.75,  2700},
      .subtraction = {3.74, 6.1, 14.8, 22.5},
      .division = {15.7, 27.5, 46.4, 87.4},
      .strip = 47.5,
      .warp_solve_latency = {66.5, 62.2, 183, 329},
      .warp_solve_step = {36.1, 49.8, 85.8, 118},
      .link_latency = {4060, 5540, 8270, 11200},
      .link_time = {4870, 8180, 10500, 19500},
      .square_time = {456, 573, 541, 2390}}},
};
#pragma GCC diagnostic pop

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

double memory_pace_of(const DeviceInfo& device) {
  // DeviceInfo has no bandwidth. The models of Hopper with all six stacks of memory have the faster
  // kind, and their cache tells them apart: it has 10 MiB for each stack.
  return device.compute_capability == 90 && device.l2_bytes > 50 << 20 ? 1.41 : 1;
}

}  // namespace gbio::detail::level3
