#include "host/blas/call.hpp"

#include <algorithm>
#include <array>

#include "host/runtime/message.hpp"
#include "host/runtime/operands.hpp"

namespace gbio::detail::blas {
namespace {

constexpr int kKernelVersion = 1;

std::int64_t step_of(std::int64_t length, std::int64_t step) { return length > 1 ? step : 0; }

// An input that is never read may be null, and stays so.
template <class Layout>
void* address_of(const AnyBatch<Layout>& batch, std::int64_t offset) {
  if (batch.data == nullptr) return nullptr;
  return static_cast<char*>(batch.data) + offset * batch.element_bytes;
}

}  // namespace

std::string_view name_of(BlasOp routine) {
  static constexpr std::array<std::string_view, 12> kNames{"copy", "swap", "scal",  "axpy",
                                                           "ger",  "gerc", "dot",   "dotc",
                                                           "nrm2", "asum", "iamax", "gemv"};
  return kNames[static_cast<int>(routine)];
}

Strided along_items(const AnyVector& vector) {
  const VectorLayout& layout = vector.layout;
  if (layout.empty()) return {};
  return {address_of(vector, layout.offset(0, 0)),
          {step_of(layout.batch_count, layout.stride), 0, step_of(layout.n, layout.inc)}};
}

Strided along_rows(const AnyVector& vector) {
  Strided operand = along_items(vector);
  std::swap(operand.step.row, operand.step.item);
  return operand;
}

Strided as_stored(const AnyMatrix& matrix) {
  const MatrixLayout& layout = matrix.layout;
  if (layout.empty()) return {};
  return {address_of(matrix, layout.offset(0)),
          {step_of(layout.batch_count, layout.stride), step_of(layout.outer(), layout.ld),
           step_of(layout.inner(), 1)}};
}

Coefficient coefficient_of(const AnyScalar& scalar, std::int64_t batch_count) {
  const double re = scalar.value.real();
  const double im = scalar.value.imag();
  return {{const_cast<void*>(scalar.pointer), {step_of(batch_count, scalar.stride), 0, 0}},
          {re, im},
          {static_cast<float>(re), static_cast<float>(im)}};
}

Extent grid_of(std::int64_t blocks) {
  constexpr std::int64_t kWidest = 0x7FFFFFFF;
  if (blocks <= kWidest) return {static_cast<unsigned>(blocks)};
  const std::int64_t height = divide_up(blocks, kWidest);
  return {static_cast<unsigned>(divide_up(blocks, height)), static_cast<unsigned>(height)};
}

TuningKey key_of(const BlasCall& call) {
  TuningKey key{name_of(call.routine), kKernelVersion};
  key.add("type", name_of(call.type));
  if (call.routine == BlasOp::ger || call.routine == BlasOp::gerc || call.routine == BlasOp::gemv) {
    const MatrixLayout& a = call.a.layout;
    key.add("order", a.order == Order::row_major ? "row" : "column");
    key.add_bucket("rows", a.rows).add_bucket("cols", a.cols).add("layout", layout_class(a));
  } else {
    const bool writes_y = call.routine == BlasOp::copy || call.routine == BlasOp::axpy;
    const VectorLayout& leading = writes_y ? call.y.layout : call.x.layout;
    key.add_bucket("n", leading.n).add("layout", layout_class(leading));
  }
  key.add_bucket("batch", call.x.layout.batch_count);
  return key;
}

std::optional<std::string> why_out_of_range(const Params& params,
                                            std::initializer_list<ParamRange> ranges) {
  for (const auto& [name, least, most] : ranges) {
    const std::optional<std::int64_t> value = params.find(name);
    if (!value) return concat(name, " is missing");
    if (*value < least || *value > most || (*value & (*value - 1)) != 0) {
      return concat(name, " is ", *value, ", but must be ", least == 0 ? "0 or " : "",
                    "a power of two from ", std::max<std::int64_t>(least, 1), " to ", most);
    }
  }
  if (params.entries().size() != ranges.size()) return "they hold an unknown or repeated name";
  return std::nullopt;
}

}  // namespace gbio::detail::blas
