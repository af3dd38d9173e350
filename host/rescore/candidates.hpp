// The edits of a locus that its reads suggest.
#pragma once

#include "host/rescore/locus.hpp"

namespace gbio::detail::rescore {

// The short edits of the core that enough of the aligned layers have, in order of position.
std::vector<Edit> find_candidates(const Locus& locus, const ReadText& text, Effort effort);

// Whether an edit is small, in simple sequence, and far from all of the locus's candidates.
bool is_unsuggested(const Locus& locus, Span<const Edit> candidates, const Edit& edit);

}  // namespace gbio::detail::rescore
