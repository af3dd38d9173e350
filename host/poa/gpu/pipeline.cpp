// Several host threads each pack a chunk of windows, run it on a stream of their own, and unpack
// it. Their kernels share the device, so one's last windows run beside another's first.
#include "host/poa/gpu/pipeline.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <future>
#include <mutex>
#include <numeric>
#include <span>
#include <thread>
#include <utility>

#include "gbio/buffer.hpp"
#include "gbio/error.hpp"
#include "host/poa/cpu/solver.hpp"
#include "host/poa/gpu/chunk.hpp"
#include "host/poa/graph_builder.hpp"
#include "host/poa/launch.hpp"
#include "host/poa/validate.hpp"
#include "host/runtime/context_state.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/execute.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::poa {
namespace {

// CUDA has 8 queues by default, and further streams wait for each other. That is worth it only for
// short windows.
constexpr int kMaxWorkers = 8;
constexpr int kMaxThreads = 16;
// A smaller chunk is not worth a thread, and a larger one only delays its kernel.
constexpr std::int64_t kFewestBases = 1 << 20;
constexpr std::size_t kMostArrayBytes = std::size_t{128} << 20;

// A thread's stream and memory, which the context keeps from call to call.
class Worker {
 public:
  explicit Worker(const Context& parent)
      : ctx_(parent.device(), {.allocator = ContextState::of(parent).queue->allocator}) {}

  const Context& ctx() const { return ctx_; }
  std::size_t device_bytes() const { return device_.bytes(); }

  std::byte* pinned(std::size_t bytes) { return grow(pinned_, bytes, SIZE_MAX, Memory::pinned); }
  // Takes some more than `bytes`, as far as `limit` allows.
  std::byte* device(std::size_t bytes, std::size_t limit) {
    return grow(device_, bytes, std::max(bytes, limit), Memory::device);
  }
  void free_device() {
    device_ = {ctx_, 0};
    ctx_.synchronize();
  }

  // CUDA's own wait spins, and the caller's other threads can use these cores.
  void wait() const {
    const Event event = ctx_.event();
    while (!event.done()) std::this_thread::sleep_for(std::chrono::microseconds(40));
  }

 private:
  std::byte* grow(Buffer<std::byte>& buffer, std::size_t bytes, std::size_t limit, Memory memory) {
    if (buffer.bytes() < bytes) {
      buffer = {ctx_, 0};
      buffer = {ctx_, static_cast<std::int64_t>(std::min(bytes + bytes / 8, limit)), memory};
    }
    return buffer.data();
  }

  Context ctx_;
  Buffer<std::byte> pinned_{ctx_, 0};
  Buffer<std::byte> device_{ctx_, 0};
};

struct Workers {
  std::mutex mutex;
  std::vector<Worker> all;
};

struct Chunk {
  std::span<Item> items;
  Totals totals;
  Params params;
};

// Windows of one class share their launch parameters.
int size_class(const Item& item) {
  return std::bit_width(static_cast<unsigned>(std::max(item.longest, kShortLength) - 1));
}

// Largest first, so that a chunk's windows end together and the small ones fill the last gaps.
// Steps of an eighth are fine enough, and keep most windows in the order of their memory.
std::vector<Item> largest_first(const std::vector<Item>& items) {
  constexpr int kSteps = 8 * 64;
  const auto rank = [](const Item& item) {
    const auto bases = static_cast<std::uint64_t>(item.bases) | 8;
    const int shift = static_cast<int>(std::bit_width(bases)) - 4;
    return size_class(item) * kSteps + 8 * shift + static_cast<int>(bases >> shift & 7);
  };
  std::vector<std::size_t> places(24 * kSteps);
  for (const Item& item : items) ++places[rank(item)];
  std::exclusive_scan(places.rbegin(), places.rend(), places.rbegin(), std::size_t{0});
  std::vector<Item> sorted(items.size());
  for (const Item& item : items) sorted[places[rank(item)]++] = item;
  return sorted;
}

class Pipeline {
 public:
  Pipeline(std::string_view routine, const Context& ctx, Span<const PoaWindow> windows,
           const PoaOptions& options, std::vector<Worker>& workers)
      : routine_(routine), ctx_(ctx), windows_(windows), options_(options), workers_(workers) {}

