#include <algorithm>
#include <bit>
#include <optional>

#include "host/map/cpu/chainer.hpp"
#include "host/map/steps.hpp"
#include "host/primitives/primitives.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/parallel.hpp"
#include "host/runtime/policy.hpp"

namespace gbio {

using namespace detail;
using namespace detail::map;

namespace {

constexpr std::string_view kChainAnchors = "chain_anchors";

// The launches of both rounds. A round takes a queue of reads, and leaves one for the next.
class ChainPlanner {
 public:
  ChainPlanner(Plan& plan, const ChainArgs& args, int anchors, const ChainPolicy& policy)
      : plan_(plan),
        args_(args),
        policy_(policy),
        anchors_(anchors),
        most_chains_(anchors / args.rules.min_anchors),
        warps_(std::int64_t{policy.warps} * plan.device().multiprocessors),
        counters_(plan.scratch<int>(kCounters)) {
    plan.fill(counters_, kCounters, 0);
    args_.spare = plan.scratch<Anchor>(anchors);
    args_.words = reinterpret_cast<std::uint64_t*>(args_.spare);
    args_.tree = reinterpret_cast<int*>(args_.words + anchors);
    args_.diagonals = reinterpret_cast<int*>(args_.spare);
    args_.least_dense = policy.dense;
    args_.links = plan.scratch<Link>(anchors);
    args_.stamps = plan.scratch<int>(anchors);
    args_.kept = plan.scratch<Chain>(most_chains_);
  }

  Queue enlist() {
    args_.to = new_queue(reads());
    plan_.launch(enlist_reads_kernel(), thread_for_each(reads() + 1), args_);
    return args_.to;
  }

  Queue round(const Queue& all_reads, const Rules& rules, bool joining, bool will_join) {
    args_.rules = rules;
    args_.joining = joining;
    args_.will_join = will_join;
    const Queue next = new_queue(reads());
    const Plan::ScratchScope scope{plan_};
    sort(sort_anchors_kernel(), args_.anchors, args_.spare, all_reads, reads());
    joining ? rescore(all_reads) : score(all_reads);

    const Queue ends = step(list_ends_kernel(), all_reads, reads(), new_queue(reads()));
    sort(sort_words_kernel(), args_.words, args_.words + anchors_, ends, reads(), 32);
    args_.found = plan_.scratch<Chain>(most_chains_);
    args_.order = plan_.scratch<Anchor>(most_chains_);
    args_.leaps = plan_.scratch<int>(anchors_);
    step_by_blocks(find_leaps_kernel(), all_reads, anchors_ / args_.least_dense + 1,
                   kMostCrewWarps);
    const Queue chains = step(backtrack_kernel(), ends, reads(), new_queue(reads()));
    sort(sort_anchors_kernel(), args_.order, args_.spare, chains, reads());
    return step(gather_kernel(), chains, reads(), next);
  }

  void pack() {
    plan_exclusive_sum(plan_, args_.chain_offsets, args_.chain_offsets, reads() + 1);
    plan_.launch(pack_chains_kernel(), warp_for_each(reads()), args_);
  }

 private:
  static constexpr int kCounters = 1024;

  std::int64_t reads() const { return args_.reads.size(); }
  int* new_counters(int count) { return std::exchange(counters_, counters_ + count); }
  Task* new_tasks(std::int64_t count) {
    return plan_.scratch<Task>(Queue::capacity(anchors_, count));
  }
  Queue new_queue(Task* tasks) { return {tasks, new_counters(Queue::kClasses), nullptr, anchors_}; }
  Queue new_queue(std::int64_t count) { return new_queue(new_tasks(count)); }
  Queue from_start(Queue queue) {
    queue.taken = new_counters(2);
    return queue;
  }

  Queue step(Kernel<ChainArgs> kernel, const Queue& from, std::int64_t tasks,
             const Queue& to = {}) {
    args_.from = from_start(from);
    args_.to = to;
    plan_.launch(kernel, warp_for_each(std::min(tasks, warps_)), args_);
    return to;
  }

