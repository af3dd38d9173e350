#include "host/polish/packed_bases.hpp"

#include <array>
#include <cstdint>
#include <cstring>

namespace gbio::detail::polish {
namespace {

// Bits 1 and 2 of its letter are a base's code.
constexpr std::string_view kLetters = "ACTG";

constexpr auto kLettersOfByte = [] {
  std::array<std::array<char, kBasesPerByte>, 256> table{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int at = 0; at < kBasesPerByte; ++at) table[byte][at] = kLetters[byte >> 2 * at & 3];
  }
  return table;
}();

// The product moves each byte's code into the top byte.
char pack_byte(const char* bases, std::size_t count) {
  std::uint32_t word = 0;
  std::memcpy(&word, bases, count);
  return static_cast<char>((word >> 1 & 0x03030303) * 0x01041040 >> 24);
}

}  // namespace

// It has no early exit, so that it vectorises.
bool can_pack(std::string_view bases) {
  std::uint8_t has_others = 0;
  for (const char base : bases) {
    const auto is = [base](char letter) -> std::uint8_t { return (base | 0x20) == letter ? 1 : 0; };
    has_others |= 1 ^ is('a') ^ is('c') ^ is('g') ^ is('t');
  }
  return has_others == 0;
}

std::string pack_bases(std::string_view bases) {
  const std::size_t whole = bases.size() / kBasesPerByte;
  const std::size_t rest = bases.size() % kBasesPerByte;
  std::string packed(whole + (rest != 0 ? 1 : 0), 0);
  char* const to = packed.data();
  for (std::size_t at = 0; at < whole; ++at) {
    to[at] = pack_byte(bases.data() + at * kBasesPerByte, kBasesPerByte);
  }
  if (rest != 0) to[whole] = pack_byte(bases.data() + whole * kBasesPerByte, rest);
  return packed;
}

void unpack_bases(std::span<const char> packed, char* to) {
  for (const unsigned char byte : packed) {
    std::memcpy(to, kLettersOfByte[byte].data(), kBasesPerByte);
    to += kBasesPerByte;
  }
}

}  // namespace gbio::detail::polish
