// What a user would lose by racon's rules without being told. Each kind is said once, with a count
// and a remedy, and a clean job has none.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "host/io/error.hpp"
#include "host/polish/harm.hpp"
#include "host/polish/job.hpp"

namespace gbio::detail::polish {

// What only the loading of a job can see. Examples are in the words of a message.
struct InputFindings {
  io::Tally repeated_reads, repeated_targets;
  io::Tally unknown_reads, unknown_targets;  // Of overlaps.
  io::Tally misfits;
  std::int64_t overlaps_between_targets = 0;  // Used ones, whose read is a target too.
  bool lacks_mirrored_overlaps = false;
  bool is_numbered = false;  // Names play no part.

  // Of the overlaps in use.
  std::int64_t reads = 0, reads_with_qualities = 0;
  std::int64_t uracil_clashes = 0;
  std::array<std::int64_t, 8> with_trait{};  // For each bit.

  void count(const Overlap& overlap, const Sequence& read, bool is_new_read, const Target& target);
};

// For a job whose overlaps are filtered.
void warn_of_input(Job& job, const InputFindings& findings);

// Collects what became of the targets.
class ResultFindings {
 public:
  void add(const Target& target, const Harm& harm, bool is_dropped);
  // For a job whose summary is complete.
  void warn(Job& job) const;

 private:
  io::Tally dropped_, shortened_, holed_, lettered_;
  std::int64_t dropped_bases_ = 0;
  std::int64_t shortened_bases_ = 0;
  Harm sum_;
};

}  // namespace gbio::detail::polish
