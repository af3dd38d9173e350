// Collectives of a whole warp. All 32 lanes must reach each of them together.
#pragma once

#include "kernels/common/device.cuh"

namespace gbio::detail::warp {

constexpr int kLanes = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFFU;

// Assumes that blockDim.x is a multiple of 32.
GBIO_DEVICE int lane() { return static_cast<int>(threadIdx.x % kLanes); }

// Orders the lanes' memory accesses, which the other collectives do not.
GBIO_DEVICE void sync() { __syncwarp(); }

template <class T>
GBIO_DEVICE T from(T value, int source) {
  return __shfl_sync(kAllLanes, value, source);
}

// The lowest `distance` lanes keep their own value.
template <class T>
GBIO_DEVICE T from_below(T value, int distance) {
  return __shfl_up_sync(kAllLanes, value, distance);
}

// The highest `distance` lanes keep their own value.
template <class T>
GBIO_DEVICE T from_above(T value, int distance) {
  return __shfl_down_sync(kAllLanes, value, distance);
}

template <class T>
GBIO_DEVICE T from_xor(T value, int lane_mask) {
  return __shfl_xor_sync(kAllLanes, value, lane_mask);
}

GBIO_DEVICE unsigned ballot(bool vote) { return __ballot_sync(kAllLanes, vote); }
GBIO_DEVICE bool any(bool vote) { return __any_sync(kAllLanes, vote) != 0; }

// How many lanes below this one are in `mask`.
GBIO_DEVICE int count_below(unsigned mask) { return __popc(mask & ((1U << lane()) - 1)); }

// The lowest lane in `mask`, or -1.
GBIO_DEVICE int first_lane(unsigned mask) { return __ffs(static_cast<int>(mask)) - 1; }

// Combines the values of all lanes, and gives every lane the result.
template <class T, class Combine>
GBIO_DEVICE T reduce(T value, Combine combine) {
#pragma unroll
  for (int mask = kLanes / 2; mask > 0; mask /= 2) value = combine(value, from_xor(value, mask));
  return value;
}

// Combines the values of this lane and all below it.
template <class T, class Combine>
GBIO_DEVICE T inclusive_scan(T value, Combine combine) {
#pragma unroll
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const T below = from_below(value, distance);
    if (lane() >= distance) value = combine(below, value);
  }
  return value;
}

GBIO_DEVICE int maximum(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kAllLanes, value);
#else
  return reduce(value, [](int a, int b) { return a > b ? a : b; });
#endif
}

GBIO_DEVICE int minimum(int value) { return ~maximum(~value); }

GBIO_DEVICE int sum(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
  return reduce(value, [](int a, int b) { return a + b; });
#endif
}

// The bits that any lane has.
GBIO_DEVICE unsigned unite(unsigned bits) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(kAllLanes, bits);
#else
  return reduce(bits, [](unsigned a, unsigned b) { return a | b; });
#endif
}

}  // namespace gbio::detail::warp
