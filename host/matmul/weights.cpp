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
     {.first_launch = 6520,
      .launch = 7840,
      .round_trip = 1980,
      .instruction_latency = 4.9,
      .dependent_latency = 2.95,
      .bank_latency = 7.94,
      .cut_line = 4.82,
      .cut_triangle_line = 1.28,
      .shared_input = {1.07, 0.895},
      .cache_bytes_per_cycle = 41,
      .memory_bytes_per_cycle = 19.5,
      .memory_wait = 1.14,
      .run_chunk = 9.35,
      .line_chunk = 24,
      .ragged_chunk = 10.3,
      .ragged_grain = 10.2,
      .element_move = 7.6,
      .padded_line = 3.04,
      .slice = 72.6,
      .task = 84.8,
      .load = 0.987,
      .thread_depth = {9.98, 12.5, 37.3, 52, 10.1, 12.4},
      .warp_step = {7.18, 9.22, 30, 23.9, 80.9},
      .bank_pass = {0.426, 0.495, 0.0315, 1.35, 1.25},
      .thread_banks = {0.0538, 0.0397, 0.0286, 0.0251, 0.118, 0.029},
      .tensor = {724,   9.07,  238,     108,     1.01,    2.32,    0.464,  10.2,   1.67,   0.174,
                 1.04,  7.15,  2.93,    33.6,    111,     26.7,    10.8,   0.0291, 0.0804, 53.2,
                 4.92,  0.663, 0.492,   0.691,   2.23,    4.23,    8.94,   0.0688, 1.99,   0.534,
                 0.871, 0.549, 0.00529, 0.00988, 0.00606, 0.00809, 0.0277, 0.0595, 0.084,  2.63,
                 0.693, 0.173, 40.7,    0.951,   9.2,     601,     2130,   7.8,    1.19,   7.96,
                 131,   33.7,  169,     41.8,    131,     179,     0.422,  0.386,  0.423,  0.47,
                 0.462, 0.452, 0.442,   0.5,     0.0102,  0.948,   1.44},
      .pipelined_float = {93, 5.31, 78.2, 0.928},
      .pipelined_double = {88.2, 7.51, 178, 1.1},
      .hopper = {3550, 6010, 3210, 355, 267, 256, 0.132, 0.394, 0.415, 1.2,   1.34,
                 2310, 1470, 549,  315, 196, 305, 0.376, 0.637, 0.514, 0.896, 1.89},
      .unaligned_pace = 0.802,
      .merge_piece = 368,
      .merge_factor = 2.97,
      .thin_vector_depth = {42, 28.1, 75.6, 4.66, 26.3, 63.8},
      .thin_depth = {179, 177, 255, 980, 174, 348},
      .thin_task = 104,
      .thin_shuffle = 2.48,
      .thin_latency = {184, 212},
      .thin_load = {3.32, 1.26},
      .thin_memory_factor = {1.02, 1.27},
      .cublas_launch = 4070,
      .cublas_guard = 18100,
      .cublas_split = 23400,
      .cublas = {76.5, 94.8, 20,   1.35, 1.14,  0.962, 3.77,  26.1,  882,  668,  1.69,
                 122,  153,  78.5, 1.06, 1.79,  0.397, 19.6,  20.2,  660,  399,  3.31,
                 30.5, 25.3, 9.54, 2.28, 2.45,  3.02,  1.2,   2.63,  432,  392,  25.2,
                 60,   27,   42.6, 2.02, 0.928, 1.05,  10.7,  6.36,  1860, 1970, 3.12,
                 136,  1800, 213,  1.15, 1.59,  1.74,  0.507, 0.521, 713,  778,  0.658,
                 167,  1540, 123,  1.42, 1.5,   1.5,   0.5,   0.502, 200,  4780, 0.5,
                 285,  425,  129,  3.14, 0.833, 0.447, 10.5,  8.58,  352,  325,  1.38},
      .subtraction = {5.77, 7.64, 20.3, 36.3},
      .division = {26.6, 43.9, 80.6, 144},
      .strip = 45.3,
      .warp_solve_latency = {128, 224, 323, 260},
      .warp_solve_step = {73.7, 54.6, 61.9, 89.9},
      .link_latency = {3730, 5160, 7480, 10500},
      .link_time = {7280, 7730, 13500, 23900},
      .square_time = {245, 720, 584, 2250}}},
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
  return device.name.find("H200") != std::string::npos ? 1.41 : 1;
}

}  // namespace gbio::detail::level3
