/// @file
/// 16-bit floating-point storage types, with the layout of CUDA's `__half` and `__nv_bfloat16`.
///
/// They convert to `float` exactly, and from it by rounding to nearest, ties to even. Arithmetic on
/// them happens in `float`.
#pragma once

#include <cstdint>
#include <cstring>

#include "gbio/span.hpp"

namespace gbio {

namespace detail {

template <class To, class From>
GBIO_HOST_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

/// `bits` without its lowest `dropped` bits, rounded to nearest, ties to even.
GBIO_HOST_DEVICE constexpr std::uint32_t round_off(std::uint32_t bits, std::uint32_t dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

}  // namespace detail

/// IEEE 754 binary16: 5 bits of exponent and 10 of fraction.
struct half {
  std::uint16_t bits;

  half() = default;

  GBIO_HOST_DEVICE explicit half(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto all = detail::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = all & 0x7FFFFFFF;
    const std::uint32_t exponent = size >> 23;
    std::uint32_t rounded = 0;
    if (size > 0x7F800000) {
      rounded = 0x7FFF;  // NaN
    } else if (exponent > 127 + 15) {
      rounded = 0x7C00;  // Infinity
    } else if (exponent >= 127 - 14) {
      rounded = detail::round_off(size - ((127 - 15) << 23), 13);
    } else if (exponent >= 127 - 25) {
      rounded = detail::round_off((size & 0x7FFFFF) | 0x800000, 126 - exponent);  // Subnormal
    }
    bits = static_cast<std::uint16_t>(((all >> 16) & 0x8000) | rounded);
#endif
  }

  GBIO_HOST_DEVICE operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const std::uint32_t size = bits & 0x7FFFU;
    const std::uint32_t rebias = size >= 0x7C00 ? 255 - 31 : 127 - 15;
    const float value = size < 0x400 ? static_cast<float>(size) * 0x1p-24F
                                     : detail::bit_cast<float>((size << 13) + (rebias << 23));
    return (bits & 0x8000) != 0 ? -value : value;
#endif
  }
};

/// The upper half of a `float`: 8 bits of exponent and 7 of fraction.
struct bfloat16 {
  std::uint16_t bits;

  bfloat16() = default;

  GBIO_HOST_DEVICE explicit bfloat16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto all = detail::bit_cast<std::uint32_t>(value);
    const bool is_nan = (all & 0x7FFFFFFF) > 0x7F800000;
    bits = static_cast<std::uint16_t>(is_nan ? 0x7FFF : detail::round_off(all, 16));
#endif
  }

  GBIO_HOST_DEVICE operator float() const {
    return detail::bit_cast<float>(std::uint32_t{bits} << 16);
  }
};

}  // namespace gbio
