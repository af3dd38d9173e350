// Mapping a job's reads to its draft, on all of its devices and processes.
#pragma once

#include <vector>

#include "host/polish/forms.hpp"
#include "host/polish/read_set.hpp"

namespace gbio::detail::polish {

struct MappedOverlap {
  PolishOverlap overlap;
  bool is_secondary;
};

// For a job that has its targets and its preset. The overlaps are in the order of minimap2's lines.
std::vector<MappedOverlap> map_reads(Job& job, const Request& request,
                                     const std::vector<PolishedSequence>& draft, ReadSet& reads);

}  // namespace gbio::detail::polish
