// Solves many random systems of order 8, and reports the speed and the largest error.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <gbio/buffer.hpp>
#include <gbio/containers.hpp>
#include <gbio/factor.hpp>
#include <iostream>
#include <random>
#include <vector>

int main() try {
  const gbio::Context ctx{gbio::Device::best()};
  const bool on_gpu = ctx.backend() == gbio::Backend::gpu;
  const std::int64_t count = on_gpu ? 1'000'000 : 50'000;

  // Each right-hand side is the sum of its row, so every unknown is 1.
  std::mt19937 random{1};
  std::uniform_real_distribution<double> uniform{-1, 1};
  std::vector<double> matrices(64 * count), right_sides(8 * count);
  for (std::int64_t at = 0; at < 64 * count; ++at) {
    matrices[at] = uniform(random) + (at % 64 % 9 == 0 ? 8 : 0);
    right_sides[at / 8] += matrices[at];
  }

  std::vector<double> solutions;
  std::chrono::duration<double> seconds{};
  // The first call also loads the kernel.
  for (int run = 0; run < 2; ++run) {
    using gbio::MatrixLayout, gbio::Order;
    gbio::Buffer<double> a{ctx, matrices}, b{ctx, right_sides};
    gbio::DeviceVectorBatch<std::int32_t> pivots{ctx, gbio::VectorLayout::packed(8, count)};
    gbio::Buffer<std::int32_t> info{ctx, count};
    ctx.synchronize();
    const auto start = std::chrono::steady_clock::now();
    gbio::gesv(ctx, gbio::MatrixBatch{a, MatrixLayout::packed(8, 8, Order::row_major, count)},
               pivots, gbio::MatrixBatch{b, MatrixLayout::packed(8, 1, Order::row_major, count)},
               info);
    ctx.synchronize();
    seconds = std::chrono::steady_clock::now() - start;
    solutions = b.to_host();
  }

  double error = 0;
  for (const double x : solutions) error = std::max(error, std::abs(x - 1));
  std::cout << count << " systems solved in " << 1e3 * seconds.count() << " ms on the "
            << (on_gpu ? "GPU" : "CPU") << ", without copies; the largest error is " << error
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
