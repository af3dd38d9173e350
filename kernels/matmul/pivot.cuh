// Dividing many numbers by one pivot, with the bits of a plain division in a part of its time.
#pragma once

#include "kernels/common/device.cuh"
#include "kernels/common/number.hpp"

namespace gbio::detail::level3 {

// Whether neither the quotient of two such numbers nor its remainder can overflow or underflow.
template <class T>
GBIO_DEVICE bool is_moderate(T value) {
  constexpr T kLimit = static_cast<T>(sizeof(T) == 4 ? 0x1p60 : 0x1p480);
  return std::fabs(value) < kLimit && std::fabs(value) > 1 / kLimit;
}
template <class R>
GBIO_DEVICE bool is_moderate(Complex<R> value) {
  return is_moderate(std::fabs(value.re) + std::fabs(value.im));
}

// Takes the steps of a division that depend on the divisor alone, and returns what they give: the
// reciprocal, or 0 if that is of no use. For a complex one they are those of operator/: the pivot
// becomes its scale and whether its parts are swapped, and their ratio comes before the reciprocal.
template <class T>
GBIO_DEVICE T prepare_pivot(T& pivot, bool conjugate) {
  if constexpr (kIsComplex<T>) {
    T divisor = conjugate_if(conjugate, pivot);
    const bool swaps = std::fabs(divisor.re) < std::fabs(divisor.im);
    if (swaps) divisor = {divisor.im, -divisor.re};
    const Real<T> ratio = divisor.im / divisor.re;
    pivot = {std::fma(divisor.im, ratio, divisor.re), static_cast<Real<T>>(swaps)};
    return {ratio, prepare_pivot(pivot.re, false)};
  } else {
    return is_moderate(pivot) ? 1 / pivot : 0;
  }
}

// A product with the rounded reciprocal, corrected once by the remainder, is the correctly rounded
// quotient of moderate real numbers, and close to that of complex ones.
template <class T>
GBIO_DEVICE T moderate_quotient(T value, T divisor, T reciprocal) {
  const T near = value * reciprocal;
  return multiply_add(multiply_add(-divisor, near, value), reciprocal, near);
}

template <class T>
GBIO_DEVICE T divide_by_pivot(T value, T pivot, T prepared) {
  if constexpr (kIsComplex<T>) {
    if (pivot.im != 0) value = {value.im, -value.re};
    value = {std::fma(value.im, prepared.re, value.re), std::fma(-value.re, prepared.re, value.im)};
    const T quick{moderate_quotient(value.re, pivot.re, prepared.im),
                  moderate_quotient(value.im, pivot.re, prepared.im)};
    if (prepared.im != 0 && is_moderate(value.re) && is_moderate(value.im)) return quick;
    return {value.re / pivot.re, value.im / pivot.re};
  } else {
    const T quick = moderate_quotient(value, pivot, prepared);
    if (prepared != 0 && is_moderate(value)) return quick;
    return value / pivot;
  }
}

}  // namespace gbio::detail::level3
