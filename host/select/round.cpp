// One round of selection: its checks, its plan, and the CPU back end.
#include <array>

#include "host/primitives/primitives.hpp"
#include "host/runtime/policy.hpp"
#include "host/select/stores.hpp"

namespace gbio {

using namespace detail::selection;
using detail::refuse;

namespace {

struct SelectPolicy {
  int threads;

  void fields(auto&& field) { field("threads", threads); }
};

// Longer lists stay in global memory, so that one of them cannot crowd out the other blocks.
constexpr unsigned kMostStagedSlots = 2048;
constexpr int kLongBlocksPerMultiprocessor = 32;

template <class Word, class Emit>
void run_list(const Round& round, bool randomized, Head head, Turn& turn, const Emit& emit) {
  const Lists& lists = round.lists;
  const unsigned read = turn.read();
  IntervalHeap<Word> heap{lists.words<Word>(head), lists.lengths[read]};
  heap.rebuild(heap.parent_nodes());
  if (randomized) {
    std::array<float, kShortMaxLength / 2> short_sums;
    const WeightTree<> tree{
        lists.leaves(head),
        head.is_long() ? lists.sums_of_long(head, heap.length) : short_sums.data(), heap.length};
    for (unsigned quad = 0; quad < quads_of(heap.length); ++quad) tree.add_leaves(quad);
    tree.complete();
    step_randomized(heap, tree, lists.generators[read], round.steps, turn, emit);
  } else {
    step_best_first(heap, round.steps, turn, emit);
    lists.lengths[read] = heap.length;
  }
}

// Each read writes its hits where they would begin if every read before it took all its steps,
// and the gaps are closed afterwards.
template <class Row>
void run_round(const Context& ctx, const Round& round, bool randomized) {
  const std::int64_t queued = round.admit(true);
  if (queued == Round::kRefused) {
    round.queue.state->counts.hits = 0;
    return;
  }
  const Lists& lists = round.lists;
  auto* const hits = static_cast<Hit<Row>*>(round.hits);
  std::vector<Turn> turns(queued);
  for_each_on_host(ctx, queued, [&](std::int64_t position) {
    Turn& turn = turns[position] = Turn::of(round.queue.entries[position]);
    const std::int32_t read = turn.read();
    if (!round.check_read(turn.read()) || lists.tries[read] <= 0 || lists.lengths[read] == 0)
      return;
    const Head head = lists.heads[read];
    const auto emit = [&](unsigned index, Pick pick) {
      hits[position * round.steps + index] = lists.hit<Row>(head, pick).of(read);
    };
    head.is_long() ? run_list<LongWord>(round, randomized, head, turn, emit)
                   : run_list<ShortWord>(round, randomized, head, turn, emit);
  });

  SelectCounts counts;
  for (std::int64_t position = 0; position < queued; ++position) {
    const Turn& turn = turns[position];
    if (turn.hits == 0) continue;
    if (round.hit_offsets != nullptr) round.hit_offsets[counts.reads] = counts.hits;
    round.queue.entries[counts.reads++] = turn.entry();
    for (unsigned i = 0; i < turn.hits; ++i) hits[counts.hits++] = hits[position * round.steps + i];
  }
  round.finish(counts);
}

Round make_round(const SeedHitsBase& seeds, const ReadQueue& queue, std::int64_t steps, void* hits,
                 std::int64_t room, Span<std::int64_t> hit_offsets) {
  return {store_of(seeds).lists,
          store_of(queue).view(),
          static_cast<int>(steps),
          hits,
          room,
          hit_offsets.empty() ? nullptr : hit_offsets.data()};
}

}  // namespace

void Select::validate() const {
  require_same_device(name(), store_of(seeds_).ctx, store_of(queue_).ctx, "queue");
  if (hits_per_read_ < 1 || hits_per_read_ > kSelectMaxHitsPerRound) {
    refuse(name(), "hits_per_read is ", hits_per_read_, ", but must be from 1 to ",
           kSelectMaxHitsPerRound);
  }
  detail::Check{name()}.array("hits", hits_, room_, 1, 1);
  detail::Check{name()}.array("hit_offsets", hit_offsets_);
  if (!hit_offsets_.empty() && hit_offsets_.size() <= queue_.capacity()) {
    refuse(name(), "hit_offsets has size ", hit_offsets_.size(), ", but a queue of capacity ",
           queue_.capacity(), " needs ", queue_.capacity() + 1);
  }
}

TuningKey Select::classify() const {
  const detail::SeedStore& seeds = store_of(seeds_);
  return SelectRoutine::classify()
      .add("order", seeds.randomized() ? "randomized" : "best_first")
      .add_bucket("hits", hits_per_read_)
      .add_bucket("ranges", seeds.longest_short)
      .add_bucket("reads", queue_.capacity());
}

Params Select::default_params(const DeviceInfo&) const {
  return detail::to_params(SelectPolicy{128});
}

std::vector<Params> Select::variants(const DeviceInfo&) const {
  return detail::to_params(std::vector<SelectPolicy>{{64}, {128}, {kThreads}});
}

void Select::plan(const Params& params, Plan& plan) const {
  const detail::SeedStore& seeds = store_of(seeds_);
  require_backend(name(), seeds.ctx, Backend::gpu);
  const bool randomized = seeds.randomized();
  StepKernels stepping;
  with_row_type(seeds, [&]<class Row>(Row) {
    stepping = randomized ? kernels().of<Row>().randomized : kernels().of<Row>().best_first;
  });
  const bool has_long = seeds.longest_long > 0;
  // A longer queue is refused on the device.
  const std::int64_t positions = std::min(queue_.capacity(), room_ / hits_per_read_);
  const RoundArgs args{
      .round = make_round(seeds_, queue_, hits_per_read_, hits_, room_, hit_offsets_),
      .counts = plan_tile_counts(plan, positions),
      .admitted = plan.scratch<std::int64_t>(1),
      .turns = plan.scratch<Turn>(positions),
      .taken = plan.scratch<char>(positions * hits_per_read_ * 2 * seeds.row_bytes),
      .long_count = plan.scratch<Counter>(1),
      .long_positions = plan.scratch<std::uint32_t>(has_long ? positions : 0),
      .short_slots = 4 * quads_of(seeds.longest_short),
      .long_slots = std::min(seeds.longest_long, kMostStagedSlots)};

  if (has_long) plan.fill(args.long_count, 1, 0);
  LaunchShape shape = blocks_for(positions, detail::from_params<SelectPolicy>(params).threads);
  shape.shared_bytes = 4 * staged_words(args.short_slots, 1, randomized) * shape.block.x;
  plan.launch(stepping.step_short, shape, args);
  if (has_long) {
    const unsigned blocks = std::min<std::int64_t>(
        positions, plan.device().multiprocessors * kLongBlocksPerMultiprocessor);
    plan.launch(stepping.step_long,
                {{blocks}, {kTile}, 4 * staged_words(args.long_slots, 2, randomized)}, args);
  }
  detail::plan_exclusive_sum(plan, args.counts.values, args.counts.values, args.counts.size());
  with_row_type(seeds, [&]<class Row>(Row) {
    plan.launch(kernels().of<Row>().write_round, blocks_for(positions), args);
  });
}

void Select::run_cpu(const Context& ctx) const {
  const detail::SeedStore& seeds = store_of(seeds_);
  require_backend(name(), seeds.ctx, Backend::cpu);
  const Round round = make_round(seeds_, queue_, hits_per_read_, hits_, room_, hit_offsets_);
  with_row_type(seeds, [&]<class Row>(Row) { run_round<Row>(ctx, round, seeds.randomized()); });
}

}  // namespace gbio
