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
      : value(scalar.value()),
        pointer(scalar.pointer()),
        stride(scalar.stride()),
        in_memory(scalar.in_memory()),
        element_bytes(sizeof(S)),
        alignment(alignof(S)) {}

  /// Whether the host can tell that it equals `number` for every entry.
  bool is(double number) const { return !in_memory && value == number; }
};

}  // namespace gbio::detail
