// How the lists of a batch and its queue lie in memory. Shared by kernels and the host.
//
// Three arrays run in parallel, and a read owns the same whole number of quads in each:
//   slots    the heap, which rounds reorder and count down;
//   weights  one leaf for each slot, in the randomized order alone;
//   seeds    each range's constant fields, which never move. A slot holds its range's place here.
// A short list has 32-bit slots. A list with too many ranges or rows for those is long: it owns
// twice the space, for 64-bit slots and for the sums above its leaves.
#pragma once

#include <atomic>
#include <cstdint>

#include "gbio/seed_hits.hpp"
#include "kernels/select/interval_heap.hpp"
#include "kernels/select/weight_tree.hpp"

namespace gbio::detail::selection {

using ShortWord = std::uint32_t;
using LongWord = std::uint64_t;

constexpr unsigned kShortMaxLength = Slot<ShortWord>::kOneRow;
constexpr std::uint32_t kShortMaxSize = ~ShortWord{0} / kShortMaxLength;

// Where a list begins in the three arrays. That is a multiple of 4, which leaves room for a flag.
struct Head {
  std::int64_t bits;

  GBIO_HOST_DEVICE std::int64_t begin() const { return bits & ~std::int64_t{1}; }
  GBIO_HOST_DEVICE bool is_long() const { return (bits & 1) != 0; }
};

// A slot in a form that fits both kinds of list. Taking it gives the lowest of `size` rows.
struct Pick {
  std::uint32_t size;
  std::uint32_t place;
  bool top;

  template <class Word>
  GBIO_HOST_DEVICE static Pick of(Word slot, bool top = false) {
    return {Slot<Word>::size(slot), Slot<Word>::place(slot), top};
  }
};

// A hit without its read. It has no bit-fields, which would keep it from moving in one access.
template <class Row>
struct alignas(2 * sizeof(Row)) BareHit {
  static constexpr int kComplementBit = 29;
  static constexpr int kIndexBit = 30;
  static constexpr int kTopBit = 31;

  Row row;
  std::uint32_t fields;  // The position, below those bits.

  // What a range keeps of itself: the hit that would follow its last.
  GBIO_HOST_DEVICE static BareHit past(const SeedRange<Row>& range) {
    return {range.end, range.position | std::uint32_t{range.reverse_complement} << kComplementBit |
                           std::uint32_t{range.reverse_index} << kIndexBit};
  }
  GBIO_HOST_DEVICE Hit<Row> of(std::int32_t read) const {
    return {row,
            read,
            fields & kSelectMaxPosition,
            fields >> kComplementBit & 1,
            fields >> kIndexBit & 1,
            fields >> kTopBit};
  }
};

struct Lists {
  std::int64_t reads;
  Head* heads;
  std::uint32_t* lengths;
  std::int32_t* tries;
  std::uint32_t* generators;
  ShortWord* slots;
  float* weights;
  void* seeds;  // BareHits.

  template <class Word>
  GBIO_HOST_DEVICE Word* words(Head head) const {
    return reinterpret_cast<Word*>(slots + head.begin());
  }
  GBIO_HOST_DEVICE Quad<float>* leaves(Head head) const {
    return reinterpret_cast<Quad<float>*>(weights + head.begin());
  }
  GBIO_HOST_DEVICE float* sums_of_long(Head head, unsigned length) const {
    return weights + head.begin() + 4 * quads_of(length);
  }
  GBIO_HOST_DEVICE Pick peek(Head head, unsigned slot) const {
    return head.is_long() ? Pick::of(words<LongWord>(head)[slot])
                          : Pick::of(words<ShortWord>(head)[slot]);
  }

  template <class Row>
  GBIO_HOST_DEVICE BareHit<Row> hit(Head head, Pick pick) const {
    const BareHit<Row> past = static_cast<const BareHit<Row>*>(seeds)[head.begin() + pick.place];
    return {past.row - pick.size, past.fields | std::uint32_t{pick.top} << BareHit<Row>::kTopBit};
  }
};

// The type of CUDA's 64-bit atomics.
using Counter = unsigned long long;

GBIO_HOST_DEVICE inline void raise_to(Counter& most, Counter value) {
#ifdef __CUDA_ARCH__
  // Few callers raise it, and the others need not queue up for the atomic.
  if (value > *static_cast<volatile Counter*>(&most)) atomicMax(&most, value);
#else
  const std::atomic_ref shared{most};
  for (Counter seen = shared.load(); value > seen && !shared.compare_exchange_weak(seen, value);) {
  }
#endif
}

// The least of the faults reported so far, whatever the order of the reports. Zeroed, it has none.
struct FirstFault {
  enum Kind { offsets, range, name, queue_count, queue_entry, room };
  static constexpr int kValueBits = 56;

  Counter complement;

  GBIO_HOST_DEVICE void report(Kind kind, std::int64_t value) {
    raise_to(complement, ~(static_cast<Counter>(kind) << kValueBits | value));
  }
  GBIO_HOST_DEVICE bool any() const { return complement != 0; }
  GBIO_HOST_DEVICE Kind kind() const { return static_cast<Kind>(~complement >> kValueBits); }
  std::int64_t value() const { return ~complement & ((Counter{1} << kValueBits) - 1); }
};

struct QueueState {
  SelectCounts counts;
  FirstFault fault;
};

struct Queue {
  Span<QueuedRead> entries;
  QueueState* state;
};

}  // namespace gbio::detail::selection
