// Where the accurate method cuts the draft into windows.
//
// An edge lies where the reads agree with the draft, away from repeats and from long insertions and
// deletions. Both of its windows then find the same place in their consensus, and join exactly.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "host/rescore/locus.hpp"

namespace gbio::detail::polish {

using rescore::Interval;

// A window's reads reach so far beyond its edges, because POA errs at the ends of its sequences.
constexpr std::int32_t kMargin = 32;
// An edge has so many bases on each side by which it is found again.
constexpr std::int32_t kAnchor = 8;

// The bases of a target from `origin` on.
struct DraftText {
  std::string_view bases;
  std::int32_t origin;
  std::int32_t target_length;

  std::string_view operator[](Interval interval) const {
    return bases.substr(interval.begin - origin, interval.size());
  }
};

struct EdgedWindow {
  Interval core;   // Between its edges.
  Interval outer;  // With the margins, which stop at an end of the target or at a gap.
  bool is_gap;     // A run of N.
};

// Windows of about `length` bases that tile a block. Its two edges move too, and the neighbouring
// blocks move them alike. `reads` are all those within reach of the block.
std::vector<EdgedWindow> choose_windows(const DraftText& draft, Interval block,
                                        Span<const rescore::Alignment> reads, int length);

}  // namespace gbio::detail::polish
