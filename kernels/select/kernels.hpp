// The selection kernels and their arguments, as planning sees them.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/select/per_read.hpp"
#include "kernels/select/steps.hpp"

namespace gbio::detail::selection {

// A tile is the 32 consecutive reads or queue entries that one warp handles.
constexpr int kTile = 32;
// The block size of every kernel that has no parameter for it.
constexpr int kThreads = 256;
constexpr int kPageHitsPerBlock = 8 * kThreads;

template <class Work>
struct ForEach {
  std::int64_t count;
  Work work;
};

// Two counts for each tile, laid end to end so that one prefix sum serves both. A last element
// receives the grand total.
struct TileCounts {
  std::int64_t* values;
  std::int64_t tiles;

  GBIO_HOST_DEVICE std::int64_t size() const { return 2 * tiles + 1; }
  GBIO_HOST_DEVICE std::int64_t& groups(std::int64_t tile) const { return values[tile]; }
  GBIO_HOST_DEVICE std::int64_t& hits(std::int64_t tile) const { return values[tiles + tile]; }
  // After the sum, for tiles up to and including `tiles`.
  GBIO_HOST_DEVICE std::int64_t groups_before(std::int64_t tile) const { return groups(tile); }
  GBIO_HOST_DEVICE std::int64_t hits_before(std::int64_t tile) const {
    return hits(tile) - hits(0);
  }
};

struct RoundArgs {
  Round round;
  TileCounts counts;       // Groups are the reads that stay.
  std::int64_t* admitted;  // A copy of Round::admit, which outlasts the update of the queue.
  Turn* turns;             // By position in the queue.
  void* taken;             // BareHits: by hit of the round, then position in the queue.
  Counter* long_count;
  std::uint32_t* long_positions;  // Of the queued long lists, in any order.
  unsigned short_slots;           // Room in shared memory for each short list, and for a long one.
  unsigned long_slots;
};

// The words of shared memory for one list of `slots` slots.
GBIO_HOST_DEVICE inline unsigned staged_words(unsigned slots, int words_per_slot, bool randomized) {
  return slots * words_per_slot + (randomized ? 2 * padded_quads_of(slots) : 0);
}

struct IndexTotals {
  std::int64_t ranges;
  std::int64_t hits;
};

// The ranges of a snapshot that have rows, in order.
struct Index {
  IndexTotals* totals;
  std::int64_t* offsets;  // The number of each range's first hit.
  void* hits;             // That hit, less its number: any hit's number added back gives its row.

  template <class Row>
  GBIO_HOST_DEVICE void put(std::int64_t range, std::int64_t number, Hit<Row> first) const {
    first.row -= static_cast<Row>(number);
    static_cast<Hit<Row>*>(hits)[range] = first;
    offsets[range] = number;
  }
  template <class Row>
  GBIO_HOST_DEVICE Hit<Row> hit(std::int64_t range, std::int64_t number) const {
    Hit<Row> found = static_cast<const Hit<Row>*>(hits)[range];
    found.row += static_cast<Row>(number);
    return found;
  }
};

struct NumberArgs {
  Lists lists;
  HitScope scope;
  Index index;
  TileCounts counts;  // Groups are the ranges that have rows.

  GBIO_HOST_DEVICE unsigned slots_in_scope(unsigned length) const {
    return scope == HitScope::all || length == 0 ? length : 1;
  }
  GBIO_HOST_DEVICE unsigned first_slot(unsigned length) const {
    return scope == HitScope::narrowest_range && length > 1 ? 1 : 0;
  }
};

struct PageArgs {
  Index index;
  std::int64_t begin;
  void* page;
  std::int64_t room;
  std::int64_t* count;  // May be null.

  GBIO_HOST_DEVICE std::int64_t clipped() const {
    const std::int64_t left = index.totals->hits - begin;
    return left < 0 ? 0 : left < room ? left : room;
  }
};

struct StepKernels {
  Kernel<RoundArgs> step_short;
  Kernel<RoundArgs> step_long;
};

template <class Row>
struct RowKernels {
  Kernel<ForEach<Measure<Row>>> measure;
  Kernel<ForEach<Fill<Row>>> fill;
  StepKernels best_first;
  StepKernels randomized;
  Kernel<RoundArgs> write_round;
  Kernel<NumberArgs> write_index;
  Kernel<PageArgs> write_page;
};

struct Kernels : RowKernels<std::uint32_t>, RowKernels<std::uint64_t> {
  Kernel<ForEach<CheckOffsets>> check_offsets;
  Kernel<ForEach<Update>> update;
  Kernel<ForEach<ResetQueue>> reset_queue;
  Kernel<Start> start;
  Kernel<NumberArgs> count_index;

  template <class Row>
  const RowKernels<Row>& of() const {
    return *this;
  }
};

// All null in a build without CUDA.
const Kernels& kernels();

}  // namespace gbio::detail::selection
