#include "host/poa/gpu/job.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <future>
#include <utility>

#include "host/poa/cpu/solver.hpp"
#include "host/poa/gpu/packing.hpp"
#include "host/poa/gpu/relay.hpp"
#include "host/poa/graph_builder.hpp"
#include "host/poa/launch.hpp"
#include "host/poa/validate.hpp"
#include "host/runtime/context_state.hpp"
#include "host/runtime/huge_pages.hpp"
#include "host/runtime/policy.hpp"

namespace gbio::detail::poa {
namespace {

// Windows of one class share their launch parameters.
int size_class(const Item& item) {
  const std::int64_t length = class_length(std::max(item.longest, kShortLength));
  return std::bit_width(static_cast<unsigned>(length - 1));
}

// An array of a call that is asked for its parameters and never run.
template <class T>
Span<T> unplaced(std::int64_t size) {
  return {reinterpret_cast<T*>(Plan::kScratchAlignment), size};
}

// From so many windows on, measuring them all would keep the GPU waiting.
constexpr std::int64_t kManyWindows = 4096;

// Makes a vector on another thread, if that takes long enough for it to matter.
template <class T>
class LaterVector {
 public:
  explicit LaterVector(std::int64_t size)
      : made_(std::async(size > kManyWindows ? std::launch::async | std::launch::deferred
                                             : std::launch::deferred,
                         [this, size] { values_ = large_vector<T>(size, 1); })) {}

  std::vector<T>& get() {
    made_.get();
    return values_;
  }

 private:
  std::vector<T> values_;
  std::shared_future<void> made_;  // Last, since its destructor waits.
};

class ConsensusJob final : public BatchJob {
 public:
  ConsensusJob(std::string_view routine, Span<const PoaWindow> windows, const Uploaded& uploaded,
               const PoaOptions& options, Relay& relay)
      : routine_(routine),
        windows_(windows),
        uploaded_(uploaded),
        options_(options),
        relay_(relay) {}

  bool guesses_first() const override {
    return windows_.size() > kManyWindows && uploaded_.bases.device == nullptr;
  }

  // Windows of one depth that share a multiprocessor wait less for each other.
  int sorted_bits() const override { return 6; }

  EntrySize guess(std::int64_t index) override {
    constexpr int kAhead = 8;
    if (index + kAhead < windows_.size()) prefetch_for_guess(windows_[index + kAhead]);
    const Item item = poa::guess(windows_[index], options_);
    EntrySize size = size_of(item);
    // A deep window must start early, even if its first layers happen to be short.
    size.work = std::int64_t{item.sequences} * item.longest;
    return size;
  }

  EntrySize measure(std::int64_t index) override {
    if (has_guessed_) has_guessed_ = false;  // Writing each time would slow the other threads.
    Item& item = items_.get()[index];
    if (!item.is_retry && !item.fails_packing) {
      item = poa::measure(windows_[index], options_, uploaded_);
    }
    return size_of(item);
  }

  // The chunks of a class share the device, so its parameters are those of one call on all of it.
  ClassNeeds prepare(const Context& ctx, int size_class, Entries entries,
                     std::size_t budget) override {
    constexpr std::int64_t kGuesses = 32;  // Guesses are not kept, and a sample will do.
    Totals totals;
    std::size_t staged = 0;
    bool has_failed = false;
    const std::int64_t step = has_guessed_ ? entries.size() / kGuesses + 1 : 1;
    const Item* const items = has_guessed_ ? nullptr : items_.get().data();
    for (std::int64_t at = 0; at < entries.size(); at += step) {
      const Item item =
          items != nullptr ? items[entries[at]] : poa::guess(windows_[entries[at]], options_);
      totals = totals.with(item);
      staged = std::max(staged, array_bytes(item));
      has_failed = has_failed || item.fails_packing;
    }
    totals.windows = entries.size();
    PoaOptions options = options_;
    options.graph = false;
    options.min_coverages = {};
    const Poa whole{
        {unplaced<std::int64_t>(totals.windows + 1)},
        {unplaced<std::int64_t>(totals.windows + 1), {}, unplaced<PoaOutcome>(totals.windows)},
        options,
        totals.limits(budget - std::min(budget, staged) + 1)};
    const Params& params = params_.at(size_class) = whole.choose(ctx).params;

    const Launcher launcher(options_, totals.limits(0), totals.windows);
    const std::int64_t resident = launcher.resident_windows(params, ctx.info());
    const std::size_t lane_bytes = staged + least_scratch(totals, params);
    // A window that cannot be packed after all waits for a further round, in which none is packed.
    packs_.at(size_class) =
        entries.size() > resident && !totals.is_uploaded && !has_failed && seem_packable(entries);
    if (needs_one_launch(entries, params, resident, budget)) return {entries.size(), lane_bytes, 1};
    // With short windows, most lanes are packing or collecting at any time. Those that take turns
    // have all threads to do it.
    if (totals.longest <= kShortLength) {
      return {4 * resident, lane_bytes, totals.is_uploaded ? 16 : 8};
    }
    // A chunk ends with its slowest window, so larger ones keep the device fuller. They start
    // later.
    return {std::clamp(entries.size() / 4, 2 * resident, 4 * resident), lane_bytes};
  }

