#include "host/groups/seeds.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace gbio::detail::groups {

namespace {

// Up to 64 bases. Each plane has one of the two bits of their codes, of which the high one tells a
// base from its complement.
struct Planes {
  std::uint64_t low = 0, high = 0;
};

struct Block {
  Planes forward, backward;  // The second is the reverse complement.

  explicit Block(std::string_view bases) {
    constexpr std::uint64_t kLowestBits = 0x0101010101010101;
    // A product with these collects those bits in its highest byte, in either order.
    constexpr std::uint64_t kInOrder = 0x0102040810204080, kInReverse = 0x8040201008040201;
    std::array<std::uint64_t, 8> words{};
    std::memcpy(words.data(), bases.data(), std::min(bases.size(), sizeof words));
    for (int word = 0; word < 8; ++word) {
      const std::uint64_t low = words[word] >> 1 & kLowestBits,
                          high = words[word] >> 2 & kLowestBits;
      forward.low |= low * kInOrder >> 56 << 8 * word;
      forward.high |= high * kInOrder >> 56 << 8 * word;
      backward.low = backward.low << 8 | low * kInReverse >> 56;
      backward.high = backward.high << 8 | high * kInReverse >> 56;
    }
    backward.high = ~backward.high;
  }

  // A bit for each k-mer that is a seed. It compares bases at equal distances from both ends, so
  // the strand does not matter, and the other k-mers need never be looked at.
  std::uint64_t seeds(Sampling sampling) const {
    const int last = sampling.k - 1;
    std::uint64_t chosen = ~std::uint64_t{0};
    if (sampling.step >= 2) chosen &= forward.low ^ forward.low >> last;
    if (sampling.step >= 4) chosen &= forward.high ^ forward.high >> last;
    if (sampling.step >= 8) chosen &= forward.low >> 1 ^ forward.low >> (last - 1);
    return chosen;
  }

  // It is read on the strand on which its middle base is A or C.
  Seed seed_at(int at, int k, std::uint32_t position) const {
    const std::uint64_t mask = (std::uint64_t{1} << k) - 1;
    const auto code = [&](Planes planes, int first) {
      return (planes.low >> first & mask) | (planes.high >> first & mask) << k;
    };
    const std::uint64_t is_reverse = forward.high >> (at + k / 2) & 1;
    const std::uint64_t kmer =
        code(forward, at) * (1 - is_reverse) + code(backward, 64 - k - at) * is_reverse;
    // The highest bit tells it from an empty slot.
    return {static_cast<std::uint32_t>(kmer * 0x9E3779B97F4A7C15 >> 32) | 1U << 31,
            2 * position + static_cast<std::uint32_t>(is_reverse)};
  }
};

}  // namespace

Sampling Sampling::for_length(std::int64_t length) {
  constexpr std::int64_t kSeedsPerRead = 160;
  constexpr std::int64_t kLongestWithShortKmers = 5000;
  return {
      length <= kLongestWithShortKmers ? 11 : 15,
      static_cast<int>(std::bit_floor(std::clamp<std::uint64_t>(length / kSeedsPerRead, 1, 8)))};
}

std::vector<Seed> seeds_of(std::string_view bases, Sampling sampling) {
  constexpr std::int64_t kKmersInBlock = 48;
  const std::int64_t kmers = std::ssize(bases) - sampling.k + 1;
  std::vector<Seed> seeds;
  seeds.reserve(bases.size() / sampling.step + bases.size() / 32);
  for (std::int64_t begin = 0; begin < kmers; begin += kKmersInBlock) {
    const Block block{bases.substr(begin)};
    const std::uint64_t inside = (std::uint64_t{1} << std::min(kmers - begin, kKmersInBlock)) - 1;
    for (auto left = block.seeds(sampling) & inside; left != 0; left &= left - 1) {
      const int at = std::countr_zero(left);
      seeds.push_back(block.seed_at(at, sampling.k, static_cast<std::uint32_t>(begin + at)));
    }
  }
  return seeds;
}

void reverse_seeds(std::vector<Seed>& seeds, std::int64_t length, Sampling sampling) {
  std::ranges::reverse(seeds);
  const auto last = static_cast<std::uint32_t>(2 * (length - sampling.k) + 1);
  for (Seed& seed : seeds) seed.place = last - seed.place;
}

SeedIndex::SeedIndex(Span<const Seed> target, std::int32_t begin, std::int32_t end)
    : size_(target.size()), slots_(std::bit_ceil<std::size_t>(6 * target.size() + 16)) {
  const auto is_inside = [&](Seed seed) {
    seed.place &= ~kRepeated;
    return seed.position() >= begin && seed.position() < end;
  };
  for (const Seed& seed : target) {
    Seed& slot = slots_[seed.hash & (slots_.size() - 1)];
    if (slot.hash != 0 && is_inside(slot) && !is_inside(seed)) continue;
    const bool is_repeated = slot.hash == seed.hash && is_inside(slot) == is_inside(seed);
    slot = {seed.hash, seed.place | (is_repeated ? kRepeated : 0)};
  }
}

Likeness SeedIndex::likeness(Span<const Seed> read) const {
  std::uint32_t shared = 0, other_strand = 0;
  for (const Seed& seed : read) {
    const Seed& slot = slot_of(seed);
    const std::uint32_t is_shared = slot.hash == seed.hash;
    shared += is_shared;
    other_strand += is_shared & (slot.place ^ seed.place);
  }
  return {static_cast<std::int32_t>(shared - other_strand),
          static_cast<std::int32_t>(other_strand)};
}

std::vector<Anchor> SeedIndex::anchors(Span<const Seed> read) const {
  std::vector<Anchor> anchors(read.size());
  std::size_t count = 0;
  for (const Seed& seed : read) {
    const Seed& slot = slot_of(seed);
    anchors[count] = {seed.position(), slot.position()};
    count += ((slot.hash ^ seed.hash) | ((slot.place ^ seed.place) & (kRepeated | 1))) == 0;
  }
  anchors.resize(count);
  return anchors;
}

}  // namespace gbio::detail::groups
