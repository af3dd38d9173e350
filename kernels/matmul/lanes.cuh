// Passing values between the lanes of a warp.
#pragma once

#include "kernels/common/number.hpp"
#include "kernels/common/warp.cuh"

namespace gbio::detail::level3 {

template <class T>
GBIO_DEVICE T from_lane(T value, int lane) {
  if constexpr (kIsComplex<T>) {
    return {warp::from(value.re, lane), warp::from(value.im, lane)};
  } else {
    return warp::from(value, lane);
  }
}

// Tells the compiler that all lanes have this value. It then keeps one copy for the warp, and adds
// that to their addresses for nothing. All lanes must call it.
GBIO_DEVICE int uniform(int value) { return warp::from(value, 0); }

GBIO_DEVICE int warp_in_block() { return uniform(static_cast<int>(threadIdx.x / warp::kLanes)); }

}  // namespace gbio::detail::level3
