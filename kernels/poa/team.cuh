// The warps that work on one window at a time: a whole block, or a single warp.
//
// The instruction cache limits the kernel's speed. Hence loops are not unrolled unless that pays,
// and each step loads the places of its arrays from shared memory rather than working them out.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/poa/job.hpp"

namespace gbio::detail::poa {

using warp::kLanes;
constexpr int kLaneBits = 5;

// Like warp::sync. After it, ptxas also trusts the lanes to be together, and so spares the
// collectives that follow their checks for divergence, which would be a sixth of the kernel's code.
// Any instruction that is `aligned` earns that trust, and ptxas drops this one as unused.
GBIO_DEVICE void converge() {
#ifdef __CUDACC__
  asm volatile("{ .reg .b32 t; movmatrix.sync.aligned.m8n8.trans.b16 t, %0; }" ::"r"(0) : "memory");
#endif
  warp::sync();
}

// Keeps the compiler from working a pointer's parts into each address that is made from it.
template <class T>
GBIO_DEVICE T* in_one_piece(T* pointer) {
#ifdef __CUDACC__
  asm("" : "+l"(pointer));
#endif
  return pointer;
}

struct SharedPart {
  int address;
  int bytes;
};

struct Team {
  const Input& input;
  const Output& output;
  const TraceOutput& trace;
  const Settings& settings;
  const Capacity& capacity;
  std::byte* const memory;

  // The shuffles tell the compiler that a warp's lanes agree, and make it keep the values.
  int warps = settings.warps;
  int warp_in_block = warp::from(static_cast<int>(threadIdx.x / kLanes), 0);
  int warp = warps == 1 ? 0 : warp_in_block;
  int index_in_block = warp_in_block - warp;
  int index = static_cast<int>(blockIdx.x) * settings.teams + index_in_block;
  Scratch& scratch = *reinterpret_cast<Scratch*>(dynamic_shared<char>() +
                                                 index_in_block * settings.team_shared_bytes);
  int shared = warp::from(shared_address(&scratch), 0);

  // `scratch` can be read once the team has synchronised.
  GBIO_DEVICE explicit Team(const Job& job)
      : input(job.input),
        output(job.output),
        trace(job.trace),
        settings(job.settings),
        capacity(job.capacity),
        memory(job.memory) {
    constexpr int kOffsets = sizeof(Scratch) / sizeof(std::size_t);
    static_assert(kOffsets <= kLanes);
    if (!leads() || warp::lane() >= kOffsets) return;
    reinterpret_cast<std::size_t*>(&scratch)[warp::lane()] =
        reinterpret_cast<const std::size_t*>(&job.scratch)[warp::lane()] + index * job.team_bytes;
  }

  GBIO_DEVICE bool leads() const { return warp == 0; }
  GBIO_DEVICE void sync() const { warps == 1 ? converge() : __syncthreads(); }

  // This warp's plans and ring. Outside a fill, they are free for the step at hand.
  GBIO_DEVICE SharedPart own_shared(Recurrence recurrence) const {
    return {shared + shared_bytes(recurrence, warp, settings.ring_bytes),
            plans_bytes(recurrence) + settings.ring_bytes};
  }

  template <class T>
  GBIO_DEVICE T* at(Offset<T> offset) const {
    return reinterpret_cast<T*>(memory + offset.bytes);
  }
  // This team's array.
  template <class T>
  GBIO_DEVICE T* mine(Offset<T> Scratch::*array) const {
    return at(scratch.*array);
  }
};

// Calls `action` for each index from `begin` up to `end`, a lane each.
template <class Action>
GBIO_DEVICE void for_each_index(int begin, int end, const Action& action) {
#pragma unroll 1
  for (int at = begin + warp::lane(); at < end; at += kLanes) action(at);
}

// Counts, over successive chunks, the lanes before this one that say yes.
struct Tally {
  int total = 0;

  GBIO_DEVICE int before(unsigned votes) {
    const int count = total + warp::count_below(votes);
    total += __popc(votes);
    return count;
  }
};

// The windows in flight far exceed the L2 cache, so each step asks for what it will soon read.
GBIO_DEVICE void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDACC__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
#endif
}
// These fetch up to 1 KiB of an array, in sectors of 32 bytes.
template <class T>
GBIO_DEVICE void prefetch_before(const T* array, int index) {
  prefetch(array + max(index - warp::lane() * static_cast<int>(32 / sizeof(T)), 0));
}
template <class T>
GBIO_DEVICE void prefetch_after(const T* array, int index, int last) {
  prefetch(array + min(index + warp::lane() * static_cast<int>(32 / sizeof(T)), last));
}

// A set of rows, ids or edges in scratch memory.
struct Bitmap {
  unsigned* words;

  GBIO_DEVICE Bitmap(const Team& team, int which) : words(team.at(team.scratch.bitmaps[which])) {}
  GBIO_DEVICE explicit Bitmap(unsigned* place) : words(place) {}

  // They come in groups of four.
  static GBIO_DEVICE int words_for(int last_bit) { return 4 * ((last_bit >> 7) + 1); }

  GBIO_DEVICE void clear(int last) const {
    for_each_index(0, words_for(last) / 4,
                   [&](int at) { reinterpret_cast<uint4*>(words)[at] = {}; });
  }
  GBIO_DEVICE void insert(int bit) const { atomicOr(words + (bit >> 5), 1U << (bit & 31)); }
  GBIO_DEVICE bool has(int bit) const { return (words[bit >> 5] >> (bit & 31) & 1) != 0; }
};

}  // namespace gbio::detail::poa
