// Dividing the draft into parts that are polished independently.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "host/polish/job.hpp"

namespace gbio::detail::polish {

// An overlap, and what holds it. Evidence that streams lasts as long as a part lists some of it.
struct Listed {
  const Overlap* overlap;
  std::shared_ptr<Evidence> evidence;
};

// A run of windows, and every overlap that reaches into it. An overlap that crosses into the next
// part is aligned there again.
struct Part {
  WindowRange windows;
  std::vector<Listed> overlaps;
  std::int64_t bytes = 0;  // The host memory that a worker needs for it.
};

// What a part of racon's method needs for an overlap of so many bases, in so many windows.
std::int64_t bytes_of_overlap(std::int64_t bases, std::int64_t windows);

// The least size to which parts can be limited.
std::int64_t bytes_of_deepest_window(const Job& job);

// Parts have about `wanted` bytes. They are larger where overlaps are so long that most would be
// aligned again, but exceed `limit` only if a single block does.
struct PartSize {
  std::int64_t wanted, limit;
};

// Makes parts of the job's share, one block at a time.
class Divider {
 public:
  explicit Divider(const Job& job) : job_(job), part_{{job.share.begin, job.share.begin}} {}

  // The first of the next block.
  std::int64_t next_window() const { return part_.windows.end; }
  // Takes that block, and the overlaps that no block before it needs. If it begins a new part, this
  // returns the last one.
  std::optional<Part> add_block(std::span<const Listed> starting, PartSize size);
  // The last part, once, unless the share is empty.
  std::optional<Part> finish();

 private:
  const Job& job_;
  Part part_;
  std::int64_t inherited_ = 0;  // The bytes of its overlaps that began before it.
};

// Divides a loaded job's share, into `least_count` parts or more if it can.
std::vector<Part> divide(Job& job, PartSize size, int least_count);

// Gives the parts of a job whose overlaps are still being read, and nothing after the last.
using PartStream = std::function<std::optional<Part>(PartSize)>;

}  // namespace gbio::detail::polish
