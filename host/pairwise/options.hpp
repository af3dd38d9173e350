// Checking the options of an alignment, and resolving them.
#pragma once

#include <string_view>

#include "kernels/pairwise/rules.hpp"

namespace gbio::detail::pairwise {

// Both throw InvalidArgument in the name of `routine`.
void check_options(std::string_view routine, const AlignOptions& options);
// Each batch has `count` sequences, or one.
void check_count(std::string_view routine, std::string_view name, const SequenceBatch& batch,
                 std::int64_t count);

Rules rules_of(const AlignOptions& options);

}  // namespace gbio::detail::pairwise
