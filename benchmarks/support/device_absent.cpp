#include "benchmarks/support/device.hpp"
#include "gbio/error.hpp"

namespace gbio::bench {

void fill_on_gpu(const RandomFill&, Stream) {
  throw DeviceError("this gbio was built without CUDA");
}

double peak_clock(const Device&) { return 0; }

std::shared_ptr<Allocator> retaining_allocator(const Device&) { return nullptr; }

}  // namespace gbio::bench
