// The arithmetic of the reduction family: dot, gemv, nrm2, asum and iamax.
//
// A fold is the running state of one result. It starts as {}, takes terms with `add`, absorbs
// another fold with `merge`, and writes its result with `emit`. Positions given to `add` count from
// a base that `rebase` supplies afterwards, which keeps them in 32 bits.
#pragma once

#include "kernels/blas/indexing.hpp"

namespace gbio::detail::blas {

enum class ReduceOp { dot, gemv, nrm2, asum, iamax };

// y(entry, row) is the fold over the items of a(entry, row, item), with x(entry, item) in a
// product. Only gemv has more than one row, and takes alpha and beta. In an interleaved gemv the
// entries and the rows trade places, so that x varies by row.
struct ReduceProblem {
  ReduceOp op;
  bool conjugate;
  bool keeps_wide;  // Whether a dot product is written as Wide<T>.
  Index extent;
  Strided a, x, y;
  Coefficient alpha, beta;
};

constexpr int kMaxFoldBytes = 24;

// What the folds of one operand share.
template <class T>
struct UnaryFold {
  using Element = T;
  static constexpr bool kProduct = false;
  GBIO_INLINE void rebase(std::int64_t) {}
};

// |re| + |im|, the magnitude of the BLAS.
template <class W>
GBIO_INLINE Real<W> magnitude(W value) {
  if constexpr (kIsComplex<W>) {
    return std::fabs(value.re) + std::fabs(value.im);
  } else {
    return std::fabs(value);
  }
}

template <class T>
struct SumOfProducts {
  using Element = T;
  using W = Wide<T>;
  static constexpr bool kProduct = true;

  W sum;

  GBIO_INLINE void add(T a, T x, bool conjugate) {
    sum = multiply_add(conjugate_if(conjugate, widen(a)), widen(x), sum);
  }
  GBIO_INLINE void rebase(std::int64_t) {}
  GBIO_INLINE void merge(const SumOfProducts& other) { sum = sum + other.sum; }

  GBIO_INLINE void emit(const ReduceProblem& problem, const Index& index) const {
    if (sizeof(T) == 2 && problem.keeps_wide) {
      *problem.y.at<W>(index) = sum;
      return;
    }
    T* y = problem.y.at<T>(index);
    if (problem.op == ReduceOp::dot) {
      *y = narrow<T>(sum);
      return;
    }
    const W alpha = problem.alpha.at<W>(index);
    const W beta = problem.beta.at<W>(index);
    W result{};
    if (!is_zero(beta)) result = scaled(beta, widen(*y));
    if (!is_zero(alpha) && problem.extent.item > 0) result = multiply_add(alpha, sum, result);
    *y = narrow<T>(result);
  }
};

template <class T>
struct SumOfMagnitudes : UnaryFold<T> {
  Real<Wide<T>> sum;

  GBIO_INLINE void add(T a, std::uint32_t) { sum += magnitude(widen(a)); }
  GBIO_INLINE void merge(const SumOfMagnitudes& other) { sum += other.sum; }
  GBIO_INLINE void emit(const ReduceProblem& problem, const Index& index) const {
    static_cast<Real<T>*>(problem.y.origin)[index.entry] = narrow<Real<T>>(sum);
  }
};

// Squares summed in a type whose exponent has room for them.
template <class Sum>
struct PlainSquares {
  Sum sum;

  GBIO_INLINE void add(Sum value) { sum = std::fma(value, value, sum); }
  GBIO_INLINE void merge(const PlainSquares& other) { sum += other.sum; }
  GBIO_INLINE Sum root() const { return std::sqrt(sum); }
};

// Blue's method for double: tiny and huge values are scaled by a power of two, and summed apart.
struct ScaledSquares {
  static constexpr double kUp = 0x1p600;
  static constexpr double kDown = 0x1p-600;

  double tiny, middle, huge;

