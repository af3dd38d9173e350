// Introsort: quicksort down to short ranges, heapsort where that goes too deep, and a stable
// finish.

#include "host/polish/order.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gbio::detail::polish {
namespace {

using Keys = std::span<LayerKey>;

constexpr std::size_t kShortRange = 16;

bool before(const LayerKey& a, const LayerKey& b) { return a.begin < b.begin; }

// The hole at `top` sinks to a leaf, by the right child on a tie, and `key` rises from there.
void sift(Keys heap, std::size_t top, LayerKey key) {
  std::size_t hole = top;
  for (std::size_t child = 2 * hole + 1; child < heap.size(); child = 2 * hole + 1) {
    if (child + 1 < heap.size() && !before(heap[child + 1], heap[child])) ++child;
    heap[hole] = heap[child];
    hole = child;
  }
  for (; hole > top && before(heap[(hole - 1) / 2], key); hole = (hole - 1) / 2) {
    heap[hole] = heap[(hole - 1) / 2];
  }
  heap[hole] = key;
}

void heap_sort(Keys keys) {
  for (std::size_t top = keys.size() / 2; top-- > 0;) sift(keys, top, keys[top]);
  for (std::size_t size = keys.size() - 1; size > 0; --size) {
    sift(keys.first(size), 0, std::exchange(keys[size], keys[0]));
  }
}

LayerKey& median(LayerKey& a, LayerKey& b, LayerKey& c) {
  if (before(a, b)) return before(b, c) ? b : before(a, c) ? c : a;
  return before(a, c) ? a : before(b, c) ? c : b;
}

// Returns the size of the lower part.
std::size_t partition(Keys keys) {
  std::swap(keys[0], median(keys[1], keys[keys.size() / 2], keys.back()));
  for (std::size_t left = 1, right = keys.size() - 1;; ++left, --right) {
    while (before(keys[left], keys[0])) ++left;
    while (before(keys[0], keys[right])) --right;
    if (left >= right) return left;
    std::swap(keys[left], keys[right]);
  }
}

void sort_roughly(Keys keys, int depth_left) {
  if (keys.size() <= kShortRange) return;
  if (depth_left == 0) return heap_sort(keys);
  const std::size_t lower = partition(keys);
  sort_roughly(keys.first(lower), depth_left - 1);
  sort_roughly(keys.subspan(lower), depth_left - 1);
}

}  // namespace

void sort_like_racon(Keys keys) {
  sort_roughly(keys, 2 * (static_cast<int>(std::bit_width(keys.size())) - 1));
  std::stable_sort(keys.begin(), keys.end(), before);
}

}  // namespace gbio::detail::polish
