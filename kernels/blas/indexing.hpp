// How the kernels and the CPU back end find the elements of their operands.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/common/number.hpp"

namespace gbio::detail::blas {

// The bytes of a wide access.
constexpr int kPackBytes = 16;

// One value for each of the three axes of a problem.
template <class Integer>
struct Axes {
  Integer entry, row, item;
};
using Index = Axes<std::int64_t>;

// An operand as a function of the three axes. It does not vary along an axis whose step is 0.
struct Strided {
  void* origin;  // The element at index (0, 0, 0).
  Index step;

  template <class T>
  GBIO_INLINE T* at(const Index& index) const {
    return static_cast<T*>(origin) +
           (index.entry * step.entry + index.row * step.row + index.item * step.item);
  }
};

// A scalar argument of any type.
struct Coefficient {
  Strided memory;  // Its origin is null for a value from the host.
  Complex<double> as_double;
  Complex<float> as_float;

  template <class W>
  GBIO_INLINE W at(const Index& index) const {
    return memory.origin != nullptr ? *memory.at<W>(index) : value<W>();
  }

  template <class W>
  GBIO_INLINE W value() const {
    if constexpr (std::is_same_v<W, float>) return as_float.re;
    if constexpr (std::is_same_v<W, double>) return as_double.re;
    if constexpr (std::is_same_v<W, Complex<float>>) return as_float;
    if constexpr (std::is_same_v<W, Complex<double>>) return as_double;
  }
};

// Divides numbers below 2^63 by a multiplication with the rounded-up reciprocal, which is exact.
class Divisor {
 public:
  struct Result {
    std::int64_t quotient, remainder;
  };

  Divisor() = default;
  explicit Divisor(std::int64_t divisor)
      : value_(divisor), shift_(std::bit_width(static_cast<std::uint64_t>(divisor - 1))) {
    if ((divisor & (divisor - 1)) == 0) return;
    reciprocal_ = static_cast<std::uint64_t>((__uint128_t{1} << (63 + shift_)) / divisor + 1);
  }

  GBIO_INLINE std::int64_t value() const { return value_; }

  GBIO_INLINE Result divide(std::int64_t number) const {
    const std::uint64_t doubled = static_cast<std::uint64_t>(number) * 2;
#ifdef __CUDA_ARCH__
    const std::uint64_t high = __umul64hi(doubled, reciprocal_);
#else
    const auto high = static_cast<std::uint64_t>((__uint128_t{doubled} * reciprocal_) >> 64);
#endif
    const auto quotient = static_cast<std::int64_t>(high >> shift_);
    return {quotient, number - quotient * value_};
  }

 private:
  std::int64_t value_ = 1;
  std::uint64_t reciprocal_ = std::uint64_t{1} << 63;
  int shift_ = 0;
};

}  // namespace gbio::detail::blas
