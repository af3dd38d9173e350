// The consensus of one window, on the GPU if there is one.
#include <gbio/poa.hpp>
#include <iostream>

int main() try {
  const gbio::Context ctx{gbio::Device::best()};
  const std::vector<gbio::PoaWindow> windows = {
      {{"GATACA"}, {"GATTACA"}, {"GATTACA"}, {"GATTCA"}},  // A backbone, then its layers.
  };
  for (const gbio::PoaResult& result : gbio::poa_consensus(ctx, windows)) {
    std::cout << result.consensus << '\n';  // GATTACA
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
