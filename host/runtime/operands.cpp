#include "host/runtime/operands.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <limits>
#include <numeric>

#include "gbio/ragged_batch.hpp"
#include "host/runtime/message.hpp"

namespace gbio {
namespace detail {
namespace {

std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : value;
}

struct Axis {
  std::int64_t length;
  std::int64_t step;
};

// The elements that the axes cover, or -1 if their bytes do not fit in 63 bits.
std::int64_t span_of(std::initializer_list<Axis> axes, int element_bytes) {
  if (std::any_of(axes.begin(), axes.end(), [](Axis axis) { return axis.length == 0; })) return 0;
  std::int64_t span = 1;
  for (const Axis& axis : axes) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(axis.length - 1, magnitude(axis.step), &reach) ||
        __builtin_add_overflow(span, reach, &span)) {
      return -1;
    }
  }
  std::int64_t bytes = 0;
  return __builtin_mul_overflow(span, element_bytes, &bytes) ? -1 : span;
}

void require_count(std::string_view routine, std::string_view name, const char* field,
                   std::int64_t value) {
  if (value < 0) refuse(routine, name, ".", field, " is ", value, ", but must not be negative");
}

template <class Layout>
std::int64_t require_span(std::string_view routine, std::string_view name, const Layout& layout,
                          std::int64_t span) {
  if (span < 0) refuse(routine, "the size of ", name, " ", to_string(layout), " overflows");
  return span;
}

bool overlaps(const VectorLayout& layout) {
  if (layout.empty()) return false;
  const std::uint64_t n = layout.n;
  const std::uint64_t count = layout.batch_count;
  const std::uint64_t inc = magnitude(layout.inc);
  const std::uint64_t stride = magnitude(layout.stride);
  if (inc == 0 || stride == 0) return (inc == 0 && n > 1) || (stride == 0 && count > 1);
  const std::uint64_t divisor = inc == 1 ? 1 : std::gcd(inc, stride);
  return stride / divisor < n && inc / divisor < count;
}

// Stricter than an exact test: each step must clear everything that the smaller steps reach.
bool overlaps(const MatrixLayout& layout) {
  if (layout.empty()) return false;
  std::array<Axis, 3> axes{{{layout.inner(), layout.inc},
                            {layout.outer(), layout.ld},
                            {layout.batch_count, layout.stride}}};
  std::sort(axes.begin(), axes.end(),
            [](Axis a, Axis b) { return magnitude(a.step) < magnitude(b.step); });
  std::uint64_t reach = 0;
  for (const Axis& axis : axes) {
    if (axis.length == 1) continue;
    if (magnitude(axis.step) <= reach) return true;
    reach += (axis.length - 1) * magnitude(axis.step);
  }
  return false;
}

template <class Layout>
void require_disjoint(std::string_view routine, std::string_view name, const Layout& layout) {
  if (overlaps(layout)) {
    refuse(routine, "elements of the output ", name, " ", to_string(layout), " overlap");
  }
}

// Calls `body` with the AnyVector or AnyMatrix that a ragged view was made from.
template <class Body>
void with_strided(const AnyRagged& view, const Body& body) {
  const auto with_layout = [&]<class Layout>(const Layout& layout) {
    AnyBatch<Layout> strided;
    strided.data = view.base;
    strided.layout = layout;
    strided.element_bytes = view.element_bytes;
    strided.alignment = view.alignment;
    body(strided);
  };
  if (view.form == AnyRagged::Form::vector) {
    return with_layout(
        VectorLayout{view.rows.value(), view.ld.value(), view.extent, view.batch_count});
  }
  const Order order =
      view.form == AnyRagged::Form::row_major ? Order::row_major : Order::column_major;
  with_layout(MatrixLayout{view.rows.value(), view.cols.value(), view.ld.value(), order,
                           view.extent, view.batch_count, view.inc});
}

}  // namespace

std::int64_t Check::layout(std::string_view name, const VectorLayout& layout,
                           int element_bytes) const {
  require_count(routine_, name, "n", layout.n);
  require_count(routine_, name, "batch_count", layout.batch_count);
  const std::int64_t span =
      span_of({{layout.n, layout.inc}, {layout.batch_count, layout.stride}}, element_bytes);
  return require_span(routine_, name, layout, span);
}

std::int64_t Check::layout(std::string_view name, const MatrixLayout& layout,
                           int element_bytes) const {
  require_count(routine_, name, "rows", layout.rows);
  require_count(routine_, name, "cols", layout.cols);
  require_count(routine_, name, "batch_count", layout.batch_count);
  if (layout.order != Order::row_major && layout.order != Order::column_major) {
    refuse(routine_, name, ".order is ", static_cast<int>(layout.order), ", which is no Order");
  }
  if (layout.inc < 1) refuse(routine_, name, ".inc is ", layout.inc, ", but must be at least 1");
  const std::int64_t line =
      require_span(routine_, name, layout, span_of({{layout.inner(), layout.inc}}, 1));
  if (const std::int64_t least = std::max<std::int64_t>(1, line); layout.ld < least) {
    refuse(routine_, name, ".ld is ", layout.ld, ", but must be at least ", least);
  }
  const std::int64_t span = span_of({{layout.inner(), layout.inc},
                                     {layout.outer(), layout.ld},
                                     {layout.batch_count, layout.stride}},
                                    element_bytes);
  return require_span(routine_, name, layout, span);
}

