#include "host/polish/pipeline.hpp"

#include <optional>
#include <set>

#include "gbio/memory.hpp"
#include "host/io/error.hpp"
#include "host/runtime/in_order.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::polish {
namespace {

constexpr std::int64_t kMiB = 1 << 20;
// About 3,500 windows of racon's method at a depth of 30, which is more than an H100 runs at once.
// The accurate method's parts have a third as many, so that its workers' stages soon interleave.
constexpr std::int64_t kPartBytes = 212 * kMiB;
constexpr std::int64_t kStreamedBytesPerThread = 8 * kMiB;
constexpr std::int64_t kDeviceBytesPerWorker = 20480 * kMiB;

// Host memory that does not depend on the job.
constexpr std::int64_t kProcessBytes = 16 * kMiB;
constexpr std::int64_t kBytesPerGpu = 320 * kMiB;
constexpr std::int64_t kBytesPerCpuThread = 2 * kMiB;

int workers_of(const Device& device, int most) {
  return device.backend() == Backend::gpu ? std::clamp(device.threads(), 2, most) : 1;
}

// The parts of a job in their order, and the workers for which the memory has room.
class PartQueue {
 public:
  PartQueue(Job& job, const PartStream& stream, const std::vector<Device>& devices, int workers,
            std::int64_t limit)
      : job_(job), stream_(stream), workers_(workers) {
    size_ = {std::min(kPartBytes, limit / workers * 3 / 4), limit};
    if (stream) {
      // A part holds its reads' text too, and the CPU gains nothing from large ones.
      size_.limit = limit / workers / 2;
      size_.wanted = std::min(size_.wanted, size_.limit / 4 * 3);
      if (devices.size() == 1 && devices[0].backend() == Backend::cpu) {
        const std::int64_t per_thread = kStreamedBytesPerThread * job.demands().memory_factor;
        size_.wanted = std::min(size_.wanted, per_thread * devices[0].threads());
      }
      return;
    }
    parts_ = divide(job, size_, workers);
    std::int64_t largest = 1;
    for (const Part& part : parts_) largest = std::max(largest, part.bytes);
    workers_ = std::min({workers_, std::ssize(parts_), std::max<std::int64_t>(limit / largest, 1)});
  }

  std::size_t workers() const { return workers_; }

  std::optional<Part> next() {
    std::int64_t& count = job_.summary.parts;
    if (!stream_) {
      return count < std::ssize(parts_) ? std::optional{std::move(parts_[count++])} : std::nullopt;
    }
    std::optional<Part> part = stream_(size_);
    if (!part) return std::nullopt;
    ++count;
    if (part->bytes > size_.limit && job_.options.memory_budget != 0) {
      // Deeper places may follow, and the CPU's matrices take a quarter.
      refuse("polish", "the memory budget is ", job_.options.memory_budget >> 20,
             " MiB, and ran out at the reads on ",
             io::quote(job_.targets[job_.target_of(part->windows.begin)].name),
             ". For twice their depth, the job needs at least ",
             job_.budget.mib_to_leave(4 * part->bytes * workers_ / 3 * 4), " MiB");
    }
    return part;
  }

 private:
  Job& job_;
  const PartStream& stream_;
  std::int64_t workers_;
  PartSize size_{};
  std::vector<Part> parts_;
};

void add_up(const Work& worker, std::size_t device, PolishSummary& summary) {
  summary.seconds.fetch += worker.seconds.fetch;
  summary.seconds.align += worker.seconds.align;
  summary.seconds.cut += worker.seconds.cut;
  summary.seconds.consensus += worker.seconds.consensus;
  summary.seconds.rescore += worker.seconds.rescore;
  summary.layers += worker.layers;
  summary.devices[device] += worker.routes;
}

}  // namespace

Pipeline::Pipeline(const std::vector<Device>& devices, Job& job) : devices_(devices) {
  std::set<int> gpus;
  std::int64_t bytes = kProcessBytes;
  for (const Device& device : devices) {
    if (device.backend() == Backend::cpu) bytes += kBytesPerCpuThread * device.threads();
    if (device.backend() == Backend::gpu && gpus.insert(device.ordinal()).second)
      bytes += kBytesPerGpu;
  }
  job.budget.take(bytes, gpus.empty() ? "its threads" : "what CUDA takes");

  const int most = job.demands().workers_per_gpu;
  for (int round = 0; round < most; ++round) {
    for (std::size_t index = 0; index < devices.size(); ++index) {
      const int workers = workers_of(devices[index], most);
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

void Pipeline::run(Job& job, const PartStream& stream, const std::function<void(Piece)>& emit) {
  PolishSummary& summary = job.summary;
  const Timed timed{summary.seconds.polish};
  // The CPU's matrices are host memory too.
  const auto cpus = std::count_if(devices_.begin(), devices_.end(),
                                  [](const Device& d) { return d.backend() == Backend::cpu; });
  const std::int64_t matrix_bytes = cpus > 0 ? job.budget.left() / 4 : 0;
  const std::int64_t limit = job.budget.left() - matrix_bytes;
  PartQueue parts{job, stream, devices_, static_cast<int>(starting_.size()), limit};
  const std::size_t workers = parts.workers();
  summary.devices.resize(devices_.size());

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

  run_in_order(
      static_cast<int>(workers), [&] { return parts.next(); },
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
    if (!running[index]) continue;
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
