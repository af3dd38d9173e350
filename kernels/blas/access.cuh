// What the kernels of both families share: their place in the grid, and wide or narrow accesses.
#pragma once

#include "kernels/blas/indexing.hpp"
#include "kernels/common/pack.cuh"

namespace gbio::detail::blas {

// Grid y takes over where x runs out, so the last blocks may lie past the work.
GBIO_DEVICE std::int64_t block_number() {
  return std::int64_t{blockIdx.y} * gridDim.x + blockIdx.x;
}

// An aligned pack of 16 bytes, or a single element at any address.
template <class T, bool kWide>
struct Access {
  static constexpr int kCount = kWide ? kPackBytes / sizeof(T) : 1;
  using Items = Pack<T, kCount>;

  static GBIO_DEVICE Items load(const T* from) {
    if constexpr (kWide) {
      const uint4 word = *reinterpret_cast<const uint4*>(from);
      return bit_cast<Items>(word);
    } else {
      return {{*from}};
    }
  }

  static GBIO_DEVICE void store(T* to, const Items& items) {
    if constexpr (kWide) {
      *reinterpret_cast<uint4*>(to) = bit_cast<uint4>(items);
    } else {
      *to = items[0];
    }
  }

  // Items as they were loaded. Taking 16-bit ones apart would wait for the load.
  using Held = std::conditional_t<kWide, uint4, Items>;

  // These move the first `count` elements alone.
  static GBIO_DEVICE Held load(const T* from, int count) {
    if constexpr (kWide) {
      if (count == kCount) return *reinterpret_cast<const uint4*>(from);
    }
    Items items{};
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (i == 0 || (i < count && i + 1 < kCount)) items[i] = from[i];
    }
    return bit_cast<Held>(items);
  }

  static GBIO_DEVICE void store(T* to, const Held& held, int count) {
    const auto items = bit_cast<Items>(held);
    if (count == kCount) return store(to, items);
#pragma unroll
    for (int i = 0; i + 1 < kCount; ++i) {
      if (i < count) to[i] = items[i];
    }
  }
};

}  // namespace gbio::detail::blas
