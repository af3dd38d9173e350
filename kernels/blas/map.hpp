// The element-wise family: copy, swap, scal, axpy, ger, and the combinations of x and y.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/blas/indexing.hpp"

namespace gbio::detail::blas {

enum class MapOp { copy, swap, scal, axpy, ger, axpby, multiply, divide, divide_keeping_zeros };

GBIO_INLINE constexpr bool is_combination(MapOp op) { return op >= MapOp::axpby; }

// For every index, the target becomes
//   copy, swap: x                   scal: alpha * target
//   axpy:       alpha * x + target  ger:  alpha * y * x + target
//   the others: a combination of x and y, which in axpby is the target
// Only ger has more than one row. Its x does not vary by row, nor its y by item.
struct MapProblem {
  MapOp op;
  bool conjugate_x, conjugate_y;
  Index extent;
  Strided target, x, y;
  Coefficient alpha, beta;
};

// alpha * x + target. Where alpha is 0 the target keeps its bits, whatever x holds.
template <class T>
GBIO_INLINE T add_scaled(bool alpha_is_zero, Wide<T> factor, Wide<T> x, T target) {
  const T sum = narrow<T>(multiply_add(factor, x, widen(target)));
  return alpha_is_zero ? target : sum;
}

// An element of a combination. A zero factor of axpby keeps out whatever it would multiply.
template <class T>
GBIO_INLINE T combine(MapOp op, Wide<T> alpha, T x, Wide<T> beta, T y) {
  if (op == MapOp::multiply) return narrow<T>(widen(x) * widen(y));
  if (op != MapOp::axpby) {
    const bool stays_zero = op == MapOp::divide_keeping_zeros && is_zero(widen(x));
    return stays_zero ? x : narrow<T>(widen(x) / widen(y));
  }
  const Wide<T> old = is_zero(beta) ? Wide<T>{} : scaled(beta, widen(y));
  return narrow<T>(is_zero(alpha) ? old : multiply_add(alpha, widen(x), old));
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
  bool has_short_packs;  // Then `items` counts the gaps that fill each row to whole packs too.
  Index hop;             // The elements between two packs of a thread, as an index.
  Jumps target, x, y, alpha, beta;
};

GBIO_INLINE constexpr int packs_per_thread(bool wide, int element_bytes) {
  if (wide) return 2;
  return element_bytes <= 4 ? 8 : 4;
}

constexpr int kMaxMapThreads = 512;

Kernel<MapArgs> map_kernel(MapOp op, NumberType type, bool wide);

}  // namespace gbio::detail::blas
