// Telling, before any work, whether a job fits its memory budget, and else which budget would do.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "host/polish/job.hpp"

namespace gbio::detail::polish {

// Stands in for the overlaps that an overdrawn budget has no room for. Windows share the cells of a
// small table, so the deepest cell is at least as deep as the deepest window.
class UnstoredOverlaps {
 public:
  // Returns the windows that the overlap reaches into.
  std::int64_t add(const io::OverlapRecord& record, const Job& job);
  std::int64_t deepest_bytes(const Job& job) const;

 private:
  std::vector<std::int64_t> cells_;
};

// For a loaded job, whose output has been counted. Throws InvalidArgument with a budget that works.
void require_working_memory(Job& job, const std::vector<Device>& devices);

// The budget, in MiB, with which a window gets so many bytes for its matrices.
std::int64_t mib_for_matrices(const Job& job, const std::vector<Device>& devices,
                              std::int64_t bytes);

}  // namespace gbio::detail::polish