  std::vector<PoaResult> run(std::size_t memory_budget) {
    limit_ = budget_ = memory_budget != 0 ? memory_budget : available_bytes() / 2;
    // The first kernels need not wait for the pages of the results.
    const auto policy =
        windows_.size() > 4096 ? std::launch::async | std::launch::deferred : std::launch::deferred;
    results_made_ = std::async(policy, [this] { results_.resize(windows_.size()); });
    for (std::vector<Item> items = measure_all(); !items.empty(); items = std::move(again_)) {
      again_.clear();
      run_round(largest_first(items));
    }
    finish_on_cpu();
    results_made_.get();
    return std::move(results_);
  }

 private:
  int threads() const { return std::clamp(ctx_.device().threads(), 2, kMaxThreads); }

  std::size_t available_bytes() const {
    const DeviceScope scope{ctx_.device()};
    std::size_t bytes = driver().free_memory();
    for (const Worker& worker : workers_) bytes += worker.device_bytes();
    return bytes;
  }

  PoaResult& result(std::int64_t index) {
    results_made_.get();
    return results_[index];
  }

  void validate(std::int64_t index) const {
    validate_window(routine_, windows_[index], index, options_);
  }

  std::vector<Item> measure_all() {
    constexpr std::int64_t kAtOnce = 1024;
    std::vector<Item> items(windows_.size());
    parallel_for(threads(), (windows_.size() + kAtOnce - 1) / kAtOnce, [&](int, std::int64_t part) {
      for (auto at = part * kAtOnce; at < std::min((part + 1) * kAtOnce, windows_.size()); ++at) {
        items[at] = measure(windows_[at], at, options_);
      }
    });
    return items;
  }

  std::size_t array_bytes(const Totals& totals) const {
    return Arrays(totals, options_.graph, nullptr).bytes();
  }

  std::size_t least_bytes(const Totals& totals, const Params& params) const {
    return array_bytes(totals) +
           Launcher(options_, totals.limits(0), 1).least_scratch_bytes(params);
  }

  static Totals totals_of(std::span<const Item> items) {
    Totals totals;
    for (const Item& item : items) totals = totals.with(item);
    return totals;
  }

  void run_round(std::vector<Item> items) {
    std::vector<Chunk> classes;
    std::size_t largest = 1;
    for (auto begin = items.begin(); begin != items.end();) {
      const auto end = std::partition_point(begin, items.end(), [&](const Item& item) {
        return size_class(item) == size_class(*begin);
      });
      Chunk all = affordable({begin, end}, largest);
      if (!all.items.empty()) classes.push_back(std::move(all));
      begin = end;
    }
    // Each worker's share of the budget must hold any window.
    const bool all_short = classes.empty() || classes[0].totals.longest <= kShortLength;
    const int most = all_short ? threads() : std::min(threads(), kMaxWorkers);
    workers_in_use_ = static_cast<int>(std::clamp<std::size_t>(budget_ / largest, 1, most));
    share_ = std::max(budget_ / workers_in_use_, largest);
    std::vector<Chunk> chunks;
    for (const Chunk& all : classes) split(all, chunks);
    prepare_workers(std::ssize(chunks));
    parallel_for(workers_in_use_, std::ssize(chunks),
                 [&](int worker, std::int64_t at) { run_chunk(workers_[worker], chunks[at]); });
    if (const auto refused = std::exchange(refused_bytes_, 0)) {
      // Windows are given up only once a lone worker was refused no more than one of them needs.
      if (workers_in_use_ == 1 && share_ == largest) limit_ = refused - refused / 8 - 1;
      budget_ = std::min({budget_ / 2, refused * workers_in_use_, limit_});
    }
  }

