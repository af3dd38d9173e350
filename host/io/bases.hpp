// Checking and changing bases in place. The loops have no branches or tables, so that they
// vectorise.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace gbio::io {

// Whether every byte is from '!' to '~'.
inline bool all_visible(std::string_view text) {
  unsigned char greatest = 0;
  for (const char byte : text) greatest = std::max<unsigned char>(greatest, byte - '!');
  return greatest <= '~' - '!';
}

inline void to_upper_case(std::span<char> bases) {
  for (char& base : bases) base -= static_cast<unsigned char>(base - 'a') < 26 ? 'a' - 'A' : 0;
}

// Baseline x86-64 has no byte shuffle, so std::reverse would move one byte at a time.
inline void reverse(std::span<char> text) {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  for (; text.size() >= 2 * kWord; text = text.subspan(kWord, text.size() - 2 * kWord)) {
    char* const last = text.last(kWord).data();
    std::uint64_t front = 0;
    std::uint64_t back = 0;
    std::memcpy(&front, text.data(), kWord);
    std::memcpy(&back, last, kWord);
    front = __builtin_bswap64(front);
    back = __builtin_bswap64(back);
    std::memcpy(text.data(), &back, kWord);
    std::memcpy(last, &front, kWord);
  }
  std::reverse(text.begin(), text.end());
}

// Swaps A with T and C with G, and leaves other bytes, as racon does.
inline void reverse_complement(std::span<char> bases) {
  reverse(bases);
  for (char& base : bases) {
    const auto swap = [base](char a, char b) {
      return static_cast<char>((base == a ? a ^ b : 0) | (base == b ? a ^ b : 0));
    };
    base ^= swap('A', 'T') | swap('C', 'G');
  }
}

// Also swaps the codes of IUPAC, as samtools does. The bases are in upper case.
inline void reverse_complement_iupac(std::span<char> bases) {
  reverse_complement(bases);
  unsigned char has_others = 0;
  for (const char base : bases) {
    has_others |= (base != 'A') & (base != 'C') & (base != 'G') & (base != 'T');
  }
  if (has_others == 0) return;
  constexpr std::string_view kPairs = "MKRYVBHD";
  for (char& base : bases) {
    if (const std::size_t place = kPairs.find(base); place != kPairs.npos) base = kPairs[place ^ 1];
  }
}

}  // namespace gbio::io
