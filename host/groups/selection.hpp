// Which reads of a group belong together, and on which strand each lies.
#pragma once

#include "host/groups/reads.hpp"

namespace gbio::detail::groups {

// Compares reads with a target. Returns those that are about as like it as most are, the most alike
// first, each with whether it is on the other strand.
struct Kin {
  Read* read;
  bool is_reversed;
};
std::vector<Kin> kin_of(const SeedIndex& target, const Members& members);

// The reads that are to make the graph, in their order. Unless their strands are known, it turns
// them to the one that most of them have. There must be some members.
Members choose_for_graph(Reads& reads, Sampling sampling, const Members& members,
                         bool are_oriented);

}  // namespace gbio::detail::groups
