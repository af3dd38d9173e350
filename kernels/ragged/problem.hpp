// A call on ragged batches, and what one of its entries asks for. The kernels and the CPU back end
// share all of it.
#pragma once

#include "gbio/ragged_batch.hpp"
#include "kernels/blas/folds.hpp"
#include "kernels/blas/map.hpp"
#include "kernels/matmul/by_elements.hpp"

namespace gbio::detail::ragged {

// With c of m x n:
//   map:       c(i) = a function of a(i) and b(i)
//   reduce:    one result from the m elements of a, and of b in a dot product
//   gemv:      c(i) = alpha * sum of a(i, l) * b(0, l) + beta * c(i), with l < k
//   product:   c(i, j) = alpha * sum of a(i, l) * b(j, l) + beta * c(i, j)
//   solve:     a * x = alpha * c, and x replaces c
//   transpose: c(i, j) = a(i, j), where one of the views is turned
enum class Kind : std::uint8_t { map, reduce, gemv, product, solve, transpose };

struct Operand {
  AnyRagged view;
  bool is_used = false;
  bool is_turned = false;  // Rows and columns trade places.
  bool conjugate = false;
};

// One operand of one entry.
struct Matrix {
  void* first;
  std::int64_t row_step, col_step;

  template <class T>
  GBIO_INLINE T* at(std::int64_t row, std::int64_t col = 0) const {
#ifndef __CUDA_ARCH__
    // An empty entry may have no array, and a host allows no arithmetic on a null pointer.
    if (first == nullptr) return nullptr;
#endif
    return static_cast<T*>(first) + (row * row_step + col * col_step);
  }
};

// One entry. The matrix of a solve is a lower triangle: an upper one is walked backwards.
struct Job {
  Matrix a, b, c;
  int m, n, k;
  bool is_valid;
};

// alpha or beta, of any type. It is leaner than blas::Coefficient, since arguments are short of
// room.
struct Multiplier : blas::HostValue {
  const void* pointer;  // Null for a value from the host.
  std::int64_t stride;

  static Multiplier of(const AnyScalar& scalar) {
    return {HostValue::of(scalar), scalar.pointer, scalar.stride};
  }

  template <class W>
  GBIO_INLINE W at(std::int64_t entry) const {
    return pointer != nullptr ? static_cast<const W*>(pointer)[entry * stride] : value<W>();
  }
};

// Writes the result of a reduction.
template <class Fold>
GBIO_INLINE void emit(const Fold& fold, blas::ReduceOp op, void* results, std::int64_t entry) {
  blas::ReduceProblem output{};
  output.op = op;
  output.y = {results, {1, 0, 0}};
  fold.emit(output, {entry, 0, 0});
}

struct Problem {
  Operand a, b, c;
  Multiplier alpha, beta;
  std::int64_t batch_count;
  std::int32_t* status;  // May be null.
  void* results;         // Of a reduction.
  Kind kind;
  blas::MapOp map;
  blas::ReduceOp reduce;
  level3::Part part;  // Of c in a product, and of a in a solve.
  bool is_hermitian, unit_diagonal;

  // A kernel knows the kind, and so can leave out the checks of the others.
  template <class T>
  GBIO_INLINE Job job(std::int64_t entry, Kind known_kind) const {
    const auto entry_of = [entry](const Operand& operand) {
      if (!operand.is_used) return RaggedEntry<T>{nullptr, 0, 0, 0, 0, true};
      const RaggedEntry<T> own = operand.view.entry<T>(entry);
      return operand.is_turned ? own.transposed() : own;
    };
    const RaggedEntry<T> x = entry_of(a), y = entry_of(b), z = entry_of(c);
    const RaggedEntry<T>& leading = known_kind == Kind::reduce ? x : z;
    Job job{{x.first, x.row_step, x.col_step},
            {y.first, y.row_step, y.col_step},
            {z.first, z.row_step, z.col_step},
            leading.rows,
            leading.cols,
            x.cols,
            x.is_valid && y.is_valid && z.is_valid};
    job.is_valid = job.is_valid && agree(known_kind, x, y, z);
    if (job.is_valid && known_kind == Kind::solve && part == level3::Part::upper &&
        z.first != nullptr) {
      job.a = {&x(job.m - 1, job.m - 1), -x.row_step, -x.col_step};
      job.c = {&z(job.m - 1, 0), -z.row_step, z.col_step};
    }
    return job;
  }

