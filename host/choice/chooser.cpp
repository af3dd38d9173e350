#include "host/choice/chooser.hpp"

#include <chrono>

#include "gbio/error.hpp"
#include "host/runtime/driver.hpp"

namespace gbio::detail {
namespace {

// The copies and launches of one call.
constexpr double kCallSeconds = 0.5e-3;

// When the others have ended, about half of the last item is still to do.
double elapsed(double shared_seconds, double longest) {
  return std::max(longest, shared_seconds + longest / 2);
}

// Negative if the CPU is faster even than a GPU that has started.
double saving_on_gpu(const JobCost& cost, int threads) {
  const int cores = std::min(Device::cpu(threads).threads(), Device::cpu().threads());
  const double on_cpu =
      std::min(cost.cpu_seconds, elapsed(cost.cpu_seconds / cores, cost.cpu_longest));
  return on_cpu - elapsed(cost.gpu_seconds, cost.gpu_longest) - kCallSeconds;
}

Chosen start_gpu(Gpus* described, int first) {
  bool has_gpu = false;
  try {
    Gpus& gpus = described != nullptr ? *described : driver();
    has_gpu = gpus.device_count() > 0;
    return {Device::gpu(start_usable_gpu(gpus, first, DeviceChooser::kLeastFreeBytes))};
  } catch (const DeviceError& error) {
    return {Device::cpu(), error.what(), has_gpu};
  }
}

}  // namespace

std::shared_future<Chosen> DeviceChooser::start_if_worth(double saving) {
  const std::lock_guard lock{mutex_};
  if (!start_.valid() && saving > 0 && missed_seconds_ + saving > kStartSeconds) {
    start_ = std::async(std::launch::async | std::launch::deferred, start_gpu, gpus_, first_gpu_);
  }
  return start_;
}

bool DeviceChooser::prepare(const JobCost& cost, int threads) {
  const std::shared_future<Chosen> start = start_if_worth(saving_on_gpu(cost, threads));
  return !start.valid() || start.wait_for(std::chrono::seconds{0}) != std::future_status::ready ||
         start.get().no_gpu.empty();
}

Chosen DeviceChooser::choose(const JobCost& cost, int threads) {
  const double saving = saving_on_gpu(cost, threads);
  if (saving <= 0) return {Device::cpu(threads)};
  if (const std::shared_future<Chosen> start = start_if_worth(saving); start.valid()) {
    Chosen chosen = start.get();
    chosen.device = chosen.device.with_threads(threads);
    return chosen;
  }
  const std::lock_guard lock{mutex_};
  missed_seconds_ += saving;
  return {Device::cpu(threads)};
}

}  // namespace gbio::detail
