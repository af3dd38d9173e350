// Sorts, scans and selections of whole arrays in device memory, as steps of a plan.
//
// On a GPU they are CUB's. The emulator, and a build without CUDA, link twins from the standard
// library. Each takes the storage that CUB asks for from the plan, and gives it back. CUB asks the
// current device for that size, so these steps cannot be planned for a device that is only
// described.
#pragma once

#include <cstdint>

#include "gbio/plan.hpp"

namespace gbio::detail {

// out[i] = in[0] + ... + in[i - 1]. The two may be the same array.
void plan_exclusive_sum(Plan& plan, const std::int64_t* in, std::int64_t* out, std::int64_t count);

// Lists in `indices`, ascending, each i whose flag is not 0, and writes their number to `selected`.
void plan_select_flagged(Plan& plan, const std::uint8_t* flags, std::int64_t count,
                         std::int64_t* indices, std::int64_t* selected);

template <class Key, class Value>
struct KeysAndValues {
  Key* keys;
  Value* values;
};

// The bits from `begin` up to `end` of a key. A sort makes one pass for every eight.
struct BitRange {
  int begin;
  int end;
};

// A stable, ascending sort by those bits of the keys. `in` is unchanged, and must not overlap
// `out`.
template <class Key, class Value>
void plan_sort_pairs(Plan& plan, KeysAndValues<const Key, const Value> in,
                     KeysAndValues<Key, Value> out, std::int64_t count,
                     BitRange bits = {0, 8 * sizeof(Key)});

// The keys and values that can be sorted. Each pair adds about ten seconds to the build.
#define GBIO_FOR_EACH_SORTED_PAIR(Do) \
  Do(std::uint32_t, std::uint32_t) Do(std::uint64_t, std::uint64_t)

#define GBIO_INSTANTIATE_SORT_PAIRS(Key, Value)                               \
  template void plan_sort_pairs(Plan&, KeysAndValues<const Key, const Value>, \
                                KeysAndValues<Key, Value>, std::int64_t, BitRange);

}  // namespace gbio::detail
