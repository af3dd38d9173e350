// A POA batch and a matmul, on the GPU if there is one.
#include <gbio/buffer.hpp>
#include <gbio/matmul.hpp>
#include <gbio/poa.hpp>
#include <iostream>

int main() try {
  const gbio::Context ctx{gbio::Device::best()};

  const std::vector<gbio::PoaWindow> windows = {
      {{"ACGTACGTAC"}, {"ACGTTCGTAC"}, {"ACGTACGTAC"}},
      {{"GATACA"}, {"GATTACA"}, {"GATTACA"}, {"GATTCA"}},
  };
  for (const gbio::PoaResult& result : gbio::poa_consensus(ctx, windows)) {
    std::cout << result.consensus << '\n';
  }

  // The squares of two matrices of 2 x 2.
  const auto layout = gbio::MatrixLayout::packed(2, 2, gbio::Order::row_major, 2);
  gbio::Buffer<float> in{ctx, std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8}}, out{ctx, 8};
  const gbio::MatrixBatch a{in, layout}, c{out, layout};
  gbio::matmul(ctx, a, a, c);
  for (const float value : out.to_host()) std::cout << value << ' ';

  std::cout << "on the " << (ctx.backend() == gbio::Backend::gpu ? "GPU" : "CPU") << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
