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
  static constexpr std::array<std::string_view, 15> kNames{
      "copy", "swap", "scal",  "axpy", "ger",   "gerc",     "dot",   "dotc",
      "nrm2", "asum", "iamax", "gemv", "axpby", "multiply", "divide"};
  return kNames[static_cast<int>(routine)];
}

Strided along_items(const AnyVector& vector) {
  const VectorLayout& layout = vector.layout;
  if (layout.empty()) return {};
  return {address_of(vector, layout.offset(0, 0)),
          {step_of(layout.batch_count, layout.stride), 0, step_of(layout.n, layout.inc)}};
}

Strided along_rows(const AnyVector& vector) {
  const auto [origin, step] = along_items(vector);
  return {origin, {step.entry, step.item, 0}};
}

Strided as_stored(const AnyMatrix& matrix) {
  const MatrixLayout& layout = matrix.layout;
  if (layout.empty()) return {};
  return {address_of(matrix, layout.offset(0)),
          {step_of(layout.batch_count, layout.stride), step_of(layout.outer(), layout.ld),
           step_of(layout.inner(), layout.inc)}};
}

Coefficient coefficient_of(const AnyScalar& scalar, std::int64_t batch_count) {
  return {HostValue::of(scalar),
          {const_cast<void*>(scalar.pointer), {step_of(batch_count, scalar.stride), 0, 0}}};
}

void describe_operands(const BlasCall& call, Description& description) {
  const VectorLayout& x = call.x.layout;
  const VectorLayout& y = call.y.layout;
  description.kernel(name_of(call.routine), kKernelVersion).add("type", name_of(call.type));
  if (call.routine == BlasOp::ger || call.routine == BlasOp::gerc || call.routine == BlasOp::gemv) {
    const MatrixLayout& a = call.a.layout;
    description.add("order", a.order == Order::row_major ? "row" : "column")
        .add_bucket("rows", a.rows)
        .add_bucket("cols", a.cols)
        .add("layout", layout_class(a))
        .add_exact(a.ld, a.stride, a.inc);
  } else {
    const bool writes_y = call.routine == BlasOp::copy || call.routine == BlasOp::axpy ||
                          call.routine == BlasOp::axpby;
    const VectorLayout& leading = has_z(call) ? call.z.layout : writes_y ? y : x;
    description.add_bucket("n", leading.n).add("layout", layout_class(leading));
  }
  const auto skew = [](const void* data) {
    return reinterpret_cast<std::uintptr_t>(data) % kPackBytes;
  };
  // The operands of a valid call have one batch count.
  description.add_bucket("batch", x.batch_count)
      .add_exact(x.inc, x.stride, y.inc, y.stride, call.alpha.is(0),
                 Fingerprint::bytes(skew(call.x.data), skew(call.y.data), skew(call.a.data)));
}

std::optional<std::string> why_out_of_range(std::string_view name, int value, int least, int most) {
  if (value >= least && value <= most && (value & (value - 1)) == 0) return std::nullopt;
  return concat(name, " is ", value, ", but must be ", least == 0 ? "0 or " : "",
                "a power of two from ", std::max(least, 1), " to ", most);
}

}  // namespace gbio::detail::blas
