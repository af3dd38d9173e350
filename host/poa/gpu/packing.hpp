// A base and its weight in one byte, which halves what the host writes and the bus carries.
#pragma once

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

// Writes a byte for each base, in the form of kernels/poa/bases.hpp. Returns false if a base is not
// A, C, G or T, or weighs more than that form holds; the bytes then stand for other bases.
// `sequence` must have no `weights`, and a quality for each base or none. One out of range fails.
bool pack_bytes(const PoaSequence& sequence, char* bytes);

// Whether `pack_bytes` would succeed on each sequence of a valid window.
bool can_pack(const PoaWindow& window);

}  // namespace gbio::detail::poa
