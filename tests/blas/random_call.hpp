// Random calls of the level 1 and 2 routines, checked against their definitions in long double.
// Addresses and arithmetic are worked out here anew, without the library's.
#pragma once

#include <cstdint>
#include <string>

#include "gbio/context.hpp"

namespace gbio::test {

// Draws a call of `routine` from `seed`: type, sizes, layouts, alignment, scalars, values and, on a
// GPU, launch parameters. Operands have at most about `most_elements` elements.
//
// Returns a description of the call and of what it got wrong, or nothing. Results must be within
// the error bound, and exact on small integers; every other byte must be as it was.
std::string check_random_call(const Context& ctx, const std::string& routine, std::uint64_t seed,
                              std::int64_t most_elements);

// The value of a 16-bit floating-point number with so many bits of fraction.
double decode_16_bits(std::uint16_t bits, int fraction_bits);

}  // namespace gbio::test
