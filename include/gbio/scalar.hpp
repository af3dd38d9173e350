/// @file
/// The number types of the BLAS routines, and their scalar arguments.
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "gbio/half.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names.
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace gbio {

namespace detail {

enum class NumberType { f32, f64, c32, c64, f16, bf16 };

template <NumberType kType, class S, class R>
struct NumberTraitsOf {
  static constexpr NumberType type = kType;
  using Scalar = S;
  using Real = R;
};

/// Whether `T` is the complex type of `Real` from the standard library, libcu++ or Thrust.
template <class T, class Real, class = void>
constexpr bool kIsComplexOf = false;
template <class T, class Real>
constexpr bool kIsComplexOf<
    T, Real, std::void_t<typename T::value_type, decltype(std::declval<const T&>().imag())>> =
    std::is_same_v<typename T::value_type, Real> && sizeof(T) == 2 * sizeof(Real);

/// The base keeps the assertion from being followed by other errors.
template <class T, class = void>
struct NumberTraits : NumberTraitsOf<NumberType::f32, float, float> {
  static_assert(sizeof(T) == 0,
                "gbio: elements must be float, double, a complex type of these, half or bfloat16");
};
template <>
struct NumberTraits<float> : NumberTraitsOf<NumberType::f32, float, float> {};
template <>
struct NumberTraits<double> : NumberTraitsOf<NumberType::f64, double, double> {};
template <class T>
struct NumberTraits<T, std::enable_if_t<kIsComplexOf<T, float>>>
    : NumberTraitsOf<NumberType::c32, T, float> {};
template <class T>
struct NumberTraits<T, std::enable_if_t<kIsComplexOf<T, double>>>
    : NumberTraitsOf<NumberType::c64, T, double> {};
template <>
struct NumberTraits<::__half> : NumberTraitsOf<NumberType::f16, float, ::__half> {};
template <>
struct NumberTraits<::__nv_bfloat16> : NumberTraitsOf<NumberType::bf16, float, ::__nv_bfloat16> {};
template <>
struct NumberTraits<half> : NumberTraitsOf<NumberType::f16, float, half> {};
template <>
struct NumberTraits<bfloat16> : NumberTraitsOf<NumberType::bf16, float, bfloat16> {};

}  // namespace detail

/// The type of the scalars and sums that go with elements of type `T`: `float` for `half` and
/// `bfloat16`, else `T`.
template <class T>
using ScalarOf = typename detail::NumberTraits<T>::Scalar;

/// The type of a norm: that of the real part of a complex `T`, else `T`.
template <class T>
using RealOf = typename detail::NumberTraits<T>::Real;

/// A factor such as alpha or beta: a value from the host, or values in the back end's memory.
template <class S>
class Scalar {
 public:
  /// One value for the whole batch, copied at the call.
  template <class Value, class = std::enable_if_t<std::is_convertible_v<Value, S>>>
  Scalar(const Value& value) : value_(static_cast<S>(value)) {}

  /// One value for the whole batch, read from the back end's memory when the work executes.
  static Scalar shared(const S* pointer) { return {pointer, 0}; }
  /// Entry `b` takes `pointer[b * stride]`, read when the work executes.
  static Scalar per_entry(const S* pointer, std::int64_t stride = 1) { return {pointer, stride}; }

  /// Whether it is read through `pointer()` rather than being `value()`.
  bool in_memory() const { return in_memory_; }
  S value() const { return value_; }
  const S* pointer() const { return pointer_; }
  std::int64_t stride() const { return stride_; }

 private:
  Scalar(const S* pointer, std::int64_t stride)
      : pointer_(pointer), stride_(stride), in_memory_(true) {}

  S value_{};
  const S* pointer_ = nullptr;
  std::int64_t stride_ = 0;
  bool in_memory_ = false;
};

}  // namespace gbio
