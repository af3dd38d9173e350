// The bases, weights and span of a sequence as it enters the graph.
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

inline char complement(char base) {
  return static_cast<char>(complement_of(static_cast<std::uint8_t>(base)));
}

// How a sequence enters the graph. When spoa tries both strands and keeps the given one, it has
// aligned the given bases but adds them complemented twice, which changes lower case and U.
enum class Strand { given, restored, reversed };

// A sequence read on one strand.
struct Oriented {
  const PoaSequence& sequence;
  Strand strand;

  std::int32_t size() const { return static_cast<std::int32_t>(sequence.bases.size()); }

  char base(std::int32_t position) const {
    const char given = sequence.bases[source(position)];
    if (strand == Strand::given) return given;
    return strand == Strand::reversed ? complement(given) : complement(complement(given));
  }

  std::int64_t weight(std::int32_t position) const {
    if (!sequence.weights.empty()) return sequence.weights[source(position)];
    if (!sequence.qualities.empty()) return sequence.qualities[source(position)] - kPhredOffset;
    return sequence.weight;
  }

  // What the sequence adds to the edge into `position`.
  std::int64_t edge_weight(std::int32_t position) const {
    return weight(position - 1) + weight(position);
  }

  std::int32_t source(std::int32_t position) const {
    return strand == Strand::reversed ? size() - 1 - position : position;
  }
};

inline Strand strand_of(bool either_strand, bool reversed) {
  if (reversed) return Strand::reversed;
  return either_strand ? Strand::restored : Strand::given;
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
