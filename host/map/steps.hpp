// What the routines of mapping share: checks of their arguments, and how they are launched.
#pragma once

#include <string_view>

#include "gbio/map.hpp"
#include "host/runtime/operands.hpp"
#include "kernels/common/rounding.hpp"
#include "kernels/map/launch.hpp"

namespace gbio::detail::map {

// Each throws InvalidArgument in the name of `routine`.
void check_range(std::string_view routine, std::string_view name, std::int64_t value,
                 std::int64_t least, std::int64_t greatest = INT32_MAX);
void check_options(std::string_view routine, const SketchOptions& options);
void check_options(std::string_view routine, const ChainOptions& options);
void check_options(std::string_view routine, const MapOptions& options);

struct IndexRegions {
  Region places, keys, directory;
};
IndexRegions check_index(std::string_view routine, const MinimizerIndex& index);

struct ChainPolicy {
  int warps = 48;  // For each multiprocessor, at most.
  // The least anchors for which a block scores a piece. It sorts eight times as many.
  int dense = 8192;
  int score_warps = 16, rescore_warps = 8;  // In such a block.

  void fields(auto&& field) {
    field("warps", warps);
    field("dense", dense);
    field("score_warps", score_warps);
    field("rescore_warps", rescore_warps);
  }
};

inline LaunchShape thread_for_each(std::int64_t count, int threads = kFlatThreads) {
  return {.grid = {static_cast<unsigned>(divide_up(count, threads))},
          .block = {static_cast<unsigned>(threads)}};
}
inline LaunchShape warp_for_each(std::int64_t count, int warps = kBlockWarps) {
  return thread_for_each(32 * count, 32 * warps);
}

// Both set the status of each read by its offsets into an array of `size` elements.
void plan_check_offsets(Plan& plan, Span<const std::int64_t> offsets, std::int64_t size,
                        Span<std::int32_t> status);
void check_offsets_on_cpu(Span<const std::int64_t> offsets, std::int64_t size,
                          Span<std::int32_t> status);

}  // namespace gbio::detail::map
