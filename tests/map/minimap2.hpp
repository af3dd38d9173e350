// The stages of Debian's minimap2, from which the tests take their expected values.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "gbio/map.hpp"

namespace gbio::test {

using WordPair = std::array<std::uint64_t, 2>;

// Each as its value and its place.
std::vector<WordPair> minimap2_minimizers(const std::string& bases, int sequence,
                                          const SketchOptions& options);

struct ChainedAnchors {
  std::vector<std::array<int, 2>> scores_and_counts;
  std::vector<WordPair> anchors;

  bool operator==(const ChainedAnchors&) const = default;
};

// One round, with the sort that comes before it.
ChainedAnchors minimap2_chains(std::vector<WordPair> anchors, int k, const ChainOptions& options,
                               bool second_round);

class Minimap2 {
 public:
  Minimap2(Span<const NamedSequence> targets, const MapOptions& options);
  ~Minimap2();

  int cutoff() const;
  // The places of a hash.
  std::vector<std::uint64_t> places(std::uint64_t hash) const;
  // With a line for a read that has no mapping.
  std::string paf(const NamedSequence& read) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gbio::test
