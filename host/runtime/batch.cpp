#include "host/runtime/batch.hpp"

#include <bit>
#include <deque>
#include <mutex>
#include <numeric>
#include <utility>

#include "gbio/memory.hpp"
#include "host/runtime/context_state.hpp"
#include "host/runtime/driver.hpp"
#include "kernels/common/rounding.hpp"

namespace gbio::detail {
namespace {

constexpr int kMostBatchThreads = 16;
// A larger chunk only delays its kernels.
constexpr std::size_t kMostStagedBytes = std::size_t{128} << 20;

using Indices = std::vector<std::int64_t>;

struct Lanes {
  std::mutex mutex;
  std::deque<Lane> all;
};

// The size of each entry, by its index.
class EntrySizes {
 public:
  // Measures the entries, and returns them in the order in which they are to start.
  Indices measure(BatchJob& job, Entries entries, int threads) {
    constexpr std::int64_t kAtOnce = 1024;
    sizes_.resize(std::max<std::size_t>(sizes_.size(), std::ranges::max(entries) + 1));
    parallel_for(threads, divide_up(entries.size(), kAtOnce), [&](int, std::int64_t part) {
      for (auto at = part * kAtOnce; at < std::min((part + 1) * kAtOnce, entries.size()); ++at) {
        sizes_[entries[at]] = job.measure(entries[at]);
      }
    });
    return sorted(entries, !job.keeps_order());
  }

  const EntrySize& operator[](std::int64_t index) const { return sizes_[index]; }

  EntrySize total(Entries entries) const {
    EntrySize sum{.size_class = sizes_[entries[0]].size_class};
    for (const std::int64_t index : entries) {
      sum.work += sizes_[index].work;
      sum.staged_bytes += sizes_[index].staged_bytes;
      sum.scratch_bytes += sizes_[index].scratch_bytes;
    }
    return sum;
  }

  // Of sorted entries.
  std::vector<Entries> classes(Entries entries) const {
    std::vector<Entries> all;
    for (const std::int64_t* begin = entries.begin(); begin != entries.end();) {
      const std::int64_t* end = std::partition_point(begin, entries.end(), [&](std::int64_t index) {
        return sizes_[index].size_class == sizes_[*begin].size_class;
      });
      all.emplace_back(begin, end - begin);
      begin = end;
    }
    return all;
  }

  // Halves the entries until they fit a share of the budget, with most of it for scratch memory.
  void cut(Entries entries, std::size_t share, std::vector<Entries>& chunks) const {
    const EntrySize sum = total(entries);
    if (entries.size() == 1 || (sum.staged_bytes <= std::min(kMostStagedBytes, share / 4) &&
                                sum.scratch_bytes <= share / 2)) {
      return chunks.push_back(entries);
    }
    const std::int64_t half = entries.size() / 2;
    cut(entries.subspan(0, half), share, chunks);
    cut(entries.subspan(half, entries.size() - half), share, chunks);
  }

 private:
  // Steps of an eighth are fine enough, and keep most entries in the order of their memory.
  Indices sorted(Entries entries, bool by_work) const {
    constexpr int kSteps = 8 * 64;
    const auto rank = [&](std::int64_t index) {
      const auto work = static_cast<std::uint64_t>(by_work ? sizes_[index].work : 0) | 8;
      const int shift = static_cast<int>(std::bit_width(work)) - 4;
      return sizes_[index].size_class * kSteps + 8 * shift + static_cast<int>(work >> shift & 7);
    };
    std::vector<std::size_t> places(std::size_t{kSizeClasses} * kSteps);
    for (const std::int64_t index : entries) ++places.at(rank(index));
    std::exclusive_scan(places.rbegin(), places.rend(), places.rbegin(), std::size_t{0});
    Indices order(entries.size());
    for (const std::int64_t index : entries) order[places[rank(index)]++] = index;
    return order;
  }

  std::vector<EntrySize> sizes_;
};

int threads_for(const EntrySize& chunk, int most) {
  return static_cast<int>(std::clamp<std::int64_t>(chunk.work / kWorkPerThread, 1, most));
}

// Runs entries in rounds, each with those that the round before has left.
class Scheduler {
 public:
  Scheduler(const Context& ctx, BatchJob& job, std::deque<Lane>& lanes, std::size_t memory_budget)
      : ctx_(ctx),
        job_(job),
        lanes_(lanes),
        limit_(memory_budget != 0 ? memory_budget : available_bytes() / 2),
        budget_(limit_) {}

