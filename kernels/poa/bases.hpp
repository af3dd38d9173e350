// The rules for qualities, complements, spans and coverage, which both back ends follow.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

constexpr int kPhredOffset = 33;
constexpr std::uint8_t kMaxPhred = '~' - kPhredOffset;

// A, C, G or T in the upper two bits of a byte, and its weight in the others. Bits 1 and 2 of the
// four letters tell them apart.
struct PackedBase {
  static constexpr int kWeightBits = 6;
  static constexpr std::uint8_t kMostWeight = (1 << kWeightBits) - 1;
  static constexpr std::uint8_t kLetterBits = UINT8_MAX - kMostWeight;

  static std::uint8_t of(std::uint8_t base, std::uint8_t weight) {
    return (static_cast<std::uint8_t>(base << (kWeightBits - 1)) & kLetterBits) | weight;
  }
};

// The codes 0 to 3 stand for A, C, T and G.
constexpr unsigned kLettersByCode = 'A' | 'C' << 8 | 'T' << 16 | 'G' << 24;
GBIO_HOST_DEVICE inline unsigned code_of(unsigned base) { return base >> 1 & 3; }
GBIO_HOST_DEVICE inline unsigned base_of(unsigned code) {
  return kLettersByCode >> 8 * code & 0xFF;
}
GBIO_HOST_DEVICE inline bool is_acgt(unsigned base) { return base_of(code_of(base)) == base; }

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

// How many sequences must agree with a base of the consensus.
struct CoverageRule {
  // A share is rounded down to so many binary places, so that 0.1 of 10 is 1.
  static constexpr int kShareBits = 31;

  std::uint32_t count;
  std::uint32_t share;

  static CoverageRule of(const PoaOptions& options) {
    return {static_cast<std::uint32_t>(std::min<std::int64_t>(options.min_coverage, UINT32_MAX)),
            static_cast<std::uint32_t>(options.min_coverage_share * (1U << kShareBits))};
  }

  // `own` is the window's entry in PoaOptions::min_coverages.
  GBIO_HOST_DEVICE std::int64_t least(std::int64_t sequences, std::int64_t own) const {
    const std::int64_t by_share = (sequences * share + (1U << kShareBits) - 1) >> kShareBits;
    return std::max(std::max<std::int64_t>(count, own), by_share);
  }
};

}  // namespace gbio::detail::poa
