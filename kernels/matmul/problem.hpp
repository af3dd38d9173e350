// The two problems to which every order, transpose and side reduces. Kernels and CPU loops see
// nothing else.
#pragma once

#include <cstdint>

#include "kernels/common/number.hpp"
#include "kernels/common/rounding.hpp"

namespace gbio::detail::level3 {

// A batch of matrices as it lies in memory. A *line* is a row or column of adjacent elements.
struct Lines {
  void* first;          // The start of entry 0.
  std::int64_t ld;      // Elements from one line to the next.
  std::int64_t stride;  // Elements from one entry to the next; 0 if there is only one.

  template <class T>
  GBIO_INLINE T* at(std::int64_t entry, std::int64_t line, std::int64_t position) const {
    return static_cast<T*>(first) + (entry * stride + line * ld + position);
  }
};

// A matrix that is indexed by (outer, depth), where depth is the index that a product sums over.
struct Input : Lines {
  bool along_depth;  // Whether depth is the index that runs along a line.
  bool conjugate;

  template <class T>
  GBIO_INLINE T* element(std::int64_t entry, std::int64_t outer, std::int64_t depth) const {
    return along_depth ? at<T>(entry, outer, depth) : at<T>(entry, depth, outer);
  }
};

// The elements of a matrix that a routine may touch.
enum class Part : int { all, lower, upper };

// c(i, j) = alpha * sum over l of a(i, l) * b(j, l) + beta * c(i, j), where line i of c is row i.
struct Product {
  std::int64_t m, n, k, batch_count;
  Input a, b;
  Lines c;
  Part part;

  // Whether `part` has an element in the rectangle that starts at (row, col).
  GBIO_INLINE bool touches(std::int64_t row, std::int64_t col, int rows = 1, int cols = 1) const {
    return part == Part::all || (part == Part::lower ? col < row + rows : row < col + cols);
  }
};

// Finds x with sum over l of a(i, l) * x(j, l) = alpha * b(j, i), for each right-hand side j.
// x replaces b.
struct System {
  std::int64_t order, sides, batch_count;
  Input a, b;
  bool lower;  // Whether a(i, l) is given for l <= i, rather than for l >= i.
  bool unit_diagonal;
};

template <class W>
struct Scalars {
  Factor<W> alpha, beta;
};

// The problems as the host holds them.
struct ProductCall {
  NumberType type;
  Product product;
  AnyScalar alpha, beta;

  template <class T>
  Scalars<Wide<T>> scalars() const {
    return {factor_of<Wide<T>>(alpha), factor_of<Wide<T>>(beta)};
  }
};

struct SystemCall {
  NumberType type;
  System system;
  AnyScalar alpha;
};

// The last step of a product, for one entry.
template <class T>
struct Blend {
  Wide<T> alpha, beta;

  GBIO_INLINE bool needs_sum() const { return !is_zero(alpha); }
  GBIO_INLINE bool needs_old() const { return !is_zero(beta); }
  // Whether alpha * sum is sum, bit for bit, which a complex 1 does not promise.
  GBIO_INLINE bool keeps_sum() const {
    if constexpr (kIsComplex<T>) {
      return false;
    } else {
      return alpha == 1;
    }
  }
  GBIO_INLINE Wide<T> plus_old(Wide<T> value, T old) const {
    return is_complex_one(beta) ? value + widen(old) : multiply_add(beta, widen(old), value);
  }
  // `sum` must be 0 unless it is needed.
  GBIO_INLINE T operator()(Wide<T> sum) const { return narrow<T>(alpha * sum); }
  GBIO_INLINE T operator()(Wide<T> sum, T old) const {
    return narrow<T>(plus_old(alpha * sum, old));
  }
};

}  // namespace gbio::detail::level3