  // Returns the entries that are left for the CPU.
  Indices run(Indices entries, BatchCounts& counts) {
    while (!entries.empty()) {
      run_round(sizes_.measure(job_, entries, threads()));
      // What exceeds the budget of the lanes may still fit that of the caller.
      while (!oversized_.empty()) run_alone(counts);
      entries = std::exchange(again_, {});
      std::ranges::sort(entries);
    }
    std::ranges::sort(for_cpu_);
    return std::move(for_cpu_);
  }

 private:
  // One thread would leave the device idle while it packs.
  int threads() const { return std::clamp(ctx_.device().threads(), 2, kMostBatchThreads); }

  std::size_t available_bytes() const {
    std::size_t bytes = free_gpu_bytes(ctx_.device());
    for (const Lane& lane : lanes_) bytes += lane.device_bytes();
    return bytes;
  }

  void run_round(const Indices& entries) {
    const std::vector<Entries> classes = sizes_.classes(entries);
    std::vector<ClassNeeds> needs;
    std::size_t largest = std::clamp<std::size_t>(std::exchange(wanted_share_, 0), 1,
                                                  std::max<std::size_t>(budget_, 1));
    int most_lanes = threads();
    for (const Entries& members : classes) {
      needs.push_back(job_.prepare(ctx_, sizes_[members[0]].size_class, members, budget_));
      most_lanes = std::min(most_lanes, needs.back().most_lanes);
      if (needs.back().lane_bytes <= budget_) largest = std::max(largest, needs.back().lane_bytes);
    }
    const auto lanes = static_cast<int>(std::clamp<std::size_t>(budget_ / largest, 1, most_lanes));
    std::vector<Entries> chunks;
    const std::int64_t work = std::max<std::int64_t>(sizes_.total(entries).work, 1);
    for (std::size_t at = 0; at < classes.size(); ++at) {
      split(classes[at], needs[at].in_flight, lanes, work, chunks);
    }
    open_lanes(static_cast<int>(std::min<std::size_t>(lanes, chunks.size())), lanes,
               budget_ / lanes);
    parallel_for(lanes, std::ssize(chunks), [&](int lane, std::int64_t at) {
      run_chunk(lanes_[lane], chunks[at], is_tight_);
    });
    if (const auto refused = std::exchange(refused_bytes_, 0)) {
      budget_ = std::min(budget_ / 2, refused * lanes);
    }
    is_tight_ = wanted_share_ != 0;
  }

  // A class with little of the round's work takes few lanes, and leaves the others to fill the GPU.
  void split(Entries entries, std::int64_t in_flight, int lanes, std::int64_t round_work,
             std::vector<Entries>& chunks) const {
    const std::int64_t work = sizes_.total(entries).work;
    const std::int64_t wanted = entries.size() > in_flight
                                    ? divide_up(entries.size(), in_flight) * lanes
                                    : std::max(divide_up(entries.size() * lanes, in_flight),
                                               divide_up(work * lanes, round_work));
    const std::int64_t parts = std::clamp<std::int64_t>(work / kWorkPerThread, 1, wanted);
    const std::int64_t size = divide_up(entries.size(), parts);
    for (std::int64_t begin = 0; begin < entries.size();) {
      // The first chunks are smaller, so that the device starts soon.
      const auto ramp =
          parts > lanes ? std::min<std::int64_t>(std::ssize(chunks) + 1, lanes) : lanes;
      const auto count = std::clamp<std::int64_t>(size * ramp / lanes, 1, entries.size() - begin);
      sizes_.cut(entries.subspan(begin, count), budget_ / lanes, chunks);
      begin += count;
    }
  }

  // Makes sure of `needed` lanes. The first `allowed` may each keep `share` bytes, and others none.
  void open_lanes(int needed, int allowed, std::size_t share) {
    while (std::ssize(lanes_) < needed) lanes_.emplace_back(ctx_);
    for (int at = 0; at < std::ssize(lanes_); ++at) {
      if (lanes_[at].device_bytes() > (at < allowed ? share : 0)) lanes_[at].free_device();
    }
    share_ = share;
    threads_per_lane_ = std::max(threads() / needed, 1);
  }

  void attempt(Lane& lane, Entries entries, bool is_tight) {
    const EntrySize size = sizes_.total(entries);
    Chunk chunk{lane, entries, size.size_class, threads_for(size, threads_per_lane_)};
    try {
      lane.begin(ctx_, share_, size.staged_bytes, is_tight);
      job_.run(chunk);
    } catch (...) {
      lane.context().synchronize();  // Its work may use memory that is about to be reused or freed.
      throw;
    }
    const std::lock_guard lock{mutex_};
    again_.insert(again_.end(), chunk.again.begin(), chunk.again.end());
    for_cpu_.insert(for_cpu_.end(), chunk.for_cpu.begin(), chunk.for_cpu.end());
  }

