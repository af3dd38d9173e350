// Changing bases in place. The loops have no branches or tables, so that they vectorise.
#pragma once

#include <algorithm>
#include <span>

namespace gbio::io {

inline void to_upper_case(std::span<char> bases) {
  for (char& base : bases) base -= static_cast<unsigned char>(base - 'a') < 26 ? 'a' - 'A' : 0;
}

// Swaps A with T and C with G, and leaves other bytes, as racon does.
inline void reverse_complement(std::span<char> bases) {
  std::reverse(bases.begin(), bases.end());
  for (char& base : bases) {
    const auto swap = [base](char a, char b) {
      return static_cast<char>((base == a ? a ^ b : 0) | (base == b ? a ^ b : 0));
    };
    base ^= swap('A', 'T') | swap('C', 'G');
  }
}

}  // namespace gbio::io
