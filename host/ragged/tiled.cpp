#include "host/ragged/tiled.hpp"

#include <algorithm>

#include "host/matmul/operands.hpp"
#include "host/ragged/any_sizes.hpp"
#include "host/runtime/message.hpp"
#include "kernels/matmul/early_launch.hpp"

namespace gbio::detail::ragged {
namespace {

// Of one set of launches, which bounds their scratch memory.
constexpr std::int64_t kMostLaunchEntries = 1 << 20;

// The kernel has a little shared memory of its own.
int most_kib(const DeviceInfo& device) {
  return std::min(static_cast<int>(device.shared_bytes_per_block / 1024) - 1, 128);
}

}  // namespace

Residency Tiled::residency() const {
  return residency_of(problem_.c.view.element_bytes, level3::is_complex(type_));
}

int Tiled::least_kib(int entries) const {
  const std::int64_t bytes = kProductWarps * least_warp_bytes(problem_.c.view.element_bytes) +
                             entries * static_cast<int>(sizeof(TiledJob));
  return static_cast<int>(divide_up(bytes, 1024));
}

// The share of each of so many blocks in a multiprocessor's shared memory.
int Tiled::kib_for(int resident, int entries, const DeviceInfo& device) const {
  const int share = static_cast<int>(device.shared_bytes_per_block / 1024) / resident - 1;
  return std::max(std::min(share, most_kib(device)), least_kib(entries));
}

// The shared memory of the second launch.
int Tiled::block_bytes(const DeviceInfo& device) const {
  return kib_for(residency().by_blocks, 0, device) * 1024;
}

RaggedPolicy Tiled::preferred(const DeviceInfo& device) const {
  return {.method = RaggedMethod::tiled,
          .block = {kProductThreads, kib_for(residency().by_warps, kProductThreads, device)},
          .entries = kProductThreads};
}

std::vector<RaggedPolicy> Tiled::worth_trying(const DeviceInfo& device) const {
  std::vector<RaggedPolicy> all(3, preferred(device));
  all[1].entries /= 2;
  all[2].entries /= 4;
  return all;
}

std::optional<std::string> Tiled::why_unusable(const RaggedPolicy& policy,
                                               const DeviceInfo& device) const {
  if (policy.entries < 1 || policy.entries > kProductThreads)
    return concat("entries must be from 1 to ", kProductThreads);
  if (policy.block.kib < least_kib(policy.entries) || policy.block.kib > most_kib(device))
    return concat("kib must be from ", least_kib(policy.entries), " to ", most_kib(device));
  return std::nullopt;
}

void Tiled::launch_blocks(ProductArgs args, Plan& plan) const {
  const auto blocks = static_cast<unsigned>(plan.device().multiprocessors * residency().by_blocks);
  const Sizes& k = problem_.a.is_turned ? problem_.a.view.rows : problem_.a.view.cols;
  const bool may_cut_sums = k.array() != nullptr || k.value() / kUnitDepth > 1;
  if (may_cut_sums)
    args.parts =
        plan.scratch<char>(std::size_t{blocks} * kBlockTileElements * level3::sum_bytes_of(type_));
  const ProductKernels kernels = product_kernels(type_);
  level3::launch_early(kernels.by_blocks,
                       {{blocks}, {kProductThreads}, static_cast<std::size_t>(args.block_bytes)},
                       args, plan);
  if (may_cut_sums) level3::launch_early(kernels.merge, {{blocks}, {kProductThreads}}, args, plan);
}

void Tiled::plan_listed(const TaskList& list, Plan& plan) const {
  launch_blocks({.problem = problem_, .list = list, .block_bytes = block_bytes(plan.device())},
                plan);
}

void Tiled::plan(const RaggedPolicy& policy, Plan& plan) const {
  const int multiprocessors = std::max(1, plan.device().multiprocessors);
  const int resident = multiprocessors * residency().by_warps;
  const std::int64_t count = problem_.batch_count, sets = divide_up(count, kMostLaunchEntries);
  for (std::int64_t set = 0; set < sets; ++set) {
    const Plan::ScratchScope scope{plan};
    const std::int64_t first = count * set / sets, entries = count * (set + 1) / sets - first;
    // The blocks of the first launch fill the GPU a whole number of times.
    const std::int64_t waves = divide_up(entries, resident * policy.entries);
    const std::int64_t block_entries = std::max<std::int64_t>(
        divide_up(entries, waves * resident), std::min(kProductWarps, policy.entries));
    const int bytes = policy.block.kib * 1024;
    const std::int64_t warp_bytes =
        (bytes - block_entries * static_cast<int>(sizeof(TiledJob))) / kProductWarps;
    const ProductArgs args{
        .problem = problem_,
        .list = plan_empty_list(Kind::product, entries, plan),
        .jobs = reinterpret_cast<TiledJob*>(
            plan.scratch<char>(entries * (sizeof(TiledJob) + kQueuedTasks * sizeof(int)))),
        .first_entry = static_cast<int>(first),
        .entries = static_cast<int>(entries),
        .block_bytes = block_bytes(plan.device()),
        .warp_bytes = static_cast<std::uint16_t>(warp_bytes & -level3::kCacheLineBytes),
        .block_entries = static_cast<std::uint8_t>(block_entries),
        // The more entries there are, the longer a block may take without keeping the GPU waiting.
        .most_units =
            static_cast<std::uint8_t>(std::clamp<std::int64_t>(entries / multiprocessors, 1, 8))};
    plan.launch(product_kernels(type_).by_warps,
                {{static_cast<unsigned>(divide_up(entries, block_entries))},
                 {kProductThreads},
                 static_cast<std::size_t>(bytes)},
                args);
    launch_blocks(args, plan);
  }
}

}  // namespace gbio::detail::ragged
