/// @file
/// Views of strided batches of vectors and matrices: what the routines take.
///
/// A view is a pointer and a layout. It owns nothing, is trivially copyable, and can be passed to a
/// kernel. The routine that receives a view checks it.
#pragma once

#include <cassert>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "gbio/error.hpp"
#include "gbio/layout.hpp"
#include "gbio/span.hpp"

namespace gbio {

namespace detail {

/// These throw InvalidArgument.
void check_entry(std::int64_t b, std::int64_t batch_count);
void check_fits(std::int64_t span, std::int64_t size);
void check_single(std::int64_t batch_count);
void check_range(const char* view, const char* axis, std::int64_t first, std::int64_t count,
                 std::int64_t length);
MatrixLayout layout_of_steps(std::int64_t batch_count, std::int64_t stride, std::int64_t rows,
                             std::int64_t row_step, std::int64_t cols, std::int64_t col_step);

template <class Mdspan>
using MdspanElement =
    std::remove_pointer_t<decltype(raw_pointer(std::declval<const Mdspan&>().data_handle()))>;

template <class Operand>
ElementOf<Operand>* element_pointer(Operand&);
template <class Operand>
MdspanElement<Operand>* element_pointer(Operand&);

/// The element type, without const, of a view or of anything that converts to one.
template <class Operand>
using ValueOf =
    std::remove_const_t<std::remove_pointer_t<decltype(element_pointer(std::declval<Operand&>()))>>;

/// The view of an operand that a routine writes.
template <class View, class Operand>
View output(Operand& operand) {
  constexpr bool kWritable =
      !std::is_const_v<std::remove_pointer_t<decltype(element_pointer(operand))>>;
  static_assert(kWritable, "gbio: this operand is written, so its elements must not be const");
  if constexpr (kWritable) {
    return View(operand);
  } else {
    return View();
  }
}

/// The distance from the lowest address of an axis to that of `count` of its indices.
constexpr std::int64_t range_offset(std::int64_t first, std::int64_t count, std::int64_t length,
                                    std::int64_t step) {
  return axis_offset(step >= 0 ? first : first + count - 1, length, step);
}

/// The extent and step of the axis of an mdspan that has `kAfter` axes after it. An axis that it
/// lacks has extent 1.
template <unsigned kAfter, class Mdspan>
std::pair<std::int64_t, std::int64_t> axis_of(const Mdspan& array) {
  if constexpr (kAfter < Mdspan::rank()) {
    constexpr auto kAxis = Mdspan::rank() - 1 - kAfter;
    return {array.extent(kAxis), array.stride(kAxis)};
  } else {
    return {1, 0};
  }
}

/// What vector and matrix views have in common.
template <class T, class Layout>
class BatchView {
 public:
  constexpr BatchView() = default;
  /// `data` is the lowest address of the batch, also when a step is negative.
  GBIO_HOST_DEVICE constexpr BatchView(T* data, const Layout& layout)
      : data_(data), layout_(layout) {}
  /// Lays a batch over `std::vector`, `thrust::device_vector`, `Buffer` or the like.
  /// @throws InvalidArgument if the layout is invalid or reaches past the storage.
  BatchView(Span<T> storage, const Layout& layout) : data_(storage.data()), layout_(layout) {
    check_fits(layout.span(), storage.size());
  }

  /// The lowest address of the batch.
  GBIO_HOST_DEVICE constexpr T* data() const { return data_; }
  GBIO_HOST_DEVICE constexpr const Layout& layout() const { return layout_; }
  GBIO_HOST_DEVICE constexpr std::int64_t stride() const { return layout_.stride; }
  GBIO_HOST_DEVICE constexpr std::int64_t batch_count() const { return layout_.batch_count; }
  GBIO_HOST_DEVICE constexpr bool empty() const { return layout_.empty(); }
  std::int64_t span() const { return layout_.span(); }

  /// The lowest address of entry `b`, which is the pointer that a BLAS call takes.
  GBIO_HOST_DEVICE constexpr T* operator[](std::int64_t b) const {
    assert(b >= 0 && b < batch_count());
    return empty() ? data_ : data_ + layout_.offset(b);
  }
  /// The same, checked.
  /// @throws InvalidArgument if there is no entry `b`.
  T* at(std::int64_t b) const {
    check_entry(b, batch_count());
    return (*this)[b];
  }

 protected:
  Layout repeated(std::int64_t count) const {
    check_single(batch_count());
    Layout layout = layout_;
    layout.stride = 0;
    layout.batch_count = count;
    return layout;
  }

