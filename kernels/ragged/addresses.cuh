// Finding the operands of entries that all have one shape.
#pragma once

#include "kernels/ragged/schedule.cuh"
#include "kernels/ragged/uniform.hpp"

namespace gbio::detail::ragged {

// Those of one entry's operands, or three times 0 if it is bad.
struct Addresses {
  std::uintptr_t a, b, c;
};

// Only a routine that works in place may have an output at the address of an input.
template <bool kWorksInPlace = false>
GBIO_DEVICE Addresses addresses_of(const UniformProduct& product, std::int64_t entry,
                                   bool reports) {
  // All three loads start before the first is checked.
  const std::uint64_t a = product.a.word(entry), b = product.b.word(entry),
                      c = product.c.word(entry);
  const Addresses own{product.a.address(a), product.b.address(b), product.c.address(c)};
  const bool is_valid = own.a != 0 && own.b != 0 && own.c != 0 &&
                        (kWorksInPlace || (own.c != own.a && own.c != own.b));
  if (reports && product.status != nullptr) product.status[entry] = is_valid ? kEntryOk : kBadEntry;
  return is_valid ? own : Addresses{};
}

// No element can be loaded before its address, so those should not have to come from memory.
GBIO_DEVICE void prefetch_for_later_block(const UniformProduct& product, std::int64_t entry,
                                          int block_entries) {
  constexpr int kBlocksAhead = 4096;  // About as many as a GPU can run at once.
  entry += std::int64_t{kBlocksAhead} * block_entries;
  if (entry >= product.batch_count) return;
  prefetch(product.a.table, entry * product.a.step);
  prefetch(product.b.table, entry * product.b.step);
  prefetch(product.c.table, entry * product.c.step);
}

}  // namespace gbio::detail::ragged
