// The rule of `auto`: each piece of work goes to the device on which it ends sooner.
#pragma once

#include <future>
#include <mutex>
#include <string>

#include "gbio/device.hpp"
#include "host/choice/costs.hpp"
#include "host/runtime/gpus.hpp"

namespace gbio::detail {

struct Chosen {
  Device device;
  // Why it is the CPU although a GPU would have been faster, or empty.
  std::string no_gpu;
  // Whether that GPU is there but cannot be used, which its owner will want to hear.
  bool is_gpu_unusable = false;
};

// CUDA is started once, when the time that a GPU would have saved so far pays for the start. So a
// long run of small pieces moves to the GPU in the end. Any thread may call the members.
class DeviceChooser {
 public:
  // What starting and ending CUDA add to a process.
  static constexpr double kStartSeconds = 0.36;
  // With less free memory, a GPU works on too few items at once to be of use.
  static constexpr std::size_t kLeastFreeBytes = std::size_t{320} << 20;

  // GPUs are tried from `first_gpu` on. Tests describe a machine in `gpus`.
  explicit DeviceChooser(int first_gpu = 0, Gpus* gpus = nullptr)
      : first_gpu_(first_gpu), gpus_(gpus) {}

  // Starts CUDA in the background if work of this cost is worth it. `threads` is as for
  // Device::cpu. Returns false once it is known that no GPU can be used.
  bool prepare(const JobCost& cost, int threads);

  // The device for one piece of work, which the caller then does there.
  Chosen choose(const JobCost& cost, int threads);

 private:
  std::shared_future<Chosen> start_if_worth(double saving);

  int first_gpu_;
  Gpus* gpus_;
  std::mutex mutex_;  // Guards the members below.
  double missed_seconds_ = 0;
  std::shared_future<Chosen> start_;
};

}  // namespace gbio::detail