  // Chooses a class's parameters, and drops the windows that exceed the limit. Raises `largest` to
  // the most that one of the others needs.
  Chunk affordable(std::span<Item> items, std::size_t& largest) {
    Totals totals = totals_of(items);
    Totals bound{.windows = 1,
                 .longest = totals.longest,
                 .nodes = totals.nodes,
                 .weighting = totals.weighting};
    for (const Item& item : items) {
      bound.sequences = std::max<std::int64_t>(bound.sequences, item.sequences);
      bound.bases = std::max(bound.bases, item.bases);
      bound.slots = std::max<std::int64_t>(bound.slots, item.slot);
    }
    const std::size_t for_scratch = budget_ - std::min(budget_, array_bytes(bound)) + 1;
    Params params = choose_params({options_, totals.limits(for_scratch), totals.windows}, ctx_);
    // For its nodes, a graph of short sequences has more far rows than one of long sequences.
    const std::size_t most =
        least_bytes(bound, params) + least_bytes({.nodes = bound.nodes}, params);
    if (most > budget_ / threads()) {
      const auto end = std::remove_if(items.begin(), items.end(), [&](const Item& item) {
        std::size_t needed = least_bytes(Totals{}.with(item), params);
        // Each warp has far rows of its own, so fewer may fit.
        while (needed > limit_ && params.at("warps") > 1) {
          needed = least_bytes(Totals{}.with(item), params.set("warps", params.at("warps") - 1));
        }
        if (needed <= limit_) {
          largest = std::max(largest, needed);
          return false;
        }
        validate(item.index);
        result(item.index) = {.status = PoaStatus::out_of_memory, .bytes_needed = needed};
        return true;
      });
      items = items.first(end - items.begin());
      totals = totals_of(items);
    } else {
      largest = std::max(largest, most);
    }
    return {items, totals, std::move(params)};
  }

  // Together the workers offer the device twice the windows that it holds, since some of them are
  // always packing or unpacking. With short windows that is most of them.
  void split(const Chunk& all, std::vector<Chunk>& chunks) const {
    const Launcher launcher(options_, all.totals.limits(0), all.totals.windows);
    const std::int64_t in_flight = (all.totals.longest <= kShortLength ? 4 : 2) *
                                   launcher.resident_windows(all.params, ctx_.info());
    const std::int64_t by_count =
        (all.totals.windows + in_flight - 1) / in_flight * workers_in_use_;
    const std::int64_t parts =
        std::clamp<std::int64_t>(all.totals.bases / kFewestBases, 1, by_count);
    const auto size = static_cast<std::size_t>((all.totals.windows + parts - 1) / parts);
    for (std::span<Item> rest = all.items; !rest.empty();) {
      // The first chunks are smaller, so that the device starts soon.
      const std::size_t workers = workers_in_use_;
      const std::size_t ramp =
          parts > workers_in_use_ ? std::min(chunks.size() + 1, workers) : workers;
      const std::size_t count = std::clamp<std::size_t>(size * ramp / workers, 1, rest.size());
      add_chunks(rest.first(count), all.params, chunks);
      rest = rest.subspan(count);
    }
  }

  // Halves the windows until they fit a worker's share, and leave most of it for scratch memory.
  void add_chunks(std::span<Item> items, const Params& params, std::vector<Chunk>& chunks) const {
    const Totals totals = totals_of(items);
    if (items.size() == 1 || (array_bytes(totals) <= std::min(kMostArrayBytes, share_ / 4) &&
                              least_bytes(totals, params) <= share_)) {
      chunks.push_back({items, totals, params});
      return;
    }
    add_chunks(items.first(items.size() / 2), params, chunks);
    add_chunks(items.subspan(items.size() / 2), params, chunks);
  }

  void prepare_workers(std::int64_t chunks) {
    while (std::ssize(workers_) < std::min<std::int64_t>(workers_in_use_, chunks)) {
      workers_.emplace_back(ctx_);
    }
    for (int at = 0; at < std::ssize(workers_); ++at) {
      const std::size_t allowed = at < workers_in_use_ ? share_ : 0;
      if (workers_[at].device_bytes() > allowed) workers_[at].free_device();
    }
  }

