// Estimates of a job's time on each back end. They only have to tell which ends sooner, so an error
// of a third does no harm.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "gbio/poa.hpp"

namespace gbio::detail {

// A job of independent items, such as windows or pairs. It takes at least as long as its longest.
struct JobCost {
  double cpu_seconds = 0;  // Of all items, on one core.
  double cpu_longest = 0;
  double gpu_seconds = 0;  // Of all items, at the rate of a GPU that is kept full.
  double gpu_longest = 0;  // Alone on a GPU, an item is often slower than on a core.

  JobCost& operator+=(const JobCost& more) {
    cpu_seconds += more.cpu_seconds;
    cpu_longest = std::max(cpu_longest, more.cpu_longest);
    gpu_seconds += more.gpu_seconds;
    gpu_longest = std::max(gpu_longest, more.gpu_longest);
    return *this;
  }
};

// The share of a sample of the read's short words that `other` has too. Accurate reads agree in
// nearly all, and are aligned many times faster.
double agreement_of(std::string_view read, std::string_view other);
// That of two reads with 8% errors.
inline constexpr double kNoisyAgreement = 0.13;

JobCost poa_cost(const PoaWindow& window, const PoaOptions& options);
JobCost poa_cost(Span<const PoaWindow> windows, const PoaOptions& options);

// One window of polishing, whose layers have `bases` bases together. `needs_alignment` says that
// the overlaps came without one.
JobCost polished_window_cost(std::int64_t layers, double bases, const PoaScores& scores,
                             bool needs_alignment, double agreement = kNoisyAgreement);

}  // namespace gbio::detail
