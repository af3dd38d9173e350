// Windows in host memory, through the kernel and back.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

// The options must have been validated. The windows are validated as they are packed, in the name
// of `routine`, and not in their order.
std::vector<PoaResult> solve_on_gpu(std::string_view routine, const Context& ctx,
                                    Span<const PoaWindow> windows, const PoaOptions& options,
                                    std::size_t memory_budget);

}  // namespace gbio::detail::poa
