// Standing in for racon and spoa.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gbio::cli {

// Both take any unambiguous beginning of a long option. This writes those out, if `program` is
// racon, polish or spoa.
void expand_abbreviations(std::string_view program, std::vector<std::string>& arguments);

}  // namespace gbio::cli
