// Computes x * x^T in a graph of two nodes, then gives both nodes another shape.
#include <gbio/buffer.hpp>
#include <gbio/graph.hpp>
#include <iostream>

namespace {

void print(const gbio::Buffer<float>& buffer, int count) {
  const std::vector<float> values = buffer.to_host();
  for (int i = 0; i < count; ++i) std::cout << values[i] << ' ';
  std::cout << '\n';
}

}  // namespace

int main() try {
  const gbio::Context ctx{gbio::Device::best()};
  const auto as = [](gbio::Buffer<float>& memory, int rows, int cols) {
    return gbio::MatrixBatch{memory,
                             gbio::MatrixLayout::packed(rows, cols, gbio::Order::row_major)};
  };
  gbio::Buffer<float> x{ctx, std::vector<float>{1, 2, 3, 4, 5, 6}}, xt{ctx, 6}, gram{ctx, 9};

  gbio::Graph graph{ctx};
  const auto flip = graph.transpose(as(x, 2, 3), as(xt, 3, 2));
  const auto product = graph.matmul(as(x, 2, 3), as(xt, 3, 2), as(gram, 2, 2), {flip});
  graph.launch();
  print(gram, 4);

  graph.update_transpose(flip, as(x, 3, 2), as(xt, 2, 3));
  graph.update_matmul(product, as(x, 3, 2), as(xt, 2, 3), as(gram, 3, 3));
  graph.launch();
  print(gram, 9);
  std::cout << graph.dot();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
