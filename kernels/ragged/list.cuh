// The list of the entries that are too large for the block that found them.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/ragged/launch.hpp"

namespace gbio::detail::ragged {

GBIO_DEVICE void append(const TaskList& list, std::int64_t entry, std::int64_t tasks) {
  const unsigned long long before = atomicAdd(list.counter, (1ULL << kTaskBits) + tasks);
  list.entries[before >> kTaskBits] = {entry,
                                       static_cast<std::int64_t>(before % (1ULL << kTaskBits))};
}

// What a finished list holds.
struct ListSize {
  int entries;
  std::int64_t tasks;

  GBIO_DEVICE explicit ListSize(const TaskList& list)
      : entries(static_cast<int>(*list.counter >> kTaskBits)),
        tasks(static_cast<std::int64_t>(*list.counter % (1ULL << kTaskBits))) {}
};

// The last index below `count` that has_begun. For the whole warp, whose lanes probe side by side.
template <class HasBegun>
GBIO_DEVICE int last_begun(int count, const HasBegun& has_begun) {
  int index = 0;
  for (int left = count; left > 1;) {
    const int step = (left + warp::kLanes - 1) / warp::kLanes;
    const int probe = warp::lane() * step;
    const int passed = __popc(warp::ballot(probe < left && has_begun(index + probe))) - 1;
    index += passed * step;
    left = min(step, left - passed * step);
  }
  return index;
}

}  // namespace gbio::detail::ragged
