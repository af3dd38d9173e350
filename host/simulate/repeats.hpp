// The kinds of repeat that make mapping hard.
#pragma once

#include <string>

#include "host/simulate/noise.hpp"

namespace gbio::simulate {

// Overwrites about a third of random bases with diverged copies on either strand: of a short and a
// long interspersed element, of short tandem units, of a satellite with a higher-order unit, and of
// other parts of the genome. Their shares are roughly those of a human genome.
void add_repeats(Random& random, std::string& genome);

std::string reverse_complement_of(std::string_view bases);

}  // namespace gbio::simulate
