// Matrices on the host in one wide type, LAPACK's results for them, and their copies in the type
// and layout of a test.
#pragma once

#include <complex>
#include <cstdint>
#include <random>
#include <vector>

#include "gbio/batch.hpp"
#include "gbio/buffer.hpp"

namespace gbio::test::factor {

using Number = std::complex<double>;

enum class Type { f32, f64, c32, c64 };
constexpr Type kTypes[] = {Type::f32, Type::f64, Type::c32, Type::c64};

inline bool is_complex(Type type) { return type == Type::c32 || type == Type::c64; }
inline bool is_single(Type type) { return type == Type::f32 || type == Type::c32; }
inline Type real_type(Type type) { return is_single(type) ? Type::f32 : Type::f64; }
inline double roundoff(Type type) { return is_single(type) ? 0x1p-24 : 0x1p-53; }

template <class Body>
void with_type(Type type, const Body& body) {
  if (type == Type::f32) body(float{});
  if (type == Type::f64) body(double{});
  if (type == Type::c32) body(std::complex<float>{});
  if (type == Type::c64) body(std::complex<double>{});
}

// Column-major.
struct Dense {
  int rows = 0, cols = 0;
  std::vector<Number> values;

  Dense(int height, int width, Number value = 0)
      : rows(height), cols(width), values(static_cast<std::size_t>(height) * width, value) {}
  static Dense identity(int rows, int cols);

  Number& operator()(int i, int j) { return values[i + j * rows]; }
  const Number& operator()(int i, int j) const { return values[i + j * rows]; }

  Dense block(int row, int col, int height, int width) const;
  Dense applied(Op op) const;
  Dense adjoint() const { return applied(Op::conjugate_transpose); }
  // The elements on and below the diagonal, or on and above it; the others are 0.
  Dense lower() const;
  Dense upper() const;
  // The largest sum of moduli in a column. It is NaN if any element is.
  double norm() const;
};

Dense operator*(const Dense& a, const Dense& b);
Dense operator*(double factor, Dense a);
Dense operator-(Dense a, const Dense& b);

// The kinds of matrix that LAPACK's own tests use.
enum class Kind { random, graded, nearly_singular, rank_deficient, repeated, huge, tiny };

// What `huge` and `tiny` matrices are multiplied by; else 1.
double scale_of(Kind kind, Type type);

// Their elements are numbers of `type`.
Dense general_matrix(Kind kind, Type type, int rows, int cols, std::mt19937& random);
Dense hermitian_matrix(Kind kind, Type type, int order, bool is_definite, std::mt19937& random);

struct LapackLu {
  Dense factors;
  std::vector<std::int32_t> pivots;
};
LapackLu lapack_lu(Dense a);
// The first `cols` columns of Q.
Dense lapack_q(const Dense& reflectors, const Dense& tau, int cols);
std::vector<double> lapack_eigenvalues(Dense a);

// How a batch lies in memory.
struct Placing {
  Order order = Order::column_major;
  int pad = 0;  // After each line and each entry.
  bool is_reversed = false;
  bool is_interleaved = false;  // It then has no padding.
};

// A batch in the memory of a context.
class Stored {
 public:
  Stored(const Context& ctx, Type type, const std::vector<Dense>& entries, const Placing& placing);

  template <class T>
  MatrixBatch<T> matrices() {
    return {reinterpret_cast<T*>(bytes_.data()), layout_};
  }
  // Of matrices with one column.
  template <class T>
  VectorBatch<T> vectors() {
    return {reinterpret_cast<T*>(bytes_.data()),
            {layout_.rows, layout_.row_step(), layout_.stride, layout_.batch_count}};
  }

  // Fails the test if the padding has changed.
  std::vector<Dense> read() const;

 private:
  Type type_;
  MatrixLayout layout_;
  Buffer<char> bytes_;
};

}  // namespace gbio::test::factor
