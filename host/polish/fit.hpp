// Whether the overlaps were made from this draft. Lengths cannot tell if a contig was rotated or
// reversed, or gained as many bases as it lost, so these look at a sample of the bases.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/io/overlaps.hpp"
#include "host/polish/job.hpp"

namespace gbio::detail::polish {

// Throws FileError if a header describes another sequence than target number `index`, if that is
// not -1.
void check_header(const Job& job, std::int32_t index, const io::HeaderContig& contig);

// Compares the mismatches that a sample of the alignments claim with those that they have on the
// draft.
class ClaimCheck {
 public:
  // Returns the mismatches, and gives the read's bases from its first run on. Or returns nothing.
  using Claim = std::function<std::optional<std::int64_t>(std::string& bases)>;

  explicit ClaimCheck(const Job& job) : job_(job) {}

  // `index` is the number of the record's target, or -1.
  void add(std::int32_t index, const io::OverlapRecord& record, const Claim& claim);
  // Throws if too many claims on a target were far off.
  void require_fit() const;

 private:
  struct Counts {
    std::int32_t skipped = 0;
    std::int32_t checked = 0;
    std::int32_t wrong = 0;
  };

  const Job& job_;
  std::vector<Counts> counts_;  // For each target.
  std::string read_, target_;
  bool has_wrong_claims_ = false;
};

// The targets that resemble none of the first reads that overlaps put on them.
struct Misfits {
  io::Tally targets;
  bool have_most_overlaps = false;
};

// For a job whose overlaps are filtered, and whose store is flushed.
Misfits find_misfits(const Job& job);

}  // namespace gbio::detail::polish
