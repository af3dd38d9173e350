// The order in which a window's layers are aligned.
#pragma once

#include <cstdint>
#include <span>

namespace gbio::detail::polish {

struct LayerKey {
  std::int32_t begin;
  std::int64_t layer;
};

// Sorts by `begin`, and leaves ties as the std::sort of GCC's library does, whatever library this
// is built with. Most layers tie, and their order changes most consensus sequences.
void sort_like_racon(std::span<LayerKey> keys);

}  // namespace gbio::detail::polish
