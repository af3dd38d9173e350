#include "host/runtime/pool_cuda.hpp"

#include <cstdint>
#include <limits>

#include "host/runtime/cuda_check.hpp"

namespace gbio::detail {
namespace {

int current_ordinal() noexcept {
  int ordinal = 0;
  cudaGetDevice(&ordinal);
  return ordinal;
}

}  // namespace

bool Pools::are_supported() noexcept {
  int supported = 0;
  cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, current_ordinal());
  return supported != 0;
}

// At every wait for the GPU, a pool gives back what it holds beyond its threshold.
cudaError_t Pools::Pool::set_threshold() const {
  std::uint64_t bytes = users > 0 ? std::numeric_limits<std::uint64_t>::max() : 0;
  return cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &bytes);
}

Pools::Pool& Pools::current() { return pools_[current_ordinal()]; }

cudaError_t Pools::allocate(void** pointer, std::size_t bytes, cudaStream_t stream) {
  std::unique_lock lock{mutex_};
  Pool& pool = current();
  if (pool.handle == nullptr) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, current_ordinal()};
    if (const cudaError_t code = cudaMemPoolCreate(&pool.handle, &properties)) return code;
    if (const cudaError_t code = pool.set_threshold()) return code;
  }
  lock.unlock();
  const cudaError_t code = cudaMallocFromPoolAsync(pointer, bytes, pool.handle, stream);
  // What a failed request has gathered must not stay in the pool.
  if (code == cudaErrorMemoryAllocation) cudaMemPoolTrimTo(pool.handle, 0);
  return code;
}

void Pools::add_user() {
  const std::lock_guard lock{mutex_};
  Pool& pool = current();
  // If this fails, memory is only given back sooner.
  if (++pool.users == 1 && pool.handle != nullptr && pool.set_threshold() != cudaSuccess)
    cudaGetLastError();
}

void Pools::remove_user() noexcept {
  const std::lock_guard lock{mutex_};
  const auto found = pools_.find(current_ordinal());
  if (found == pools_.end()) return;
  Pool& pool = found->second;
  if (--pool.users > 0 || pool.handle == nullptr) return;
  if (pool.set_threshold() != cudaSuccess || cudaMemPoolTrimTo(pool.handle, 0) != cudaSuccess)
    cudaGetLastError();
}

void Pools::trim() {
  const std::lock_guard lock{mutex_};
  if (cudaMemPool_t pool = current().handle) check(cudaMemPoolTrimTo(pool, 0), "releasing memory");
}

std::size_t Pools::idle_bytes() {
  const std::lock_guard lock{mutex_};
  cudaMemPool_t pool = current().handle;
  if (pool == nullptr) return 0;
  const auto bytes = [pool](cudaMemPoolAttr kind) {
    std::uint64_t value = 0;
    check(cudaMemPoolGetAttribute(pool, kind, &value), "querying free GPU memory");
    return value;
  };
  const std::uint64_t held = bytes(cudaMemPoolAttrReservedMemCurrent);
  const std::uint64_t used = bytes(cudaMemPoolAttrUsedMemCurrent);
  return held > used ? held - used : 0;  // Another thread may allocate between the two.
}

}  // namespace gbio::detail
