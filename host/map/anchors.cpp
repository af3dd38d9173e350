#include <numeric>

#include "host/map/cpu/sketch.hpp"
#include "host/map/steps.hpp"
#include "host/primitives/primitives.hpp"
#include "host/runtime/parallel.hpp"
#include "host/runtime/policy.hpp"

namespace gbio {

using namespace detail;
using namespace detail::map;

namespace {

constexpr std::string_view kFindSeeds = "find_seeds";
constexpr std::string_view kMakeAnchors = "make_anchors";

struct BlockPolicy {
  int warps;  // In a block that looks up minimizers, or makes anchors.

  void fields(auto&& field) { field("warps", warps); }
};

std::vector<Params> block_sizes() { return to_params(std::vector<BlockPolicy>{{2}, {4}, {8}}); }

}  // namespace

void FindSeeds::validate() const {
  check_range(kFindSeeds, "the number of reads", reads_.size(), 0);
  check_range(kFindSeeds, "cutoff", options_.cutoff, 0);
  check_range(kFindSeeds, "spacing", options_.spacing, 0);
  const auto [places, keys, directory] = check_index(kFindSeeds, index_);
  const Check check{kFindSeeds};
  check.disjoint({check.array("seeds", seeds_, minimizers_.size()),
                  check.array("summaries", summaries_, reads_.size()),
                  check.array("status", status_, reads_.size())},
                 {places, keys, directory, check.array("reads", reads_),
                  check.array("offsets", offsets_, reads_.size() + 1),
                  check.array("minimizers", minimizers_)});
}

TuningKey FindSeeds::classify() const {
  return TuningKey{kFindSeeds, 1}.add_bucket("minimizers", minimizers_.size());
}

Params FindSeeds::default_params(const DeviceInfo&) const { return to_params(BlockPolicy{8}); }

std::vector<Params> FindSeeds::variants(const DeviceInfo&) const { return block_sizes(); }

void FindSeeds::plan(const Params& params, Plan& plan) const {
  const SeedArgs args{index_,   reads_,        offsets_.data(),   minimizers_,
                      options_, seeds_.data(), summaries_.data(), status_.data()};
  const int threads = 32 * from_params<BlockPolicy>(params).warps;
  plan_check_offsets(plan, offsets_, minimizers_.size(), status_);
  plan.launch(look_up_kernel(), thread_for_each(minimizers_.size(), threads), args);
  plan.launch(choose_seeds_kernel(), warp_for_each(reads_.size()), args);
}

void FindSeeds::run_cpu(const Context& ctx) const {
  check_offsets_on_cpu(offsets_, minimizers_.size(), status_);
  parallel_for(ctx.device().threads(), reads_.size(), [&](int, std::int64_t read) {
    if (status_[read] != kEntryOk) return;
    const std::int64_t begin = offsets_[read];
    summaries_[read] = seed_read(index_, minimizers_.subspan(begin, offsets_[read + 1] - begin),
                                 reads_[read].length, options_, seeds_.data() + begin);
  });
}

void MakeAnchors::validate() const {
  const std::int64_t reads = seeded_.reads.size();
  check_range(kMakeAnchors, "the number of reads", reads, 0);
  const Check check{kMakeAnchors};
  check.disjoint(
      {check.array("offsets", offsets_, reads + 1), check.array("anchors", anchors_),
       check.array("status", status_, reads)},
      {check_index(kMakeAnchors, index_).places, check.array("seeded.reads", seeded_.reads),
       check.array("seeded.offsets", seeded_.offsets, reads + 1),
       check.array("seeded.seeds", seeded_.seeds),
       check.array("seeded.summaries", seeded_.summaries, reads),
       check.array("pairs.targets", pairs_.targets)});
}

TuningKey MakeAnchors::classify() const {
  return TuningKey{kMakeAnchors, 1}.add_bucket("reads", seeded_.reads.size());
}

Params MakeAnchors::default_params(const DeviceInfo&) const { return to_params(BlockPolicy{2}); }

std::vector<Params> MakeAnchors::variants(const DeviceInfo&) const { return block_sizes(); }

void MakeAnchors::plan(const Params& params, Plan& plan) const {
  const std::int64_t reads = seeded_.reads.size();
  const AnchorArgs args{index_.places, seeded_, pairs_, offsets_.data(), anchors_, status_.data()};
  const LaunchShape shape = warp_for_each(reads, from_params<BlockPolicy>(params).warps);
  plan_check_offsets(plan, seeded_.offsets, seeded_.seeds.size(), status_);
  plan.fill(offsets_.data() + reads, 1, 0);
  plan.launch(count_anchors_kernel(), shape, args);
  plan_exclusive_sum(plan, args.offsets, args.offsets, reads + 1);
  plan.launch(write_anchors_kernel(), shape, args);
}

void MakeAnchors::run_cpu(const Context& ctx) const {
  const std::int64_t reads = seeded_.reads.size();
  const AnchorArgs args{index_.places, seeded_, pairs_};
  check_offsets_on_cpu(seeded_.offsets, seeded_.seeds.size(), status_);
  parallel_for(ctx.device().threads(), reads, [&](int, std::int64_t read) {
    const bool is_usable = status_[read] == kEntryOk && args.has_sound_count(read);
    const std::int64_t count = is_usable ? count_anchors<OneLane>(args.source(read)) : -1;
    offsets_[read + 1] = std::max<std::int64_t>(count, 0);
    if (count < 0) status_[read] = kBadEntry;
  });
  offsets_[0] = 0;
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  parallel_for(ctx.device().threads(), reads, [&](int, std::int64_t read) {
    if (status_[read] != kEntryOk) return;
    if (offsets_[read + 1] > anchors_.size()) {
      status_[read] = kMapNoRoom;
    } else {
      expand_seeds<OneLane>(args.source(read), anchors_.data() + offsets_[read]);
    }
  });
}

}  // namespace gbio
