// Cutting a part into the accurate method's blocks, windows and layers.
#pragma once

#include <vector>

#include "host/polish/edges.hpp"
#include "host/polish/part_text.hpp"

namespace gbio::detail::polish {

struct CutWindow {
  EdgedWindow place;
  std::vector<rescore::Layer> layers = {};  // Their spans count from `place.outer.begin`.

  bool is_polished() const { return layers.size() >= 2; }
};

struct Block {
  const Stretch* stretch;
  WindowRange grid;  // The job's windows that it stands for.
  DraftText draft;
  std::vector<CutWindow> windows = {};
};

// Aligns the part's overlaps, and counts their layers.
std::vector<Block> cut_blocks(PartText& part);

}  // namespace gbio::detail::polish
