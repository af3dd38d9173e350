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
  const auto [origin, step] = along_items(vector);
  return {origin, {step.entry, step.item, 0}};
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

Fingerprint fingerprint_of(const BlasCall& call, bool reproducible) {
  const auto skew = [](const void* data) {
    return reinterpret_cast<std::uintptr_t>(data) % kPackBytes;
  };
  const VectorLayout& x = call.x.layout;
  const VectorLayout& y = call.y.layout;
  const MatrixLayout& a = call.a.layout;
  // The operands of a valid call have one batch count.
  return {.words = {Fingerprint::bytes(call.routine, call.type, call.op, a.order, reproducible,
                                       call.alpha.is(0)),
                    Fingerprint::bytes(skew(call.x.data), skew(call.y.data), skew(call.a.data)),
                    call.alpha.stride, x.batch_count, x.n, x.inc, x.stride, y.n, y.inc, y.stride,
                    a.rows, a.cols, a.ld, a.stride}};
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