  void step_by_blocks(Kernel<ChainArgs> kernel, const Queue& from, std::int64_t tasks, int warps,
                      int bytes_per_warp = 0) {
    args_.from = from_start(from);
    LaunchShape shape = warp_for_each(std::min(tasks * warps, warps_), warps);
    shape.shared_bytes = static_cast<std::size_t>(warps) * bytes_per_warp;
    plan_.launch(kernel, shape, args_);
  }

  // Each level settles at least one byte of the keys.
  template <class Item>
  void sort(Kernel<SortArgs<Item>> kernel, Item* items, Item* spare, Queue ranges,
            std::int64_t tasks, int key_shift = 0, bool has_ties = true) {
    const Plan::ScratchScope scope{plan_};
    const std::int64_t most_buckets = anchors_ / (kStableRange + 1);
    Task* const lists[] = {new_tasks(most_buckets), new_tasks(most_buckets)};
    // Only the ends are sorted while the links are still needed.
    int* const strays =
        key_shift > 0 ? plan_.scratch<int>(2LL * anchors_) : reinterpret_cast<int*>(args_.links);
    SortArgs<Item> level{items,
                         spare,
                         plan_.scratch<std::uint8_t>(2LL * anchors_),
                         strays,
                         Queue::class_of(8 * args_.least_dense),
                         key_shift,
                         has_ties};
    for (int byte = 0; byte < 8 - key_shift / 8; ++byte, tasks = most_buckets) {
      level.ranges = from_start(ranges);
      level.buckets = ranges = new_queue(lists[byte % 2]);
      plan_.launch(kernel, warp_for_each(std::min(kSortWarps * tasks, warps_), kSortWarps), level);
    }
  }

  void score(const Queue& all_reads) {
    const std::int64_t most = reads() + anchors_ / kLeastPiece;
    const Plan::ScratchScope scope{plan_};
    const Queue pieces = step(cut_pieces_kernel(), all_reads, reads(), new_queue(most));
    step_by_blocks(score_kernel(), pieces, most, policy_.score_warps, kScoreBytesPerWarp);
  }

  // Each piece holds a chain of the first round.
  void rescore(const Queue& all_reads) {
    const Plan::ScratchScope scope{plan_};
    const Queue pieces = step(cut_pieces_kernel(), all_reads, reads(), new_queue(most_chains_));
    sort(sort_words_kernel(), args_.words, args_.words + anchors_, pieces, most_chains_, 0, false);
    args_.ranks = plan_.scratch<int>(anchors_);
    args_.priorities = plan_.scratch<double>(anchors_);
    args_.near = plan_.scratch<std::uint64_t>(anchors_);
    step_by_blocks(rescore_kernel(), pieces, most_chains_, policy_.rescore_warps,
                   kRescoreBytesPerWarp);
  }

