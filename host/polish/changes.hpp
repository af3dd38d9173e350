// Which differences between the draft and a refined consensus are kept.
//
// Reads share some errors, so a change that they only just support is more often wrong than the
// draft is. The better the draft, the more a change must gain.
#pragma once

#include <vector>

#include "gbio/polish.hpp"
#include "host/polish/edges.hpp"

namespace gbio::detail::polish {

// A window's consensus beside the draft that it came from.
struct Comparison {
  Interval core;           // In the target.
  std::string_view draft;  // Of the core.
  // The consensus's core is the read of this alignment, and `draft` its target, from 0.
  std::vector<rescore::Difference> differences = {};
  std::vector<std::int32_t> changed_bases = {};  // In each difference, once they are merged.
};

// Merges differences that lie close together, and gives the locus the edit that undoes each.
void list_reversions(Comparison& comparison, rescore::Locus& locus);

// Judges the changes of one block, once its reversions have been scored.
class Judge {
 public:
  Judge(Span<const Comparison> comparisons, Span<const rescore::Locus> loci);

  // Undoes the doubtful changes of a locus, and appends the others. Returns the bases that those
  // change.
  std::int64_t settle(const Comparison& comparison, const DraftText& draft, rescore::Locus& locus,
                      std::vector<PolishChange>& changes) const;

 private:
  float least_gain_;
  bool trusts_long_homopolymers_;
};

}  // namespace gbio::detail::polish
