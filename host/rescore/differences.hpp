// An alignment as the list of places where its two sequences differ.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "gbio/span.hpp"

namespace gbio::detail::rescore {

// One mismatch, or a run of inserted or of deleted bases.
struct Difference {
  std::int32_t read, target;                // Where it begins in each.
  std::int32_t read_length, target_length;  // What it covers of each.

  bool is_mismatch() const { return read_length == target_length; }
  std::int32_t read_end() const { return read + read_length; }
  std::int32_t target_end() const { return target + target_length; }
};

// Appends the differences along a path from `edit_paths`, whose target begins at `origin`.
void append_differences(std::string_view read, std::string_view target, const std::uint32_t* path,
                        std::int32_t origin, std::vector<Difference>& differences);

// A read's alignment to the target from `begin` to `end`.
struct Alignment {
  Span<const Difference> differences;
  std::int32_t begin, end;

  // The read bases that come before a position of the target. Those inserted just there count for
  // the start of an interval, and not for its end.
  std::int32_t read_begin_at(std::int32_t position) const { return read_at(position, true); }
  std::int32_t read_end_at(std::int32_t position) const { return read_at(position, false); }

 private:
  std::int32_t read_at(std::int32_t position, bool with_insertion) const;
};

}  // namespace gbio::detail::rescore