  /// The view of a part that starts `offset` elements after `data()`.
  template <class View, class PartLayout>
  View part(std::int64_t offset, const PartLayout& layout) const {
    return View(layout.empty() || data_ == nullptr ? data_ : data_ + offset, layout);
  }

  template <class View>
  View range_of_entries(std::int64_t first, std::int64_t count) const {
    check_range("entries", "entries", first, count, batch_count());
    Layout layout = layout_;
    layout.batch_count = count;
    return part<View>(range_offset(first, count, batch_count(), stride()), layout);
  }

  template <class U>
  U* data_as() const {
    static_assert(sizeof(U) == sizeof(T), "the element types must have the same layout");
    return reinterpret_cast<U*>(data_);
  }

 private:
  T* data_ = nullptr;
  Layout layout_;
};

}  // namespace detail

/// A batch of vectors that someone else owns. `T` is const for an input.
template <class T>
class VectorBatch : public detail::BatchView<T, VectorLayout> {
  using Base = detail::BatchView<T, VectorLayout>;

 public:
  using Base::Base;
  constexpr VectorBatch() = default;

  /// Adds const.
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  GBIO_HOST_DEVICE constexpr VectorBatch(const VectorBatch<U>& other)
      : Base(other.data(), other.layout()) {}

  /// Views all of a `std::vector`, `thrust::device_vector`, `Buffer` or the like as one vector.
  template <class Container, std::enable_if_t<std::is_convertible_v<Container, Span<T>>, int> = 0>
  VectorBatch(Container&& container)  // NOLINT(bugprone-forwarding-reference-overload)
      : Base(Span<T>{container}.data(), VectorLayout::packed(Span<T>{container}.size())) {}

  /// Views an `mdspan` of rank 1 as one vector, or one of rank 2 as (entry, element).
  template <class Mdspan, std::enable_if_t<detail::kViewable<detail::MdspanElement<Mdspan>, T> &&
                                               (Mdspan::rank() == 1 || Mdspan::rank() == 2),
                                           long> = 0>
  VectorBatch(const Mdspan& array) : Base(detail::raw_pointer(array.data_handle()), of(array)) {}

  GBIO_HOST_DEVICE constexpr std::int64_t n() const { return this->layout().n; }
  GBIO_HOST_DEVICE constexpr std::int64_t inc() const { return this->layout().inc; }
  /// The distance of element `i` of entry `b` from `data()`.
  GBIO_HOST_DEVICE constexpr std::int64_t offset(std::int64_t b, std::int64_t i) const {
    return this->layout().offset(b, i);
  }
  GBIO_HOST_DEVICE constexpr T& operator()(std::int64_t b, std::int64_t i) const {
    return this->data()[offset(b, i)];
  }

  /// The `count` entries from `first` on.
  /// @throws InvalidArgument, as does `segment`, unless the batch has all that is asked for.
  VectorBatch entries(std::int64_t first, std::int64_t count) const {
    return this->template range_of_entries<VectorBatch>(first, count);
  }
  /// The `count` elements from `first` on, of every entry.
  VectorBatch segment(std::int64_t first, std::int64_t count) const {
    detail::check_range("segment", "elements", first, count, n());
    return this->template part<VectorBatch>(
        detail::range_offset(first, count, n(), inc()),
        VectorLayout{count, inc(), this->stride(), this->batch_count()});
  }

  /// This one vector as the input of `count` entries.
  /// @throws InvalidArgument unless `batch_count()` is 1.
  VectorBatch broadcast(std::int64_t count) const { return {this->data(), this->repeated(count)}; }

  /// The same memory as a type of the same layout, such as `cuComplex` as `std::complex<float>`.
  template <class U>
  VectorBatch<U> as() const {
    return {this->template data_as<U>(), this->layout()};
  }

 private:
  template <class Mdspan>
  static VectorLayout of(const Mdspan& array) {
    const auto [n, inc] = detail::axis_of<0>(array);
    const auto [count, stride] = detail::axis_of<1>(array);
    return {n, inc, stride, count};
  }
};

/// A batch of matrices that someone else owns. `T` is const for an input.
template <class T>
class MatrixBatch : public detail::BatchView<T, MatrixLayout> {
  using Base = detail::BatchView<T, MatrixLayout>;

 public:
  using Base::Base;
  constexpr MatrixBatch() = default;

  /// Adds const.
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  GBIO_HOST_DEVICE constexpr MatrixBatch(const MatrixBatch<U>& other)
      : Base(other.data(), other.layout()) {}

