#include "host/runtime/batch.hpp"

#include <array>
#include <bit>
#include <deque>
#include <memory>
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
constexpr std::int64_t kEntriesPerThread = 1024;

using Indices = std::vector<std::int64_t>;

struct Lanes {
  std::mutex mutex;
  std::deque<Lane> all;
};

// Some entries of one class, and the sum of their sizes.
struct Sized {
  Entries entries;
  EntrySize sum;
};

// The size of each entry, by its index.
class EntrySizes {
 public:
  // Measures or guesses the entries, and returns them in the order in which they are to start.
  Indices measure(BatchJob& job, Entries entries, int threads, bool guesses = false) {
    sizes_.resize(std::max<std::size_t>(sizes_.size(), std::ranges::max(entries) + 1));
    const bool by_work = !job.keeps_order();
    const int bits = job.sorted_bits();
    // The serial steps read only these, since the sizes lie in the caches of other cores.
    std::vector<int> ranks(entries.size());
    std::vector<WorkByClass> work(divide_up(entries.size(), kEntriesPerThread));
    parallel_for(threads, std::ssize(work), [&](int, std::int64_t part) {
      const std::int64_t end = std::min((part + 1) * kEntriesPerThread, entries.size());
      for (std::int64_t at = part * kEntriesPerThread; at < end; ++at) {
        const EntrySize size = guesses ? job.guess(entries[at]) : job.measure(entries[at]);
        std::construct_at(&sizes_[entries[at]].size, size);
        work[part].at(size.size_class) += size.work;
        ranks[at] = rank_of(size.size_class, by_work ? size.work : 0, bits);
      }
    });
    work_ = {};
    for (const WorkByClass& part : work) {
      std::ranges::transform(work_, part, work_.begin(), std::plus{});
    }
    return sorted(entries, ranks);
  }

  // Of the entries that were measured last.
  std::int64_t work() const { return std::reduce(work_.begin(), work_.end()); }
  std::int64_t work(int size_class) const { return work_.at(size_class); }

  const EntrySize& operator[](std::int64_t index) const { return sizes_[index].size; }

  Sized sized(Entries entries) const {
    EntrySize sum{.size_class = (*this)[entries[0]].size_class};
    for (const std::int64_t index : entries) {
      const EntrySize& size = (*this)[index];
      sum.work += size.work;
      sum.staged_bytes += size.staged_bytes;
      sum.scratch_bytes += size.scratch_bytes;
      sum.unstaged_bytes += size.unstaged_bytes;
    }
    return {entries, sum};
  }

  // Of sorted entries.
  std::vector<Entries> classes(Entries entries) const {
    std::vector<Entries> all;
    for (const std::int64_t* begin = entries.begin(); begin != entries.end();) {
      const std::int64_t* end = std::partition_point(begin, entries.end(), [&](std::int64_t index) {
        return (*this)[index].size_class == (*this)[*begin].size_class;
      });
      all.emplace_back(begin, end - begin);
      begin = end;
    }
    return all;
  }

  // Halves the entries until they fit a share of the budget, with most of it for scratch memory.
  void cut(const Sized& part, std::size_t budget, int lanes, std::vector<Sized>& chunks) const {
    const auto& [entries, sum] = part;
    const std::size_t share = budget / lanes;
    const std::size_t bytes = sum.staged_bytes + sum.unstaged_bytes;
    const std::size_t capped = lanes > 1 ? bytes : std::max(sum.staged_bytes, sum.unstaged_bytes);
    if (entries.size() == 1 ||
        (capped <= kMostChunkBytes && bytes <= share / 4 && sum.scratch_bytes <= share / 2)) {
      return chunks.push_back(part);
    }
    const std::int64_t half = entries.size() / 2;
    cut(sized(entries.subspan(0, half)), budget, lanes, chunks);
    cut(sized(entries.subspan(half, entries.size() - half)), budget, lanes, chunks);
  }

 private:
  using WorkByClass = std::array<std::int64_t, kSizeClasses>;

  // It starts uninitialised, so that the threads that measure share the page faults.
  union Slot {
    Slot() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
    EntrySize size;
  };

