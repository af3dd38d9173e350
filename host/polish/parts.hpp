// Dividing the draft into parts that are polished independently.
#pragma once

#include <cstdint>
#include <vector>

#include "host/polish/job.hpp"

namespace gbio::detail::polish {

// A run of windows, and every overlap that reaches into it. An overlap that crosses into the next
// part is aligned there again.
struct Part {
  WindowRange windows;
  std::vector<std::int64_t> overlaps;
  std::int64_t bytes = 0;  // The host memory that a worker needs for it.
};

// The accurate method needs so many times as much for an overlap, for its differences and trials.
constexpr int kAccurateMemoryFactor = 3;

// What a part of racon's method needs for an overlap of so many bases, in so many windows.
std::int64_t bytes_of_overlap(std::int64_t bases, std::int64_t windows);

// The least size to which parts can be limited.
std::int64_t bytes_of_deepest_window(const Job& job);

// Divides the job's share into parts of about `wanted` bytes, and into `least_count` parts or more
// if it can. They are larger where overlaps are so long that most would be aligned again, but
// never exceed `limit`, which the deepest window must fit.
std::vector<Part> divide(const Job& job, std::int64_t wanted, std::int64_t limit, int least_count);

}  // namespace gbio::detail::polish
