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

// Long sums are cut into pieces of depth, each a product of its own with its own c.
struct Pieces {
  std::int64_t shortfall = 0;  // What the last piece lacks of k, the depth of the others.
  std::int64_t c_stride = 0;   // Elements from one piece's c to the next.
};

// c(i, j) = alpha * sum over l of a(i, l) * b(j, l) + beta * c(i, j), where line i of c is row i.
struct Product {
  std::int64_t m, n, k, batch_count;
  Input a, b;
  Lines c;
  Part part;
  bool is_hermitian = false;  // The scalars are real, and so is the diagonal of c.
  bool keeps_wide = false;    // c has float, while a and b have 16 bits.
  std::uint16_t piece_count = 1;
  Pieces pieces = {};

  GBIO_INLINE std::int64_t depth_of(int piece) const {
    return piece + 1 == piece_count ? k - pieces.shortfall : k;
  }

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
  bool is_scaled = false;  // b has been multiplied by alpha, so only an alpha of 0 matters.
};

template <class W>
struct Scalars {
  Factor<W> alpha, beta;
};

// A batch of matrices with a step of its own along each axis, as an interleaved one has.
struct Elements {
  void* first;
  std::int64_t entry_step, outer_step, depth_step;
  bool conjugate;

  // `inc` is the step along a line.
  static Elements of(const Input& input, std::int64_t inc) {
    return {input.first, input.stride, input.along_depth ? input.ld : inc,
            input.along_depth ? inc : input.ld, input.conjugate};
  }

  template <class T>
  GBIO_INLINE T* at(std::int64_t entry, std::int64_t outer, std::int64_t depth) const {
    return static_cast<T*>(first) + (entry * entry_step + outer * outer_step + depth * depth_step);
  }
  template <class T>
  GBIO_INLINE Wide<T> value(std::int64_t entry, std::int64_t outer, std::int64_t depth) const {
    return conjugate_if(conjugate, widen(*at<T>(entry, outer, depth)));
  }
};

// The steps along the lines of a call's operands. Only the kernels that take Elements heed them.
struct Increments {
  std::int64_t a = 1, b = 1, c = 1;

  bool are_interleaved() const { return a != 1 || b != 1 || c != 1; }
};

// The problems as the host holds them.
struct ProductCall {
  NumberType type;  // Of a and b.
  Product product;
  AnyScalar alpha, beta;
  Increments inc = {};

  template <class T>
  Scalars<Wide<T>> scalars() const {
    return {factor_of<Wide<T>>(alpha), factor_of<Wide<T>>(beta)};
  }
};

struct SystemCall {
  NumberType type;
  System system;
  AnyScalar alpha;
  Increments inc = {};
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

// The Blend of one entry, for a result of T.
template <class T>
GBIO_INLINE Blend<T> blend_of(const Product& product, const Scalars<Wide<T>>& scalars,
                              std::int64_t entry) {
  if constexpr (kIsComplex<T>) {
    const auto real = [entry](const Factor<T>& factor) {
      const auto* pointer = reinterpret_cast<const Real<T>*>(factor.pointer);
      return pointer != nullptr ? T{pointer[entry * factor.stride], 0} : factor.value;
    };
    if (product.is_hermitian) return {real(scalars.alpha), real(scalars.beta)};
  }
  return {scalars.alpha[entry], scalars.beta[entry]};
}

}  // namespace gbio::detail::level3
