/// @file
/// Views of batches whose entries have sizes or addresses of their own.
///
/// The arrays of sizes, offsets and pointers lie in the back end's memory, like the elements, and
/// are read when the work executes. So the host never learns a size, and an entry that is wrong
/// gets the status `kBadEntry` in place of an exception.
#pragma once

#include <cstdint>
#include <type_traits>

#include "gbio/batch.hpp"

namespace gbio {

/// One size of every entry: a number that all of them share, or an array with one for each.
class Sizes {
 public:
  GBIO_HOST_DEVICE constexpr Sizes(std::int64_t size) : value_(size) {}
  /// Views a `Span`, `Buffer`, `std::vector` or the like of `std::int32_t`.
  template <class Array,
            std::enable_if_t<std::is_convertible_v<Array, Span<const std::int32_t>>, int> = 0>
  Sizes(Array&& array) {  // NOLINT(bugprone-forwarding-reference-overload)
    const Span<const std::int32_t> sizes = array;
    array_ = sizes.data();
    value_ = array_ == nullptr && !sizes.empty() ? -1 : sizes.size();
  }

  /// Null if all entries share the size.
  GBIO_HOST_DEVICE constexpr const std::int32_t* array() const { return array_; }
  /// The shared size, or the length of the array.
  GBIO_HOST_DEVICE constexpr std::int64_t value() const { return value_; }
  GBIO_HOST_DEVICE constexpr std::int64_t operator[](std::int64_t b) const {
    return array_ != nullptr ? array_[b] : value_;
  }

 private:
  const std::int32_t* array_ = nullptr;
  std::int64_t value_ = 0;
};

namespace detail {

/// One matrix of a ragged batch. A vector is a matrix of one column.
template <class T>
struct RaggedEntry {
  T* first;  ///< Element (0, 0).
  int rows, cols;
  std::int64_t row_step, col_step;
  bool is_valid;  ///< If not, the other members mean nothing.

  GBIO_HOST_DEVICE constexpr T& operator()(std::int64_t row, std::int64_t col = 0) const {
    return first[row * row_step + col * col_step];
  }
  GBIO_HOST_DEVICE constexpr RaggedEntry transposed() const {
    return {first, cols, rows, col_step, row_step, is_valid};
  }
};

/// A ragged view without its element type, for routines and their kernels. It holds a strided batch
/// just as well.
struct AnyRagged {
  enum class Place : std::uint8_t { stride, offsets, pointers };
  enum class Form : std::uint8_t { vector, row_major, column_major };

  void* base = nullptr;         ///< The lowest address of a strided batch, or the storage.
  const void* table = nullptr;  ///< The offsets or the pointers.
  std::int64_t extent = 0;      ///< The stride, or the size of the storage.
  std::int64_t batch_count = 0;
  Sizes rows = 0, cols = 0;
  Sizes ld = 0;  ///< Of a vector, its increment. Of a matrix, a shared 0 means no gaps.
  std::int64_t inc = 1;
  Place place = Place::stride;
  Form form = Form::vector;
  std::uint8_t element_bytes = 1, alignment = 1;

  /// Entry `b`, or the only one. The view must have passed `Check`.
  template <class T>
  GBIO_HOST_DEVICE RaggedEntry<T> entry(std::int64_t b) const {
    if (batch_count == 1) b = 0;
    const std::int64_t height = rows[b];
    const std::int64_t width = cols[b];
    const bool by_rows = form != Form::column_major;
    const std::int64_t inner = by_rows ? width : height;
    const std::int64_t outer = by_rows ? height : width;
    const bool is_packed = form != Form::vector && ld.array() == nullptr && ld.value() == 0;
    const std::int64_t step = is_packed ? inner : ld[b];
    const bool is_empty = height == 0 || width == 0;
    bool is_valid = height >= 0 && width >= 0 && (form == Form::vector || step >= inner);
    T* lowest = static_cast<T*>(base);
    if (!is_valid || is_empty) {
      lowest = nullptr;
    } else if (place == Place::stride) {
      lowest += axis_offset(b, batch_count, extent);
    } else if (place == Place::pointers) {
      lowest = static_cast<T* const*>(table)[b];
      is_valid =
          lowest != nullptr && (reinterpret_cast<std::uintptr_t>(lowest) & (alignment - 1U)) == 0;
    } else {
      const std::int64_t offset = static_cast<const std::int64_t*>(table)[b];
      const std::int64_t span = (outer - 1) * (step < 0 ? -step : step) + inner;
      is_valid = offset >= 0 && span <= extent - offset;
      if (is_valid) lowest += offset;
    }
    if (is_valid && !is_empty) lowest += axis_offset(0, outer, step);
    return {lowest,
            static_cast<int>(height),
            static_cast<int>(width),
            by_rows ? step : inc,
            by_rows ? inc : step,
            is_valid};
  }
};

/// What ragged vector and matrix views have in common.
template <class T>
class RaggedView {
 public:
  std::int64_t batch_count() const { return view_.batch_count; }
  /// Internal.
  const AnyRagged& erased() const { return view_; }

