#pragma once

#include <vector>

#include "gbio/tuner.hpp"

namespace gbio::detail {

// compare_variants for a call that shares its key with those of the `earlier` searches. It leaves
// out the variants that have lost on one of them, since those can no longer become the record.
TuneResult search_variants(const Context& ctx, const Routine& routine,
                           const std::vector<TuneOutput>& outputs, const TuneOptions& options,
                           const std::vector<TuneResult>& earlier);

}  // namespace gbio::detail
