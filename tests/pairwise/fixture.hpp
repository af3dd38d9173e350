// Pairs of sequences, and running them through a back end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gbio/buffer.hpp"
#include "gbio/pairwise.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {

struct TextPair {
  std::string query, target;
};
using TextPairs = std::vector<TextPair>;

// Pairs that are full of ties: runs, repeats, N and lower case, mostly with a mutated copy.
TextPairs random_pairs(std::uint64_t seed, int count, int longest, bool protein = false);

// As in "2 0-4 0-4 3=1X", with " stopped" if it was.
std::string line_of(int score, const AlignIntervals& intervals, const std::string& cigar,
                    bool stopped = false);
std::vector<std::string> lines_of(const Alignments& results, bool merge = false);

// Both sides of some pairs, in one text.
struct PackedPairs {
  explicit PackedPairs(const TextPairs& pairs);

  SequenceBatch queries() const { return {text, query_ranges}; }
  SequenceBatch targets() const { return {text, target_ranges}; }

  std::string text;
  std::vector<TextRange> query_ranges, target_ranges;
  std::int64_t most_cigars = 0;
};

// The arrays of a call in a context's memory. The outputs start as garbage.
struct DeviceCall {
  static constexpr int kUnwritten = 0x6B6B6B6B;

  DeviceCall(const Context& ctx, const PackedPairs& pairs,
             AlignOutput output = AlignOutput::cigars);

  AlignPairs routine(const AlignOptions& options);
  Alignments results() const;

  Buffer<char> text;
  Buffer<TextRange> queries, targets;
  Buffer<std::int32_t> scores, status;
  Buffer<AlignIntervals> intervals;
  Buffer<std::int64_t> offsets;
  Buffer<std::uint32_t> cigars;
};

Alignments run_pairs(const Context& ctx, const TextPairs& pairs, const AlignOptions& options,
                     AlignOutput output = AlignOutput::cigars,
                     const std::optional<Params>& params = {});

// Reports the first few pairs whose lines differ.
void expect_lines(const TextPairs& pairs, const std::vector<std::string>& actual,
                  const std::vector<std::string>& expected);

}  // namespace gbio::test