void Check::input(std::string_view name, const AnyVector& vector, bool used) const {
  const std::int64_t span = layout(name, vector.layout, vector.element_bytes);
  pointer(name, vector.data, vector.alignment, used && span > 0);
}

void Check::input(std::string_view name, const AnyMatrix& matrix, bool used) const {
  const std::int64_t span = layout(name, matrix.layout, matrix.element_bytes);
  if (matrix.layout.inc != 1 && !takes_interleaved_) {
    refuse(routine_, name, ".inc is ", matrix.layout.inc,
           ", but this routine takes no interleaved matrices");
  }
  pointer(name, matrix.data, matrix.alignment, used && span > 0);
}

void Check::output(std::string_view name, const AnyVector& vector) const {
  input(name, vector);
  require_disjoint(routine_, name, vector.layout);
}

void Check::output(std::string_view name, const AnyMatrix& matrix) const {
  input(name, matrix);
  require_disjoint(routine_, name, matrix.layout);
}

void Check::input(std::string_view name, const AnyRagged& view) const {
  const bool is_vector = view.form == AnyRagged::Form::vector;
  const bool is_strided = view.place == AnyRagged::Place::stride;
  const auto check_sizes = [&](const char* field, const Sizes& sizes, bool is_signed) {
    constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
    if (sizes.array() != nullptr) {
      if (sizes.value() != view.batch_count) {
        refuse(routine_, name, ".", field, " has ", sizes.value(), " elements, but ", name,
               ".batch_count is ", view.batch_count);
      }
      pointer(name, sizes.array(), alignof(std::int32_t), true);
    } else if (const std::int64_t least = is_signed ? -kMost : 0;
               sizes.value() < least || sizes.value() > kMost) {
      refuse(routine_, name, ".", field, " is ", sizes.value(), ", but must be from ", least,
             " to ", kMost);
    }
  };
  require_count(routine_, name, "batch_count", view.batch_count);
  check_sizes(is_vector ? "n" : "rows", view.rows, false);
  check_sizes("cols", view.cols, false);
  if (is_strided) return with_strided(view, [&](const auto& strided) { input(name, strided); });
  check_sizes(is_vector ? "inc" : "ld", view.ld, is_vector);
  require_count(routine_, name, "storage.size", view.extent);
  pointer(name, view.base, view.alignment, view.extent > 0);
  pointer(name, view.table, alignof(void*), view.batch_count > 0);
}

void Check::output(std::string_view name, const AnyRagged& view) const {
  input(name, view);
  if (view.place != AnyRagged::Place::stride) return;
  with_strided(view,
               [&](const auto& strided) { require_disjoint(routine_, name, strided.layout); });
}

void Check::scalar(std::string_view name, const AnyScalar& scalar, std::int64_t batch_count,
                   bool used) const {
  if (!scalar.in_memory) return;
  if (span_of({{batch_count, scalar.stride}}, scalar.element_bytes) < 0) {
    refuse(routine_, name, ".stride is ", scalar.stride, ", which overflows over ", batch_count,
           " entries");
  }
  pointer(name, scalar.pointer, scalar.alignment, used && batch_count > 0);
}

void Check::op(std::string_view name, Op op) const {
  if (op != Op::none && op != Op::transpose && op != Op::conjugate_transpose) {
    refuse(routine_, name, " is ", static_cast<int>(op), ", which is no Op");
  }
}

Region Check::array(std::string_view name, const void* data, std::int64_t size, int element_bytes,
                    int alignment) const {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 48;
  if (size < 0 || size > kMostElements) refuse(routine_, name, " has an impossible size, ", size);
  pointer(name, data, alignment, size != 0);
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  return {name, address, address + size * element_bytes};
}

void Check::disjoint(std::initializer_list<Region> outputs,
                     std::initializer_list<Region> inputs) const {
  for (const Region* output = outputs.begin(); output != outputs.end(); ++output) {
    const auto keep_apart = [&](const Region& other) {
      if (std::max(output->begin, other.begin) < std::min(output->end, other.end)) {
        refuse(routine_, output->name, " overlaps ", other.name);
      }
    };
    std::for_each(output + 1, outputs.end(), keep_apart);
    std::ranges::for_each(inputs, keep_apart);
  }
}

void Check::refuse_size(std::string_view name, std::int64_t size, std::int64_t needed,
                        bool optional) const {
  refuse(routine_, name, " has ", size, " entries, but needs ", needed, optional ? " or none" : "");
}

void Check::pointer(std::string_view name, const void* address, int alignment, bool used) const {
  if (!used) return;
  if (address == nullptr) refuse(routine_, name, " is null");
  if ((reinterpret_cast<std::uintptr_t>(address) & (alignment - 1)) != 0) {
    refuse(routine_, name, " is at ", address, ", which is not a multiple of ", alignment);
  }
}

