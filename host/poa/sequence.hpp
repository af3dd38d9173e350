// The bases, weights and span of a sequence as it enters the graph.
#pragma once

#include <cstdint>

#include "gbio/poa.hpp"
#include "kernels/poa/bases.hpp"

namespace gbio::detail::poa {

inline char complement(char base) {
  return static_cast<char>(complement_of(static_cast<std::uint8_t>(base)));
}

// How a sequence enters the graph. When spoa tries both strands and keeps the given one, it has
// aligned the given bases but adds them complemented twice, which changes lower case and U.
enum class Strand { given, restored, reversed };

// A sequence read on one strand.
struct Oriented {
  PoaSequence sequence;  // A loop that writes bytes would have to reload it through a reference.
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

  // Calls action(position, weight) from the second base on. An edge weighs what its bases do.
  template <class Action>
  void for_each_edge(const Action& action) const {
    const auto with = [&](const auto& weight_at) {
      for (std::int32_t at = 1; at < size(); ++at) action(at, weight_at(at - 1) + weight_at(at));
    };
    if (strand == Strand::reversed || !sequence.weights.empty()) {
      with([&](std::int32_t at) { return weight(at); });
    } else if (sequence.qualities.empty()) {
      with([&](std::int32_t) { return std::int64_t{sequence.weight}; });
    } else {
      with([&](std::int32_t at) { return sequence.qualities[at] - kPhredOffset; });
    }
  }

  std::int32_t source(std::int32_t position) const {
    return strand == Strand::reversed ? size() - 1 - position : position;
  }
};

inline Strand strand_of(bool either_strand, bool reversed) {
  if (reversed) return Strand::reversed;
  return either_strand ? Strand::restored : Strand::given;
}

}  // namespace gbio::detail::poa
