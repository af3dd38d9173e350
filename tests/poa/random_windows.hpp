// Seeded windows and options that are rich in ties and corner cases.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "gbio/poa.hpp"

namespace gbio::test {

// Windows and the memory that they refer to. It may be moved.
struct WindowSet {
  std::vector<PoaWindow> windows;
  std::deque<std::string> texts;
  std::deque<std::vector<std::uint32_t>> weights;

  WindowSet() = default;
  WindowSet(WindowSet&&) = default;  // NOLINT(performance-noexcept-move-constructor): deques.
  WindowSet& operator=(WindowSet&&) = default;

  std::string_view keep(std::string text) { return texts.emplace_back(std::move(text)); }
};

struct WindowLimits {
  int max_length = 1200;  // Of every sequence. Most are far shorter.
  int max_depth = 60;
  bool both_strands = false;  // Reverse-complements some layers.
  std::uint32_t max_weight = 100;
};

// Low complexity, tandem repeats, other alphabets, partial spans, long gaps, unrelated and empty
// layers, and each way to give weights. The same seed gives the same windows on every platform.
WindowSet random_windows(std::uint64_t seed, int count, const WindowLimits& limits = {});

// Accurate reads of two to four letters, whose few errors mostly fall in repeats, recur between
// layers, and include long gaps and unrelated ends. No sequence is empty.
WindowSet tied_windows(std::uint64_t seed, int count, const WindowLimits& limits);

// `depth` whole copies of one random DNA sequence, each with `error_percent` errors.
WindowSet noisy_group(std::uint64_t seed, int length, int depth, int error_percent);

enum class Gaps { linear, affine, convex };

// Mostly small scores, some that callers use, and some up to the limits of their range.
PoaScores random_scores(std::uint64_t seed, Gaps gaps = Gaps::linear);

}  // namespace gbio::test
