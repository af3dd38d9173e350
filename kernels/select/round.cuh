// One round of selection: step_short, step_long if the batch has long lists, a prefix sum of the
// tiles' counts, and write_round.
//
// Work split: a warp takes 32 queue entries, and each lane runs one short list. A long list is left
//   to a warp of step_long, whose lanes share each level of the rebuild.
// Memory: lists move in 16-byte quads. In shared memory a lane's list is a column, so that lanes
//   never meet in a bank however their heaps differ. A step fetches its range's constant fields at
//   once, while other warps compute, and leaves the hit in scratch memory for write_round to place.
// Invariants:
//   - The queue names no read twice, so a list has one owner.
//   - Atomics only order the work of step_long and add up counts; no output depends on them.
//   - write_round reads the queue through `turns` and `admitted` alone, so it can overwrite it.
#pragma once

#include "kernels/select/tile.cuh"

namespace gbio::detail::selection {

using ShortHeap = IntervalHeap<ShortWord, warp::kLanes>;
using ShortTree = WeightTree<warp::kLanes>;

// Turns the picks of one queue position into hits in scratch memory.
template <class Row>
struct HitWriter {
  const RoundArgs& args;
  Head head;
  std::int64_t position;
  std::int64_t queued;

  GBIO_HOST_DEVICE void operator()(unsigned index, Pick pick) const {
    static_cast<BareHit<Row>*>(args.taken)[index * queued + position] =
        args.round.lists.hit<Row>(head, pick);
  }
};

// Copies the slots on chip and sums the quads of weights, with several loads in flight. Past the
// end it repeats the last quad, since a branch would make each load wait for the one before.
template <bool kRandomized>
GBIO_DEVICE void stage_short(const Quad<ShortWord>* slots, const ShortHeap& heap,
                             const ShortTree& tree) {
  constexpr unsigned kInFlight = 3;
  const unsigned quads = quads_of(heap.length);
#pragma unroll 1
  for (unsigned first = 0; first < quads; first += kInFlight) {
    Quad<ShortWord> words[kInFlight];
    Quad<float> leaves[kInFlight];
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      const unsigned quad = min(first + i, quads - 1);
      words[i] = slots[quad];
      if (kRandomized) leaves[i] = tree.leaves[quad];
    }
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      const unsigned quad = min(first + i, quads - 1);
      const unsigned at = 4 * quad;
      heap[at] = words[i].a;
      heap[at + 1] = words[i].b;
      heap[at + 2] = words[i].c;
      heap[at + 3] = words[i].d;
      if (kRandomized) tree.node(tree.width + quad) = sum_of(leaves[i]);
    }
  }
}

GBIO_DEVICE void unstage_short(const ShortHeap& heap, Quad<ShortWord>* slots) {
#pragma unroll 1
  for (unsigned at = 0; at < heap.length; at += 4) {
    slots[at / 4] = {heap[at], heap[at + 1], heap[at + 2], heap[at + 3]};
  }
}

// What a round needs to know of a read before it touches the list.
struct ReadState {
  Head head{};
  unsigned length = 0;  // 0 if the read leaves the queue.
  std::uint32_t generator = 0;
};

template <bool kRandomized>
GBIO_DEVICE ReadState load_read(const Lists& lists, unsigned read) {
  ReadState state{lists.heads[read], lists.lengths[read], kRandomized ? lists.generators[read] : 0};
  if (lists.tries[read] <= 0) state.length = 0;
  return state;
}

// Takes the steps on a rebuilt list, and stores what they change besides its slots.
template <bool kRandomized, class Heap, class Tree, class Emit>
GBIO_DEVICE void take_turn(const Round& round, ReadState state, Heap& heap, const Tree& tree,
                           Turn& turn, const Emit& emit) {
  if constexpr (kRandomized) {
    step_randomized(heap, tree, state.generator, round.steps, turn, emit);
    round.lists.generators[turn.read()] = state.generator;
  } else {
    step_best_first(heap, round.steps, turn, emit);
    if (heap.length != state.length) round.lists.lengths[turn.read()] = heap.length;
  }
}

// Squeezing in more warps, at the price of registers and of L1 cache, makes a round slower.
template <class Row, bool kRandomized>
__global__ void __launch_bounds__(kThreads, 4) step_short(const RoundArgs args) {
  const Lists& lists = args.round.lists;
  const std::int64_t position = thread_number();
  const std::int64_t tile = position / kTile;
  if (tile >= args.counts.tiles) return;

  // Loaded before the count is known, to save a trip to memory.
  const Span<QueuedRead> entries = args.round.queue.entries;
  Turn turn = position < entries.size() ? Turn::of(entries[position]) : Turn{};
  const std::int64_t queued = args.round.admit(position == 0);
  if (position == 0) *args.admitted = queued;

  ReadState state;
  if (position < queued && args.round.check_read(turn.read())) {
    state = load_read<kRandomized>(lists, turn.read());
  }
  if (state.head.is_long() && state.length > 0) {
    args.long_positions[atomicAdd(args.long_count, 1)] = position;
    state.length = 0;
  }

  const unsigned rows = staged_words(args.short_slots, 1, kRandomized);
  ShortWord* column = dynamic_shared<ShortWord>() + (threadIdx.x - warp::lane()) * rows;
  ShortHeap heap{column + warp::lane(), state.length};
  const unsigned most_parents = warp::maximum(heap.parent_nodes());
  if (state.length > 0) {
    const ShortTree tree{kRandomized ? lists.leaves(state.head) : nullptr,
                         reinterpret_cast<float*>(&heap[args.short_slots]), state.length};
    auto* slots = lists.words<Quad<ShortWord>>(state.head);
    stage_short<kRandomized>(slots, heap, tree);
    if (kRandomized) tree.complete();
    heap.rebuild(most_parents);
    take_turn<kRandomized>(args.round, state, heap, tree, turn,
                           HitWriter<Row>{args, state.head, position, queued});
    unstage_short(heap, slots);
  }

  if (position < queued) args.turns[position] = turn;
  const int staying = __popc(warp::ballot(turn.hits > 0));
  const unsigned hits = sum_of_lanes(turn.hits);
  if (warp::lane() == 0) {
    args.counts.groups(tile) = staying;
    args.counts.hits(tile) = hits;
  }
  if (position == 0) args.counts.hits(args.counts.tiles) = 0;
}

