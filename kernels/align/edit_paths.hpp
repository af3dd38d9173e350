// What the host needs to launch the alignment kernels.
#pragma once

#include <cstdint>

#include "gbio/align.hpp"
#include "gbio/plan.hpp"
#include "kernels/align/search.hpp"

namespace gbio::detail::align {

// 32 rows of a sweep's last column.
struct ColumnWord {
  Deltas<std::uint32_t> deltas;
  int score_above;
};

// 32 rows of one column: where a step up, and a step left, lowers the score.
struct alignas(8) TraceWord {
  std::uint32_t up, left;
};

// The trace words in the 32 bytes that global memory moves as one.
constexpr int kSectorWords = 4;

// The most that a traced piece needs, in whole sectors.
constexpr std::int64_t kTraceWords =
    (2 * kTraceLimitBytes / kTraceBytesPer64Rows / kSectorWords + 1) * kSectorWords;

struct EditPathsArgs {
  Span<const char> bases;
  Span<const EditPair> pairs;
  std::int32_t* distances;
  Span<std::uint32_t> paths;
  int first_slack;

  unsigned long long* next_pair;
  // One for each word of `paths`, so that a pair's own begin at its path's offset.
  ColumnWord* forward;
  ColumnWord* backward;
  Deltas<std::uint32_t>* borders;  // Two for each word.
  TraceWord* traces;               // kTraceWords for each block.
};

// Any number of blocks of one warp.
Kernel<EditPathsArgs> edit_paths_kernel();

}  // namespace gbio::detail::align