  GBIO_INLINE void add(double value) {
    if (std::fabs(value) > 0x1p480) {
      huge = std::fma(value * kDown, value * kDown, huge);
    } else if (std::fabs(value) < 0x1p-480) {
      tiny = std::fma(value * kUp, value * kUp, tiny);
    } else {
      middle = std::fma(value, value, middle);  // NaN lands here.
    }
  }
  GBIO_INLINE void merge(const ScaledSquares& other) {
    tiny += other.tiny;
    middle += other.middle;
    huge += other.huge;
  }
  GBIO_INLINE double root() const {
    double sum = middle == 0 ? tiny : middle + tiny * kDown * kDown;
    double scale = middle == 0 ? kDown : 1;
    if (huge > 0) {
      sum = huge + middle * kDown * kDown;
      scale = kUp;
    }
    return std::sqrt(sum) * scale;
  }
};

template <class T>
struct Norm : UnaryFold<T> {
  std::conditional_t<std::is_same_v<Real<T>, double>, ScaledSquares,
                     PlainSquares<std::conditional_t<std::is_same_v<T, half>, float, double>>>
      squares;

  GBIO_INLINE void add(T a, std::uint32_t) {
    if constexpr (kIsComplex<T>) {
      squares.add(a.re);
      squares.add(a.im);
    } else {
      squares.add(widen(a));
    }
  }
  GBIO_INLINE void merge(const Norm& other) { squares.merge(other.squares); }
  GBIO_INLINE void emit(const ReduceProblem& problem, const Index& index) const {
    const auto root = static_cast<Real<Wide<T>>>(squares.root());
    static_cast<Real<T>*>(problem.y.origin)[index.entry] = narrow<Real<T>>(root);
  }
};

// The first position of the largest magnitude, where NaN is larger than all.
template <class T>
struct LargestMagnitude : UnaryFold<T> {
  using Key = std::conditional_t<sizeof(Real<T>) == 8, std::uint64_t, std::uint32_t>;

  // The bits of a magnitude sort like its value. They are raised by 1, so that 0 means no term yet.
  Key key;
  std::uint32_t low, high;  // The position.

  GBIO_INLINE void add(T a, std::uint32_t position) {
    constexpr auto kNan = static_cast<Key>(sizeof(Key) == 8 ? 0x7FF0000000000001 : 0x7F800001);
    const Key bits = bit_cast<Key>(magnitude(widen(a)));
    const Key own = (bits < kNan ? bits : kNan) + 1;
    low = own > key ? position : low;
    key = own > key ? own : key;
  }
  GBIO_INLINE std::int64_t position() const { return (std::int64_t{high} << 32) | low; }
  GBIO_INLINE void rebase(std::int64_t base) {
    const std::int64_t moved = position() + base;
    low = static_cast<std::uint32_t>(moved);
    high = static_cast<std::uint32_t>(moved >> 32);
  }
  GBIO_INLINE void merge(const LargestMagnitude& other) {
    const bool wins = other.key == key ? other.position() < position() : other.key > key;
    key = wins ? other.key : key;
    low = wins ? other.low : low;
    high = wins ? other.high : high;
  }
  GBIO_INLINE void emit(const ReduceProblem& problem, const Index& index) const {
    static_cast<std::int64_t*>(problem.y.origin)[index.entry] = key == 0 ? -1 : position();
  }
};

template <class Fold, class T>
GBIO_INLINE void add_term(Fold& fold, T a, T x, bool conjugate, std::uint32_t position) {
  if constexpr (Fold::kProduct) {
    fold.add(a, x, conjugate);
  } else {
    fold.add(a, position);
  }
}

// Calls body(Fold{}) with the fold of `op` on elements of `type`.
template <class Body>
decltype(auto) with_fold(ReduceOp op, NumberType type, const Body& body) {
  return with_type(type, [&]<class T>(T) {
    if (op == ReduceOp::nrm2) return body(Norm<T>{});
    if (op == ReduceOp::asum) return body(SumOfMagnitudes<T>{});
    if (op == ReduceOp::iamax) return body(LargestMagnitude<T>{});
    return body(SumOfProducts<T>{});
  });
}

}  // namespace gbio::detail::blas
