// What one read does in a round, after its list has been rebuilt. Shared by kernels and the host.
#pragma once

#include "kernels/select/lists.hpp"

namespace gbio::detail::selection {

// A read's part in a round. Bit-fields would each take registers and accesses of their own.
struct alignas(8) Turn {
  static constexpr std::uint32_t kTop = 1U << 31;

  std::uint32_t read_and_top;
  std::uint32_t hits;

  GBIO_HOST_DEVICE static Turn of(QueuedRead entry) { return {entry.read | entry.top * kTop, 0}; }
  GBIO_HOST_DEVICE QueuedRead entry() const { return {read_and_top & ~kTop, top()}; }
  GBIO_HOST_DEVICE std::int32_t read() const { return read_and_top & ~kTop; }
  GBIO_HOST_DEVICE bool top() const { return read_and_top >= kTop; }
  GBIO_HOST_DEVICE void clear_top() { read_and_top &= ~kTop; }
};

// Calls emit(index of the hit in this round, pick).
template <class Heap, class Emit>
GBIO_HOST_DEVICE void take(const Heap& heap, unsigned slot, Turn& turn, const Emit& emit) {
  emit(turn.hits++, Pick::of(heap[slot], turn.top()));
  heap[slot] -= Heap::Slots::kOneRow;
}

template <class Heap>
GBIO_HOST_DEVICE bool is_spent(const Heap& heap, unsigned slot) {
  return heap[slot] < Heap::Slots::kOneRow;
}

template <class Heap, class Emit>
GBIO_HOST_DEVICE void step_best_first(Heap& heap, int steps, Turn& turn, const Emit& emit) {
  for (int step = 0; step < steps; ++step) {
    if (is_spent(heap, heap.narrowest())) {
      heap.remove(heap.narrowest());
      turn.clear_top();
      if (heap.length == 0) return;
    }
    take(heap, heap.narrowest(), turn, emit);
  }
}

// A rebuild moves ranges but not weights, so a draw can meet a spent slot. The widest range is the
// last resort.
template <class Heap, class Tree>
GBIO_HOST_DEVICE unsigned draw_slot(const Heap& heap, const Tree& tree, std::uint32_t& generator) {
  constexpr int kDraws = 10;
  GBIO_ROLLED
  for (int draw = 0; draw < kDraws; ++draw) {
    const unsigned slot = tree.draw(generator);
    if (!is_spent(heap, slot)) return slot;
  }
  return 0;
}

template <class Heap, class Tree, class Emit>
GBIO_HOST_DEVICE void step_randomized(const Heap& heap, const Tree& tree, std::uint32_t& generator,
                                      int steps, Turn& turn, const Emit& emit) {
  for (int step = 0; step < steps; ++step) {
    const bool on_top = turn.top() && !is_spent(heap, 0);
    if (!on_top && tree.root() == 0.0F) return;
    if (!on_top) turn.clear_top();
    const unsigned slot = on_top ? 0 : draw_slot(heap, tree, generator);
    if (is_spent(heap, slot)) continue;
    take(heap, slot, turn, emit);
    if (is_spent(heap, slot)) tree.clear(slot);
  }
}

// The arguments of a round that both back ends need.
struct Round {
  Lists lists;
  Queue queue;
  int steps;
  void* hits;
  std::int64_t room;
  std::int64_t* hit_offsets;  // May be null.

  static constexpr std::int64_t kRefused = -1;

  // The number of queued reads, or kRefused. One caller has the reason reported.
  GBIO_HOST_DEVICE std::int64_t admit(bool report) const {
    const std::int64_t queued = queue.state->counts.reads;
    const bool counted = queued >= 0 && queued <= queue.entries.size();
    if (counted && queued * steps <= room) return queued;
    if (report && counted) queue.state->fault.report(FirstFault::room, queued * steps);
    if (report && !counted) queue.state->fault.report(FirstFault::queue_count, 0);
    return kRefused;
  }

  GBIO_HOST_DEVICE bool check_read(std::int32_t read) const {
    if (read < lists.reads) return true;
    queue.state->fault.report(FirstFault::queue_entry, read);
    return false;
  }

  GBIO_HOST_DEVICE void finish(const SelectCounts& counts) const {
    queue.state->counts = counts;
    if (hit_offsets != nullptr) hit_offsets[counts.reads] = counts.hits;
  }
};

}  // namespace gbio::detail::selection
