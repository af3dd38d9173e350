// POA from host memory, on the batch engine.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "host/poa/gpu/chunk.hpp"

namespace gbio::detail::poa {

// The options must have been validated. The windows are, in the name of `routine`, as they are
// packed.
std::vector<PoaResult> solve_on_gpu(std::string_view routine, const Context& ctx,
                                    Span<const PoaWindow> windows, const Uploaded& uploaded,
                                    const PoaOptions& options, std::size_t memory_budget);

}  // namespace gbio::detail::poa
