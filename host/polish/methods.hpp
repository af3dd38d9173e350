// The two ways to polish a part that has been loaded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/polish/harm.hpp"
#include "host/polish/part_text.hpp"

namespace gbio::detail::polish {

// The joined results of consecutive windows of one target.
struct Piece {
  struct Counts {
    std::int64_t target = 0;
    std::int64_t windows = 0;
    std::int64_t polished_windows = 0;
    std::int64_t changed_bases = 0;
    Harm harm;
  } counts;
  std::string bases, qualities;
  std::vector<PolishChange> changes;
};

// One piece for each of the part's stretches.
std::vector<Piece> polish_as_racon(PartText& part);
// One piece for each of its blocks.
std::vector<Piece> polish_accurately(PartText& part);

}  // namespace gbio::detail::polish
