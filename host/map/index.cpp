#include <algorithm>
#include <atomic>

#include "host/map/steps.hpp"
#include "host/primitives/primitives.hpp"
#include "host/runtime/parallel.hpp"
#include "host/runtime/policy.hpp"

namespace gbio {

using namespace detail;
using namespace detail::map;

namespace {

constexpr std::string_view kBuildIndex = "build_index";

struct IndexPolicy {
  int blocks;  // For each multiprocessor.

  void fields(auto&& field) { field("blocks", blocks); }
};

// Calls body(part, begin, end) for `parts` even parts of `count` items.
template <class Body>
void for_each_part(int threads, int parts, std::int64_t count, const Body& body) {
  parallel_for(threads, parts, [&](int, std::int64_t part) {
    body(part, count * part / parts, count * (part + 1) / parts);
  });
}

// Deals the minimizers stably into groups by the highest bits of their keys, and sorts each group.
void sort_rows(Span<const Minimizer> minimizers, const MinimizerIndex& index, int threads) {
  const int bits = std::clamp(index.directory_bits - 8, 0, 12);
  const int groups = 1 << bits;
  const auto key_at = [&](std::int64_t at) { return index.key_of(minimizers[at].hash()); };
  const auto cursor_of = [&](std::uint64_t key) { return key >> (2 * index.k - bits); };
  std::vector<std::vector<std::int64_t>> cursors(threads, std::vector<std::int64_t>(groups));
  for_each_part(threads, threads, minimizers.size(), [&](auto part, auto begin, auto end) {
    for (auto at = begin; at < end; ++at) ++cursors[part][cursor_of(key_at(at))];
  });
  std::int64_t rows = 0;
  for (int group = 0; group < groups; ++group) {
    for (auto& own : cursors) own[group] = std::exchange(rows, rows + own[group]);
  }
  for_each_part(threads, threads, minimizers.size(), [&](auto part, auto begin, auto end) {
    for (auto at = begin; at < end; ++at) {
      const std::int64_t row = cursors[part][cursor_of(key_at(at))]++;
      index.keys[row] = key_at(at);
      index.places[row] = minimizers[at].place;
    }
  });
  parallel_for(threads, groups, [&](int, std::int64_t group) {
    std::int64_t row = group > 0 ? cursors.back()[group - 1] : 0;
    std::vector<std::pair<std::uint64_t, KmerPlace>> sorted(cursors.back()[group] - row);
    for (std::int64_t at = 0; at < std::ssize(sorted); ++at) {
      sorted[at] = {index.keys[row + at], index.places[row + at]};
    }
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [key, place] : sorted) {
      index.keys[row] = key;
      index.places[row++] = place;
    }
  });
}

}  // namespace

void BuildIndex::validate() const {
  const auto [places, keys, directory] = check_index(kBuildIndex, index_);
  const Check check{kBuildIndex};
  check.disjoint({places, keys, directory, check.array("histogram", histogram_)},
                 {check.array("minimizers", minimizers_, index_.places.size())});
}

TuningKey BuildIndex::classify() const {
  return TuningKey{kBuildIndex, 1}.add_bucket("minimizers", minimizers_.size());
}

Params BuildIndex::default_params(const DeviceInfo&) const { return to_params(IndexPolicy{8}); }

std::vector<Params> BuildIndex::variants(const DeviceInfo&) const {
  return to_params(std::vector<IndexPolicy>{{4}, {8}, {32}});
}

void BuildIndex::plan(const Params& params, Plan& plan) const {
  const std::int64_t count = minimizers_.size();
  const IndexArgs args{.minimizers = minimizers_.data(),
                       .keys = plan.scratch<std::uint64_t>(count),
                       .places = plan.scratch<KmerPlace>(count),
                       .index = index_,
                       .histogram = histogram_};
  const std::int64_t blocks =
      from_params<IndexPolicy>(params).blocks * plan.device().multiprocessors;
  const LaunchShape shape = thread_for_each(std::min(count + 1, blocks * kFlatThreads));
  plan.launch(split_minimizers_kernel(), shape, args);
  plan_sort_pairs<std::uint64_t, std::uint64_t>(
      plan, {args.keys, reinterpret_cast<std::uint64_t*>(args.places)},
      {index_.keys.data(), reinterpret_cast<std::uint64_t*>(index_.places.data())}, count,
      {0, 2 * index_.k});
  plan.launch(fill_directory_kernel(), shape, args);
  if (histogram_.empty()) return;
  plan.fill(histogram_.data(), histogram_.size(), 0);
  plan.launch(count_hashes_kernel(), shape, args);
}

void BuildIndex::run_cpu(const Context& ctx) const {
  const int threads = ctx.device().threads();
  const std::int64_t count = minimizers_.size();
  sort_rows(minimizers_, index_, threads);
  for_each_part(threads, threads, count + 1, [&](auto, auto begin, auto end) {
    for (auto row = begin; row < end; ++row) enter_row(index_, row);
  });
  if (histogram_.empty()) return;
  std::fill(histogram_.begin(), histogram_.end(), 0);
  for_each_part(threads, threads, count, [&](auto, auto begin, auto end) {
    const auto add = [&](std::int64_t rows, std::uint32_t hashes) {
      std::atomic_ref{histogram_[std::min(rows, histogram_.size() - 1)]} += hashes;
    };
    std::array<std::uint32_t, 256> rare{};
    for (auto row = begin; row < end; ++row) {
      const std::uint32_t rows = rows_from(index_, static_cast<std::uint32_t>(row));
      rows < rare.size() ? void(++rare[rows]) : add(rows, 1);
    }
    for (int rows = 1; rows < std::ssize(rare); ++rows) add(rows, rare[rows]);
  });
}

}  // namespace gbio