 protected:
  using Form = AnyRagged::Form;

  explicit RaggedView(const AnyRagged& view) : view_(view) {}
  RaggedView(AnyRagged::Place place, T* base, const void* table, std::int64_t extent,
             std::int64_t count, Form form, Sizes rows, Sizes cols, Sizes ld, std::int64_t inc = 1)
      : view_{const_cast<std::remove_const_t<T>*>(base),
              table,
              extent,
              count,
              rows,
              cols,
              ld,
              inc,
              place,
              form,
              sizeof(T),
              alignof(T)} {}

 private:
  AnyRagged view_;
};

}  // namespace detail

/// Vectors of any lengths at any addresses, which someone else owns. `T` is const for an input.
///
/// An entry's address is its lowest one, also when its increment is negative.
template <class T>
class RaggedVectorBatch : public detail::RaggedView<T> {
  using Base = detail::RaggedView<T>;
  using Place = detail::AnyRagged::Place;

 public:
  /// Entry `b` is at `pointers[b]`, which may be null if it is empty.
  RaggedVectorBatch(Span<T* const> pointers, Sizes n, Sizes inc = 1)
      : Base(Place::pointers, nullptr, pointers.data(), 0, pointers.size(), Base::Form::vector, n,
             1, inc) {}
  /// Entry `b` starts `offsets[b]` elements into `storage`, and is bad if it reaches past the end.
  RaggedVectorBatch(Span<T> storage, Span<const std::int64_t> offsets, Sizes n, Sizes inc = 1)
      : Base(Place::offsets, storage.data(), offsets.data(), storage.size(), offsets.size(),
             Base::Form::vector, n, 1, inc) {}
  /// A strided batch, or what converts to one, so that it can be in one call with ragged ones.
  template <class Strided,
            std::enable_if_t<std::is_convertible_v<Strided, VectorBatch<T>>, int> = 0>
  RaggedVectorBatch(Strided&& strided)  // NOLINT(bugprone-forwarding-reference-overload)
      : RaggedVectorBatch(FromStrided{}, strided) {}
  /// Adds const.
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  RaggedVectorBatch(const RaggedVectorBatch<U>& other) : Base(other.erased()) {}

 private:
  struct FromStrided {};

  RaggedVectorBatch(FromStrided, const VectorBatch<T>& x)
      : Base(Place::stride, x.data(), nullptr, x.stride(), x.batch_count(), Base::Form::vector,
             x.n(), 1, x.inc()) {}
};

/// Matrices of any sizes at any addresses, which someone else owns. `T` is const for an input.
///
/// Without an `ld`, each matrix has no gaps.
template <class T>
class RaggedMatrixBatch : public detail::RaggedView<T> {
  using Base = detail::RaggedView<T>;
  using Place = detail::AnyRagged::Place;

 public:
  /// Entry `b` is at `pointers[b]`, which may be null if it is empty.
  RaggedMatrixBatch(Span<T* const> pointers, Sizes rows, Sizes cols, Order order, Sizes ld = 0)
      : Base(Place::pointers, nullptr, pointers.data(), 0, pointers.size(), form_of(order), rows,
             cols, ld) {}
  /// Entry `b` starts `offsets[b]` elements into `storage`, and is bad if it reaches past the end.
  RaggedMatrixBatch(Span<T> storage, Span<const std::int64_t> offsets, Sizes rows, Sizes cols,
                    Order order, Sizes ld = 0)
      : Base(Place::offsets, storage.data(), offsets.data(), storage.size(), offsets.size(),
             form_of(order), rows, cols, ld) {}
  /// A strided batch, or what converts to one, so that it can be in one call with ragged ones.
  template <class Strided,
            std::enable_if_t<std::is_convertible_v<Strided, MatrixBatch<T>>, int> = 0>
  RaggedMatrixBatch(Strided&& strided)  // NOLINT(bugprone-forwarding-reference-overload)
      : RaggedMatrixBatch(FromStrided{}, strided) {}
  /// Adds const.
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  RaggedMatrixBatch(const RaggedMatrixBatch<U>& other) : Base(other.erased()) {}

 private:
  struct FromStrided {};

  RaggedMatrixBatch(FromStrided, const MatrixBatch<T>& a)
      : Base(Place::stride, a.data(), nullptr, a.stride(), a.batch_count(), form_of(a.order()),
             a.rows(), a.cols(), a.ld(), a.layout().inc) {}

  static typename Base::Form form_of(Order order) {
    return order == Order::row_major ? Base::Form::row_major : Base::Form::column_major;
  }
};

template <class Array, class Second, class... Rest>
RaggedVectorBatch(Array&&, Second&&, Rest&&...)
    -> RaggedVectorBatch<std::remove_pointer_t<detail::ElementOf<Array>>>;
template <class Array, class Second, class... Rest>
RaggedMatrixBatch(Array&&, Second&&, Rest&&...)
    -> RaggedMatrixBatch<std::remove_pointer_t<detail::ElementOf<Array>>>;

}  // namespace gbio
