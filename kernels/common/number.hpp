// Arithmetic on the six number types, for kernels and for the CPU back ends.
//
// Elements are stored as T, widened to Wide<T> for arithmetic, and narrowed once at the end.
// std::complex is for callers alone: here it is Complex, of the same layout.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "gbio/detail/operand.hpp"

#define GBIO_INLINE GBIO_HOST_DEVICE inline

namespace gbio::detail {

// Aligned like R alone, since callers' pointers promise no more.
template <class R>
struct Complex {
  R re, im;

  friend GBIO_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend GBIO_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend GBIO_INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend GBIO_INLINE Complex operator*(Complex a, Complex b) {
    return {std::fma(a.re, b.re, -(a.im * b.im)), std::fma(a.re, b.im, a.im * b.re)};
  }
  // Smith's method, which does not square the divisor.
  friend GBIO_INLINE Complex operator/(Complex a, Complex b) {
    if (std::fabs(b.re) < std::fabs(b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const R ratio = b.im / b.re;
    const R scale = std::fma(b.im, ratio, b.re);
    return {std::fma(a.im, ratio, a.re) / scale, std::fma(-a.re, ratio, a.im) / scale};
  }
};

template <class T>
constexpr bool kIsComplex = std::is_same_v<T, Complex<float>> || std::is_same_v<T, Complex<double>>;

// The type of sums and scalars.
template <class T>
using Wide = std::conditional_t<sizeof(T) == 2, float, T>;

// The type of the parts of a complex T, else T.
template <class T>
using Real = std::conditional_t<std::is_same_v<T, Complex<float>>, float,
                                std::conditional_t<std::is_same_v<T, Complex<double>>, double, T>>;

template <class T>
GBIO_INLINE Wide<T> widen(T value) {
  return value;
}
template <class T>
GBIO_INLINE T narrow(Wide<T> value) {
  return T(value);
}

// a * b + c, fused.
template <class W>
GBIO_INLINE W multiply_add(W a, W b, W c) {
  if constexpr (kIsComplex<W>) {
    return {std::fma(a.re, b.re, std::fma(-a.im, b.im, c.re)),
            std::fma(a.re, b.im, std::fma(a.im, b.re, c.im))};
  } else {
    return std::fma(a, b, c);
  }
}

template <class W>
GBIO_INLINE W conjugate_if(bool conjugate, W value) {
  if constexpr (kIsComplex<W>) value.im = conjugate ? -value.im : value.im;
  return value;
}

// True for -0 too.
template <class W>
GBIO_INLINE bool is_zero(W value) {
  if constexpr (kIsComplex<W>) {
    return value.re == 0 && value.im == 0;
  } else {
    return value == 0;
  }
}

// Whether a product with `factor` must be skipped. A complex 1 would multiply each part of its
// operand by 0 too, and so turn an infinity into NaN.
template <class W>
GBIO_INLINE bool is_complex_one(W factor) {
  if constexpr (kIsComplex<W>) {
    return factor.re == 1 && factor.im == 0;
  } else {
    return false;
  }
}

template <class W>
GBIO_INLINE W scaled(W factor, W value) {
  return is_complex_one(factor) ? value : factor * value;
}

// A scalar argument as a kernel takes it.
template <class W>
struct Factor {
  W value;
  const W* pointer;  // Null for a value from the host.
  std::int64_t stride;

  GBIO_INLINE W operator[](std::int64_t entry) const {
    return pointer != nullptr ? pointer[entry * stride] : value;
  }
};

template <class W>
Factor<W> factor_of(const AnyScalar& scalar) {
  Factor<W> factor{{}, static_cast<const W*>(scalar.pointer), scalar.stride};
  const auto re = static_cast<Real<W>>(scalar.value.real());
  if constexpr (kIsComplex<W>) {
    factor.value = {re, static_cast<Real<W>>(scalar.value.imag())};
  } else {
    factor.value = re;
  }
  return factor;
}

// The typed views of operands.
template <class T>
VectorBatch<T> view_of(const AnyVector& vector) {
  return {static_cast<T*>(vector.data), vector.layout};
}
template <class T>
MatrixBatch<T> view_of(const AnyMatrix& matrix) {
  return {static_cast<T*>(matrix.data), matrix.layout};
}

// Calls body(T{}) with the storage type that `type` names.
template <class Body>
decltype(auto) with_type(NumberType type, const Body& body) {
  switch (type) {
    case NumberType::f32:
      return body(float{});
    case NumberType::f64:
      return body(double{});
    case NumberType::c32:
      return body(Complex<float>{});
    case NumberType::c64:
      return body(Complex<double>{});
    case NumberType::f16:
      return body(half{});
    case NumberType::bf16:
      break;
  }
  return body(bfloat16{});
}

}  // namespace gbio::detail
