// The changes of two rounds as those of one.
#pragma once

#include <string_view>
#include <vector>

#include "gbio/polish.hpp"

namespace gbio::detail::polish {

// `first` turns a draft into `middle`, and `second` turns that into a result. Changes that touch
// become one, with the lowest of their qualities, and those that undo each other go.
std::vector<PolishChange> compose(std::vector<PolishChange> first, std::string_view middle,
                                  std::vector<PolishChange> second);

}  // namespace gbio::detail::polish
