/// @file
/// Choosing and describing the processor that runs a routine.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

struct CUstream_st;

namespace gbio {

/// The same type as `cudaStream_t`, without the need for CUDA's headers.
using Stream = CUstream_st*;

/// The kind of processor that does the work.
enum class Backend { cpu, gpu };

/// One GPU, or the host's processors.
class Device {
 public:
  /// The host, with up to `threads` threads; 0 means one for each hardware thread.
  static Device cpu(int threads = 0);

  /// The GPU with this CUDA ordinal.
  /// @throws DeviceError with the reason, if it cannot be used.
  static Device gpu(int ordinal = 0);

  /// The first GPU on which gbio can start, else the host. `backend()` tells which it was. It
  /// passes over a GPU that is too old, has no code in this build, is held, or is too full to start
  /// on.
  static Device best();

  Backend backend() const { return backend_; }
  /// The CUDA ordinal, or -1 for the host.
  int ordinal() const { return ordinal_; }
  /// How many host threads a routine may use, for its work or to feed the GPU.
  int threads() const { return threads_; }
  /// The same device with another number of host threads; 0 means one for each hardware thread.
  Device with_threads(int threads) const { return {backend_, ordinal_, threads}; }

 private:
  Device(Backend backend, int ordinal, int threads);

  Backend backend_;
  int ordinal_;
  int threads_;
};

/// What planning knows of a device. A test may describe one that is not installed.
struct DeviceInfo {
  std::string name;
  int compute_capability = 0;  ///< Ten times major plus minor, so 90 for Hopper; 0 for the host.
  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  std::size_t shared_bytes_per_block = 0;  ///< The most that a kernel can opt in to.
  std::size_t shared_bytes_per_multiprocessor = 0;
  std::size_t l2_bytes = 0;
  std::size_t memory_bytes = 0;
  int driver_version = 0;  ///< The newest CUDA that the driver supports, as in 13000 for 13.0.
};

/// Queries a device.
DeviceInfo describe(const Device& device);

/// The number of GPUs, whose ordinals count from 0, or 0 if `why_no_gpu` has a reason.
int gpu_count();

/// Why this build can use none of the machine's GPUs, or nothing if it can use one. It starts on
/// none of them, so it cannot tell that one is held by another process, or is full.
std::optional<std::string> why_no_gpu();

}  // namespace gbio