  /// Views an `mdspan` of rank 2 as one matrix, or one of rank 3 as (entry, row, column).
  /// @throws InvalidArgument unless it steps by 1 along one of its axes.
  template <class Mdspan, std::enable_if_t<detail::kViewable<detail::MdspanElement<Mdspan>, T> &&
                                               (Mdspan::rank() == 2 || Mdspan::rank() == 3),
                                           int> = 0>
  MatrixBatch(const Mdspan& array) : Base(detail::raw_pointer(array.data_handle()), of(array)) {}

  GBIO_HOST_DEVICE constexpr std::int64_t rows() const { return this->layout().rows; }
  GBIO_HOST_DEVICE constexpr std::int64_t cols() const { return this->layout().cols; }
  GBIO_HOST_DEVICE constexpr std::int64_t ld() const { return this->layout().ld; }
  GBIO_HOST_DEVICE constexpr Order order() const { return this->layout().order; }
  /// The distance of an element of entry `b` from `data()`.
  GBIO_HOST_DEVICE constexpr std::int64_t offset(std::int64_t b, std::int64_t row,
                                                 std::int64_t col) const {
    return this->layout().offset(b, row, col);
  }
  GBIO_HOST_DEVICE constexpr T& operator()(std::int64_t b, std::int64_t row,
                                           std::int64_t col) const {
    return this->data()[offset(b, row, col)];
  }

  /// The same memory read as the transposed matrices, in the other order.
  GBIO_HOST_DEVICE constexpr MatrixBatch transposed() const {
    return {this->data(), this->layout().transposed()};
  }

  /// The `count` entries from `first` on.
  /// @throws InvalidArgument, as do `block`, `row` and `column`, unless the batch has all that is
  ///         asked for.
  MatrixBatch entries(std::int64_t first, std::int64_t count) const {
    return this->template range_of_entries<MatrixBatch>(first, count);
  }
  /// The block of every entry that starts at (`first_row`, `first_col`).
  MatrixBatch block(std::int64_t first_row, std::int64_t first_col, std::int64_t row_count,
                    std::int64_t col_count) const {
    detail::check_range("block", "rows", first_row, row_count, rows());
    detail::check_range("block", "columns", first_col, col_count, cols());
    MatrixLayout layout = this->layout();
    layout.rows = row_count;
    layout.cols = col_count;
    return this->template part<MatrixBatch>(
        first_row * layout.row_step() + first_col * layout.col_step(), layout);
  }
  /// One row of every entry.
  VectorBatch<T> row(std::int64_t index) const {
    detail::check_range("row", "rows", index, 1, rows());
    return vectors(index * this->layout().row_step(), cols(), this->layout().col_step());
  }
  /// One column of every entry.
  VectorBatch<T> column(std::int64_t index) const {
    detail::check_range("column", "columns", index, 1, cols());
    return vectors(index * this->layout().col_step(), rows(), this->layout().row_step());
  }
  /// The main diagonal of every entry. Any other diagonal is the main one of a block.
  VectorBatch<T> diagonal() const {
    return vectors(0, rows() < cols() ? rows() : cols(), ld() + this->layout().inc);
  }

  /// This one matrix as the input of `count` entries.
  /// @throws InvalidArgument unless `batch_count()` is 1.
  MatrixBatch broadcast(std::int64_t count) const { return {this->data(), this->repeated(count)}; }

  /// The same memory as a type of the same layout, such as `cuComplex` as `std::complex<float>`.
  template <class U>
  MatrixBatch<U> as() const {
    return {this->template data_as<U>(), this->layout()};
  }

 private:
  VectorBatch<T> vectors(std::int64_t start, std::int64_t length, std::int64_t step) const {
    return this->template part<VectorBatch<T>>(
        start, VectorLayout{length, step, this->stride(), this->batch_count()});
  }

  template <class Mdspan>
  static MatrixLayout of(const Mdspan& array) {
    const auto [cols, col_step] = detail::axis_of<0>(array);
    const auto [rows, row_step] = detail::axis_of<1>(array);
    const auto [count, stride] = detail::axis_of<2>(array);
    return detail::layout_of_steps(count, stride, rows, row_step, cols, col_step);
  }
};

template <class T>
VectorBatch(T*, const VectorLayout&) -> VectorBatch<T>;
template <class Container>
VectorBatch(Container&&, const VectorLayout&) -> VectorBatch<detail::ElementOf<Container>>;
template <class T>
MatrixBatch(T*, const MatrixLayout&) -> MatrixBatch<T>;
template <class Container>
MatrixBatch(Container&&, const MatrixLayout&) -> MatrixBatch<detail::ElementOf<Container>>;

}  // namespace gbio