// Calls visit(i) for the nodes [0, count) of a binary tree whose root is 0, deepest level first.
template <class Visit>
GBIO_DEVICE void for_each_level_upwards(unsigned count, const Visit& visit) {
  for (unsigned end = count; end > 0;) {
    const unsigned begin = (0x80000000U >> __clz(static_cast<int>(end))) - 1;
    warp::sync();
    for (unsigned i = begin + warp::lane(); i < end; i += warp::kLanes) visit(i);
    end = begin;
  }
  warp::sync();
}

GBIO_DEVICE void copy_long(LongWord* __restrict__ to, const LongWord* __restrict__ from,
                           unsigned length) {
  warp::sync();
#pragma unroll 8
  for (unsigned slot = warp::lane(); slot < length; slot += warp::kLanes) to[slot] = from[slot];
  warp::sync();
}

// One warp to a block. A list that does not fit in shared memory is worked on where it lies.
template <class Row, bool kRandomized>
__global__ void __launch_bounds__(warp::kLanes) step_long(const RoundArgs args) {
  const Lists& lists = args.round.lists;
  for (Counter job = blockIdx.x; job < *args.long_count; job += gridDim.x) {
    const std::int64_t position = args.long_positions[job];
    Turn turn = args.turns[position];
    const ReadState state = load_read<kRandomized>(lists, turn.read());
    const bool staged = state.length <= args.long_slots;
    LongWord* home = lists.words<LongWord>(state.head);
    IntervalHeap<LongWord> heap{staged ? dynamic_shared<LongWord>() : home, state.length};
    if (staged) copy_long(heap.words, home, state.length);

    WeightTree<> tree{nullptr, nullptr, state.length};
    if (kRandomized) {
      tree.leaves = lists.leaves(state.head);
      tree.sums = staged ? reinterpret_cast<float*>(heap.words + args.long_slots)
                         : lists.sums_of_long(state.head, state.length);
      for (unsigned q = warp::lane(); q < tree.width; q += warp::kLanes) tree.add_leaves(q);
      for_each_level_upwards(tree.width - 1, [&](unsigned i) { tree.add_children(i + 1); });
    }
    for_each_level_upwards(heap.full_nodes(), [&](unsigned node) {
      node < heap.parent_nodes() ? heap.rebuild_parent(node) : heap.order_pair(node);
    });

    if (warp::lane() == 0) {
      take_turn<kRandomized>(args.round, state, heap, tree, turn,
                             HitWriter<Row>{args, state.head, position, *args.admitted});
      args.turns[position] = turn;
      const std::int64_t tile = position / kTile;
      atomicAdd(reinterpret_cast<Counter*>(&args.counts.groups(tile)), turn.hits > 0 ? 1 : 0);
      atomicAdd(reinterpret_cast<Counter*>(&args.counts.hits(tile)), turn.hits);
    }
    if (staged) copy_long(home, heap.words, state.length);
  }
}

// Compacts the queue, and moves the hits to their places with one lane for each.
template <class Row>
__global__ void __launch_bounds__(kThreads) write_round(const RoundArgs args) {
  const Round& round = args.round;
  const TileCounts& counts = args.counts;
  const std::int64_t position = thread_number();
  const std::int64_t tile = position / kTile;
  const std::int64_t queued = *args.admitted;
  if (position == 0 && queued == Round::kRefused) round.queue.state->counts.hits = 0;
  if (position == 0 && queued != Round::kRefused) {
    round.finish({counts.groups_before(counts.tiles), counts.hits_before(counts.tiles)});
  }
  if (tile * kTile >= queued) return;

  const Turn turn = position < queued ? args.turns[position] : Turn{};
  const std::int64_t first_place = counts.groups_before(tile);
  const std::int64_t first_hit = counts.hits_before(tile);
  const std::int32_t read = turn.read();
  const unsigned end = sum_up_to_lane(turn.hits);
  const unsigned begin = end - turn.hits;
  const std::int64_t place = first_place + warp::count_below(warp::ballot(turn.hits > 0));
  if (turn.hits > 0) {
    round.queue.entries[place] = turn.entry();
    if (round.hit_offsets != nullptr) round.hit_offsets[place] = first_hit + begin;
  }

  const auto* taken = static_cast<const BareHit<Row>*>(args.taken) + tile * kTile;
  const unsigned total = warp::from(end, warp::kLanes - 1);
  for (unsigned done = 0; done < total; done += warp::kLanes) {
    // Spare lanes repeat the last hit.
    const unsigned item = min(done + warp::lane(), total - 1);
    const int owner = owner_of(item, end);
    const BareHit<Row> bare = taken[(item - warp::from(begin, owner)) * queued + owner];
    const Hit<Row> hit = bare.of(warp::from(read, owner));
    store_hits(static_cast<Hit<Row>*>(round.hits) + first_hit + done, hit, total - done);
  }
}

}  // namespace gbio::detail::selection
