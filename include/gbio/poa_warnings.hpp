/// @file
/// Finding the windows whose consensus will be poor for a reason that the caller can mend.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gbio/poa.hpp"

namespace gbio {

/// Collects warnings over any number of batches. `poa_consensus` follows spoa, which says nothing
/// if reads are on both strands, mix upper and lower case or T and U, hold gaps, or all weigh 0.
class PoaWarnings {
 public:
  /// `options` are those given to `poa_consensus`.
  explicit PoaWarnings(const PoaOptions& options) : options_(options) {}

  /// Looks at a batch on up to `threads` host threads. A warning calls a window `name(index)`, or
  /// by its number among all that were added if `name` is empty.
  void add(Span<const PoaWindow> windows, int threads = 1,
           const std::function<std::string(std::int64_t)>& name = {});

  /// One sentence for each kind of problem, with a count and the remedy. Clean input has none.
  std::vector<std::string> texts() const;

 private:
  struct Kind {
    std::int64_t windows = 0;
    std::string first;
  };

  PoaOptions options_;
  std::int64_t windows_ = 0;
  std::array<Kind, 16> kinds_;
};

}  // namespace gbio
