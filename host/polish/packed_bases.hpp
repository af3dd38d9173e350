// Bases at four to a byte, the first in the lowest bits. Case is lost.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace gbio::detail::polish {

constexpr int kBasesPerByte = 4;

// Whether there are only A, C, G and T, in either case.
bool can_pack(std::string_view bases);

std::string pack_bases(std::string_view bases);

// `to` has room for four bases from each byte.
void unpack_bases(std::span<const char> packed, char* to);

}  // namespace gbio::detail::polish
