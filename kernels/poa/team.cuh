// The warps of a block, which share one window.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/poa/job.hpp"

namespace gbio::detail::poa {

using warp::kLanes;

// This block's array.
template <class T>
GBIO_DEVICE T* mine(const Job& job, const PerBlock<T>& array) {
  std::byte* block = job.scratch.memory + blockIdx.x * job.scratch.block_bytes;
  return reinterpret_cast<T*>(block + array.offset);
}
template <class T>
GBIO_DEVICE T* mine(const Job& job, const Sized<T>& array, int part) {
  return mine(job, array) + part * array.count;
}

// A set of rows, ids or edges in scratch memory.
struct Bitmap {
  unsigned* words;

  GBIO_DEVICE Bitmap(const Job& job, int which) : words(mine(job, job.scratch.bitmaps, which)) {}

  // Clears the bits up to `last`, and those in the same group of four words.
  GBIO_DEVICE void clear(int last) const {
    for (int at = warp::lane(); at <= (last / kLanes | 3); at += kLanes) words[at] = 0;
  }
  GBIO_DEVICE void insert(int bit) const { atomicOr(words + (bit >> 5), 1U << (bit & 31)); }
  GBIO_DEVICE bool has(int bit) const { return (words[bit >> 5] >> (bit & 31) & 1) != 0; }
};

// All warps fill the matrix. The first one alone does the steps on the graph.
struct Team {
  // The shuffle lets the compiler see that a warp's lanes agree on its index.
  int member = warp::from(static_cast<int>(threadIdx.x / kLanes), 0);
  int size = static_cast<int>(blockDim.x / kLanes);

  GBIO_DEVICE bool leads() const { return member == 0; }
};

}  // namespace gbio::detail::poa
