#include <limits>

#include "benchmarks/support/device.hpp"
#include "host/runtime/cuda_check.hpp"

namespace gbio::bench {
namespace {

using detail::check;

__global__ void fill_words(RandomFill fill) {
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < fill.words(); i += step) {
    fill.write(i);
  }
}

// A pool of its own, so that benchmarks with other contexts see CUDA's usual behaviour.
class RetainingAllocator final : public Allocator {
 public:
  explicit RetainingAllocator(int ordinal) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal};
    check(cudaMemPoolCreate(&pool_, &properties), "creating a memory pool");
    auto keep = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep),
          "setting up a memory pool");
  }
  ~RetainingAllocator() override { cudaMemPoolDestroy(pool_); }

  void* allocate(std::size_t bytes, Memory memory, Stream stream) override {
    if (memory != Memory::device) return usual_->allocate(bytes, memory, stream);
    void* pointer = nullptr;
    check(cudaMallocFromPoolAsync(&pointer, bytes, pool_, stream),
          detail::concat("allocating ", bytes, " bytes"));
    return pointer;
  }

  void deallocate(void* pointer, std::size_t bytes, Memory memory,
                  Stream stream) noexcept override {
    usual_->deallocate(pointer, bytes, memory, stream);
  }

 private:
  std::shared_ptr<Allocator> usual_ = default_allocator(Backend::gpu);
  cudaMemPool_t pool_ = nullptr;
};

}  // namespace

void fill_on_gpu(const RandomFill& fill, Stream stream) {
  fill_words<<<4096, 256, 0, stream>>>(fill);
  check(cudaGetLastError(), "filling an operand");
}

double peak_clock(const Device& device) {
  int kilohertz = 0;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, device.ordinal()),
        "querying the GPU");
  return 1e3 * kilohertz;
}

std::shared_ptr<Allocator> retaining_allocator(const Device& device) {
  int has_pools = 0;
  check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device.ordinal()),
        "querying the GPU");
  if (has_pools == 0) return nullptr;
  return std::make_shared<RetainingAllocator>(device.ordinal());
}

}  // namespace gbio::bench
