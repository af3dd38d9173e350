// Cutting a problem into units, and laying a unit out in shared memory.
#pragma once

#include <optional>
#include <string>

#include "kernels/matmul/launch.hpp"
#include "kernels/matmul/thin.hpp"

namespace gbio::detail::level3 {

// The launch parameters of a kernel that stages its operands.
struct BlockSize {
  int threads = 0;
  int kib = 0;  // The shared memory to aim at. The smallest unit may need more.

  bool fits(const DeviceInfo& device) const {
    return std::size_t{1024} * kib <= device.shared_bytes_per_block;
  }
  std::optional<std::string> why_unusable(const DeviceInfo& device) const;

  friend bool operator==(const BlockSize&, const BlockSize&) = default;
};

std::optional<std::string> why_unusable_threads(int threads);

// Those among which the tuner and the defaults choose. Each shares out the memory of a Hopper
// multiprocessor with little left.
constexpr BlockSize kBlockSizes[] = {
    {32, 8},   {32, 13},  {32, 21},  {64, 13},  {64, 17},  {64, 27},  {64, 44},  {128, 17},
    {128, 27}, {128, 36}, {128, 55}, {128, 74}, {256, 36}, {256, 55}, {256, 74}, {256, 112}};

// The length, at most `limit`, of the fewest tiles of about equal length that cover `extent`.
int tile_of(std::int64_t extent, int limit, int step);
Split split_of(std::int64_t batch_count, std::int64_t m, std::int64_t n, int entries, int rows,
               int cols);

// Neither takes more shared memory than the device has. An empty problem has no units.
Staging stage_product(const ProductCall& call, Worker worker, BlockSize size,
                      const DeviceInfo& device);
SolveStaging stage_system(const SystemCall& call, BlockSize size, const DeviceInfo& device);

Split split_among_warps(const System& system, int threads, const DeviceInfo& device);

ThinSplit split_thin(const Product& product, const DeviceInfo& device);

// Tiles of rows x cols, for the kernels that take one at a time.
Tiling tile_product(const ProductCall& call, int rows, int cols);

}  // namespace gbio::detail::level3
