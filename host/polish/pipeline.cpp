#include "host/polish/pipeline.hpp"

#include <optional>
#include <set>

#include "gbio/memory.hpp"
#include "host/runtime/in_order.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::polish {
namespace {

constexpr std::int64_t kMiB = 1 << 20;
constexpr int kWorkersPerGpu = 3;
// About 3,500 windows at a depth of 30, which is more than an H100 runs at once.
constexpr std::int64_t kPartBytes = 212 * kMiB;
constexpr std::int64_t kDeviceBytesPerWorker = 20480 * kMiB;

// Host memory that does not depend on the job.
constexpr std::int64_t kProcessBytes = 16 * kMiB;
constexpr std::int64_t kBytesPerGpu = 320 * kMiB;
constexpr std::int64_t kBytesPerCpuThread = 2 * kMiB;

int workers_of(const Device& device) {
  return device.backend() == Backend::gpu ? std::clamp(device.threads(), 2, kWorkersPerGpu) : 1;
}

void add_up(const Work& worker, std::size_t device, PolishSummary& summary) {
  summary.seconds.fetch += worker.seconds.fetch;
  summary.seconds.align += worker.seconds.align;
  summary.seconds.cut += worker.seconds.cut;
  summary.seconds.consensus += worker.seconds.consensus;
  summary.seconds.rescore += worker.seconds.rescore;
  summary.layers += worker.layers;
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
      const auto start = [device] {
        return Started{Context{device}, static_cast<std::int64_t>(free_gpu_bytes(device))};
      };
      starting_.push_back({index, std::async(std::launch::async, start)});
    }
  }
}

void Pipeline::run(Job& job, const std::function<void(Piece)>& emit) {
  PolishSummary& summary = job.summary;
  const Timed timed{summary.seconds.polish};
  // The CPU's matrices are host memory too.
  const auto cpus = std::count_if(devices_.begin(), devices_.end(),
                                  [](const Device& d) { return d.backend() == Backend::cpu; });
  const std::int64_t matrix_bytes = cpus > 0 ? job.budget.left() / 4 : 0;
  const std::int64_t limit = job.budget.left() - matrix_bytes;
  const auto most_workers = static_cast<int>(starting_.size());
  std::vector<Part> parts =
      divide(job,
             std::min(kPartBytes * (job.is_accurate() ? kAccurateMemoryFactor : 1),
                      limit / most_workers * 3 / 4),
             limit, most_workers);
  std::int64_t largest = 1;
  for (const Part& part : parts) largest = std::max(largest, part.bytes);
  summary.parts = std::ssize(parts);
  summary.devices.resize(devices_.size());

  const auto workers = std::min<std::size_t>(
      {starting_.size(), parts.size(), static_cast<std::size_t>(limit / largest)});
  const auto kernel_budget = [&](const Started& started) -> std::int64_t {
    const Device& device = started.ctx.device();
    if (device.backend() == Backend::cpu) return job.budget.capped() ? matrix_bytes / cpus + 1 : 0;
    const auto on_this_gpu =
        std::count_if(starting_.begin(), starting_.end(), [&](const Starting& other) {
          return devices_[other.device].ordinal() == device.ordinal();
        });
    return std::min(kDeviceBytesPerWorker, started.free_bytes / 4 * 3 / on_this_gpu + 1);
  };
  std::vector<std::optional<PartText>> running(workers);
  auto next = parts.begin();
  run_in_order(
      static_cast<int>(workers),
      [&] { return next != parts.end() ? std::optional{std::move(*next++)} : std::nullopt; },
      [&](int index, Part part) {
        if (!running[index]) {
          const Started started = starting_[index].started.get();
          running[index].emplace(job, started.ctx, kernel_budget(started),
                                 devices_[starting_[index].device].threads());
        }
        running[index]->load(std::move(part));
        return (job.is_accurate() ? polish_accurately : polish_as_racon)(*running[index]);
      },
      [&](std::vector<Piece> pieces) {
        for (Piece& piece : pieces) emit(std::move(piece));
      });

  std::int64_t aligned_on_cpu = 0;
  for (std::size_t index = 0; index < workers; ++index) {
    add_up(running[index]->work, starting_[index].device, summary);
    aligned_on_cpu += running[index]->work.alignments_left_to_cpu;
  }
  if (aligned_on_cpu > 0) {
    summary.warnings.push_back(
        concat("the CPU aligned ", aligned_on_cpu, " overlaps for which the GPU had no room"));
  }
  // Giving back their memory takes a while.
  parallel_for(static_cast<int>(workers), std::ssize(running),
               [&](int, std::int64_t index) { running[index].reset(); });
}

}  // namespace gbio::detail::polish