  template <class W>
  GBIO_INLINE W factor(const Multiplier& scalar, std::int64_t entry) const {
    if constexpr (kIsComplex<W>) {
      if (is_hermitian) return {scalar.at<Real<W>>(entry), 0};
    }
    return scalar.at<W>(entry);
  }

  // An empty sum counts as one whose alpha is 0.
  template <class T>
  GBIO_INLINE level3::Blend<T> blend(const Job& job, std::int64_t entry) const {
    using W = Wide<T>;
    if (alpha.pointer == nullptr && beta.pointer == nullptr)
      return {job.k == 0 ? W{} : alpha.value<W>(), beta.value<W>()};
    return {job.k == 0 ? W{} : factor<W>(alpha, entry), factor<W>(beta, entry)};
  }

  // Whether the product writes an element of the rectangle that starts at (row, col).
  GBIO_INLINE bool touches(int row, int col, int rows = 1, int cols = 1) const {
    using level3::Part;
    return part == Part::all || (part == Part::lower ? col - row < rows : row - col < cols);
  }

  template <class Fold>
  GBIO_INLINE void emit(const Fold& fold, std::int64_t entry) const {
    ragged::emit(fold, reduce, results, entry);
  }

  // One right-hand side of a solve, element by element.
  template <class T>
  GBIO_INLINE void solve_side(const Job& job, std::int64_t entry, int side) const {
    level3::ElementSystem<T> system{};
    system.system.order = job.m;
    system.system.lower = true;
    system.system.unit_diagonal = unit_diagonal;
    system.a = {job.a.first, 0, job.a.row_step, job.a.col_step, a.conjugate};
    system.b = {job.c.first, 0, job.c.col_step, job.c.row_step, false};
    system.alpha.value = factor<T>(alpha, entry);
    system.solve(0, side);
  }

 private:
  // Whether the shapes fit each other, and the output can be written.
  template <class T>
  GBIO_INLINE bool agree(Kind known_kind, const RaggedEntry<T>& x, const RaggedEntry<T>& y,
                         const RaggedEntry<T>& z) const {
    const auto repeats = [](const RaggedEntry<T>& vector) {
      return vector.rows > 1 && vector.row_step == 0;
    };
    const bool is_apart = z.first == nullptr || (z.first != x.first && z.first != y.first);
    switch (known_kind) {
      case Kind::map:
        return x.rows == z.rows && (!b.is_used || y.rows == z.rows) && !repeats(z) &&
               !(map == blas::MapOp::swap && repeats(x));
      case Kind::reduce:
        return !b.is_used || y.rows == x.rows;
      case Kind::gemv:
      case Kind::product:
        return x.rows == z.rows && y.rows == z.cols && x.cols == y.cols && is_apart &&
               (kind == Kind::product || !repeats(z));
      case Kind::solve:
        return x.rows == z.rows && x.cols == z.rows && is_apart;
      default:
        return x.rows == z.rows && x.cols == z.cols && is_apart;
    }
  }
};

// The new c of a map, from x of a and y of b. Where the old c is read, b is c.
template <class T>
GBIO_INLINE T mapped(blas::MapOp op, Wide<T> alpha, Wide<T> beta, T x, T y) {
  using blas::MapOp;
  if (op == MapOp::copy || op == MapOp::swap) return x;
  if (op == MapOp::scal) return narrow<T>(scaled(alpha, widen(x)));
  if (op == MapOp::axpy) return blas::add_scaled(is_zero(alpha), alpha, widen(x), y);
  return blas::combine(op, alpha, x, beta, y);
}

// An element that is only moved.
template <int kBytes>
struct Bytes {
  unsigned char values[kBytes];
};

// Calls body(Bytes<size>{}).
template <class Body>
decltype(auto) with_size(int size, const Body& body) {
  if (size == 1) return body(Bytes<1>{});
  if (size == 2) return body(Bytes<2>{});
  if (size == 4) return body(Bytes<4>{});
  if (size == 8) return body(Bytes<8>{});
  return body(Bytes<16>{});
}

}  // namespace gbio::detail::ragged
