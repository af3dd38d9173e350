// The rules for qualities, complements and spans, which both back ends follow.
#pragma once

#include <cstdint>

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

constexpr int kPhredOffset = 33;
constexpr std::uint8_t kMaxPhred = '~' - kPhredOffset;

// Complements are in upper case. Bytes that are no IUPAC code, and N, S and W, stay as they are.
GBIO_HOST_DEVICE constexpr std::uint8_t complement_of(unsigned base) {
  const char* const by_letter = "TVGH..CD..M.K....Y.AAB..R.";
  const unsigned letter = (base | 0x20) - 'a';
  return letter < 26 && by_letter[letter] != '.' ? by_letter[letter] : base;
}

// A layer's span, with the default spelled out.
GBIO_HOST_DEVICE inline PoaSpan spelled_out(PoaSpan span, std::int32_t backbone_length) {
  return span.end == 0 ? PoaSpan{0, backbone_length} : span;
}

// racon aligns a layer to the whole graph if it reaches within 1% of both ends of the backbone.
GBIO_HOST_DEVICE inline bool uses_whole_graph(PoaSpan span, std::int32_t backbone_length) {
  const std::int32_t margin = backbone_length / 100;
  return span.begin < margin && span.end - 1 > backbone_length - margin;
}

}  // namespace gbio::detail::poa
