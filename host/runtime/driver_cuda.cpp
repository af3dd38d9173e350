#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>

#include <map>
#include <mutex>

#include "host/runtime/cuda_check.hpp"
#include "host/runtime/cuda_launch.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/gpus_cuda.hpp"
#include "host/runtime/pool_cuda.hpp"

namespace gbio::detail {
namespace {

void check_kernel(cudaError_t code, std::string_view action) {
  if (code == cudaErrorNoKernelImageForDevice) {
    const DeviceInfo info = driver().describe(driver().current_device());
    check(code, concat("this build has no code for sm_", info.compute_capability));
  }
  check(code, action);
}

// CUDA would otherwise show the error to a later call.
void ignore(cudaError_t code) noexcept {
  if (code != cudaSuccess) cudaGetLastError();
}

cudaFuncAttributes attributes_of(const void* function) {
  cudaFuncAttributes attributes{};
  check_kernel(cudaFuncGetAttributes(&attributes, function), "querying a kernel");
  return attributes;
}

// Remembered, since the query costs as much as the rest of a call.
std::size_t static_shared_bytes(const void* function) {
  static auto* const known = new std::map<const void*, std::size_t>;
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  if (const auto found = known->find(function); found != known->end()) return found->second;
  const std::size_t bytes = attributes_of(function).sharedSizeBytes;
  return (*known)[function] = bytes;
}

// -1 for host and managed memory.
int gpu_that_holds(const void* pointer) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "querying a pointer");
  return attributes.type == cudaMemoryTypeDevice ? attributes.device : -1;
}

// By default, CUDA fails a capture if memory is freed meanwhile, even on another stream.
class OutsideCapture {
 public:
  OutsideCapture() { ignore(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  ~OutsideCapture() { ignore(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

class CudaDriver final : public Driver {
 public:
  int device_count() override { return count_gpus(); }
  void check_supported(int ordinal) override { check_gpu_supported(ordinal); }
  void start(int ordinal, std::size_t least_free_bytes) override {
    start_gpu(ordinal, least_free_bytes);
  }

  DeviceInfo describe(int ordinal) override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, ordinal), "querying the GPU");
    DeviceInfo info{.name = properties.name,
                    .compute_capability = 10 * properties.major + properties.minor,
                    .multiprocessors = properties.multiProcessorCount,
                    .threads_per_multiprocessor = properties.maxThreadsPerMultiProcessor,
                    .shared_bytes_per_block = properties.sharedMemPerBlockOptin,
                    .shared_bytes_per_multiprocessor = properties.sharedMemPerMultiprocessor,
                    .l2_bytes = static_cast<std::size_t>(properties.l2CacheSize),
                    .memory_bytes = properties.totalGlobalMem};
    check(cudaDriverGetVersion(&info.driver_version), "querying the driver");
    return info;
  }

  int current_device() override {
    int ordinal = 0;
    check(cudaGetDevice(&ordinal), "querying the current GPU");
    return ordinal;
  }

  void push_device(int ordinal) override { push_gpu(ordinal); }
  void pop_device() noexcept override { pop_gpu(); }

  std::size_t free_memory() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "querying free GPU memory");
    return free + pools_.idle_bytes();
  }

  Stream create_stream() override {
    Stream stream = nullptr;
    // As the first call on a GPU, it is the one to find that full or held.
    const cudaError_t code = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    if (code != cudaSuccess) check(code, concat("creating a stream on GPU ", current_device()));
    return stream;
  }

  void destroy(Stream stream) noexcept override { ignore(cudaStreamDestroy(stream)); }

  void synchronize(Stream stream) override {
    check(cudaStreamSynchronize(stream), "waiting for the GPU");
  }

  bool is_capturing(Stream stream) override {
    cudaStreamCaptureStatus status{};
    check(cudaStreamIsCapturing(stream, &status), "querying a stream");
    return status != cudaStreamCaptureStatusNone;
  }