  void run(Chunk& chunk) override {
    std::vector<std::int64_t> suitable;
    if (has_guessed_) {
      suitable = measure_guessed(chunk);
      if (suitable.empty()) return;
      chunk.entries = suitable;
    }
    const std::vector<Item>& items = items_.get();
    Totals totals;
    for (const std::int64_t index : chunk.entries) totals = totals.with(items[index]);
    Arrays arrays{chunk.lane, totals, options_, uploaded_, packs_.at(chunk.size_class)};
    const std::size_t scratch = chunk.lane.scratch_limit();
    const Params params = params_within(scratch, totals, chunk.size_class);
    chunk.lane.require_scratch(least_scratch(totals, params));

    for (Totals before; const std::int64_t index : chunk.entries) {
      arrays.place(items[index], before);
      before = before.with(items[index]);
    }
    ++packing_;
    pack_and_upload(arrays, chunk);
    --packing_;
    chunk.lane.enqueue(arrays.routine(totals.limits(scratch)), params);
    chunk.lane.finish();
    // Nothing overlaps the collecting of the last chunks, so it takes the threads that are free.
    if (!totals.is_uploaded && packing_ == 0) chunk.threads = chunk.threads_in_turn;
    collect(arrays, chunk);
  }

  bool give_up(std::int64_t index, std::size_t bytes) override {
    validate(index);
    // The engine may have stopped at the arrays.
    const Item& item = items_.get()[index];
    const Totals alone = Totals{}.with(item);
    const std::size_t least =
        array_bytes(item) + least_scratch(alone, params_within(0, alone, size_class(item)));
    results()[index] = {.status = PoaStatus::out_of_memory, .bytes_needed = std::max(bytes, least)};
    return true;
  }

  void run_on_cpu(const Context& cpu, Entries entries) override {
    std::vector<PoaWindow> windows;
    windows.reserve(entries.size());
    for (const std::int64_t index : entries) windows.push_back(windows_[index]);
    auto solved = solve_some_on_cpu(windows, entries, options_, cpu.device().threads());
    for (std::int64_t i = 0; i < entries.size(); ++i) results()[entries[i]] = std::move(solved[i]);
  }

  std::vector<PoaResult>& results() { return results_.get(); }

 private:
  void validate(std::int64_t index) const {
    validate_window(routine_, windows_[index], index, options_);
  }

  EntrySize size_of(const Item& item) const {
    return {item.bases, staged_bytes(item, options_), 0, size_class(item), text_bytes(item)};
  }

  std::size_t array_bytes(const Item& item) const {
    return staged_bytes(item, options_) + text_bytes(item) + Lane::kPadding;
  }

  // Teams of an odd number of warps fill a multiprocessor only if they come from one launch: an
  // H100 holds four teams of five warps then, and otherwise three. So a call of one wave is not
  // split.
  bool needs_one_launch(Entries entries, const Params& params, std::int64_t resident,
                        std::size_t budget) {
    const int warps = from_params<PoaPolicy>(params).warps;
    if (warps == 1 || warps % 2 == 0 || has_guessed_ || entries.size() != windows_.size() ||
        entries.size() > resident || 4 * entries.size() <= 3 * resident) {
      return false;
    }
    std::size_t staged = 0;
    std::size_t text = 0;
    for (const Item& item : items_.get()) {
      staged += staged_bytes(item, options_);
      text += text_bytes(item);
    }
    return std::max(staged, text) <= kMostChunkBytes && staged + text <= budget / 4;
  }

  // Returns the windows that suit the chunk's launch parameters, and puts off the others.
  std::vector<std::int64_t> measure_guessed(Chunk& chunk) {
    std::vector<Item>& items = items_.get();
    chunk.for_each([&](std::int64_t, std::int64_t index) {
      items[index] = poa::measure(windows_[index], options_, uploaded_);
    });
    // The parameters of short windows suit no others.
    const bool is_short = chunk.size_class == size_class({});
    const int highest = chunk.size_class + (is_short ? 0 : 1);
    std::vector<std::int64_t> kept;
    for (const std::int64_t index : chunk.entries) {
      (size_class(items[index]) <= highest ? kept : chunk.again).push_back(index);
    }
    return kept;
  }

