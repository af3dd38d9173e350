#include "host/pairwise/launch.hpp"

#include <cstring>

#include "host/pairwise/options.hpp"
#include "host/primitives/primitives.hpp"
#include "host/runtime/occupancy.hpp"
#include "kernels/pairwise/kernels.hpp"

namespace gbio::detail::pairwise {
namespace {

constexpr unsigned kThreadsPerBlock = 128;

LaunchShape threads_for(std::int64_t count) {
  return {.grid = {static_cast<unsigned>(divide_up(count, kThreadsPerBlock))},
          .block = {kThreadsPerBlock}};
}

// The most by which the scores of two neighbouring cells differ, diagonal ones included.
int largest_step(const AlignOptions& options) {
  return std::max(std::max(options.matrix.highest(), 0) - options.gap,
                  std::min(-options.matrix.lowest(), -2 * options.gap));
}

// The padding letter leaves a border's scores as they are: it is free where the border is, and
// never better than a gap elsewhere.
const ScoreTable* plan_table(Plan& plan, const ScoreMatrix& matrix, const Rules& rules) {
  const int pad = matrix.size();
  ScoreTable table{};
  for (int byte = 0; byte < kPadByte; ++byte) {
    table.codes[byte] = matrix.index_of(static_cast<char>(byte));
  }
  table.codes[kPadByte] = pad;
  for (int query = 0; query <= pad; ++query) {
    for (int target = 0; target <= pad; ++target) {
      const bool free =
          (query != pad || rules.free.target_begin) && (target != pad || rules.free.query_begin);
      table.scores[target / 4][query][target % 4] =
          static_cast<std::int8_t>(query != pad && target != pad ? matrix.at(query, target)
                                   : query == target || free     ? 0
                                                                 : INT8_MIN);
    }
  }

  auto* const stored = plan.scratch<ScoreTable>(1);
  const std::size_t bytes = kCodeBytes + (pad / 4 + 1) * sizeof table.scores[0];
  for (std::size_t at = 0; at < bytes; at += sizeof TablePart::words) {
    const std::size_t part_bytes = std::min(bytes - at, sizeof TablePart::words);
    TablePart part{reinterpret_cast<std::uint32_t*>(reinterpret_cast<std::uintptr_t>(stored) + at)};
    std::memcpy(part.words, reinterpret_cast<const char*>(&table) + at, part_bytes);
    plan.launch(store_table_kernel(), {.block = {static_cast<unsigned>(part_bytes / 4)}}, part);
  }
  return stored;
}

// The lengths are on the device, but no sequence is longer than its text.
Grid largest_grid(const Pairs& pairs, const Rules& rules) {
  const auto longest = [](const SequenceBatch& batch) {
    return static_cast<int>(std::clamp<std::int64_t>(batch.text.size(), 1, kAlignMaxLength));
  };
  return Grid::of(longest(pairs.queries), longest(pairs.targets), rules.band);
}

// With a band, a pair whose lengths differ too much ends at its best top.
bool may_follow_tops(const Rules& rules) { return follows_tops(rules, rules.band != kNoBand); }

Search usual_search(const Rules& rules) {
  if (follows_tops(rules, false)) return Search::tops;
  return rules.local() ? Search::best_cell : Search::edges;
}

}  // namespace

int most_lanes(const AlignOptions& options) {
  // A cell is at most a strip's height, twice its skew and a round's steps from the centre.
  for (int index = 0;; ++index) {
    const int lanes = group_lanes(index);
    const int distance = lanes * (kLaneRows + 5) + 2;
    if (lanes == 1 || distance * largest_step(options) <= kReach) return lanes;
  }
}

MemoryNeeds memory_needs(const AlignOptions& options, const Grid& largest, bool walks,
                         std::int64_t count, const DeviceInfo& device) {
  constexpr std::int64_t kMostWarps = 16;
  constexpr std::int64_t kForLargePairs = std::int64_t{1} << 30;
  const Rules rules = rules_of(options);
  const auto layout_with = [&](int lanes) {
    return Layout{{largest, lanes, rules.pieces}, may_follow_tops(rules), walks};
  };
  // Groups of any size write about as much trace in a warp, but each has its own rows and CIGAR.
  const Layout widest = layout_with(most_lanes(options));
  const std::int64_t groups = std::min<std::int64_t>(32, divide_up(count, device.multiprocessors));
  const std::int64_t warp_bytes = widest.least_bytes + groups * (widest.trace + 4 * kLineBytes) +
                                  (widest.whole_bytes - widest.trace) * (64 / most_lanes(options));
  const std::int64_t ample = std::int64_t{walks ? 4 * rules.pieces : 1} << 20;
  const std::int64_t warps = std::min(count, kMostWarps * device.multiprocessors);
  const std::int64_t least =
      std::min(widest.least_bytes, layout_with(1).least_bytes) + 2 * kLineBytes;
  return {least,
          std::max({least, std::min(warp_bytes, ample) * warps,
                    std::min(std::min(warp_bytes, kForLargePairs) * warps, kForLargePairs)})};
}

void plan_alignment(Plan& plan, const Pairs& pairs, const AlignOptions& options,
                    const AlignPolicy& policy) {
  const DeviceInfo& device = plan.device();
  const AlignViews& results = pairs.results;
  const std::int64_t count = pairs.size();
  plan.fill(results.cigar_offsets.data(), results.cigar_offsets.size(), 0);
  if (count == 0) return;

  const Rules rules = rules_of(options);
  const int letters = options.matrix.size() + 1;
  const Search usual = usual_search(rules);
  const bool walks = pairs.wants_walks(rules);
  const int shared = shared_bytes(letters, rules.local() && walks);
  const std::int64_t resident =
      device.multiprocessors *
      std::clamp(blocks_by_shared_memory(device, shared), 1,
                 std::min(policy.warps, resident_warps(rules.pieces, usual)));
  auto* const schedule = plan.scratch<Schedule>(1);
  plan.fill(reinterpret_cast<std::uint32_t*>(schedule), sizeof(Schedule) / 4, 0);
  AlignArgs args{
      .pairs = pairs,
      .rules = rules,
      .constants = StepConstants::of(rules),
      .table = plan_table(plan, options.matrix, rules),
      .letters = letters,
      .most_lanes = most_lanes(options),
      .fixed_lanes = policy.lanes,
      .most_groups = static_cast<int>(std::min<std::int64_t>(32, divide_up(count, resident))),
      .warps = static_cast<int>(std::min(count, resident)),
      .walks = walks,
      .schedule = schedule,
      .keys = plan.scratch<std::uint32_t>(count),
      .order = plan.scratch<std::uint32_t>(count),
      .staged = plan.scratch<std::uint32_t>(results.cigars.size()),
      .staged_at = plan.scratch<std::int64_t>(pairs.wants_cigars() ? count : 0)};
  const MemoryNeeds needs = memory_needs(options, largest_grid(pairs, rules), walks, count, device);
  const std::size_t budget =
      options.memory_budget != 0 ? options.memory_budget : device.memory_bytes / 8;
  args.memory_bytes = static_cast<std::int64_t>(std::min<std::size_t>(budget, needs.useful));
  args.memory = plan.scratch<unsigned char>(args.memory_bytes);

  plan.launch(classify_kernel(), threads_for(count), args);
  const KeysAndValues<const std::uint32_t, const std::uint32_t> unsorted{args.keys, args.order};
  args.keys = plan.scratch<std::uint32_t>(count);
  args.order = plan.scratch<std::uint32_t>(count);
  plan_sort_pairs(plan, unsorted, {args.keys, args.order}, count, {0, kKeyBits});
  plan.launch(mark_classes_kernel(), threads_for(count + 1), args);

  const auto launch_queues = [&](Search search) {
    for (const bool large : {true, false}) {
      args.queue = queue_of(search == Search::tops, large);
      plan.launch(align_kernel(rules.pieces, search),
                  {{static_cast<unsigned>(args.warps)}, {32}, static_cast<std::size_t>(shared)},
                  args);
    }
  };
  launch_queues(usual);
  if (may_follow_tops(rules) && usual != Search::tops) launch_queues(Search::tops);

  if (!pairs.wants_cigars()) return;
  plan_exclusive_sum(plan, results.cigar_offsets.data(), results.cigar_offsets.data(), count + 1);
  plan.launch(gather_cigars_kernel(), threads_for(count * kGatherLanes), args);
}

}  // namespace gbio::detail::pairwise
