// How sure each base of a consensus is.
#pragma once

#include <string>

#include "host/rescore/locus.hpp"

namespace gbio::detail::groups {

// A Phred+33 byte for each base of the core of a refined locus.
std::string qualities_of(const rescore::Locus& locus, const rescore::ReadText& text);

}  // namespace gbio::detail::groups
