// Arrays from DLPack as the views that the routines take.
#pragma once

#include <nanobind/ndarray.h>

#include <algorithm>
#include <complex>
#include <type_traits>

#include "gbio/batch.hpp"
#include "gbio/half.hpp"
#include "gbio/scalar.hpp"
#include "host/python/bindings.hpp"
#include "host/runtime/message.hpp"

namespace gbio::python {

using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;

template <class T>
constexpr nb::dlpack::dtype dtype_of() {
  using Code = nb::dlpack::dtype_code;
  const Code code = std::is_integral_v<T>         ? Code::Int
                    : std::is_same_v<T, bfloat16> ? Code::Bfloat
                                                  : requires(T z) {
    z.imag();
  }
  ? Code::Complex : Code::Float;
  return {static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
}

// An array with the members of an mdspan. Leading axes that it lacks repeat it.
template <class T, unsigned kRank>
struct Strided {
  T* lowest;
  std::int64_t extents[kRank];
  std::int64_t strides[kRank];

  static constexpr unsigned rank() { return kRank; }
  T* data_handle() const { return lowest; }
  std::int64_t extent(unsigned axis) const { return extents[axis]; }
  std::int64_t stride(unsigned axis) const { return strides[axis]; }
};

// Converts the operands of one call, whose elements are `T`.
template <class T>
class Operands {
 public:
  Operands(const char* routine, std::int64_t batch_count, nb::dlpack::dtype dtype = dtype_of<T>())
      : routine_(routine), batch_count_(batch_count), dtype_(dtype) {}

  template <class Array>
  auto vectors(const char* name, const Array& array) const {
    return VectorBatch<Qualified<Array, T>>(strided<T, 2>(name, array, dtype_));
  }

  template <class Array>
  auto matrices(const char* name, const Array& array) const {
    const auto matrices = strided<T, 3>(name, array, dtype_);
    try {
      return MatrixBatch<Qualified<Array, T>>(matrices);
    } catch (const InvalidArgument&) {
      detail::refuse(routine_, name, " has gaps between the elements of both rows and columns");
    }
  }

  // One value for each entry.
  template <class Value>
  Span<Value> values(const char* name, const Output& array) const {
    const auto values = strided<Value, 1>(name, array, dtype_of<Value>());
    if (values.extent(0) > 1 && values.stride(0) != 1) {
      detail::refuse(routine_, name, " must have one element for each entry, without gaps");
    }
    return {values.lowest, values.extent(0)};
  }

  auto scalar(const char* name, std::complex<double> value) const {
    if constexpr (std::is_floating_point_v<ScalarOf<T>>) {
      if (value.imag() != 0) detail::refuse(routine_, name, " is complex, but the arrays are real");
      return static_cast<ScalarOf<T>>(value.real());
    } else {
      return static_cast<ScalarOf<T>>(value);
    }
  }

 private:
  template <class Array, class Value>
  using Qualified = std::conditional_t<std::is_same_v<Array, Input>, const Value, Value>;

  template <class Value, unsigned kRank, class Array>
  auto strided(const char* name, const Array& array, nb::dlpack::dtype dtype) const {
    if (array.dtype() != dtype) {
      throw nb::type_error(detail::concat("gbio::", routine_, ": the element type of ", name,
                                          " does not go with that of the other arrays")
                               .c_str());
    }
    if (array.ndim() != kRank && array.ndim() != kRank - 1) {
      detail::refuse(routine_, name, " has ", array.ndim(), " axes, not ", kRank - 1, " or ",
                     kRank);
    }
    using Pointee = Qualified<Array, Value>;
    Strided<Pointee, kRank> result{static_cast<Pointee*>(array.data()), {batch_count_}, {0}};
    for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
      const std::size_t at = axis + kRank - array.ndim();
      result.extents[at] = static_cast<std::int64_t>(array.shape(axis));
      result.strides[at] = array.stride(axis);
      // DLPack points at the first element, and a view at the lowest address.
      if (array.size() > 0 && result.strides[at] < 0) {
        result.lowest += (result.extents[at] - 1) * result.strides[at];
      }
    }
    return result;
  }

  const char* routine_;
  std::int64_t batch_count_;
  nb::dlpack::dtype dtype_;
};

// The length of the batch axis, if an array has one besides `axes` others; else 1.
template <class Array>
std::int64_t batch_count_of(const Array& array, std::size_t axes) {
  return array.ndim() > axes ? static_cast<std::int64_t>(array.shape(0)) : 1;
}

// Calls body(Operands<T>) for the element type of `typed`, with the GIL released.
template <class Array, class Body>
void with_operands(const char* routine, const Array& typed, std::int64_t batch_count,
                   const Body& body) {
  const auto attempt = [&]<class T>(T /*type*/) {
    if (typed.dtype() != dtype_of<T>()) return false;
    const nb::gil_scoped_release unlocked;
    body(Operands<T>{routine, batch_count});
    return true;
  };
  if (attempt(float{}) || attempt(double{}) || attempt(std::complex<float>{}) ||
      attempt(std::complex<double>{}) || attempt(half{}) || attempt(bfloat16{})) {
    return;
  }
  throw nb::type_error(detail::concat("gbio::", routine,
                                      ": elements must be float16, bfloat16, float32, float64, "
                                      "complex64 or complex128")
                           .c_str());
}

}  // namespace gbio::python
