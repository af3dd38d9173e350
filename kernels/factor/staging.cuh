// Moves the entries of a block between global memory and their tiles in shared memory, by the walks
// of tiling.hpp. Adjacent threads take adjacent elements of the caller's matrix, whatever its
// order.
#pragma once

#include "kernels/common/async_copy.cuh"
#include "kernels/common/bulk_copy.cuh"
#include "kernels/factor/matrix.hpp"
#include "kernels/factor/tiling.hpp"

namespace gbio::detail::factor {

struct StartLoad {
  // An element is aligned like its parts.
  template <class T>
  GBIO_DEVICE void operator()(T* shared, const T* global) const {
#pragma unroll
    for (int at = 0; at < static_cast<int>(sizeof(T)); at += alignof(T)) {
      start_copy<alignof(T)>(reinterpret_cast<char*>(shared) + at,
                             reinterpret_cast<const char*>(global) + at);
    }
  }
};

struct Store {
  template <class T>
  GBIO_DEVICE void operator()(const T* shared, T* global) const {
    *global = *shared;
  }
};

// The entries of one block. Without kHasImages, the host plans none.
template <bool kHasImages>
struct Share {
  std::int64_t first;
  int count;

  // An image is read whole, whatever the part.
  template <class T>
  GBIO_DEVICE void start_load(const Operand& from, const Slab& slab, BulkLoads& bulk,
                              Part part = Part::all) const {
    if (from.empty()) return;
    if (kHasImages && slab.is_image) return copy_image<T>(from, slab, StartLoad{}, bulk);
    walk<T>(from, slab, part, StartLoad{});
  }

  template <class T>
  GBIO_DEVICE void store(const Operand& to, const Slab& slab, Part part = Part::all) const {
    if (to.empty()) return;
    BulkStores bulk;
    const bool is_whole = kHasImages && slab.is_image && part == Part::all;
    is_whole ? copy_image<T>(to, slab, Store{}, bulk) : walk<T>(to, slab, part, Store{});
  }

 private:
  template <class T, class Move, class Bulk>
  GBIO_DEVICE void copy_image(const Operand& operand, const Slab& slab, const Move& move,
                              [[maybe_unused]] Bulk& bulk) const {
    constexpr int kPerAccess = kWideBytes / sizeof(T);
    T* shared = reinterpret_cast<T*>(dynamic_shared<char>() + slab.offset);
    T* global = operand.at<T>(first);
    const unsigned size = count * static_cast<int>(operand.stride);
    if constexpr (kHasBulkCopies) {
      if (slab.gap == 0 && size % kPerAccess == 0) {
        if (threadIdx.x == 0) bulk.start(shared, global, size * sizeof(T));
        return;
      }
    }
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < size / kPerAccess; at += blockDim.x) {
      const unsigned place = at + slab.accesses.quotient(static_cast<int>(at)) * slab.gap;
      move(reinterpret_cast<uint4*>(shared) + place, reinterpret_cast<uint4*>(global) + at);
    }
    if (const unsigned at = size / kPerAccess * kPerAccess + threadIdx.x; at < size) {
      move(shared + at, global + at);
    }
  }

  template <class T, class Move>
  GBIO_DEVICE void walk(const Operand& operand, const Slab& slab, Part part,
                        const Move& move) const {
    const int own = slab.places.quotient(static_cast<int>(threadIdx.x));
    const int together = slab.together.value;
    const int limit = slab.by_lines ? slab.inner.count : count;
    if (own >= min(together, limit)) return;
    const bool by_columns = operand.by_columns();
    const int end = slab.by_lines ? count * slab.along.value : slab.places.value;
    const int trips = slab.together.quotient(limit - own + together - 1);
    const std::int64_t global_step = together * slab.inner.global_step;
    const int shared_step = together * slab.inner.shared_step;
    T* const tiles =
        reinterpret_cast<T*>(dynamic_shared<char>() + slab.offset) + own * slab.inner.shared_step;
    T* const origin = operand.at<T>(first);
    // Whether the triangle has the lines up to a position, rather than those from it on.
    const bool is_leading = (part == Part::lower) == by_columns;
#pragma unroll 1
    for (int place = static_cast<int>(threadIdx.x) - own * slab.places.value; place < end;
         place += static_cast<int>(blockDim.x)) {
      // Dividing by a long line would be inexact, but then there are few of them.
      int index = slab.along.quotient(place);
      if (index * slab.along.value > place) --index;
      const int position = place - index * slab.along.value;
      const bool is_outside = is_leading ? index > position : index < position;
      if (!slab.by_lines && part != Part::all && is_outside) continue;
      T* shared = tiles + (index * slab.outer.shared_step +
                           position * (by_columns ? slab.row_step : slab.col_step));
      const std::int64_t offset = own * slab.inner.global_step + index * slab.outer.global_step +
                                  position * (by_columns ? operand.row_step : 1);
      if (operand.table != nullptr && !slab.by_lines) {
#pragma unroll 1
        for (int entry = own; entry < limit; entry += together, shared += shared_step) {
          void* address = operand.table[first + entry];
          if (address != nullptr) move(shared, static_cast<T*>(address) + offset);
        }
        continue;
      }
      T* global = operand.table == nullptr ? origin : static_cast<T*>(operand.table[first + index]);
      if (global == nullptr) continue;
      // Of a triangle's lines, only a range has this position.
      int trip = 0;
      int end_trip = trips;
      if (slab.by_lines && part != Part::all) {
        const int before = slab.together.quotient(position + is_leading - own + together - 1);
        trip = is_leading ? 0 : before;
        end_trip = is_leading ? before : trips;
      }
      global += offset + trip * global_step;
      shared += trip * shared_step;
#pragma unroll 4
      for (; trip < end_trip; ++trip, shared += shared_step, global += global_step) {
        move(shared, global);
      }
    }
  }
};

}  // namespace gbio::detail::factor
