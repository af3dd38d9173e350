// The edit distance of sequences as long as chromosomes, whichever way round they are.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gbio::cli {

constexpr int kSeedLength = 20;

// A word that occurs once in its sequence, on either strand.
struct Seed {
  std::uint64_t hash;  // The same for both strands.
  std::int32_t position;
  bool reverse;
};

// About one word in 16 of upper-case bases, chosen and sorted by hash.
std::vector<Seed> find_seeds(std::string_view bases);

struct Distance {
  std::int64_t edits = 0;
  bool is_upper_bound = false;  // A long stretch was too unlike its partner to be aligned whole.
  bool reversed = false;
  bool rotated = false;
};

// First turns `result` to the truth's strand and, if it is a circle cut elsewhere, to its start.
// Long sequences are then cut where both have the same seeds, and the pieces are aligned end to
// end.
Distance measure_distance(std::string result, const std::vector<Seed>& result_seeds,
                          std::string_view truth, const std::vector<Seed>& truth_seeds,
                          int threads);

}  // namespace gbio::cli
