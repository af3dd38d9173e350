#include "host/runtime/gpus_cuda.hpp"

#include <cuda.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "host/runtime/cuda_check.hpp"
#include "host/runtime/cuda_launch.hpp"
#include "host/runtime/gpus.hpp"
#include "kernels/runtime/fill.hpp"

namespace gbio::detail {
namespace {

constexpr int kOldestCapability = 75;

// From CUDA's numbering, in which 13.0 is 13000.
std::string cuda_version(int number) { return concat(number / 1000, '.', number % 1000 / 10); }

int capability_of(int ordinal) {
  return 10 * gpu_attribute(cudaDevAttrComputeCapabilityMajor, ordinal) +
         gpu_attribute(cudaDevAttrComputeCapabilityMinor, ordinal);
}

// Throws the reason in plain words where there are some, and else as `check` does.
void check_start(cudaError_t code, int ordinal) {
  if (code == cudaSuccess) return;
  cudaGetLastError();
  const std::string gpu = concat("GPU ", ordinal);
  switch (code) {
    case cudaErrorMemoryAllocation:
      throw OutOfMemory(gpu + " is nearly full: there is no room to start CUDA", 0, code);
    case cudaErrorDevicesUnavailable:
      throw DeviceError(gpu + " is held by another process, or is closed to computing", code);
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      throw DeviceError(concat("this build has no code for sm_", capability_of(ordinal), ", which ",
                               gpu, " needs; it was made for " GBIO_ARCHITECTURES),
                        code);
    case cudaErrorUnsupportedPtxVersion:
      throw DeviceError(concat("this build has only PTX for ", gpu, ", which takes a driver for ",
                               "CUDA ", cuda_version(CUDART_VERSION)),
                        code);
    default:
      check(code, "starting CUDA on " + gpu);
  }
}

// The runtime numbers its errors as the driver does.
void check_start(CUresult code, int ordinal) {
  check_start(static_cast<cudaError_t>(code), ordinal);
}

// The driver's stack of contexts, which the runtime follows. With cudaSetDevice, the way back from
// GPU 1 would create a context on GPU 0, and would replace a context of the caller's own.
class ContextStack {
 public:
  // Returns whether this is the first time for the GPU.
  bool push(int ordinal) {
    const std::lock_guard lock{mutex_};
    CUcontext& primary = primaries_[ordinal];
    const bool is_first = primary == nullptr;
    if (is_first) check_start(retain_(&primary, device_of(ordinal)), ordinal);
    check_start(push_(primary), ordinal);
    return is_first;
  }

  void pop() const noexcept {
    CUcontext popped = nullptr;
    pop_(&popped);
  }

  // Gives back the memory of a GPU's context, unless another user in the process holds that too.
  void release(int ordinal) {
    const std::lock_guard lock{mutex_};
    primaries_.erase(ordinal);
    release_(device_of(ordinal));
  }

 private:
  static CUdevice device_of(int ordinal) {
    CUdevice device{};
    check_start(driver_function<decltype(cuDeviceGet)>("cuDeviceGet")(&device, ordinal), ordinal);
    return device;
  }

  using Retain = decltype(cuDevicePrimaryCtxRetain);
  using Release = decltype(cuDevicePrimaryCtxRelease);
  using Push = decltype(cuCtxPushCurrent);
  using Pop = decltype(cuCtxPopCurrent);
  Retain* retain_ = driver_function<Retain>("cuDevicePrimaryCtxRetain");
  Release* release_ = driver_function<Release>("cuDevicePrimaryCtxRelease");
  Push* push_ = driver_function<Push>("cuCtxPushCurrent");
  Pop* pop_ = driver_function<Pop>("cuCtxPopCurrent");
  std::mutex mutex_;
  std::map<int, CUcontext> primaries_;  // Retained for good once used, as the runtime's are.
};

ContextStack& context_stack() {
  static auto* const instance = new ContextStack;
  return *instance;
}

}  // namespace

int count_gpus() {
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
  if (code == cudaSuccess) return count;
  cudaGetLastError();
  if (code == cudaErrorNoDevice) {
    const bool may_hide = std::getenv("CUDA_VISIBLE_DEVICES") != nullptr;
    throw DeviceError(may_hide ? "CUDA_VISIBLE_DEVICES shows none" : "the driver finds none", code);
  }
  // CUDA calls a driver insufficient also where there is none.
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (code == cudaErrorStubLibrary || (code == cudaErrorInsufficientDriver && driver == 0)) {
    throw DeviceError("this machine has no NVIDIA driver", code);
  }
  if (code == cudaErrorInsufficientDriver) {
    throw DeviceError(concat("the NVIDIA driver is for CUDA ", cuda_version(driver),
                             ", but this build needs ", CUDART_VERSION / 1000, ".0 or later"),
                      code);
  }
  check(code, "looking for a GPU");
  return count;
}

int gpu_attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "querying the GPU");
  return value;
}

void check_gpu_supported(int ordinal) {
  const int capability = capability_of(ordinal);
  if (capability < kOldestCapability) {
    throw DeviceError(concat("GPU ", ordinal, " is too old: it has compute capability ",
                             capability / 10, '.', capability % 10, ", and gbio needs 7.5"));
  }
  if (!may_have_code(GBIO_ARCHITECTURES, capability)) {
    check_start(cudaErrorNoKernelImageForDevice, ordinal);
  }
}

void start_gpu(int ordinal, std::size_t least_free_bytes) {
  const bool is_first = context_stack().push(ordinal);
  // Asked of the driver, since the runtime would hold on to the context from its first call.
  std::size_t free = 0;
  std::size_t total = 0;
  auto code = cudaSuccess;
  if (least_free_bytes > 0) {
    code = static_cast<cudaError_t>(
        driver_function<decltype(cuMemGetInfo)>("cuMemGetInfo")(&free, &total));
  }
  const bool has_room = free >= least_free_bytes;
  cudaFuncAttributes attributes{};
  if (has_room) code = cudaFuncGetAttributes(&attributes, fill_kernel().function);
  context_stack().pop();
  if (!has_room && is_first) context_stack().release(ordinal);
  check_start(code, ordinal);
  if (has_room) return;
  throw OutOfMemory(concat("GPU ", ordinal, " is nearly full: ", free >> 20, " of ", total >> 20,
                           " MiB are free"),
                    least_free_bytes);
}

void push_gpu(int ordinal) { context_stack().push(ordinal); }
void pop_gpu() noexcept { context_stack().pop(); }

}  // namespace gbio::detail