  // Like a floating-point number with `bits` of mantissa, below the class.
  static int rank_of(int size_class, std::uint64_t work, int bits) {
    const unsigned steps = 1U << bits;
    const int exponent = static_cast<int>(std::bit_width(work | steps)) - 1 - bits;
    return ((64 * size_class + exponent) << bits) + static_cast<int>((work >> exponent) % steps);
  }

  static Indices sorted(Entries entries, const std::vector<int>& ranks) {
    const auto [least, most] = std::ranges::minmax(ranks);
    std::vector<std::size_t> places(most - least + 1);
    for (const int rank : ranks) ++places[most - rank];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    Indices order(entries.size());
    for (std::int64_t at = 0; at < entries.size(); ++at) {
      order[places[most - ranks[at]]++] = entries[at];
    }
    return order;
  }

  std::vector<Slot> sizes_;
  WorkByClass work_{};
};

int threads_for(std::int64_t work, int most) {
  return static_cast<int>(std::clamp<std::int64_t>(work / kWorkPerThread, 1, most));
}

EntrySize roomier(const EntrySize& one, const EntrySize& other) {
  return {.staged_bytes = std::max(one.staged_bytes, other.staged_bytes),
          .unstaged_bytes = std::max(one.unstaged_bytes, other.unstaged_bytes)};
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
    for (is_guessed_ = job_.guesses_first(); !entries.empty(); is_guessed_ = false) {
      run_round(sizes_.measure(job_, entries, threads(), is_guessed_));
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

  // It is rounded down, since lanes would free their memory if their share shrank by a hair.
  std::size_t available_bytes() const {
    std::size_t bytes = free_gpu_bytes(ctx_.device());
    for (const Lane& lane : lanes_) bytes += lane.device_bytes();
    return bytes - bytes % (std::bit_floor(bytes | 64) / 64);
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
    std::vector<Sized> parts;
    for (std::size_t at = 0; at < classes.size(); ++at) {
      split(classes[at], needs[at].in_flight, lanes, parts);
    }
    parallel_for(std::ssize(entries) > 4 * kEntriesPerThread ? threads() : 1, std::ssize(parts),
                 [&](int, std::int64_t at) { parts[at] = sizes_.sized(parts[at].entries); });
    std::vector<Sized> chunks;
    for (const Sized& part : parts) sizes_.cut(part, budget_, lanes, chunks);
    run_chunks(chunks, lanes);
    if (const auto refused = std::exchange(refused_bytes_, 0)) {
      budget_ = std::min(budget_ / 2, refused * lanes);
    }
    is_tight_ = wanted_share_ != 0;
  }

  // A class with little of the round's work takes few lanes, and leaves the others to fill the GPU.
  // The new parts have no sums yet.
  void split(Entries entries, std::int64_t in_flight, int lanes, std::vector<Sized>& all) const {
    const std::int64_t work = sizes_.work(sizes_[entries[0]].size_class);
    const std::int64_t round_work = std::max<std::int64_t>(sizes_.work(), 1);
    const std::int64_t wanted = entries.size() > in_flight
                                    ? divide_up(entries.size(), in_flight) * lanes
                                    : std::max(divide_up(entries.size() * lanes, in_flight),
                                               divide_up(work * lanes, round_work));
    const std::int64_t parts = std::clamp<std::int64_t>(work / kWorkPerThread, 1, wanted);
    const std::int64_t size = divide_up(entries.size(), parts);
    for (std::int64_t begin = 0; begin < entries.size();) {
      // The first chunks are smaller, so that the device starts soon.
      const auto ramp = parts > lanes ? std::min<std::int64_t>(std::ssize(all) + 1, lanes) : lanes;
      const auto count = std::clamp<std::int64_t>(size * ramp / lanes, 1, entries.size() - begin);
      all.push_back({entries.subspan(begin, count)});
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

  // Each lane's first chunk is the same in every call, so that its memory is likely to fit again.
  void run_chunks(const std::vector<Sized>& chunks, int lanes) {
    const auto used = static_cast<int>(std::min<std::size_t>(lanes, chunks.size()));
    open_lanes(used, lanes, budget_ / lanes);
    std::vector<Turn> turns(chunks.size());
    room_ = {};
    const bool in_turn = std::ranges::any_of(
        chunks, [](const Sized& chunk) { return chunk.sum.unstaged_bytes > 0; });
    for (std::size_t at = 0; in_turn && at < chunks.size(); ++at) {
      if (at > 0) turns[at] = turns[at - 1].next();
      if (chunks[at].entries.size() > 1) room_ = roomier(room_, chunks[at].sum);
    }
    std::vector<Lane*> idle;
    idle.reserve(used);
    const auto give_back = [&](Lane* lane) {
      const std::lock_guard lock{mutex_};
      idle.push_back(lane);
    };
    const auto take = [&](std::int64_t at) {
      if (at < used) return &lanes_[at];
      const std::lock_guard lock{mutex_};
      Lane* const lane = idle.back();
      idle.pop_back();
      return lane;
    };
    parallel_for(used, std::ssize(chunks), [&](int, std::int64_t at) {
      const std::unique_ptr<Lane, decltype(give_back)> lane{take(at), give_back};
      run_chunk(*lane, chunks[at], is_tight_, std::move(turns[at]));
    });
  }

  void attempt(Lane& lane, const Sized& part, bool is_tight, Turn turn = {}) {
    const auto& [entries, size] = part;
    // The shortage of a lone entry must name its own needs.
    const EntrySize room = is_tight || entries.size() == 1 ? size : roomier(size, room_);
    // Even little work is worth threads that would be idle. Some are left to the other lanes, since
    // one that loses its core holds up the turn.
    const int threads_in_turn = threads_for(16 * size.work, threads() - threads() / 8);
    Chunk chunk{lane,
                entries,
                size.size_class,
                threads_for(size.work, threads_per_lane_),
                std::move(turn),
                threads_in_turn,
                room.unstaged_bytes};
    try {
      lane.begin(ctx_, share_, room.staged_bytes, is_tight, room.unstaged_bytes);
      job_.run(chunk);
    } catch (...) {
      lane.context().synchronize();  // Its work may use memory that is about to be reused or freed.
      throw;
    }
    const std::lock_guard lock{mutex_};
    again_.insert(again_.end(), chunk.again.begin(), chunk.again.end());
    for_cpu_.insert(for_cpu_.end(), chunk.for_cpu.begin(), chunk.for_cpu.end());
  }

  void run_chunk(Lane& lane, const Sized& part, bool is_tight, Turn turn = {}) {
    const Entries entries = part.entries;
    try {
      return attempt(lane, part, is_tight, std::move(turn));
    } catch (const Shortage& shortage) {
      if (shortage.was_refused() || entries.size() == 1) return put_off(entries, shortage);
    }
    const std::int64_t half = entries.size() / 2;
    run_chunk(lane, sizes_.sized(entries.subspan(0, half)), true);
    run_chunk(lane, sizes_.sized(entries.subspan(half, entries.size() - half)), true);
  }

  void put_off(Entries entries, const Shortage& shortage) {
    const std::lock_guard lock{mutex_};
    if (shortage.was_refused()) {
      // Someone else has taken the memory. The next round has a smaller budget.
      refused_bytes_ = std::max(refused_bytes_, shortage.bytes());
    } else if (shortage.bytes() <= budget_) {
      wanted_share_ = std::max(wanted_share_, shortage.bytes());
    } else if (!is_guessed_) {  // No entry is given up on a guess.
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
        return attempt(lanes_[0], sizes_.sized({&index, 1}), true);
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
  bool is_guessed_ = false;
  EntrySize room_;  // What each lane makes room for from the start.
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
    std::vector<Sized> chunks;
    for (const Entries& members : sizes.classes(order)) {
      sizes.cut(sizes.sized(members), SIZE_MAX, 1, chunks);
    }
    for (const auto& [members, size] : chunks) {
      Chunk chunk{lane, members, size.size_class, threads_for(size.work, threads)};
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
