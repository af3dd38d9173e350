// Whether the overlaps were made from this draft. Lengths cannot tell if a contig was rotated or
// reversed, or gained as many bases as it lost, so these look at a sample of the bases.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/io/overlaps.hpp"
#include "host/polish/job.hpp"

namespace gbio::detail::polish {

// Compares the mismatches that alignments claim with those that they have on the draft.
class ClaimCheck {
 public:
  explicit ClaimCheck(const Job& job) : job_(job) {}

  // For the record that `reader` has just given, which became `overlap`.
  void add(const Overlap& overlap, const io::OverlapRecord& record,
           const io::OverlapReader& reader);
  // The first target on which too many claims were far off.
  const Target* misfit() const;

 private:
  struct Counts {
    std::int32_t skipped = 0;
    std::int32_t checked = 0;
    std::int32_t wrong = 0;
  };

  const Job& job_;
  std::vector<Counts> counts_;  // For each target.
  std::string read_, target_;
};

// The targets that resemble none of the first reads that overlaps put on them.
struct Misfits {
  io::Tally targets;
  bool have_most_overlaps = false;
};

// For a job whose overlaps are filtered, and whose store is flushed.
Misfits find_misfits(const Job& job);

}  // namespace gbio::detail::polish