  CUevent_st* record(Stream stream, bool timed) override {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming),
          "creating an event");
    const cudaError_t code = cudaEventRecord(event, stream);
    if (code != cudaSuccess) cudaEventDestroy(event);
    check(code, "recording an event");
    return event;
  }

  void destroy(CUevent_st* event) noexcept override { ignore(cudaEventDestroy(event)); }

  bool is_done(CUevent_st* event) override {
    const cudaError_t code = cudaEventQuery(event);
    if (code == cudaErrorNotReady) return false;
    check(code, "querying an event");
    return true;
  }

  void synchronize(CUevent_st* event) override {
    check(cudaEventSynchronize(event), "waiting for the GPU");
  }

  void wait(Stream stream, CUevent_st* event) override {
    check(cudaStreamWaitEvent(stream, event, 0), "ordering a stream after an event");
  }

  double seconds_between(CUevent_st* first, CUevent_st* second) override {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, first, second), "reading a timer");
    return milliseconds * 1e-3;
  }

  void* allocate(std::size_t bytes, Memory memory, Stream stream) override {
    void* pointer = nullptr;
    const char* kind = "device";
    cudaError_t code{};
    if (memory == Memory::pinned) {
      kind = "pinned";
      code = cudaHostAlloc(&pointer, bytes, cudaHostAllocPortable);
    } else if (memory == Memory::managed) {
      kind = "managed";
      code = cudaMallocManaged(&pointer, bytes);
    } else {
      code = Pools::are_supported() ? pools_.allocate(&pointer, bytes, stream)
                                    : cudaMalloc(&pointer, bytes);
    }
    if (code == cudaSuccess) return pointer;
    const std::string action = concat("allocating ", bytes, " bytes of ", kind, " memory");
    if (code != cudaErrorMemoryAllocation) check(code, action);
    cudaGetLastError();
    throw OutOfMemory(action + ": out of memory", bytes, code);
  }

  void deallocate(void* pointer, Memory memory, Stream stream) noexcept override {
    const OutsideCapture outside;
    if (memory == Memory::device && Pools::are_supported())
      return ignore(cudaFreeAsync(pointer, stream));
    ignore(cudaStreamSynchronize(stream));
    ignore(memory == Memory::pinned ? cudaFreeHost(pointer) : cudaFree(pointer));
  }

  void add_pool_user() override {
    const OutsideCapture outside;
    pools_.add_user();
  }

  void remove_pool_user() noexcept override {
    const OutsideCapture outside;
    pools_.remove_user();
  }

  void trim_pool() override {
    const OutsideCapture outside;
    pools_.trim();
  }

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    // Without peer access, only the call for peers reaches the pool of another GPU.
    static const bool has_several = count_gpus() > 1;
    const int target = has_several ? gpu_that_holds(to) : -1;
    const int source = target >= 0 ? gpu_that_holds(from) : -1;
    if (source >= 0 && source != target) {
      return check(cudaMemcpyPeerAsync(to, target, from, source, bytes, stream),
                   "copying memory between GPUs");
    }
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying memory");
  }

  void fill(void* to, unsigned char value, std::size_t bytes, Stream stream) override {
    check(cudaMemsetAsync(to, value, bytes, stream), "filling memory");
  }

  void launch(const Plan::Launch& launch, Stream stream) override {
    const LaunchShape& shape = launch.shape;
    allow_shared_memory(launch.function, shape.shared_bytes);
    void* argument = const_cast<unsigned char*>(launch.argument.data());
    const cudaError_t code =
        cudaLaunchKernel(launch.function, to_dim3(shape.grid), to_dim3(shape.block), &argument,
                         shape.shared_bytes, stream);
    check_kernel(code, "launching a kernel");
  }

  void push_range(const char* name) noexcept override {
    nvtxEventAttributes_t range{.version = NVTX_VERSION, .size = sizeof range};
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = name;
    nvtxDomainRangePushEx(domain_, &range);
  }

  void pop_range() noexcept override { nvtxDomainRangePop(domain_); }

 private:
  Pools pools_;
  nvtxDomainHandle_t domain_ = nvtxDomainCreateA("gbio");
};

}  // namespace

void allow_shared_memory(const void* function, std::size_t bytes) {
  constexpr std::size_t kBytesWithoutOptIn = 48 * 1024;
  if (bytes == 0 || bytes <= kBytesWithoutOptIn - static_shared_bytes(function)) return;
  const cudaFuncAttributes attributes = attributes_of(function);
  // Always the device's limit, so that threads launching other sizes cannot lower it.
  const int limit =
      gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, driver().current_device()) -
      static_cast<int>(attributes.sharedSizeBytes);
  if (attributes.maxDynamicSharedSizeBytes == limit) return;
  check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, limit),
        "raising a kernel's shared memory limit");
}

void* driver_address(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  ignore(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr));
#else
  ignore(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, nullptr));
#endif
  return function;
}

Driver& driver() {
  // Never destroyed: contexts in static storage release their resources through it.
  static auto* const instance = new CudaDriver;
  return *instance;
}

}  // namespace gbio::detail
