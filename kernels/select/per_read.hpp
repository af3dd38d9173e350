// Work that treats each read on its own. A kernel gives each read a thread, and the host loops.
#pragma once

#include "gbio/select.hpp"
#include "kernels/select/lists.hpp"

namespace gbio::detail::selection {

// What building learns about a batch.
struct Survey {
  FirstFault fault;
  Counter longest_short;
  Counter longest_long;
};

// Comes before all that follows the offsets, whose work could otherwise be quadratic.
struct CheckOffsets {
  Span<const std::int64_t> offsets;
  std::int64_t ranges;
  Survey* survey;

  GBIO_HOST_DEVICE void operator()(std::int64_t read) const {
    const std::int64_t begin = offsets[read];
    const std::int64_t end = offsets[read + 1];
    if (begin < 0 || end < begin || end > ranges || (read == 0 && begin != 0) ||
        (read + 2 == offsets.size() && end != ranges)) {
      survey->fault.report(FirstFault::offsets, read);
    }
  }
};

template <class Row>
struct Source {
  const std::int64_t* offsets;
  const SeedRange<Row>* ranges;
  std::int64_t max_hits;

  GBIO_HOST_DEVICE Span<const SeedRange<Row>> of(std::int64_t read) const {
    return {ranges + offsets[read], offsets[read + 1] - offsets[read]};
  }
};

template <class Row>
GBIO_HOST_DEVICE bool is_valid(const SeedRange<Row>& range) {
  return range.begin <= range.end && range.position <= kSelectMaxPosition &&
         std::uint64_t{range.end - range.begin} <= std::uint64_t{kSelectMaxRangeSize};
}

// Checks a read's ranges, and finds its length and the space that it needs.
template <class Row>
struct Measure {
  Source<Row> source;
  std::int64_t* spaces;
  std::uint32_t* lengths;
  Survey* survey;

  GBIO_HOST_DEVICE void operator()(std::int64_t read) const {
    std::int64_t length = 0;
    bool is_long = false;
    bool valid = true;
    for (const SeedRange<Row>& range : source.of(read)) {
      valid &= is_valid(range);
      is_long |= range.end - range.begin > kShortMaxSize;
      if (range.begin != range.end && length < source.max_hits) ++length;
    }
    if (!valid || length > kSelectMaxRanges) {
      survey->fault.report(FirstFault::range, read);
      length = 0;
    }
    is_long |= length > kShortMaxLength;
    raise_to(is_long ? survey->longest_long : survey->longest_short, length);
    lengths[read] = length;
    spaces[read] = std::int64_t{quads_of(length)} * (is_long ? 8 : 4);
  }
};

// Inserts a read's ranges. `begins` holds the sums of Measure's spaces, and padding is zeroed.
template <class Row>
struct Fill {
  Source<Row> source;
  const std::int64_t* begins;
  Lists lists;

  GBIO_HOST_DEVICE void operator()(std::int64_t read) const {
    const bool is_long =
        begins[read + 1] - begins[read] > std::int64_t{4} * quads_of(lists.lengths[read]);
    const Head head{begins[read] + (is_long ? 1 : 0)};
    lists.heads[read] = head;
    is_long ? insert_all<LongWord>(read, head) : insert_all<ShortWord>(read, head);
  }

  template <class Word>
  GBIO_HOST_DEVICE void insert_all(std::int64_t read, Head head) const {
    IntervalHeap<Word> heap{lists.words<Word>(head), 0};
    auto* seeds = static_cast<BareHit<Row>*>(lists.seeds) + head.begin();
    for (const SeedRange<Row>& range : source.of(read)) {
      if (range.begin == range.end) continue;
      std::uint32_t place = heap.length;
      if (heap.length == source.max_hits) {
        place = Slot<Word>::place(heap[0]);
        heap.remove(0);
      }
      seeds[place] = BareHit<Row>::past(range);
      heap.insert(Slot<Word>::make(range.end - range.begin, place));
    }
  }
};

struct Update {
  Lists lists;
  const std::uint8_t* mask;
  bool stop;
  std::int32_t tries;

