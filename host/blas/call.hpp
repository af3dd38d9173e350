// What the element-wise routines and the reductions share on the host.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gbio/detail/blas_routine.hpp"
#include "host/runtime/description.hpp"
#include "host/runtime/operands.hpp"
#include "host/runtime/policy.hpp"
#include "kernels/blas/indexing.hpp"
#include "kernels/common/rounding.hpp"

namespace gbio::detail::blas {

using detail::name_of;
std::string_view name_of(BlasOp routine);

// Operands on the axes of a problem. They must have been validated. The step of an axis with one
// index is 0, so that it takes no part in a choice or a product.
Strided along_items(const AnyVector& vector);
Strided along_rows(const AnyVector& vector);
// Rows step by ld, and items are adjacent.
Strided as_stored(const AnyMatrix& matrix);
Coefficient coefficient_of(const AnyScalar& scalar, std::int64_t batch_count);

// The distance of an operand's origin from the pack boundary before it, in bytes.
inline int misalignment(const Strided& operand) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(operand.origin) % kPackBytes);
}

// A grid of at least `blocks` blocks; empty for 0.
inline Extent grid_of(std::int64_t blocks) {
  constexpr std::int64_t kWidest = 0x7FFFFFFF;
  if (blocks <= kWidest) return {static_cast<unsigned>(blocks)};
  const std::int64_t height = divide_up(blocks, kWidest);
  return {static_cast<unsigned>(divide_up(blocks, height)), static_cast<unsigned>(height)};
}

// Whether it is multiply or divide, whose output is z.
inline bool has_z(const BlasCall& call) {
  return call.routine == BlasOp::multiply || call.routine == BlasOp::divide;
}

// The start of every key, which is the routine, the type and the sizes, and every exact layout.
void describe_operands(const BlasCall& call, Description& description);

// Why a launch parameter is not a power of two from `least` to `most`, or 0 if `least` is.
std::optional<std::string> why_out_of_range(std::string_view name, int value, int least, int most);

}  // namespace gbio::detail::blas