void Check::refuse_unequal(std::string_view name, std::int64_t value, std::string_view other_name,
                           std::int64_t other_value) const {
  refuse(routine_, name, " is ", value, ", but ", other_name, " is ", other_value);
}

void Check::refuse_alias(std::string_view name, std::string_view input_name,
                         const void* address) const {
  refuse(routine_, "the output ", name, " and the input ", input_name, " both start at ", address);
}

std::string to_string(const VectorLayout& layout) {
  return concat("{n=", layout.n, " inc=", layout.inc, " stride=", layout.stride,
                " batch_count=", layout.batch_count, "}");
}

std::string to_string(const MatrixLayout& layout) {
  return concat("{rows=", layout.rows, " cols=", layout.cols, " ld=", layout.ld,
                layout.order == Order::row_major ? " row_major" : " column_major",
                " stride=", layout.stride, " batch_count=", layout.batch_count,
                layout.inc == 1 ? "" : concat(" inc=", layout.inc), "}");
}

std::string_view name_of(NumberType type) {
  constexpr std::array<std::string_view, 6> kNames{"float",          "double", "complex_float",
                                                   "complex_double", "half",   "bfloat16"};
  return kNames[static_cast<int>(type)];
}

std::string_view layout_class(const VectorLayout& layout) {
  const bool single = layout.batch_count <= 1;
  if ((layout.n <= 1 || layout.inc == 1) && (single || layout.stride == layout.n)) return "packed";
  return !single && magnitude(layout.stride) == 1 ? "interleaved" : "padded";
}

std::string_view layout_class(const MatrixLayout& layout) {
  if (layout.empty()) return "packed";
  if (layout.inc != 1) return "interleaved_elements";
  const bool single = layout.batch_count == 1;
  if ((layout.outer() == 1 || layout.ld == layout.inner()) &&
      (single || layout.stride == layout.rows * layout.cols)) {
    return "packed";
  }
  const bool within_ld = magnitude(layout.stride) < magnitude(layout.ld);
  return !single && layout.stride != 0 && within_ld ? "interleaved" : "padded";
}

void check_entry(std::int64_t b, std::int64_t batch_count) {
  if (b < 0 || b >= batch_count) refuse("at", "b is ", b, ", but batch_count is ", batch_count);
}

void check_fits(std::int64_t span, std::int64_t size) {
  if (span > size) refuse("view", "layout spans ", span, " elements, but storage has ", size);
}

void check_single(std::int64_t batch_count) {
  if (batch_count != 1) refuse("broadcast", "batch_count is ", batch_count, ", but must be 1");
}

void check_range(const char* view, const char* axis, std::int64_t first, std::int64_t count,
                 std::int64_t length) {
  if (first < 0 || count < 0 || first > length || count > length - first) {
    refuse(view, "asks for ", count, " of the ", axis, " from ", first, " on, but there are ",
           length);
  }
}

MatrixLayout layout_of_steps(std::int64_t batch_count, std::int64_t stride, std::int64_t rows,
                             std::int64_t row_step, std::int64_t cols, std::int64_t col_step) {
  // The step of an axis that has one element, or of an empty array, means nothing.
  const bool empty = rows == 0 || cols == 0 || batch_count == 0;
  if (empty || col_step == 1 || cols == 1) {
    const std::int64_t ld = empty || rows == 1 ? std::max<std::int64_t>(1, cols) : row_step;
    return {rows, cols, ld, Order::row_major, stride, batch_count};
  }
  if (row_step == 1 || rows == 1) {
    return {rows, cols, col_step, Order::column_major, stride, batch_count};
  }
  if (stride != 1 || std::min(row_step, col_step) < 1) {
    refuse("MatrixBatch", "the mdspan steps by ", row_step, " between rows, by ", col_step,
           " between columns and by ", stride, " between entries, but one of these must be 1");
  }
  const Order order = col_step < row_step ? Order::row_major : Order::column_major;
  return {rows, cols,        std::max(row_step, col_step), order,
          1,    batch_count, std::min(row_step, col_step)};
}

}  // namespace detail

std::int64_t VectorLayout::span() const { return detail::Check{"span"}.layout("layout", *this, 1); }

std::int64_t MatrixLayout::span() const { return detail::Check{"span"}.layout("layout", *this, 1); }

MatrixLayout MatrixLayout::packed(std::int64_t rows, std::int64_t cols, Order order,
                                  std::int64_t batch_count) {
  MatrixLayout layout{rows, cols, 1, order, 0, 1};
  layout.ld = std::max<std::int64_t>(1, layout.inner());
  layout.stride = detail::Check{"MatrixLayout::packed"}.layout("layout", layout, 1);
  layout.batch_count = batch_count;
  return layout;
}

MatrixLayout MatrixLayout::interleaved(std::int64_t rows, std::int64_t cols, Order order,
                                       std::int64_t batch_count) {
  MatrixLayout layout = packed(rows, cols, order, batch_count);
  if (detail::Check{"MatrixLayout::interleaved"}.layout("layout", layout, 1) == 0) return layout;
  return {rows, cols, layout.ld * batch_count, order, 1, batch_count, batch_count};
}

}  // namespace gbio