  Plan& plan_;
  ChainArgs args_;
  ChainPolicy policy_;
  int anchors_;
  int most_chains_;
  std::int64_t warps_;
  int* counters_;
};

}  // namespace

void ChainAnchors::validate() const {
  check_range(kChainAnchors, "k", k_, 1, kMaxK);
  check_options(kChainAnchors, options_);
  check_range(kChainAnchors, "the number of reads", reads_.size(), 0);
  check_range(kChainAnchors, "the number of anchors", anchors_.size(), 0, kChainMaxAnchors);
  check_range(kChainAnchors, "the size of chains", chains_.size(),
              anchors_.size() / options_.min_anchors, INT64_MAX);
  const Check check{kChainAnchors};
  check.disjoint(
      {check.array("anchors", anchors_),
       check.array("chain_offsets", chain_offsets_, reads_.size() + 1),
       check.array("chains", chains_), check.array("status", status_, reads_.size())},
      {check.array("reads", reads_), check.array("offsets", offsets_, reads_.size() + 1)});
}

TuningKey ChainAnchors::classify() const {
  return TuningKey{kChainAnchors, 1}.add_bucket("anchors", anchors_.size());
}

Params ChainAnchors::default_params(const DeviceInfo&) const { return to_params(ChainPolicy{}); }

// The other parameters are usable, but not offered. They matter only in repeats, of which a key
// tells nothing, and they can change what a read with a tie leaves for the host.
std::vector<Params> ChainAnchors::variants(const DeviceInfo&) const {
  return to_params(std::vector<ChainPolicy>{{}, {.warps = 32}, {.warps = 64}});
}

std::optional<std::string> ChainAnchors::why_unusable(const Params& params,
                                                      const DeviceInfo&) const {
  if (auto reason = why_malformed<ChainPolicy>(params)) return reason;
  const auto policy = from_params<ChainPolicy>(params);
  if (policy.warps < 16 || policy.warps > 64) return "warps must be from 16 to 64";
  if (policy.dense < 256 || policy.dense > 8192) return "dense must be from 256 to 8192";
  if (policy.score_warps < 4) return "score_warps must be at least 4";
  for (const unsigned warps : {policy.score_warps, policy.rescore_warps}) {
    if (warps < 2 || warps > kMostCrewWarps || !std::has_single_bit(warps)) {
      return "a block must have 2, 4, 8 or 16 warps";
    }
  }
  return std::nullopt;
}

void ChainAnchors::plan(const Params& params, Plan& plan) const {
  const ChainArgs args{.rules = Rules::of(k_, options_, false),
                       .reads = reads_,
                       .offsets = offsets_.data(),
                       .anchors = anchors_.data(),
                       .status = status_.data(),
                       .chain_offsets = chain_offsets_.data(),
                       .chains = chains_.data()};
  plan_check_offsets(plan, offsets_, anchors_.size(), status_);
  ChainPlanner planner{plan, args, static_cast<int>(anchors_.size()),
                       from_params<ChainPolicy>(params)};
  const bool joins = has_second_round(options_);
  const Queue again = planner.round(planner.enlist(), args.rules, false, joins);
  if (joins) planner.round(again, Rules::of(k_, options_, true), true, false);
  planner.pack();
}

void ChainAnchors::run_cpu(const Context& ctx) const {
  check_offsets_on_cpu(offsets_, anchors_.size(), status_);
  std::vector<Chainer> chainers(ctx.device().threads(), {k_, options_});
  std::vector<std::vector<Chain>> found(reads_.size());
  parallel_for(ctx.device().threads(), reads_.size(), [&](int worker, std::int64_t read) {
    if (status_[read] != kEntryOk) return;
    found[read] = chainers[worker].chain(
        anchors_.subspan(offsets_[read], offsets_[read + 1] - offsets_[read]), reads_[read].length);
  });
  std::int64_t total = chain_offsets_[0] = 0;
  for (int read = 0; read < reads_.size(); ++read) {
    for (const Chain& chain : found[read]) {
      chains_[total++] = {read, static_cast<int>(offsets_[read]) + chain.first, chain.count,
                          chain.score};
    }
    chain_offsets_[read + 1] = total;
  }
}

std::vector<Chain> finish_chains(int k, const ChainOptions& options, Span<Anchor> anchors) {
  constexpr std::string_view kName = "finish_chains";
  check_range(kName, "k", k, 1, kMaxK);
  check_options(kName, options);
  check_range(kName, "the number of anchors", anchors.size(), 0, kChainMaxAnchors);
  Check{kName}.array("anchors", anchors);
  const auto is_before = [](const Anchor& a, const Anchor& b) {
    return a.target_word < b.target_word;
  };
  if (!std::is_sorted(anchors.begin(), anchors.end(), is_before)) {
    refuse(kName, "anchors are not sorted by their target_word");
  }
  return Chainer{k, options}.join(anchors);
}

}  // namespace gbio
