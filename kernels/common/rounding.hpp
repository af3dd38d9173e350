// Integer division that rounds up, for kernels and host code. Results have the first operand's
// type.
#pragma once

#include <type_traits>

#include "gbio/span.hpp"

namespace gbio::detail {

// How many parts of a positive size it takes to cover `total`. It cannot overflow.
template <class Integer>
GBIO_HOST_DEVICE constexpr Integer divide_up(Integer total, std::type_identity_t<Integer> part) {
  return total / part + (total % part > 0 ? 1 : 0);
}

// The least multiple of `step` that is not below `value`.
template <class Integer>
GBIO_HOST_DEVICE constexpr Integer round_up(Integer value, std::type_identity_t<Integer> step) {
  return divide_up(value, step) * step;
}

}  // namespace gbio::detail
