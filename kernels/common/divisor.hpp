// Division by a number that the host knows, as one multiplication with its rounded-up reciprocal.
#pragma once

#include <bit>
#include <cstdint>

#include "gbio/span.hpp"

namespace gbio::detail {

// Exact while dividend * value < 2^31.
template <class Integer>
struct NarrowDivisor {
  Integer value;
  std::uint32_t reciprocal;

  static constexpr NarrowDivisor of(Integer value) { return {value, (1U << 31) / value + 1}; }

  GBIO_HOST_DEVICE Integer quotient(Integer dividend) const {
#ifdef __CUDA_ARCH__
    return static_cast<Integer>(__umulhi(2 * dividend, reciprocal));
#else
    return static_cast<Integer>(std::uint64_t{2U * dividend} * reciprocal >> 32);
#endif
  }
};
using Divisor = NarrowDivisor<int>;
using UnsignedDivisor = NarrowDivisor<unsigned>;

// Exact for every number below 2^63.
class WideDivisor {
 public:
  struct Result {
    std::int64_t quotient, remainder;
  };

  WideDivisor() = default;
  explicit WideDivisor(std::int64_t divisor)
      : value_(divisor), shift_(std::bit_width(static_cast<std::uint64_t>(divisor - 1))) {
    if ((divisor & (divisor - 1)) == 0) return;
    reciprocal_ = static_cast<std::uint64_t>((__uint128_t{1} << (63 + shift_)) / divisor + 1);
  }

  GBIO_HOST_DEVICE std::int64_t value() const { return value_; }

  GBIO_HOST_DEVICE Result divide(std::int64_t number) const {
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

}  // namespace gbio::detail
