// Products whose entries all have one shape, which the host knows, but lie at any addresses.
#pragma once

#include "gbio/ragged_batch.hpp"
#include "kernels/matmul/launch.hpp"
#include "kernels/ragged/launch.hpp"

namespace gbio::detail::ragged {

struct UniformOperand {
  void* base;
  const void* table;
  std::int64_t extent;
  std::int64_t span;  // Of one entry, in elements.
  int ld;
  AnyRagged::Place place;
  std::uint8_t alignment;
  bool is_single, along_depth, conjugate;

  // The entry's pointer or offset, if there is a table.
  GBIO_INLINE std::int64_t word(std::int64_t entry) const {
    return table != nullptr ? static_cast<const std::int64_t*>(table)[is_single ? 0 : entry] : 0;
  }

  // As AnyRagged::entry finds it, or 0 if the entry is bad.
  template <class T>
  GBIO_INLINE std::uintptr_t address(std::int64_t word, std::int64_t entry,
                                     std::int64_t batch_count) const {
    if (place == AnyRagged::Place::pointers) return (word & (alignment - 1)) == 0 ? word : 0;
    if (place == AnyRagged::Place::stride) {
      word = is_single ? 0 : axis_offset(entry, batch_count, extent);
    } else if (word < 0 || span > extent - word) {
      return 0;
    }
    return reinterpret_cast<std::uintptr_t>(static_cast<T*>(base) + word);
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

template <class T>
struct UniformArgs {
  UniformProduct product;
  level3::Scalars<Wide<T>> scalars;
  // Each entry has room to start at any place in a chunk that the alignment of its lines allows.
  level3::Staging staging;
  int addresses_offset;  // In shared memory, of the unit's addresses of a, then of b and of c.
};

// `call` gives the type and the scalars.
void launch_uniform(const UniformProduct& product, const level3::ProductCall& call,
                    const level3::Staging& staging, int addresses_offset, level3::Worker worker,
                    Plan& plan);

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

void launch_addresses(const AddressArgs& args, NumberType type, Plan& plan);

}  // namespace gbio::detail::ragged
