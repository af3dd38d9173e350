// The element-wise family: copy, swap, scal, axpy and ger.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/blas/indexing.hpp"

namespace gbio::detail::blas {

enum class MapOp { copy, swap, scal, axpy, ger };

// For every index, the target becomes
//   copy, swap: x                   scal: alpha * target
//   axpy:       alpha * x + target  ger:  alpha * y * x + target
// Only ger has more than one row. Its x does not vary by row, nor its y by item.
struct MapProblem {
  MapOp op;
  bool conjugate_x, conjugate_y;
  Index extent;
  Strided target, x, y;
  Coefficient alpha;
};

// alpha * x + target. Where alpha is 0 the target keeps its bits, whatever x holds.
template <class T>
GBIO_INLINE T add_scaled(bool alpha_is_zero, Wide<T> factor, Wide<T> x, T target) {
  const T sum = narrow<T>(multiply_add(factor, x, widen(target)));
  return alpha_is_zero ? target : sum;
}

// What is added to an operand's address, modulo 2^64, from one pack of a thread to its next: `hop`
// always, and the others when the item or the row has run past its end.
struct Jumps {
  std::uintptr_t hop, next_row, next_entry;
};

// The elements are numbered in index order. A wide kernel takes the `head` first and those after
// the last pack one by one; in a narrow one, every element is a pack.
struct MapArgs {
  MapProblem problem;
  WideDivisor items, rows;
  std::int64_t elements, head, packs;
  Index hop;  // The elements between two packs of a thread, as an index.
  Jumps target, x, y, alpha;
};

GBIO_INLINE constexpr int packs_per_thread(bool wide, int element_bytes) {
  if (wide) return 2;
  return element_bytes <= 4 ? 8 : 4;
}

constexpr int kMaxMapThreads = 512;

Kernel<MapArgs> map_kernel(MapOp op, NumberType type, bool wide);

}  // namespace gbio::detail::blas
