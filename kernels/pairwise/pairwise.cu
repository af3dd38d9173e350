// Batched pairwise alignment.
//
// Work split: one kernel gives each pair the size of group that wastes the fewest lanes. After a
//   sort by that size and by length, persistent warps take as many pairs at a time as they have
//   groups, the longest first.
// Memory: the warps of a launch share the working memory equally. Pairs that need more than such a
//   share have a launch of their own, in which fewer warps take part.
// Invariants: a pair's group has at least Layout::least_bytes. Until the scan, `cigar_offsets`
//   holds the sizes of the CIGARs.

#include "kernels/pairwise/aligner.cuh"

namespace gbio::detail::pairwise {
namespace {

GBIO_DEVICE std::int64_t thread_index() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__global__ void store_table(const __grid_constant__ TablePart part) {
  part.to[threadIdx.x] = part.words[threadIdx.x];
}

// Orders numbers of up to 24 bits by their leading `kDigits` + 1 bits, in `kDigits` + 5 bits.
template <int kDigits>
GBIO_DEVICE unsigned magnitude(int number) {
  const int shift = max(31 - __clz(number) - kDigits, 0);
  return (shift << kDigits) + (number >> shift);
}

struct Choice {
  float cost = 0;
  int size_index = -1;
  std::int64_t least_bytes = 0;
};

// The size of group that takes the least of a warp's time.
GBIO_DEVICE Choice choose_group(const AlignArgs& args, const Grid& grid, bool tops, bool large) {
  constexpr int kStepsPerStrip = 12;       // What it costs to start one.
  constexpr float kForOwnStreams = 0.03F;  // Small groups have short rounds, and scattered memory.
  constexpr float kTracedTwice = 1.3F;
  const std::int64_t warp_bytes = AlignArgs::share(args.memory_bytes, large ? 1 : args.warps);
  Choice best;
#pragma unroll 1
  for (int index = 0; index < kGroupSizes; ++index) {
    const int lanes = group_lanes(index);
    if (lanes > args.most_lanes || (args.fixed_lanes != 0 && lanes != args.fixed_lanes)) continue;
    const Strips strips{grid, lanes, args.rules.pieces};
    const Layout layout{strips, tops, args.walks};
    const int groups = args.groups(lanes, large);
    const std::int64_t bytes = AlignArgs::share(warp_bytes, groups);
    if (layout.least_bytes > bytes) continue;
    float cost = static_cast<float>(strips.count()) *
                 static_cast<float>(strips.most_steps() + kStepsPerStrip) *
                 (1 / static_cast<float>(groups) + kForOwnStreams);
    if (!tops && layout.whole_bytes > bytes) cost *= kTracedTwice;
    // Larger groups come first. They hold less memory and finish a pair sooner.
    if (best.size_index < 0 || cost < 0.97F * best.cost) best = {cost, index, layout.least_bytes};
  }
  return best;
}

GBIO_DEVICE void finish_without_cells(const AlignArgs& args, std::int64_t pair, int query,
                                      int target) {
  const AlignViews& results = args.pairs.results;
  const Cell end = end_without_cells(args.rules, query, target);
  results.scores[pair] = end.score;
  results.status[pair] = kEntryOk;
  if (!results.intervals.empty()) results.intervals[pair] = {0, end.row, 0, end.column};
  if (!args.pairs.wants_cigars() || end.row + end.column == 0) return;
  if (const std::int64_t at = stage_cigar(args, pair, 1); at >= 0) {
    args.staged[at] =
        cigar_element(query > 0 ? CigarOp::insertion : CigarOp::deletion, query + target);
  }
}

GBIO_DEVICE unsigned key_of(const AlignArgs& args, std::int64_t pair) {
  constexpr unsigned kFinished = kClasses << kSizeBits;
  if (!args.pairs.is_valid(pair)) {
    args.pairs.results.status[pair] = kBadEntry;
    return kFinished;
  }
  const auto query = static_cast<int>(args.pairs.query(pair).size());
  const auto target = static_cast<int>(args.pairs.target(pair).size());
  if (query == 0 || target == 0) {
    finish_without_cells(args, pair, query, target);
    return kFinished;
  }
  const Grid grid = Grid::of(query, target, args.rules.band);
  const bool tops = follows_tops(args.rules, grid.cut);
#pragma unroll 1
  for (int large = 0; large < 2; ++large) {
    const Choice choice = choose_group(args, grid, tops, large != 0);
    if (choice.size_index < 0) continue;
    const int queue = queue_of(tops, large != 0);
    if (large != 0) {
      atomicMax(args.schedule->largest_need + queue,
                static_cast<unsigned long long>(choice.least_bytes));
    }
    const Strips strips{grid, group_lanes(choice.size_index)};
    const unsigned size = magnitude<3>(strips.count()) << 10 | magnitude<5>(strips.most_steps());
    return ((queue * kGroupSizes + choice.size_index + 1) << kSizeBits) - 1 - size;
  }
  args.pairs.results.status[pair] = kAlignOverBudget;
  return kFinished;
}

__global__ void classify_pairs(const __grid_constant__ AlignArgs args) {
  const std::int64_t pair = thread_index();
  if (pair >= args.pairs.size()) return;
  args.keys[pair] = key_of(args, pair);
  args.order[pair] = static_cast<std::uint32_t>(pair);
}

__global__ void mark_classes(const __grid_constant__ AlignArgs args) {
  const std::int64_t at = thread_index();
  if (at > args.pairs.size()) return;
  const unsigned first = at == 0 ? 0 : (args.keys[at - 1] >> kSizeBits) + 1;
  const unsigned last = at == args.pairs.size() ? kClasses : args.keys[at] >> kSizeBits;
  for (unsigned index = first; index <= last; ++index) {
    args.schedule->class_begin[index] = static_cast<unsigned>(at);
  }
}

// The pairs that a warp aligns at one time.
struct Task {
  int lanes = 0;  // 0 once the queue is empty.
  int groups = 0;
  unsigned begin = 0;  // In `order`.
  unsigned class_end = 0;
};

GBIO_DEVICE Task take_task(const AlignArgs& args, bool large) {
  unsigned index =
      warp::from(warp::lane() == 0 ? atomicAdd(args.schedule->next_task + args.queue, 1U) : 0, 0);
  const unsigned* const begins = args.schedule->class_begin + args.queue * kGroupSizes;
#pragma unroll 1
  for (int size_index = 0; size_index < kGroupSizes; ++size_index) {
    const unsigned pairs = begins[size_index + 1] - begins[size_index];
    if (pairs == 0) continue;
    const int lanes = group_lanes(size_index);
    const int groups = args.groups(lanes, large);
    const unsigned tasks = divide_up(pairs, groups);
    if (index < tasks) {
      return {lanes, groups, begins[size_index] + index * groups, begins[size_index + 1]};
    }
    index -= tasks;
  }
  return {};
}

// The warps that share the working memory in this launch.
GBIO_DEVICE std::int64_t working_warps(const AlignArgs& args, bool large) {
  const unsigned* const begins = args.schedule->class_begin + args.queue * kGroupSizes;
  std::int64_t warps = min(static_cast<unsigned>(args.warps), begins[kGroupSizes] - begins[0]);
  if (large && warps > 0) {
    const auto need = static_cast<std::int64_t>(args.schedule->largest_need[args.queue]);
    warps = std::clamp<std::int64_t>(args.memory_bytes / (need + 2 * kLineBytes), 1, warps);
  }
  return warps;
}

template <int kPieces, Search kSearch>
__global__ void __launch_bounds__(warp::kLanes, resident_warps(kPieces, kSearch))
    align_queue(const __grid_constant__ AlignArgs args) {
  const bool large = args.queue == queue_of(kSearch == Search::tops, true);
  const std::int64_t warps = working_warps(args, large);
  if (blockIdx.x >= warps) return;
  const std::int64_t warp_bytes = AlignArgs::share(args.memory_bytes, warps);
  for (int byte = warp::lane(); byte <= kPadByte; byte += warp::kLanes) {
    WarpTables::codes()[byte] = args.table->codes[byte];
  }
  warp::sync();
  for (Task task = take_task(args, large); task.lanes != 0; task = take_task(args, large)) {
    const Group group{task.lanes};
    const bool has_pair = group.index < task.groups && task.begin + group.index < task.class_end;
    const std::int64_t bytes = AlignArgs::share(warp_bytes, task.groups);
    const Assignment work{has_pair ? std::int64_t{args.order[task.begin + group.index]} : -1,
                          args.memory + blockIdx.x * warp_bytes + group.index * bytes, bytes};
    Aligner<kPieces, kSearch>{args, group, work}.run();
  }
}

__global__ void gather_cigars(const __grid_constant__ AlignArgs args) {
  const std::int64_t pair = thread_index() / kGatherLanes;
  if (pair >= args.pairs.size()) return;
  const AlignViews& results = args.pairs.results;
  const std::int64_t begin = results.cigar_offsets[pair];
  const std::int64_t size = results.cigar_offsets[pair + 1] - begin;
  for (std::int64_t at = thread_index() % kGatherLanes; at < size; at += kGatherLanes) {
    results.cigars[begin + at] = args.staged[args.staged_at[pair] + at];
  }
}

template <int kPieces>
Kernel<AlignArgs> align_kernel_for(Search search) {
  if (search == Search::edges) return kernel_handle<align_queue<kPieces, Search::edges>>();
  if (search == Search::tops) return kernel_handle<align_queue<kPieces, Search::tops>>();
  return kernel_handle<align_queue<kPieces, Search::best_cell>>();
}

}  // namespace

Kernel<TablePart> store_table_kernel() { return kernel_handle<store_table>(); }
Kernel<AlignArgs> classify_kernel() { return kernel_handle<classify_pairs>(); }
Kernel<AlignArgs> mark_classes_kernel() { return kernel_handle<mark_classes>(); }
Kernel<AlignArgs> gather_cigars_kernel() { return kernel_handle<gather_cigars>(); }
Kernel<AlignArgs> align_kernel(int pieces, Search search) {
  return pieces == 1 ? align_kernel_for<1>(search) : align_kernel_for<2>(search);
}

}  // namespace gbio::detail::pairwise
