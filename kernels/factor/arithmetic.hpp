// The scalar arithmetic of the factorisations.
//
// The algorithms are written once, for a team of threads. nvcc compiles them for the GPU, and the
// CPU back end runs them with a team of one.
#pragma once

#include <limits>

#include "kernels/factor/job.hpp"

#ifdef __CUDACC__
#define GBIO_STEP __device__ __forceinline__
#define GBIO_UNROLL _Pragma("unroll")
#define GBIO_NO_UNROLL _Pragma("unroll 1")
#define GBIO_UNROLL_TWICE _Pragma("unroll 2")
#else
#define GBIO_STEP inline
#define GBIO_UNROLL
#define GBIO_NO_UNROLL
#define GBIO_UNROLL_TWICE
#endif

namespace gbio::detail::factor {

GBIO_STEP int lesser(int a, int b) { return a < b ? a : b; }

template <class T>
GBIO_STEP T from_real(Real<T> value) {
  if constexpr (kIsComplex<T>) {
    return {value, 0};
  } else {
    return value;
  }
}

template <class T>
GBIO_STEP Real<T> real_part(T value) {
  if constexpr (kIsComplex<T>) {
    return value.re;
  } else {
    return value;
  }
}

template <class T>
GBIO_STEP bool is_real([[maybe_unused]] T value) {
  if constexpr (kIsComplex<T>) {
    return value.im == 0;
  } else {
    return true;
  }
}

template <class T>
GBIO_STEP T conjugated(T value) {
  return conjugate_if(true, value);
}

template <class T>
GBIO_STEP T scaled(T value, Real<T> factor) {
  if constexpr (kIsComplex<T>) {
    return {value.re * factor, value.im * factor};
  } else {
    return value * factor;
  }
}

// c + a * b. nvcc fuses these, and a processor without such an instruction need not emulate it.
template <class T>
GBIO_STEP T plus_product(T c, T a, T b) {
  if constexpr (kIsComplex<T>) {
    return {c.re + a.re * b.re - a.im * b.im, c.im + a.re * b.im + a.im * b.re};
  } else {
    return c + a * b;
  }
}

template <class T>
GBIO_STEP T minus_product(T c, T a, T b) {
  return plus_product(c, -a, b);
}

template <class T>
GBIO_STEP Real<T> squared_modulus(T value) {
  if constexpr (kIsComplex<T>) {
    return value.re * value.re + value.im * value.im;
  } else {
    return value * value;
  }
}

// |re| + |im|, by which LAPACK chooses pivots.
template <class T>
GBIO_STEP Real<T> magnitude_of(T value) {
  if constexpr (kIsComplex<T>) {
    return std::fabs(value.re) + std::fabs(value.im);
  } else {
    return std::fabs(value);
  }
}

// The bits of a magnitude, which order magnitudes as numbers and put NaN above them all.
template <class T>
using Key = std::conditional_t<sizeof(Real<T>) == 4, std::int32_t, std::int64_t>;

template <class T>
GBIO_STEP Key<T> key_of(T value) {
  const Real<T> size = kIsComplex<T> ? magnitude_of(value) : real_part(value);
  return bit_cast<Key<T>>(size) & std::numeric_limits<Key<T>>::max();
}

// The power of two nearest below a magnitude, and its reciprocal. Both are normal numbers.
template <class R>
struct Scale {
  R unit = 1, inverse = 1;

  GBIO_STEP static Scale of(Key<R> key) {
    constexpr int kShift = std::numeric_limits<R>::digits - 1;
    constexpr int kTwiceBias = 2 * (std::numeric_limits<R>::max_exponent - 1);
    const int exponent = lesser(static_cast<int>(key >> kShift), kTwiceBias - 1);
    const Key<R> field = exponent < 1 ? 1 : exponent;
    return {bit_cast<R>(field << kShift), bit_cast<R>((kTwiceBias - field) << kShift)};
  }
};

// 1 / value, for a number that is neither near overflow nor subnormal.
template <class T>
GBIO_STEP T moderate_reciprocal(T value) {
#ifdef __CUDACC__
  // Newton's method from the hardware's estimate, without the branches of a full division.
  if constexpr (std::is_same_v<T, float>) {
    float estimate;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(value));
    return fmaf(fmaf(-value, estimate, 1), estimate, estimate);
  } else if constexpr (std::is_same_v<T, double>) {
    double estimate;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(value));
    const double error = fma(-value, estimate, 1.0);
    estimate = fma(fma(error, error, error), estimate, estimate);
    return fma(fma(-value, estimate, 1.0), estimate, estimate);
  } else
#endif
    return from_real<T>(1) / value;
}

// Division by a pivot as a multiplication. If the pivot is near an end of the range, both numbers
// are first moved away from it.
template <class T>
class Reciprocal {
 public:
  Reciprocal() = default;
  GBIO_STEP explicit Reciprocal(T pivot)
      : shift_(magnitude_of(pivot) < 1 / kLarge ? kUp
               : magnitude_of(pivot) < kLarge   ? 1
                                                : 1 / kUp),
        inverse_(moderate_reciprocal(scaled(pivot, shift_))) {}

  // A pivot of 0 has only zeros below it, which are to stay.
  GBIO_STEP static Reciprocal for_column(T pivot) {
    return Reciprocal{is_zero(pivot) ? from_real<T>(1) : pivot};
  }

  GBIO_STEP T times(T value) const { return scaled(value, shift_) * inverse_; }

 private:
  using R = Real<T>;
  static constexpr R kUp = 2 / std::numeric_limits<R>::epsilon();
  static constexpr R kLarge = std::numeric_limits<R>::max() / kUp;

  R shift_;
  T inverse_;
};

// A square root and its reciprocal.
template <class R>
struct Root {
  R value, inverse;
};

template <class R>
GBIO_STEP Root<R> root_of(R square) {
#ifdef __CUDACC__
  // One Newton step for each makes the roots of perfect squares exact.
  const R estimate = rsqrt(square);
  const R rough = square * estimate;
  const R value = fma(fma(-rough, rough, square), R{0.5} * estimate, rough);
  if constexpr (sizeof(R) == 8) {
    return {value, estimate};
  } else {
    return {value, fma(fma(-value, estimate, R{1}), estimate, estimate)};
  }
#else
  const R value = std::sqrt(square);
  return {value, 1 / value};
#endif
}

// 1 / sqrt(square), for a normal number.
template <class R>
GBIO_STEP R moderate_inverse_root(R square) {
#ifdef __CUDACC__
  // One step of third order from the hardware's estimate, without the branches of `rsqrt`.
  R estimate;
  if constexpr (sizeof(R) == 4) {
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(square));
  } else {
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(square));
  }
  const R error = fma(-square, estimate * estimate, R{1});
  return fma(fma(error, R{0.375}, R{0.5}), error * estimate, estimate);
#else
  return 1 / std::sqrt(square);
#endif
}

// A row that may become the pivot. Of equal magnitudes the first wins.
template <class K>
struct Candidate {
  K key = -1;
  int row = 0;

  // Rows must be offered in ascending order.
  GBIO_STEP void consider(K other_key, int other_row) {
    if (other_key > key) *this = {other_key, other_row};
  }
  GBIO_STEP bool beats(const Candidate& other) const {
    // Short circuits would become branches.
    return (key > other.key) | ((key == other.key) & (row < other.row));
  }
};

}  // namespace gbio::detail::factor
