// Alignments by programs that share no code with gbio.
#pragma once

#include "tests/pairwise/fixture.hpp"

namespace gbio::test {

// The rules of docs/internals/pairwise.md on whole matrices. It gives a `line_of`.
std::string by_the_rules(const TextPair& pair, const AlignOptions& options);

// parasail's scalar function for the options, as "score begin-last begin-last CIGAR".
std::string by_parasail(const TextPair& pair, const AlignOptions& options);

// ksw2's SSE function for the options, read as minimap2 reads it. It gives a `line_of` with M.
std::string by_ksw2(const TextPair& pair, const AlignOptions& options);

}  // namespace gbio::test
