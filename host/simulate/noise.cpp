#include "host/simulate/noise.hpp"

#include <algorithm>

namespace gbio::simulate {
namespace {

constexpr std::string_view kBases = "ACGT";
// Few distinct qualities make ties between weights common.
constexpr std::string_view kQualitiesIfRight = "+5555555555555??";
constexpr std::string_view kQualitiesIfWrong = "&++5";

// Only the first base of a homopolymer can.
bool slips_at(Random& random, std::string_view bases, std::size_t at, double slip) {
  if (at > 0 && bases[at - 1] == bases[at]) return false;
  const std::size_t end = std::min(bases.find_first_not_of(bases[at], at), bases.size());
  const auto repeated = static_cast<double>(end - at - 1);
  return repeated > 0 && random.chance(std::min(slip * repeated * repeated, 0.5));
}

}  // namespace

std::string random_bases(Random& random, std::int64_t length) {
  std::string bases(length, 'A');
  for (char& base : bases) base = kBases[random.next() % 4];
  return bases;
}

std::int64_t NoisyCopy::offset_of(std::int64_t count) const {
  const auto before = [count](const std::vector<std::int64_t>& positions) {
    return std::lower_bound(positions.begin(), positions.end(), count) - positions.begin();
  };
  return count + before(insertions) - before(deletions);
}

NoisyCopy add_noise(Random& random, std::string_view original, double error, double slip) {
  NoisyCopy copy;
  copy.bases.reserve(original.size() + original.size() / 16);
  copy.qualities.reserve(copy.bases.capacity());
  const auto call = [&](char base, std::string_view qualities, std::uint64_t bits) {
    copy.bases += base;
    copy.qualities += qualities[bits % qualities.size()];
  };
  const auto threshold = static_cast<std::uint64_t>(error * 0x1p32);
  for (std::int64_t at = 0; at < std::ssize(original); ++at) {
    const char base = original[at];
    const std::uint64_t bits = random.next();
    if (slip > 0 && slips_at(random, original, at, slip)) {
      if (random.below(3) > 0) {
        copy.deletions.push_back(at);
        continue;
      }
      for (const int shift : {0, 4}) call(base, kQualitiesIfRight, bits >> shift);
      copy.insertions.push_back(at);
    } else if (bits >> 32 >= threshold) {
      call(base, kQualitiesIfRight, bits);
    } else if (const std::int64_t kind = random.below(10); kind < 4) {
      call(kBases[(kBases.find(base) + 1 + random.below(3)) % 4], kQualitiesIfWrong, bits);
    } else if (kind < 7) {
      call(base, kQualitiesIfRight, bits);
      call(kBases[random.below(4)], kQualitiesIfWrong, bits >> 4);
      copy.insertions.push_back(at);
    } else {
      copy.deletions.push_back(at);
    }
  }
  return copy;
}

}  // namespace gbio::simulate
