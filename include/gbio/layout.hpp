/// @file
/// Where the elements of a strided batch lie. An *entry* is one vector or matrix of a batch.
///
/// Everything is counted in elements, and offsets are distances from the lowest address of the
/// batch. A negative step walks backwards from the far end of its axis, and 0 repeats.
#pragma once

#include <cstdint>

#include "gbio/span.hpp"

namespace gbio {

namespace detail {

/// The distance of `index` from the lowest address of an axis.
GBIO_HOST_DEVICE constexpr std::int64_t axis_offset(std::int64_t index, std::int64_t length,
                                                    std::int64_t step) {
  return (step >= 0 || length == 0 ? index : index - (length - 1)) * step;
}

}  // namespace detail

/// The layout of `batch_count` vectors of `n` elements.
struct VectorLayout {
  std::int64_t n = 0;
  std::int64_t inc = 1;     ///< From one element to the next.
  std::int64_t stride = 0;  ///< From one entry to the next.
  std::int64_t batch_count = 1;

  /// One vector after another, without gaps.
  static constexpr VectorLayout packed(std::int64_t n, std::int64_t batch_count = 1) {
    return {n, 1, n, batch_count};
  }
  /// Element 0 of every vector, then element 1 of every vector, and so on.
  static constexpr VectorLayout interleaved(std::int64_t n, std::int64_t batch_count) {
    return {n, batch_count, 1, batch_count};
  }

  GBIO_HOST_DEVICE constexpr bool empty() const { return n == 0 || batch_count == 0; }

  /// The elements from the lowest address to the highest, gaps included; 0 if there are none.
  /// @throws InvalidArgument if a size is negative or the count overflows.
  std::int64_t span() const;

  /// The lowest address of entry `b`.
  GBIO_HOST_DEVICE constexpr std::int64_t offset(std::int64_t b) const {
    return detail::axis_offset(b, batch_count, stride);
  }
  /// Element `i` of entry `b`.
  GBIO_HOST_DEVICE constexpr std::int64_t offset(std::int64_t b, std::int64_t i) const {
    return offset(b) + detail::axis_offset(i, n, inc);
  }

  friend constexpr bool operator==(const VectorLayout& a, const VectorLayout& b) {
    return a.n == b.n && a.inc == b.inc && a.stride == b.stride && a.batch_count == b.batch_count;
  }
  friend constexpr bool operator!=(const VectorLayout& a, const VectorLayout& b) {
    return !(a == b);
  }
};

/// Whether the elements of a row, or those of a column, are next to each other.
enum class Order { row_major, column_major };

/// What a routine applies to a matrix operand.
enum class Op { none, transpose, conjugate_transpose };

/// The layout of `batch_count` matrices of `rows` by `cols` elements.
struct MatrixLayout {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  /// From one row to the next in row-major order, else from one column to the next. It is at least
  /// 1, and longer than the row or column that it steps over.
  std::int64_t ld = 1;
  Order order = Order::row_major;
  std::int64_t stride = 0;  ///< From one entry to the next.
  std::int64_t batch_count = 1;
  /// From one element of a row to the next in row-major order, else of a column. It is 1 except in
  /// an interleaved batch, which not every routine takes.
  std::int64_t inc = 1;

  /// One matrix after another, without gaps.
  /// @throws InvalidArgument if a size is negative or the count of elements overflows.
  static MatrixLayout packed(std::int64_t rows, std::int64_t cols, Order order,
                             std::int64_t batch_count = 1);
  /// The first element of every matrix, then the second of every matrix, and so on. In column-major
  /// order this is how Kokkos lays out a GPU view of (entry, row, column).
  /// @throws InvalidArgument if a size is negative or the count of elements overflows.
  static MatrixLayout interleaved(std::int64_t rows, std::int64_t cols, Order order,
                                  std::int64_t batch_count);

  GBIO_HOST_DEVICE constexpr bool empty() const {
    return rows == 0 || cols == 0 || batch_count == 0;
  }
  /// The length of the axis that steps by `inc`.
  GBIO_HOST_DEVICE constexpr std::int64_t inner() const {
    return order == Order::row_major ? cols : rows;
  }
  /// The length of the axis that steps by `ld`.
  GBIO_HOST_DEVICE constexpr std::int64_t outer() const {
    return order == Order::row_major ? rows : cols;
  }
  /// From one row to the next, and from one column to the next.
  GBIO_HOST_DEVICE constexpr std::int64_t row_step() const {
    return order == Order::row_major ? ld : inc;
  }
  GBIO_HOST_DEVICE constexpr std::int64_t col_step() const {
    return order == Order::row_major ? inc : ld;
  }

  /// The elements from the lowest address to the highest, gaps included; 0 if there are none.
  /// @throws InvalidArgument if a size is negative, `ld` is too small or the count overflows.
  std::int64_t span() const;

  /// The lowest address of entry `b`.
  GBIO_HOST_DEVICE constexpr std::int64_t offset(std::int64_t b) const {
    return detail::axis_offset(b, batch_count, stride);
  }
  /// One element of entry `b`.
  GBIO_HOST_DEVICE constexpr std::int64_t offset(std::int64_t b, std::int64_t row,
                                                 std::int64_t col) const {
    return offset(b) + row * row_step() + col * col_step();
  }

  /// The same memory read as the transposed matrices, in the other order.
  GBIO_HOST_DEVICE constexpr MatrixLayout transposed() const {
    const Order other = order == Order::row_major ? Order::column_major : Order::row_major;
    return {cols, rows, ld, other, stride, batch_count, inc};
  }

  friend constexpr bool operator==(const MatrixLayout& a, const MatrixLayout& b) {
    return a.rows == b.rows && a.cols == b.cols && a.ld == b.ld && a.order == b.order &&
           a.stride == b.stride && a.batch_count == b.batch_count && a.inc == b.inc;
  }
  friend constexpr bool operator!=(const MatrixLayout& a, const MatrixLayout& b) {
    return !(a == b);
  }
};

}  // namespace gbio
