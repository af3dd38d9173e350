// Several adjacent elements that move as one access of up to 16 bytes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "gbio/half.hpp"
#include "kernels/common/device.cuh"

namespace gbio::detail {

constexpr int kWidestAccess = 16;

template <class T, int kCount>
struct Pack {
  T items[kCount];

  GBIO_DEVICE T& operator[](int index) { return items[index]; }
  GBIO_DEVICE const T& operator[](int index) const { return items[index]; }
};

// The type that the hardware moves in one access of kBytes.
template <int kBytes>
using Word = std::conditional_t<
    kBytes == 16, uint4,
    std::conditional_t<
        kBytes == 8, uint2,
        std::conditional_t<kBytes == 4, std::uint32_t,
                           std::conditional_t<kBytes == 2, std::uint16_t, std::uint8_t>>>>;

// The address must be a multiple of the pack's size, unless the pack is a single element.
template <int kCount, class T>
GBIO_DEVICE Pack<T, kCount> load_pack(const T* from) {
  if constexpr (kCount == 1) {
    return {{*from}};
  } else {
    const auto word = *reinterpret_cast<const Word<kCount * sizeof(T)>*>(from);
    return bit_cast<Pack<T, kCount>>(word);
  }
}

template <class T, int kCount>
GBIO_DEVICE void store_pack(T* to, const Pack<T, kCount>& pack) {
  if constexpr (kCount == 1) {
    *to = pack[0];
  } else {
    using Access = Word<kCount * sizeof(T)>;
    *reinterpret_cast<Access*>(to) = bit_cast<Access>(pack);
  }
}

}  // namespace gbio::detail