  void run_chunk(Lane& lane, Entries entries, bool is_tight) {
    try {
      return attempt(lane, entries, is_tight);
    } catch (const Shortage& shortage) {
      if (shortage.was_refused() || entries.size() == 1) return put_off(entries, shortage);
    }
    const std::int64_t half = entries.size() / 2;
    run_chunk(lane, entries.subspan(0, half), true);
    run_chunk(lane, entries.subspan(half, entries.size() - half), true);
  }

  void put_off(Entries entries, const Shortage& shortage) {
    const std::lock_guard lock{mutex_};
    if (shortage.was_refused()) {
      // Someone else has taken the memory. The next round has a smaller budget.
      refused_bytes_ = std::max(refused_bytes_, shortage.bytes());
    } else if (shortage.bytes() <= budget_) {
      wanted_share_ = std::max(wanted_share_, shortage.bytes());
    } else {
      oversized_.emplace_back(entries[0], shortage.bytes());
      return;
    }
    again_.insert(again_.end(), entries.begin(), entries.end());
  }

  // An entry is given up only if it is refused the least that it needs, while nothing else is held.
  void run_alone(BatchCounts& counts) {
    auto [index, bytes] = oversized_.back();
    oversized_.pop_back();
    for (bool was_refused = false; bytes <= limit_ && !was_refused;) {
      open_lanes(1, 1, bytes);
      try {
        return attempt(lanes_[0], {&index, 1}, true);
      } catch (const Shortage& shortage) {
        bytes = shortage.bytes();
        was_refused = shortage.was_refused();
      }
    }
    if (job_.give_up(index, bytes)) {
      ++counts.given_up;
    } else {
      for_cpu_.push_back(index);
    }
  }

  const Context& ctx_;
  BatchJob& job_;
  std::deque<Lane>& lanes_;
  const std::size_t limit_;  // The most that one entry may take.
  std::size_t budget_;       // What the lanes share.
  std::size_t share_ = 0;
  int threads_per_lane_ = 1;
  bool is_tight_ = false;
  EntrySizes sizes_;

  std::mutex mutex_;  // Guards the members below while lanes run.
  Indices again_, for_cpu_;
  std::vector<std::pair<std::int64_t, std::size_t>> oversized_;  // Each with the bytes it needs.
  std::size_t wanted_share_ = 0;
  std::size_t refused_bytes_ = 0;
};

}  // namespace

ClassNeeds BatchJob::prepare(const Context& ctx, int, Entries, std::size_t) {
  const DeviceInfo& device = ctx.info();
  const int resident_warps = device.multiprocessors * device.threads_per_multiprocessor / 32;
  return {.in_flight = 2 * resident_warps};
}

void BatchJob::run_on_cpu(const Context& cpu, Entries entries) {
  const int threads = cpu.device().threads();
  Lane lane{cpu};
  EntrySizes sizes;
  for (Indices left{entries.begin(), entries.end()}; !left.empty();) {
    const Indices order = sizes.measure(*this, std::exchange(left, {}), threads);
    std::vector<Entries> chunks;
    for (const Entries& members : sizes.classes(order)) sizes.cut(members, SIZE_MAX, chunks);
    for (const Entries& members : chunks) {
      const EntrySize size = sizes.total(members);
      Chunk chunk{lane, members, size.size_class, threads_for(size, threads)};
      lane.begin(cpu, 0, size.staged_bytes);
      run(chunk);
      if (!chunk.for_cpu.empty()) throw Error("an entry of a batch cannot be finished on the CPU");
      left.insert(left.end(), chunk.again.begin(), chunk.again.end());
    }
  }
}

BatchCounts run_batch(std::string_view name, const Context& ctx, BatchJob& job, std::int64_t count,
                      std::size_t memory_budget) {
  Indices entries(count);
  std::iota(entries.begin(), entries.end(), 0);
  if (ctx.backend() == Backend::cpu) {
    job.run_on_cpu(ctx, entries);
    return {.cpu = count};
  }
  const ProfilerRange range{name};
  BatchCounts counts;
  {
    const std::shared_ptr<Lanes> lanes = ContextState::of(ctx).attachment<Lanes>();
    const std::lock_guard lock{lanes->mutex};
    entries = Scheduler{ctx, job, lanes->all, memory_budget}.run(std::move(entries), counts);
  }
  if (!entries.empty()) job.run_on_cpu(Context{Device::cpu(ctx.device().threads())}, entries);
  counts.cpu = std::ssize(entries);
  counts.gpu = count - counts.cpu - counts.given_up;
  return counts;
}

}  // namespace gbio::detail
