// Products whose entries all have one shape, which the host knows, but lie at any addresses.
#pragma once

#include "gbio/ragged_batch.hpp"
#include "kernels/matmul/launch.hpp"
#include "kernels/ragged/launch.hpp"

namespace gbio::detail::ragged {

// Pointers, offsets and strides in one form: an entry has a *word*, and starts at
// base + (word << shift).
struct UniformOperand {
  std::uintptr_t base;
  const std::uint64_t* table;  // Of the words. Without one, a word is its own index.
  std::int64_t step;           // From the index of one entry to that of the next.
  std::uint64_t last_word;     // The largest of a good entry.
  int span;                    // Of one entry, in elements.
  int ld;
  std::uint8_t shift, alignment;
  bool along_depth, conjugate;

  GBIO_INLINE std::uint64_t word(std::int64_t entry) const {
    return table != nullptr ? table[entry * step] : entry * step;
  }

  // As AnyRagged::entry finds it, or 0 if the entry is bad.
  GBIO_INLINE std::uintptr_t address(std::uint64_t word) const {
    const std::uintptr_t first = base + (word << shift);
    return word <= last_word && (static_cast<unsigned>(first) & (alignment - 1U)) == 0 ? first : 0;
  }
};

// The terms are those of level3::Product, and no size is 0.
struct UniformProduct {
  UniformOperand a, b, c;
  std::int64_t batch_count;
  std::int32_t* status;  // May be null.
  int m, n, k;
  level3::Part part;
};

constexpr int kAddressBytes = 3 * sizeof(std::uintptr_t);  // Of an entry.

// For a library that can neither check nor skip an entry, the addresses of a, then of b and of c go
// into `tables`. An entry that is bad gets `spare` for all three. So does one that is less aligned
// than `alignment`, which also goes on the list.
struct AddressArgs {
  UniformProduct product;
  void** tables;
  void* spare;
  TaskList list;
  int alignment;
};

void launch_addresses(const AddressArgs& args, Plan& plan);

}  // namespace gbio::detail::ragged
