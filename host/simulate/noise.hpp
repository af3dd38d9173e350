// Random sequences and sequencing errors. A seed gives the same bytes on every platform.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gbio::simulate {

// SplitMix64. Each item of a set has a stream of its own, so items can be made in any order.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : state_(seed) {
    state_ = next() + stream;
    state_ = next();
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }
  // From 0 to limit - 1.
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(next() % limit); }
  bool chance(double probability) {
    return static_cast<double>(next() >> 11) * 0x1p-53 < probability;
  }

 private:
  std::uint64_t state_;
};

std::string random_bases(Random& random, std::int64_t length);

// A sequence with errors, and where they moved the bases of the original.
struct NoisyCopy {
  std::string bases;
  std::string qualities;                 // They hint at errors, but do not reveal them.
  std::vector<std::int64_t> insertions;  // The original bases that an extra one follows, in order.
  std::vector<std::int64_t> deletions;   // The original bases that are missing, in order.

  // The length of the copy of the first `count` original bases.
  std::int64_t offset_of(std::int64_t count) const;
};

// Copies A, C, G and T with `error` errors a base: 40% substitutions, 30% insertions, 30%
// deletions. A homopolymer of n bases also gets a wrong length with the chance `slip` * (n - 1)^2,
// up to a half. Two in three of those are a base too short, and their qualities do not show it.
NoisyCopy add_noise(Random& random, std::string_view original, double error, double slip = 0);

}  // namespace gbio::simulate
