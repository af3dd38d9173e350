// Steps that a warp takes together on a tile of 32 reads.
#pragma once

#include <cstring>

#include "kernels/common/warp.cuh"
#include "kernels/select/kernels.hpp"

namespace gbio::detail::selection {

GBIO_DEVICE std::int64_t thread_number() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

template <class T>
GBIO_DEVICE T sum_up_to_lane(T value) {
  return warp::inclusive_scan(value, [](T a, T b) { return a + b; });
}

template <class T>
GBIO_DEVICE T sum_of_lanes(T value) {
  return warp::reduce(value, [](T a, T b) { return a + b; });
}

// Where each lane has a run of items and `end` is the end of its own: the lane that has `item`.
template <class T>
GBIO_DEVICE int owner_of(T item, T end) {
  int owner = 0;
#pragma unroll
  for (int half = warp::kLanes / 2; half > 0; half /= 2) {
    if (warp::from(end, owner + half - 1) <= item) owner += half;
  }
  return owner;
}

// Writes the hits of the first `count` lanes to consecutive places. They pass through shared
// memory, since stores of one field each would fill no memory sector.
template <class Row>
GBIO_DEVICE void store_hits(Hit<Row>* out, const Hit<Row>& hit, int count) {
  constexpr int kWords = sizeof(Hit<Row>) / 4;
  __shared__ std::uint32_t staging[kThreads * kWords];
  const int lane = warp::lane();
  std::uint32_t* staged = staging + (threadIdx.x - lane) * kWords;
  std::uint32_t words[kWords];
  memcpy(words, &hit, sizeof hit);
#pragma unroll
  for (int word = 0; word < kWords; ++word) staged[lane * kWords + word] = words[word];
  warp::sync();
#pragma unroll
  for (int word = 0; word < kWords; ++word) {
    const int at = word * warp::kLanes + lane;
    if (at < count * kWords) reinterpret_cast<std::uint32_t*>(out)[at] = staged[at];
  }
  warp::sync();
}

}  // namespace gbio::detail::selection
