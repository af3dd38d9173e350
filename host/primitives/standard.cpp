// The twins of CUB's algorithms, for a device whose memory is the host's.
#include <algorithm>
#include <numeric>
#include <vector>

#include "host/primitives/primitives.hpp"

namespace gbio::detail {

void plan_exclusive_sum(Plan& plan, const std::int64_t* in, std::int64_t* out, std::int64_t count) {
  plan.enqueue([=](Stream) { std::exclusive_scan(in, in + count, out, std::int64_t{0}); });
}

void plan_select_flagged(Plan& plan, const std::uint8_t* flags, std::int64_t count,
                         std::int64_t* indices, std::int64_t* selected) {
  plan.enqueue([=](Stream) {
    *selected = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      if (flags[i] != 0) indices[(*selected)++] = i;
    }
  });
}

template <class Key, class Value>
void plan_sort_pairs(Plan& plan, KeysAndValues<const Key, const Value> in,
                     KeysAndValues<Key, Value> out, std::int64_t count, BitRange bits) {
  plan.enqueue([=](Stream) {
    const int width = bits.end - bits.begin;
    const Key mask = width == 0 ? 0 : ~Key{0} >> (8 * sizeof(Key) - width) << bits.begin;
    std::vector<std::int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) {
      return (in.keys[a] & mask) < (in.keys[b] & mask);
    });
    for (std::int64_t i = 0; i < count; ++i) {
      out.keys[i] = in.keys[order[i]];
      out.values[i] = in.values[order[i]];
    }
  });
}

GBIO_FOR_EACH_SORTED_PAIR(GBIO_INSTANTIATE_SORT_PAIRS)

}  // namespace gbio::detail
