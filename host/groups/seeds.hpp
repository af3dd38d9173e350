// Samples of k-mers, which show quickly whether two sequences are alike, and on which strand.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "gbio/span.hpp"

namespace gbio::detail::groups {

// Which k-mers are seeds: about one in `step`, which is 1, 2, 4 or 8. A k-mer and its reverse
// complement are the same seed. Every byte counts as one of the four bases.
struct Sampling {
  int k = 11;
  int step = 1;

  // It leaves some hundred seeds in a read of this length, and few that match by chance.
  static Sampling for_length(std::int64_t length);
};

struct Seed {
  std::uint32_t hash;
  std::uint32_t place;  // Twice the position, and 1 for the reverse strand.

  std::int32_t position() const { return static_cast<std::int32_t>(place >> 1); }
};

std::vector<Seed> seeds_of(std::string_view bases, Sampling sampling);

// Makes them those of the reverse complement of their sequence.
void reverse_seeds(std::vector<Seed>& seeds, std::int64_t length, Sampling sampling);

// How many seeds of a read a target has.
struct Likeness {
  std::int32_t same_strand = 0, other_strand = 0;

  bool is_reversed() const { return other_strand > same_strand; }
  std::int32_t shared() const { return is_reversed() ? other_strand : same_strand; }
};

// The positions of a seed that a read shares with a target.
struct Anchor {
  std::int32_t read, target;
};

// The seeds of a target. It loses the few that collide, which spares its lookups any branch.
class SeedIndex {
 public:
  // A seed that lies from `begin` to `end` hides its copies elsewhere.
  explicit SeedIndex(Span<const Seed> target, std::int32_t begin = 0, std::int32_t end = INT32_MAX);

  std::int64_t size() const { return size_; }
  Likeness likeness(Span<const Seed> read) const;
  // Those on the same strand that the target has only once, in the read's order.
  std::vector<Anchor> anchors(Span<const Seed> read) const;

 private:
  static constexpr std::uint32_t kRepeated = 1U << 31;  // Of `Seed::place`.

  const Seed& slot_of(const Seed& seed) const { return slots_[seed.hash & (slots_.size() - 1)]; }

  std::int64_t size_;
  std::vector<Seed> slots_;
};

}  // namespace gbio::detail::groups
