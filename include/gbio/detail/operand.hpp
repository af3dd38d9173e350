/// @file
/// Internal: the arguments of a routine without their element type, so that one compiled class
/// serves every type.
#pragma once

#include <complex>
#include <cstdint>

#include "gbio/batch.hpp"
#include "gbio/scalar.hpp"

namespace gbio::detail {

/// `T`, in a place where it is not deduced and arguments may convert to it.
template <class T>
using Given = typename std::enable_if<true, T>::type;

/// The element type of an operand, if it has 16 bits.
template <class Operand>
using NarrowValueOf = std::enable_if_t<sizeof(ValueOf<Operand>) == 2, ValueOf<Operand>>;

template <class Layout>
struct AnyBatch {
  void* data = nullptr;
  Layout layout;
  int element_bytes = 1;
  int alignment = 1;

  AnyBatch() = default;
  template <class T>
  AnyBatch(const BatchView<T, Layout>& view)
      : data(const_cast<std::remove_const_t<T>*>(view.data())),
        layout(view.layout()),
        element_bytes(sizeof(T)),
        alignment(alignof(T)) {}

  /// An input of one entry serves all `count` entries of a call.
  void broadcast_single(std::int64_t count) {
    if (layout.batch_count != 1 || count == 1 || count < 0) return;
    layout.stride = 0;
    layout.batch_count = count;
  }
};

using AnyVector = AnyBatch<VectorLayout>;
using AnyMatrix = AnyBatch<MatrixLayout>;

struct AnyScalar {
  std::complex<double> value;  ///< Holds every scalar type exactly.
  const void* pointer = nullptr;
  std::int64_t stride = 0;
  bool in_memory = false;
  int element_bytes = 1;
  int alignment = 1;

  AnyScalar() = default;
  template <class S>
  AnyScalar(const Scalar<S>& scalar)
      : value(exactly(scalar.value())),
        pointer(scalar.pointer()),
        stride(scalar.stride()),
        in_memory(scalar.in_memory()),
        element_bytes(sizeof(S)),
        alignment(alignof(S)) {}

  /// Whether the host can tell that it equals `number` for every entry.
  bool is(double number) const { return !in_memory && value == number; }

 private:
  template <class S>
  static std::complex<double> exactly(const S& number) {
    if constexpr (std::is_arithmetic_v<S>) {
      return number;
    } else {
      return {number.real(), number.imag()};
    }
  }
};

}  // namespace gbio::detail
