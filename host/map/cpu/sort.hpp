// minimap2's radix sort. It is not stable, and its order of equal keys reaches the output, so no
// other sort can stand in for it.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "kernels/map/chaining.hpp"

namespace gbio::detail::map {

template <class Item, class Key>
void insertion_sort(Item* items, int count, Key key) {
  for (int next = 1; next < count; ++next) {
    const Item held = items[next];
    int place = next;
    for (; place > 0 && key(held) < key(items[place - 1]); --place) items[place] = items[place - 1];
    items[place] = held;
  }
}

// Deals a long range into buckets by the highest byte in which its keys differ, in place: each item
// displaces the next one of its bucket, which is dealt in turn.
template <class Item, class Key>
void deal_sort(Item* items, int count, Key key) {
  if (count <= kStableRange) return insertion_sort(items, count, key);
  std::uint64_t differing = 0;
  for (int index = 1; index < count; ++index) differing |= key(items[index]) ^ key(items[0]);
  if (differing == 0) return;
  const int shift = (63 - std::countl_zero(differing)) & ~7;
  const auto bucket_of = [&](const Item& item) {
    return static_cast<int>(key(item) >> shift & 0xFF);
  };

  std::array<int, 256> cursors{};
  std::array<int, 256> ends{};
  for (int index = 0; index < count; ++index) ++ends[bucket_of(items[index])];
  for (int bucket = 1; bucket < 256; ++bucket) {
    cursors[bucket] = ends[bucket - 1];
    ends[bucket] += ends[bucket - 1];
  }
  for (int bucket = 0; bucket < 256; ++bucket) {
    for (; cursors[bucket] < ends[bucket]; ++cursors[bucket]) {
      Item held = items[cursors[bucket]];
      while (bucket_of(held) != bucket) std::swap(held, items[cursors[bucket_of(held)]++]);
      items[cursors[bucket]] = held;
    }
  }
  if (shift == 0) return;
  for (int bucket = 0, begin = 0; bucket < 256; begin = ends[bucket++]) {
    if (ends[bucket] - begin > 1) deal_sort(items + begin, ends[bucket] - begin, key);
  }
}

inline void sort_by_target_word(Anchor* anchors, int count) {
  deal_sort(anchors, count, [](const Anchor& anchor) { return anchor.target_word; });
}

}  // namespace gbio::detail::map
