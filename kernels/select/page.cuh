// Enumeration: count_index, a prefix sum and write_index take a snapshot, and write_page reads it.
//
// Work split: for the snapshot, a warp walks the slots of 32 reads as one sequence. For a page, a
//   block writes a fixed number of hits, so neither huge ranges nor long lists unbalance it.
// Memory: every array is read and written in order, but for a block's search for its first range.
// Invariants:
//   - The snapshot holds no empty range, so n hits touch at most n ranges, and offsets ascend
//     strictly.
//   - Every thread of a block that has hits to write reaches every barrier.
#pragma once

#include "kernels/select/tile.cuh"

namespace gbio::detail::selection {

// Has all lanes call visit(read, head, pick) for 32 slots at a time. Spare lanes get no rows.
template <class Visit>
GBIO_DEVICE void for_each_slot_of_tile(const NumberArgs& args, const Visit& visit) {
  const std::int64_t read = thread_number();
  const bool exists = read < args.lists.reads;
  const Head head = exists ? args.lists.heads[read] : Head{};
  const unsigned length = exists ? args.lists.lengths[read] : 0;
  const std::int64_t end = sum_up_to_lane<std::int64_t>(args.slots_in_scope(length));
  // Only the low bits of the difference between an item and its slot matter.
  const unsigned shift = end - args.slots_in_scope(length) - args.first_slot(length);
  const std::int64_t total = warp::from(end, warp::kLanes - 1);
  for (std::int64_t done = 0; done < total; done += warp::kLanes) {
    const int own_end = max(min(end - done, std::int64_t{warp::kLanes}), std::int64_t{0});
    const int owner = owner_of(warp::lane(), own_end);
    const Head owner_head{warp::from(head.bits, owner)};
    const std::int64_t item = done + warp::lane();
    const unsigned slot = static_cast<unsigned>(item) - warp::from(shift, owner);
    visit(static_cast<std::int32_t>(read - warp::lane() + owner), owner_head,
          item < total ? args.lists.peek(owner_head, slot) : Pick{});
  }
}

static __global__ void __launch_bounds__(kThreads) count_index(const NumberArgs args) {
  const std::int64_t tile = thread_number() / kTile;
  if (tile >= args.counts.tiles) return;
  std::int64_t ranges = 0;
  std::int64_t hits = 0;
  for_each_slot_of_tile(args, [&](std::int32_t, Head, Pick pick) {
    ranges += pick.size > 0 ? 1 : 0;
    hits += pick.size;
  });
  ranges = sum_of_lanes(ranges);
  hits = sum_of_lanes(hits);
  if (warp::lane() == 0) {
    args.counts.groups(tile) = ranges;
    args.counts.hits(tile) = hits;
  }
  if (thread_number() == 0) args.counts.hits(args.counts.tiles) = 0;
}

template <class Row>
__global__ void __launch_bounds__(kThreads) write_index(const NumberArgs args) {
  const TileCounts& counts = args.counts;
  const std::int64_t tile = thread_number() / kTile;
  if (tile >= counts.tiles) return;
  if (thread_number() == 0) {
    *args.index.totals = {counts.groups_before(counts.tiles), counts.hits_before(counts.tiles)};
  }
  std::int64_t ranges = counts.groups_before(tile);
  std::int64_t hits = counts.hits_before(tile);
  for_each_slot_of_tile(args, [&](std::int32_t read, Head head, Pick pick) {
    const unsigned kept = warp::ballot(pick.size > 0);
    const std::int64_t end = hits + sum_up_to_lane<std::int64_t>(pick.size);
    if (pick.size > 0) {
      args.index.put(ranges + warp::count_below(kept), end - pick.size,
                     args.lists.hit<Row>(head, pick).of(read));
    }
    ranges += __popc(kept);
    hits = warp::from(end, warp::kLanes - 1);
  });
}

// The range that holds hit `number`. Each pass narrows the search by the size of the block.
GBIO_DEVICE std::int64_t find_range(const std::int64_t* offsets, std::int64_t ranges,
                                    std::int64_t number) {
  std::int64_t low = 0;
  for (std::int64_t high = ranges; high - low > 1;) {
    const std::int64_t step = (high - low + kThreads - 1) / kThreads;
    const std::int64_t probe = low + threadIdx.x * step;
    low += (__syncthreads_count(probe < high && offsets[probe] <= number) - 1) * step;
    high = min(high, low + step);
  }
  return low;
}

// Marks the hits after `number` at which one of `offsets` begins.
GBIO_DEVICE void mark_range_starts(Span<const std::int64_t> offsets, std::int64_t number,
                                   bool* starts) {
  constexpr int kInFlight = 4;
  bool more = true;
  for (int first = threadIdx.x; more; first += kInFlight * kThreads) {
    std::int64_t at[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const int range = first + i * kThreads;
      at[i] = range < offsets.size() ? offsets[range] - number : kPageHitsPerBlock;
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      more = at[i] < kPageHitsPerBlock;
      if (more) starts[at[i]] = true;
    }
  }
}

template <class Row>
__global__ void __launch_bounds__(kThreads) write_page(const PageArgs args) {
  constexpr int kPerLane = kPageHitsPerBlock / kThreads;
  __shared__ bool starts[kPageHitsPerBlock];
  __shared__ int starts_in_warp[kThreads / warp::kLanes];

  const std::int64_t ranges = args.index.totals->ranges;
  const std::int64_t page_hits = args.clipped();
  if (thread_number() == 0 && args.count != nullptr) *args.count = page_hits;
  const std::int64_t done = std::int64_t{blockIdx.x} * kPageHitsPerBlock;
  if (done >= page_hits) return;
  const int count = min(page_hits - done, std::int64_t{kPageHitsPerBlock});
  const std::int64_t number = args.begin + done;

  for (int i = threadIdx.x; i < kPageHitsPerBlock; i += kThreads) starts[i] = false;
  std::int64_t range = find_range(args.index.offsets, ranges, number);
  __syncthreads();
  mark_range_starts({args.index.offsets + range + 1, ranges - range - 1}, number, starts);
  __syncthreads();

  // A hit's range is the first, plus the starts up to that hit.
  const int own_warp = threadIdx.x / warp::kLanes;
  const int first = own_warp * warp::kLanes * kPerLane;
  int later[kPerLane];
  int seen = 0;
#pragma unroll
  for (int i = 0; i < kPerLane; ++i) {
    const bool start = starts[first + i * warp::kLanes + warp::lane()];
    const unsigned mask = warp::ballot(start);
    later[i] = seen + warp::count_below(mask) + (start ? 1 : 0);
    seen += __popc(mask);
  }
  if (warp::lane() == 0) starts_in_warp[own_warp] = seen;
  __syncthreads();
  for (int other = 0; other < own_warp; ++other) range += starts_in_warp[other];

  Hit<Row> hits[kPerLane];
#pragma unroll
  for (int i = 0; i < kPerLane; ++i) {
    hits[i] =
        args.index.hit<Row>(range + later[i], number + first + i * warp::kLanes + warp::lane());
  }
#pragma unroll
  for (int i = 0; i < kPerLane; ++i) {
    const int at = first + i * warp::kLanes;
    if (at < count) store_hits(static_cast<Hit<Row>*>(args.page) + done + at, hits[i], count - at);
  }
}

}  // namespace gbio::detail::selection