  GBIO_HOST_DEVICE void operator()(std::int64_t read) const {
    if (mask[read] == 0) return;
    lists.tries[read] = tries;
    if (stop) lists.lengths[read] = 0;
  }
};

// Run for one index, before Start.
struct ResetQueue {
  QueueState* state;
  std::int64_t reads;

  GBIO_HOST_DEVICE void operator()(std::int64_t) const { *state = {{reads, 0}, {}}; }
};

// select_init. Weighing is apart, so that a warp can share the quads of a long list.
struct Start {
  Lists lists;
  ReadNames names;
  Queue queue;
  SelectInitOptions options;
  bool randomized;

  GBIO_HOST_DEVICE void enqueue(std::int64_t read) const {
    const bool named = !randomized || seed_generator(read);
    lists.tries[read] = named ? options.tries : 0;
    queue.entries[read] = {static_cast<std::uint32_t>(read), options.top_seed};
  }

  template <class Word>
  GBIO_HOST_DEVICE Quad<Word> slots(Head head, unsigned quad) const {
#ifdef __CUDA_ARCH__
    return lists.words<Quad<Word>>(head)[quad];
#else
    const Word* words = lists.words<Word>(head) + 4 * quad;
    return {words[0], words[1], words[2], words[3]};
#endif
  }

  template <class Word>
  GBIO_HOST_DEVICE void weigh(Head head, unsigned quad, const Quad<Word>& s) const {
    using S = Slot<Word>;
    const bool skip_first = quad == 0 && options.top_seed;
    lists.leaves(head)[quad] = {skip_first ? 0.0F : weight_of(S::size(s.a)),
                                weight_of(S::size(s.b)), weight_of(S::size(s.c)),
                                weight_of(S::size(s.d))};
  }

 private:
  GBIO_HOST_DEVICE bool seed_generator(std::int64_t read) const {
    const std::int64_t begin = names.offsets[read];
    const std::int64_t end = names.offsets[read + 1];
    if (begin < 0 || end < begin || end > names.bytes.size()) {
      queue.state->fault.report(FirstFault::name, read);
      return false;
    }
    lists.generators[read] = hash(begin, end);
    return true;
  }

  // Up to 8 bytes from `at` on, the first in the lowest bits, with zeros from `end` on.
  GBIO_HOST_DEVICE std::uint64_t name_bytes(std::int64_t at, std::int64_t end) const {
    const char* first = names.bytes.data() + at;
    const int count = end - at < 8 ? static_cast<int>(end - at) : 8;
    std::uint64_t bytes = 0;
#ifdef __CUDA_ARCH__
    // Two aligned loads in place of eight, wherever both lie within the array.
    const int skew = reinterpret_cast<std::uintptr_t>(first) % 8;
    if (at >= skew && at - skew + 16 <= names.bytes.size()) {
      const auto* words = reinterpret_cast<const std::uint64_t*>(first - skew);
      bytes = words[0] >> 8 * skew | words[1] << 1 << (63 - 8 * skew);
      return bytes & ~std::uint64_t{0} >> (64 - 8 * count);
    }
#endif
    for (int i = 0; i < count; ++i) bytes |= std::uint64_t{std::uint8_t(first[i])} << 8 * i;
    return bytes;
  }

  GBIO_HOST_DEVICE std::uint32_t hash(std::int64_t begin, std::int64_t end) const {
    std::uint32_t state = 5381;
    bool ended = false;
    for (std::int64_t at = begin; at < end && !ended; at += 8) {
      const std::uint64_t bytes = name_bytes(at, end);
      for (int i = 0; i < 8; ++i) {
        const auto byte = static_cast<std::int8_t>(bytes >> 8 * i);
        ended |= byte == 0;
        state = ended ? state : 33 * state ^ static_cast<std::uint32_t>(std::int32_t{byte});
      }
    }
    return state;
  }
};

}  // namespace gbio::detail::selection
