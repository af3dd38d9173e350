// Scoring edits with the pair HMM.
#pragma once

#include <cstddef>

#include "gbio/context.hpp"
#include "host/rescore/error_model.hpp"

namespace gbio::detail::rescore {

// Sets the gain of each edit of these loci, which have been aligned. Each layer that spans the
// edit's repeat and its flanks adds how much likelier it is with the edit, within a limit for one
// read. Returns the number of pairs that the CPU scored.
std::int64_t score_edits(const Context& ctx, Span<Locus* const> loci, const ReadText& text,
                         Span<const ErrorModel> models, std::size_t memory_budget);

}  // namespace gbio::detail::rescore
