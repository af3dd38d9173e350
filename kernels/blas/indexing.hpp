// How the kernels and the CPU back end find the elements of their operands.
#pragma once

#include <cstdint>

#include "kernels/common/divisor.hpp"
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

// A number from the host, ready for any type.
struct HostValue {
  Complex<double> as_double;
  Complex<float> as_float;

  static HostValue of(const AnyScalar& scalar) {
    const double re = scalar.value.real(), im = scalar.value.imag();
    return {{re, im}, {static_cast<float>(re), static_cast<float>(im)}};
  }

  template <class W>
  GBIO_INLINE W value() const {
    if constexpr (std::is_same_v<W, float>) return as_float.re;
    if constexpr (std::is_same_v<W, double>) return as_double.re;
    if constexpr (std::is_same_v<W, Complex<float>>) return as_float;
    if constexpr (std::is_same_v<W, Complex<double>>) return as_double;
  }
};

// A scalar argument of any type.
struct Coefficient : HostValue {
  Strided memory;  // Its origin is null for a value from the host.

  template <class W>
  GBIO_INLINE W at(const Index& index) const {
    return memory.origin != nullptr ? *memory.at<W>(index) : value<W>();
  }
};

}  // namespace gbio::detail::blas