  void run_chunk(Worker& worker, const Chunk& chunk) {
    const std::size_t bytes = array_bytes(chunk.totals);
    const Launcher launcher(options_, chunk.totals.limits(share_ - bytes), chunk.totals.windows);
    std::byte* on_host = worker.pinned(bytes);
    const std::size_t device_bytes = bytes + launcher.scratch_bytes(chunk.params, ctx_.info());
    std::byte* on_device = nullptr;
    try {
      on_device = worker.device(device_bytes, share_);
    } catch (const OutOfMemory&) {
      // Someone else has taken the memory. The next round has a smaller budget.
      const std::lock_guard lock{mutex_};
      refused_bytes_ = std::max(refused_bytes_, device_bytes);
      again_.insert(again_.end(), chunk.items.begin(), chunk.items.end());
      return;
    }

    const Arrays host(chunk.totals, options_.graph, on_host);
    pack(chunk, host);
    const Arrays device(chunk.totals, options_.graph, on_device);
    Plan plan{ctx_.info(), on_device + bytes};
    launcher.plan(device.input(), device.output(), device.trace(), chunk.params, plan);
    const std::size_t inputs = host.input_bytes();
    const DeviceScope scope{ctx_.device()};
    worker.ctx().copy_bytes(on_device, on_host, inputs);
    // Slots are copied back whole, though few are filled.
    worker.ctx().fill_bytes(on_device + inputs, 0, bytes - inputs);
    execute(plan, worker.ctx().stream());
    // A copy that waited in the stream would hold up the other workers' copies behind it.
    worker.wait();
    worker.ctx().copy_bytes(on_host + inputs, on_device + inputs, bytes - inputs);
    worker.ctx().synchronize();
    for (std::int64_t at = 0; at < chunk.totals.windows; ++at) collect(host, at, chunk.items[at]);
  }

  // The threads that have no stream of their own help, since packing waits for memory.
  void pack(const Chunk& chunk, const Arrays& host) const {
    const auto parts =
        std::clamp<std::int64_t>(chunk.totals.bases / kFewestBases, 1, threads() / workers_in_use_);
    parallel_for(static_cast<int>(parts), parts, [&](int, std::int64_t part) {
      const std::int64_t begin = chunk.totals.windows * part / parts;
      const std::int64_t end = chunk.totals.windows * (part + 1) / parts;
      Totals before = totals_of(chunk.items.first(begin));
      for (const Item& item : chunk.items.subspan(begin, end - begin)) {
        validate(item.index);
        host.pack(windows_[item.index], item, before, options_);
        before = before.with(item);
      }
    });
  }

  void collect(const Arrays& host, std::int64_t place, Item item) {
    const PoaOutcome& outcome = host.output().outcomes[place];
    const PoaWindow& window = windows_[item.index];
    if (outcome.status == PoaStatus::ok) {
      PoaResult& done = result(item.index);
      // The kernel's trace knows nothing of a backbone that stands for its window.
      const bool is_backbone = options_.graph && !options_.plain && item.sequences == 1;
      done = is_backbone ? backbone_result(window, options_) : host.unpack(place, window, options_);
      done.route = item.is_retry ? PoaRoute::gpu_retry : PoaRoute::gpu;
      return;
    }
    const std::lock_guard lock{mutex_};
    (enlarge(item, outcome) ? again_ : for_cpu_).push_back(item);
  }

  void finish_on_cpu() {
    if (for_cpu_.empty()) return;
    std::vector<PoaWindow> windows;
    windows.reserve(for_cpu_.size());
    for (const Item& item : for_cpu_) windows.push_back(windows_[item.index]);
    auto solved = solve_on_cpu(windows, options_, ctx_.device().threads());
    for (std::size_t i = 0; i < solved.size(); ++i)
      result(for_cpu_[i].index) = std::move(solved[i]);
  }

  std::string_view routine_;
  const Context& ctx_;
  Span<const PoaWindow> windows_;
  const PoaOptions& options_;
  std::vector<Worker>& workers_;
  std::vector<PoaResult> results_;
  std::shared_future<void> results_made_;
  std::size_t limit_ = 0;   // The most that one window may take.
  std::size_t budget_ = 0;  // What the workers share. A window that needs more runs alone.
  std::size_t share_ = 0;
  int workers_in_use_ = 1;

  std::mutex mutex_;  // Guards the members below.
  std::vector<Item> again_;
  std::vector<Item> for_cpu_;
  std::size_t refused_bytes_ = 0;
};

}  // namespace

std::vector<PoaResult> solve_on_gpu(std::string_view routine, const Context& ctx,
                                    Span<const PoaWindow> windows, const PoaOptions& options,
                                    std::size_t memory_budget) {
  const std::shared_ptr<Workers> workers = ContextState::of(ctx).attachment<Workers>();
  const std::lock_guard lock{workers->mutex};
  return Pipeline(routine, ctx, windows, options, workers->all).run(memory_budget);
}

}  // namespace gbio::detail::poa