  void pack_and_upload(Arrays& arrays, Chunk& chunk) {
    std::vector<Item>& items = items_.get();
    const auto pack = [&](std::int64_t place, std::int64_t index) {
      const PoaWindow& window = windows_[index];
      // Qualities that can be packed are valid, so only the others need a pass of their own.
      const bool packs_all =
          arrays.has_packed_bases() && items[index].sequences == std::ssize(window);
      (packs_all ? validate_shape : validate_window)(routine_, window, index, options_);
      items[index].fails_packing = !arrays.pack(place, window);
      if (items[index].fails_packing) validate(index);
      arrays.pack_min_coverage(place, index);
    };
    if (arrays.text_bytes() == 0) {
      chunk.turn.pass();
      return chunk.for_each(pack);
    }
    const std::size_t foreseen = chunk.most_unstaged_bytes / (arrays.has_packed_bases() ? 2 : 1);
    chunk.turn.wait();
    const Relay::Loan loan =
        relay_.borrow(chunk.lane.context(), chunk.turn.number(), arrays.text_bytes(), foreseen);
    arrays.stage_text(loan.bytes);
    chunk.for_each_in_turn(pack);
    arrays.upload_text();
  }

  bool seem_packable(Entries entries) const {
    constexpr int kSamples = 8;
    for (int sample = 0; sample < kSamples; ++sample) {
      const std::int64_t index = entries[entries.size() * sample / kSamples];
      validate(index);
      if (!can_pack(windows_[index])) return false;
    }
    return true;
  }

  // Enough for any of the windows alone, so that whether one fits does not depend on its company.
  // For its nodes, a graph of short sequences has more far rows than one of long sequences.
  std::size_t least_scratch(const Totals& totals, const Params& params) const {
    const auto bytes = [&](const PoaLimits& limits) {
      return Launcher(options_, limits, 1).least_scratch_bytes(params);
    };
    return bytes(totals.limits(0)) + (totals.windows > 1 ? bytes({1, totals.nodes}) : 0);
  }

  // Each warp has far rows of its own, so a lone window may fit with fewer.
  Params params_within(std::size_t scratch, const Totals& totals, int size_class) const {
    auto policy = from_params<PoaPolicy>(params_.at(size_class));
    while (totals.windows == 1 && policy.warps > 1 &&
           least_scratch(totals, to_params(policy)) > scratch) {
      --policy.warps;
    }
    return to_params(policy);
  }

  void collect(const Arrays& arrays, Chunk& chunk) {
    std::vector<PoaResult>& all = results();
    std::vector<Item>& items = items_.get();
    chunk.for_each([&](std::int64_t place, std::int64_t index) {
      const Item& item = items[index];
      if (item.fails_packing || arrays.outcome(place).status != PoaStatus::ok) return;
      // The kernel's trace knows nothing of a backbone that stands for its window.
      const bool is_backbone = options_.graph && !options_.plain && item.sequences == 1;
      all[index] = is_backbone ? backbone_result(windows_[index], options_)
                               : arrays.unpack(place, windows_[index]);
      all[index].route = item.is_retry ? PoaRoute::gpu_retry : PoaRoute::gpu;
    });
    for (std::int64_t place = 0; place < chunk.entries.size(); ++place) {
      const std::int64_t index = chunk.entries[place];
      const PoaOutcome& outcome = arrays.outcome(place);
      if (items[index].fails_packing) {
        chunk.again.push_back(index);
      } else if (outcome.status != PoaStatus::ok) {
        (enlarge(items[index], outcome) ? chunk.again : chunk.for_cpu).push_back(index);
      }
    }
  }

  std::string_view routine_;
  Span<const PoaWindow> windows_;
  const Uploaded& uploaded_;
  const PoaOptions& options_;
  Relay& relay_;
  std::atomic<bool> has_guessed_ = guesses_first();  // In the present round.
  std::atomic<int> packing_ = 0;  // The chunks that are being packed, or wait for it.
  LaterVector<Item> items_{windows_.size()};
  LaterVector<PoaResult> results_{windows_.size()};
  std::array<Params, kSizeClasses> params_;
  std::array<bool, kSizeClasses> packs_{};
};

}  // namespace

std::vector<PoaResult> solve_on_gpu(std::string_view routine, const Context& ctx,
                                    Span<const PoaWindow> windows, const Uploaded& uploaded,
                                    const PoaOptions& options, std::size_t memory_budget) {
  const std::shared_ptr<Relay> relay = ContextState::of(ctx).attachment<Relay>();
  ConsensusJob job{routine, windows, uploaded, options, *relay};
  run_batch(routine, ctx, job, windows.size(), memory_budget);
  return std::move(job.results());
}

}  // namespace gbio::detail::poa
