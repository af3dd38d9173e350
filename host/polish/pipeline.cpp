#include "host/polish/pipeline.hpp"

#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "host/runtime/driver.hpp"

namespace gbio::detail::polish {
namespace {

constexpr std::int64_t kMiB = 1 << 20;
constexpr int kWorkersPerGpu = 3;
// About 3,500 windows at a depth of 30, which is more than an H100 runs at once.
constexpr std::int64_t kPartBytes = 320 * kMiB;
constexpr std::int64_t kDeviceBytesPerWorker = 20480 * kMiB;

// Host memory that does not depend on the job.
constexpr std::int64_t kProcessBytes = 16 * kMiB;
constexpr std::int64_t kBytesPerGpu = 320 * kMiB;
constexpr std::int64_t kBytesPerCpuThread = 2 * kMiB;

int workers_of(const Device& device) {
  return device.backend() == Backend::gpu ? std::clamp(device.threads(), 2, kWorkersPerGpu) : 1;
}

std::int64_t free_bytes(const Device& device) {
  if (device.backend() == Backend::cpu) return 0;
  const DeviceScope scope{device};
  return static_cast<std::int64_t>(driver().free_memory());
}

// Hands out parts in order, and holds their results until it is their turn.
class Schedule {
 public:
  Schedule(std::size_t parts, std::size_t workers) : parts_(parts), most_ahead_(2 * workers) {}

  // Nothing once all are taken, or after a failure.
  std::optional<std::size_t> take() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return failure_ || taken_ < collected_ + most_ahead_; });
    if (failure_ || taken_ == parts_) return std::nullopt;
    return taken_++;
  }

  void deliver(std::size_t part, std::vector<Piece> pieces) {
    const std::lock_guard lock{mutex_};
    done_.emplace(part, std::move(pieces));
    changed_.notify_all();
  }

  // Waits for the next part in order, or rethrows the first failure.
  std::vector<Piece> collect() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return failure_ || done_.contains(collected_); });
    if (failure_) std::rethrow_exception(failure_);
    changed_.notify_all();
    return std::move(done_.extract(collected_++).mapped());
  }

  void fail(const std::exception_ptr& failure) {
    const std::lock_guard lock{mutex_};
    if (!failure_) failure_ = failure;
    changed_.notify_all();
  }

 private:
  std::size_t parts_, most_ahead_;
  std::size_t taken_ = 0;
  std::size_t collected_ = 0;
  std::map<std::size_t, std::vector<Piece>> done_;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

void add_up(const Worker& worker, std::size_t device, PolishSummary& summary) {
  summary.seconds.fetch += worker.seconds.fetch;
  summary.seconds.align += worker.seconds.align;
  summary.seconds.cut += worker.seconds.cut;
  summary.seconds.consensus += worker.seconds.consensus;
  summary.layers += worker.layer_counts;
  summary.devices[device].gpu += worker.routes.gpu;
  summary.devices[device].gpu_retry += worker.routes.gpu_retry;
  summary.devices[device].cpu += worker.routes.cpu;
}

}  // namespace

Pipeline::Pipeline(const std::vector<Device>& devices, Budget& budget) : devices_(devices) {
  std::set<int> gpus;
  std::int64_t bytes = kProcessBytes;
  for (const Device& device : devices) {
    if (device.backend() == Backend::cpu) bytes += kBytesPerCpuThread * device.threads();
    if (device.backend() == Backend::gpu && gpus.insert(device.ordinal()).second)
      bytes += kBytesPerGpu;
  }
  budget.take(bytes, gpus.empty() ? "its threads" : "what CUDA takes");

  for (int round = 0; round < kWorkersPerGpu; ++round) {
    for (std::size_t index = 0; index < devices.size(); ++index) {
      const int workers = workers_of(devices[index]);
      if (round >= workers) continue;
      const Device device =
          devices[index].with_threads((devices[index].threads() - 1) / workers + 1);
      const auto start = [device] { return Started{Context{device}, free_bytes(device)}; };
      seats_.push_back({index, std::async(std::launch::async, start)});
    }
  }
}

void Pipeline::run(Job& job, const std::function<void(Piece)>& emit) {
  PolishSummary& summary = job.summary;
  const Timed timed{summary.seconds.polish};
  // The CPU's matrices are host memory too.
  const auto cpus = std::count_if(devices_.begin(), devices_.end(),
                                  [](const Device& d) { return d.backend() == Backend::cpu; });
  if (job.budget.capped()) {
    const std::int64_t deepest = bytes_of_deepest_window(job);
    job.budget.require(cpus > 0 ? deepest / 3 * 4 + 4 : deepest, "its deepest window");
  }
  const std::int64_t matrix_bytes = cpus > 0 ? job.budget.left() / 4 : 0;
  const std::int64_t limit = job.budget.left() - matrix_bytes;
  const auto seats = static_cast<int>(seats_.size());
  std::vector<Part> parts = divide(job, std::min(kPartBytes, limit / seats * 3 / 4), limit, seats);
  std::int64_t largest = 1;
  for (const Part& part : parts) largest = std::max(largest, part.bytes);
  summary.parts = std::ssize(parts);
  summary.devices.resize(devices_.size());

  const auto workers = std::min<std::size_t>(
      {seats_.size(), parts.size(), static_cast<std::size_t>(limit / largest)});
  const auto kernel_budget = [&](const Started& started) -> std::int64_t {
    const Device& device = started.ctx.device();
    if (device.backend() == Backend::cpu) return job.budget.capped() ? matrix_bytes / cpus + 1 : 0;
    const auto on_this_gpu = std::count_if(seats_.begin(), seats_.end(), [&](const Seat& seat) {
      return devices_[seat.device].ordinal() == device.ordinal();
    });
    return std::min(kDeviceBytesPerWorker, started.free_bytes / 4 * 3 / on_this_gpu + 1);
  };
  Schedule schedule{parts.size(), workers};
  std::mutex summary_mutex;
  const auto work = [&](Seat& seat, std::optional<std::size_t> part) {
    try {
      const Started started = seat.started.get();
      Worker worker{job, started.ctx, static_cast<std::size_t>(kernel_budget(started))};
      for (; part; part = schedule.take()) {
        schedule.deliver(*part, worker.polish(std::move(parts[*part])));
      }
      const std::lock_guard lock{summary_mutex};
      add_up(worker, seat.device, summary);
    } catch (...) {
      schedule.fail(std::current_exception());
    }
  };

  std::vector<std::optional<std::size_t>> first_parts(workers);
  for (auto& part : first_parts) part = schedule.take();
  std::vector<std::jthread> threads;
  try {
    for (std::size_t index = 0; index < workers; ++index) {
      threads.emplace_back(work, std::ref(seats_[index]), first_parts[index]);
    }
    for (std::size_t part = 0; part < parts.size(); ++part) {
      for (Piece& piece : schedule.collect()) emit(std::move(piece));
    }
  } catch (...) {
    schedule.fail(std::current_exception());
    throw;
  }
}

}  // namespace gbio::detail::polish
