// Finding the operands of entries that all have one shape.
#pragma once

#include "kernels/ragged/schedule.cuh"
#include "kernels/ragged/uniform.hpp"

namespace gbio::detail::ragged {

// Those of one entry's operands, or three times 0 if it is bad.
struct Addresses {
  std::uintptr_t a, b, c;
};

template <class T>
GBIO_DEVICE Addresses addresses_of(const UniformProduct& product, std::int64_t entry,
                                   bool reports) {
  // All three loads start before the first is checked.
  const std::int64_t a = product.a.word(entry), b = product.b.word(entry),
                     c = product.c.word(entry);
  const Addresses own{product.a.address<T>(a, entry, product.batch_count),
                      product.b.address<T>(b, entry, product.batch_count),
                      product.c.address<T>(c, entry, product.batch_count)};
  const bool is_valid = own.a != 0 && own.b != 0 && own.c != 0 && own.c != own.a && own.c != own.b;
  if (reports && product.status != nullptr) product.status[entry] = is_valid ? kEntryOk : kBadEntry;
  return is_valid ? own : Addresses{};
}

// No element can be loaded before its address, so those should not have to come from memory.
GBIO_DEVICE void prefetch_for_later_block(const UniformProduct& product, std::int64_t entry,
                                          int block_entries) {
  constexpr int kBlocksAhead = 4096;  // About as many as a GPU can run at once.
  entry += std::int64_t{kBlocksAhead} * block_entries;
  const auto prefetch_word = [entry](const UniformOperand& operand) {
    if (!operand.is_single) prefetch(static_cast<const std::int64_t*>(operand.table), entry);
  };
  if (entry >= product.batch_count) return;
  prefetch_word(product.a);
  prefetch_word(product.b);
  prefetch_word(product.c);
}

}  // namespace gbio::detail::ragged
