// Highway compiles this file once for each instruction set.
#include "host/poa/gpu/packing.hpp"

#include <algorithm>
#include <string>

#include "host/runtime/vector_dispatch.hpp"
#include "kernels/poa/bases.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/poa/gpu/packing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gbio::detail::poa::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The sequence must fill a vector. The last vector overlaps the one before it.
template <class Tag>
bool pack_vectors(Tag tag, const PoaSequence& sequence, char* bytes) {
  const auto* bases = reinterpret_cast<const std::uint8_t*>(sequence.bases.data());
  const auto* qualities = reinterpret_cast<const std::uint8_t*>(sequence.qualities.data());
  const bool has_qualities = !sequence.qualities.empty();
  const auto own_weight = hn::Set(tag, std::min<std::uint32_t>(sequence.weight, UINT8_MAX));
  const auto letter_bits = hn::Set(tag, PackedBase::kLetterBits);
  const std::size_t size = sequence.bases.size();
  auto misfits = hn::Zero(tag);
  for (std::size_t next = 0; next < size; next += hn::Lanes(tag)) {
    const std::size_t at = std::min(next, size - hn::Lanes(tag));
    const auto base = hn::LoadU(tag, bases + at);
    const auto weight = has_qualities
                            ? hn::Sub(hn::LoadU(tag, qualities + at), hn::Set(tag, kPhredOffset))
                            : own_weight;
    const auto unknown =
        hn::Min(hn::Min(hn::Xor(base, hn::Set(tag, 'A')), hn::Xor(base, hn::Set(tag, 'C'))),
                hn::Min(hn::Xor(base, hn::Set(tag, 'G')), hn::Xor(base, hn::Set(tag, 'T'))));
    misfits = hn::Or(misfits, hn::Or(unknown, hn::And(weight, letter_bits)));
    const auto letter = hn::And(hn::ShiftLeft<PackedBase::kWeightBits - 1>(base), letter_bits);
    hn::StoreU(hn::Or(letter, weight), tag, reinterpret_cast<std::uint8_t*>(bytes) + at);
  }
  return hn::AllTrue(tag, hn::Eq(misfits, hn::Zero(tag)));
}

}  // namespace

bool pack_sequence(const PoaSequence& sequence, char* bytes) {
  constexpr hn::ScalableTag<std::uint8_t> kWide;
  return sequence.bases.size() >= hn::Lanes(kWide)
             ? pack_vectors(kWide, sequence, bytes)
             : pack_vectors(hn::CappedTag<std::uint8_t, 1>{}, sequence, bytes);
}

}  // namespace gbio::detail::poa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gbio::detail::poa {

bool pack_bytes(const PoaSequence& sequence, char* bytes) {
  return GBIO_DISPATCH(pack_sequence)(sequence, bytes);
}

bool can_pack(const PoaWindow& window) {
  std::string bytes;
  return std::ranges::all_of(window, [&](const PoaSequence& sequence) {
    bytes.resize(sequence.bases.size());
    return sequence.weights.empty() && pack_bytes(sequence, bytes.data());
  });
}

}  // namespace gbio::detail::poa
#endif
