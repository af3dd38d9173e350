// Minimizers and their rows in an index, on one host thread.
#pragma once

#include <vector>

#include "gbio/anchors.hpp"
#include "kernels/map/sketch.hpp"

namespace gbio::detail::map {

// Appends the minimizers of a stretch of `bases`, which may be empty.
void append_minimizers(const char* bases, int sequence, const Stretch& stretch,
                       const SketchOptions& options, std::vector<Minimizer>& minimizers);

// As FindSeeds does for one read. `seeds` has room for one for each minimizer.
ReadSeeds seed_read(const MinimizerIndex& index, Span<const Minimizer> minimizers, int length,
                    const SeedOptions& options, Seed* seeds);

}  // namespace gbio::detail::map
