#include "host/poa/gpu/job.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <future>
#include <utility>

#include "host/poa/cpu/solver.hpp"
#include "host/poa/gpu/packing.hpp"
#include "host/poa/graph_builder.hpp"
#include "host/poa/launch.hpp"
#include "host/poa/validate.hpp"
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

class ConsensusJob final : public BatchJob {
 public:
  ConsensusJob(std::string_view routine, Span<const PoaWindow> windows, const Uploaded& uploaded,
               const PoaOptions& options)
      : routine_(routine), windows_(windows), uploaded_(uploaded), options_(options) {
    // The first kernels need not wait for the pages of the results.
    const auto policy =
        windows.size() > 4096 ? std::launch::async | std::launch::deferred : std::launch::deferred;
    results_made_ = std::async(policy, [this] { results_.resize(windows_.size()); });
  }

  EntrySize measure(std::int64_t index) override {
    Item& item = items_[index];
    if (!item.is_retry && !item.fails_packing) {
      item = poa::measure(windows_[index], options_, uploaded_);
    }
    return {item.bases, staged_bytes(item, options_), 0, size_class(item)};
  }

  // The chunks of a class share the device, so its parameters are those of one call on all of it.
  ClassNeeds prepare(const Context& ctx, int size_class, Entries entries,
                     std::size_t budget) override {
    Totals totals;
    std::size_t staged = 0;
    for (const std::int64_t index : entries) {
      totals = totals.with(items_[index]);
      staged = std::max(staged, staged_bytes(items_[index], options_) + Lane::kPadding);
    }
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
    packs_.at(size_class) =
        entries.size() > resident && !totals.is_uploaded && seem_packable(entries);
    // With short windows, most lanes are packing or collecting at any time.
    if (totals.longest <= kShortLength) return {4 * resident, lane_bytes, 16};
    // A chunk ends with its slowest window, so larger ones keep the device fuller. They start
    // later.
    return {std::clamp(entries.size() / 4, 2 * resident, 4 * resident), lane_bytes};
  }

  void run(Chunk& chunk) override {
    Totals totals;
    for (const std::int64_t index : chunk.entries) totals = totals.with(items_[index]);
    const Arrays arrays{chunk.lane, totals, options_, uploaded_, packs_.at(chunk.size_class)};
    const std::size_t scratch = chunk.lane.scratch_limit();
    const Params params = params_within(scratch, totals, chunk.size_class);
    chunk.lane.require_scratch(least_scratch(totals, params));

    // The lanes of a large batch mostly wait, so each may use more than its share of the threads.
    if (packs_.at(chunk.size_class)) {
      chunk.threads = std::min(3 * chunk.threads, chunk.lane.context().device().threads());
    }
    for (Totals before; const std::int64_t index : chunk.entries) {
      arrays.place(items_[index], before);
      before = before.with(items_[index]);
    }
    chunk.for_each([&](std::int64_t place, std::int64_t index) {
      validate(index);
      items_[index].fails_packing = !arrays.pack(place, windows_[index]);
      arrays.pack_min_coverage(place, index);
    });
    chunk.lane.enqueue(arrays.routine(totals.limits(scratch)), params);
    chunk.lane.finish();
    collect(arrays, chunk);
  }

  bool give_up(std::int64_t index, std::size_t bytes) override {
    validate(index);
    // The engine may have stopped at the arrays.
    const Item& item = items_[index];
    const Totals alone = Totals{}.with(item);
    const std::size_t least = staged_bytes(item, options_) + Lane::kPadding +
                              least_scratch(alone, params_within(0, alone, size_class(item)));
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

  std::vector<PoaResult>& results() {
    results_made_.get();
    return results_;
  }

 private:
  void validate(std::int64_t index) const {
    validate_window(routine_, windows_[index], index, options_);
  }

  // A window that cannot be packed after all waits for a further round, in which none is packed.
  bool seem_packable(Entries entries) const {
    constexpr int kSamples = 8;
    const auto has_failed = [&](std::int64_t index) { return items_[index].fails_packing; };
    if (std::ranges::any_of(entries, has_failed)) return false;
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
    chunk.for_each([&](std::int64_t place, std::int64_t index) {
      const Item& item = items_[index];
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
      if (items_[index].fails_packing) {
        chunk.again.push_back(index);
      } else if (outcome.status != PoaStatus::ok) {
        (enlarge(items_[index], outcome) ? chunk.again : chunk.for_cpu).push_back(index);
      }
    }
  }

  std::string_view routine_;
  Span<const PoaWindow> windows_;
  const Uploaded& uploaded_;
  const PoaOptions& options_;
  std::vector<Item> items_ = std::vector<Item>(windows_.size());
  std::array<Params, kSizeClasses> params_;
  std::array<bool, kSizeClasses> packs_{};
  std::vector<PoaResult> results_;
  std::shared_future<void> results_made_;  // Last, since its destructor waits.
};

}  // namespace

std::vector<PoaResult> solve_on_gpu(std::string_view routine, const Context& ctx,
                                    Span<const PoaWindow> windows, const Uploaded& uploaded,
                                    const PoaOptions& options, std::size_t memory_budget) {
  ConsensusJob job{routine, windows, uploaded, options};
  run_batch(routine, ctx, job, windows.size(), memory_budget);
  return std::move(job.results());
}

}  // namespace gbio::detail::poa
