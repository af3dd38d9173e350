// Simulated groups of reads, as of amplicons with UMIs, whose true sequence is known.
#pragma once

#include <cstdint>
#include <string>

namespace gbio::simulate {

struct GroupModel {
  int length = 1000;  // Of the true sequence.
  int depth = 12;
  double error = 0.05;    // For each true base.
  double reversed = 0.5;  // The share of reads from the other strand.
  std::uint64_t seed = 1;
};

// The group's name is `g<group>`.
std::string group_truth(const GroupModel& model, std::int64_t group);

// Appends a line of unaligned SAM, with the group's name in the tag MI.
void append_group_read(const GroupModel& model, std::int64_t group, std::int64_t read,
                       std::string& sam);

}  // namespace gbio::simulate
