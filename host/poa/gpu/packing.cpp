#include "host/poa/gpu/packing.hpp"

#include <algorithm>
#include <string>

#include "kernels/poa/bases.hpp"

namespace gbio::detail::poa {
namespace {

// It has no branch, so that it vectorises.
template <class WeightAt>
bool pack_with(std::string_view bases, char* __restrict bytes, const WeightAt& weight_at) {
  std::uint8_t unknown = 0;
  std::uint8_t weights = 0;
  for (std::size_t at = 0; at < bases.size(); ++at) {
    const std::uint8_t base = bases[at];
    const std::uint8_t weight = weight_at(at);
    const auto apart = [&](char letter) { return static_cast<std::uint8_t>(base ^ letter); };
    unknown |= std::min(std::min(apart('A'), apart('C')), std::min(apart('G'), apart('T')));
    weights |= weight;
    bytes[at] = static_cast<char>(PackedBase::of(base, weight));
  }
  return unknown == 0 && weights <= PackedBase::kMostWeight;
}

}  // namespace

bool pack_bytes(const PoaSequence& sequence, char* bytes) {
  if (sequence.qualities.empty()) {
    const std::uint8_t weight = std::min<std::uint32_t>(sequence.weight, UINT8_MAX);
    return pack_with(sequence.bases, bytes, [weight](std::size_t) { return weight; });
  }
  return pack_with(sequence.bases, bytes, [qualities = sequence.qualities](std::size_t at) {
    return static_cast<std::uint8_t>(qualities[at] - kPhredOffset);
  });
}

bool can_pack(const PoaWindow& window) {
  std::string bytes;
  return std::ranges::all_of(window, [&](const PoaSequence& sequence) {
    bytes.resize(sequence.bases.size());
    return sequence.weights.empty() && pack_bytes(sequence, bytes.data());
  });
}

}  // namespace gbio::detail::poa
