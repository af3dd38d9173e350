// The pair HMM on the CPU.
#pragma once

#include "kernels/hmm/forward.hpp"

namespace gbio::detail::hmm {

// Scores the pairs from `begin` up to `end`, on the calling thread.
void score_on_cpu(const Args& args, std::int64_t begin, std::int64_t end);

}  // namespace gbio::detail::hmm
