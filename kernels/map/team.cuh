// A warp as the team of team.hpp.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/map/team.hpp"

namespace gbio::detail::map {

struct WarpTeam {
  static constexpr int kLanes = warp::kLanes;

  static GBIO_DEVICE int lane() { return warp::lane(); }
  static GBIO_DEVICE void sync() { warp::sync(); }
  // A lone warp that walks through a large read would otherwise wait for memory at every step.
  static GBIO_DEVICE void prefetch([[maybe_unused]] const void* global) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(global)));
#endif
  }
  static GBIO_DEVICE unsigned ballot(bool vote) { return warp::ballot(vote); }
  static GBIO_DEVICE int count(unsigned mask) { return __popc(mask); }
  static GBIO_DEVICE int count_below(unsigned mask) { return warp::count_below(mask); }
  static GBIO_DEVICE int first_lane(unsigned mask) { return warp::first_lane(mask); }
  static GBIO_DEVICE int last_lane(unsigned mask) { return 31 - __clz(static_cast<int>(mask)); }
  static GBIO_DEVICE void add(int* word, int amount) { atomicAdd(word, amount); }
  template <class T>
  static GBIO_DEVICE T from(T value, int source) {
    return warp::from(value, source);
  }
  template <class T>
  static GBIO_DEVICE T sum(T value) {
    return warp::reduce(value, [](T a, T b) { return a + b; });
  }
  template <class T>
  static GBIO_DEVICE T inclusive_sum(T value) {
    return warp::inclusive_scan(value, [](T a, T b) { return a + b; });
  }
  static GBIO_DEVICE int inclusive_maximum(int value) {
    return warp::inclusive_scan(value, [](int a, int b) { return max(a, b); });
  }
};

GBIO_DEVICE std::int64_t thread_in_grid() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
GBIO_DEVICE std::int64_t warp_in_grid() { return thread_in_grid() / warp::kLanes; }
GBIO_DEVICE int warp_in_block() { return static_cast<int>(threadIdx.x) / warp::kLanes; }

}  // namespace gbio::detail::map
