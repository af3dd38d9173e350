#include <cub/device/device_radix_sort.cuh>

#include "host/primitives/cub_step.hpp"
#include "host/primitives/primitives.hpp"

namespace gbio::detail {

template <class Key, class Value>
void plan_sort_pairs(Plan& plan, KeysAndValues<const Key, const Value> in,
                     KeysAndValues<Key, Value> out, std::int64_t count, BitRange bits) {
  plan_cub_step(plan, "sort", count, [=](void* storage, std::size_t& bytes, Stream stream) {
    return cub::DeviceRadixSort::SortPairs(storage, bytes, in.keys, out.keys, in.values, out.values,
                                           count, bits.begin, bits.end, stream);
  });
}

GBIO_FOR_EACH_SORTED_PAIR(GBIO_INSTANTIATE_SORT_PAIRS)

}  // namespace gbio::detail
