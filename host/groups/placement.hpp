// Laying reads on a first consensus, so that it can be rescored.
#pragma once

#include "host/groups/reads.hpp"

namespace gbio::detail::groups {

// A consensus with its reads. The locus has a layer for each of them, and its core is the part
// that is to be kept.
struct Placed {
  rescore::Locus locus;
  Members used;
};

// Leaves out the members that are unlike the consensus. Unless they are `spanning`, it turns the
// others to its strand, and finds the part of each that matches.
Placed place_reads(Reads& reads, Sampling sampling, const Members& members, PoaResult graph_result,
                   bool spanning);

}  // namespace gbio::detail::groups
