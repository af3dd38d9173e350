#include "tests/factor/dense.hpp"

#include <cblas.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

namespace gbio::test::factor {
namespace {

constexpr char kPadding = '\xFF';  // Makes NaNs.

Dense rounded(Dense a, Type type) {
  for (Number& value : a.values) {
    if (is_single(type)) value = std::complex<float>(value);
    if (!is_complex(type)) value.imag(0);
  }
  return a;
}

Dense uniform(Type type, int rows, int cols, std::mt19937& random) {
  std::uniform_real_distribution<double> part{-1, 1};
  Dense a{rows, cols};
  for (Number& value : a.values) value = {part(random), part(random)};
  return rounded(a, type);
}

Dense orthonormal(Type type, int rows, int cols, std::mt19937& random) {
  Dense a = uniform(type, rows, cols, random);
  Dense tau{cols, 1};
  if (cols > 0)
    LAPACKE_zgeqrf(LAPACK_COL_MAJOR, rows, cols, a.values.data(), rows, tau.values.data());
  return lapack_q(a, tau, cols);
}

// The singular values or eigenvalues of a matrix of this kind, as a diagonal matrix.
Dense spectrum(Kind kind, Type type, int count) {
  Dense diagonal{count, count};
  for (int i = 0; i < count; ++i) {
    if (kind == Kind::nearly_singular) {
      diagonal(i, i) = std::pow(40 * roundoff(type), i / std::max(count - 1.0, 1.0));
    } else if (kind == Kind::rank_deficient) {
      diagonal(i, i) = i <= count / 2 ? 1 : 0;
    } else {
      diagonal(i, i) = 1 + i % 2;
    }
  }
  return diagonal;
}

bool has_spectrum(Kind kind) {
  return kind == Kind::nearly_singular || kind == Kind::rank_deficient || kind == Kind::repeated;
}

// Falls from 1 to the square root of the roundoff.
double grade(Type type, int i, int count) { return std::pow(roundoff(type), 0.5 * i / count); }

MatrixLayout layout_of(const std::vector<Dense>& entries, const Placing& placing) {
  MatrixLayout layout{entries.at(0).rows, entries.at(0).cols, 1, placing.order, 0,
                      std::ssize(entries)};
  if (placing.is_interleaved && !layout.empty()) {
    return MatrixLayout::interleaved(layout.rows, layout.cols, layout.order, layout.batch_count);
  }
  layout.ld = std::max<std::int64_t>(layout.inner() + placing.pad, 1);
  layout.stride = (layout.ld * layout.outer() + placing.pad) * (placing.is_reversed ? -1 : 1);
  return layout;
}

// Calls body(element, entry, row, column) for the elements in `bytes`.
template <class Body>
void for_elements(Type type, const MatrixLayout& layout, char* bytes, const Body& body) {
  with_type(type, [&]<class T>(T) {
    for (int e = 0; e < layout.batch_count; ++e) {
      for (int j = 0; j < layout.cols; ++j) {
        for (int i = 0; i < layout.rows; ++i) {
          body(reinterpret_cast<T*>(bytes)[layout.offset(e, i, j)], e, i, j);
        }
      }
    }
  });
}

std::vector<char> bytes_of(Type type, const std::vector<Dense>& entries,
                           const MatrixLayout& layout) {
  std::vector<char> bytes(layout.span() * (is_single(type) ? 4 : 8) * (is_complex(type) ? 2 : 1),
                          kPadding);
  for_elements(type, layout, bytes.data(), [&]<class T>(T& element, int e, int i, int j) {
    if constexpr (std::is_floating_point_v<T>) {
      element = static_cast<T>(entries[e](i, j).real());
    } else {
      element = static_cast<T>(entries[e](i, j));
    }
  });
  return bytes;
}

}  // namespace

Dense Dense::identity(int rows, int cols) {
  Dense a{rows, cols};
  for (int i = 0; i < std::min(rows, cols); ++i) a(i, i) = 1;
  return a;
}

Dense Dense::block(int row, int col, int height, int width) const {
  Dense part{height, width};
  for (int j = 0; j < width; ++j) {
    for (int i = 0; i < height; ++i) part(i, j) = (*this)(row + i, col + j);
  }
  return part;
}

Dense Dense::applied(Op op) const {
  if (op == Op::none) return *this;
  Dense result{cols, rows};
  for (int j = 0; j < cols; ++j) {
    for (int i = 0; i < rows; ++i) {
      result(j, i) = op == Op::transpose ? (*this)(i, j) : std::conj((*this)(i, j));
    }
  }
  return result;
}

Dense Dense::lower() const {
  Dense result = *this;
  for (int j = 0; j < cols; ++j) {
    for (int i = 0; i < std::min(j, rows); ++i) result(i, j) = 0;
  }
  return result;
}

Dense Dense::upper() const { return applied(Op::transpose).lower().applied(Op::transpose); }

double Dense::norm() const {
  double largest = 0;
  for (int j = 0; j < cols; ++j) {
    double sum = 0;
    for (int i = 0; i < rows; ++i) sum += std::abs((*this)(i, j));
    if (std::isnan(sum)) return sum;
    largest = std::max(largest, sum);
  }
  return largest;
}

Dense operator*(const Dense& a, const Dense& b) {
  EXPECT_EQ(a.cols, b.rows);
  Dense c{a.rows, b.cols};
  if (a.values.empty() || b.values.empty()) return c;
  const Number one = 1;
  cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, a.rows, b.cols, a.cols, &one,
              a.values.data(), a.rows, b.values.data(), b.rows, &one, c.values.data(), c.rows);
  return c;
}

Dense operator*(double factor, Dense a) {
  for (Number& value : a.values) value *= factor;
  return a;
}

Dense operator-(Dense a, const Dense& b) {
  EXPECT_TRUE(a.rows == b.rows && a.cols == b.cols);
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] -= b.values.at(i);
  return a;
}

double scale_of(Kind kind, Type type) {
  const double huge = is_single(type) ? 0x1p104 : 0x1p971;
  return kind == Kind::huge ? huge : kind == Kind::tiny ? 1 / huge : 1;
}

Dense general_matrix(Kind kind, Type type, int rows, int cols, std::mt19937& random) {
  if (has_spectrum(kind)) {
    const int count = std::min(rows, cols);
    const Dense left = orthonormal(type, rows, count, random);
    return rounded(
        left * spectrum(kind, type, count) * orthonormal(type, cols, count, random).adjoint(),
        type);
  }
  Dense a = scale_of(kind, type) * uniform(type, rows, cols, random);
  for (int j = 0; j < cols && kind == Kind::graded; ++j) {
    for (int i = 0; i < rows; ++i) a(i, j) *= grade(type, rows - i, rows) * grade(type, j, cols);
  }
  return rounded(a, type);
}

Dense hermitian_matrix(Kind kind, Type type, int order, bool is_definite, std::mt19937& random) {
  Dense a = uniform(type, order, order, random);
  if (has_spectrum(kind)) {
    const Dense q = orthonormal(type, order, order, random);
    a = q * spectrum(kind, type, order) * q.adjoint();
  }
  const double shift = is_definite && !has_spectrum(kind) ? 2 * std::sqrt(order) + 1 : 0;
  const bool rises = random() % 2 == 0;
  const auto weight = [&](int i) {
    return kind == Kind::graded ? grade(type, rises ? order - i : i, order) : 1;
  };
  for (int j = 0; j < order; ++j) {
    a(j, j) = a(j, j).real() + shift;
    for (int i = j; i < order; ++i) {
      a(i, j) *= weight(i) * weight(j) * scale_of(kind, type);
      a(j, i) = std::conj(a(i, j));
    }
  }
  return rounded(a, type);
}

LapackLu lapack_lu(Dense a) {
  std::vector<std::int32_t> pivots(std::min(a.rows, a.cols));
  if (!pivots.empty()) {
    EXPECT_GE(
        LAPACKE_zgetrf(LAPACK_COL_MAJOR, a.rows, a.cols, a.values.data(), a.rows, pivots.data()),
        0);
  }
  return {a, pivots};
}

Dense lapack_q(const Dense& reflectors, const Dense& tau, int cols) {
  Dense q{reflectors.rows, cols};
  std::copy_n(reflectors.values.begin(), tau.rows * q.rows, q.values.begin());
  if (cols > 0) {
    EXPECT_EQ(LAPACKE_zungqr(LAPACK_COL_MAJOR, q.rows, cols, tau.rows, q.values.data(), q.rows,
                             tau.values.data()),
              0);
  }
  return q;
}

std::vector<double> lapack_eigenvalues(Dense a) {
  std::vector<double> values(a.rows);
  if (a.rows > 0) {
    EXPECT_EQ(
        LAPACKE_zheev(LAPACK_COL_MAJOR, 'N', 'L', a.rows, a.values.data(), a.rows, values.data()),
        0);
  }
  return values;
}

Stored::Stored(const Context& ctx, Type type, const std::vector<Dense>& entries,
               const Placing& placing)
    : type_(type),
      layout_(layout_of(entries, placing)),
      bytes_(ctx, bytes_of(type, entries, layout_)) {}

std::vector<Dense> Stored::read() const {
  std::vector<char> bytes = bytes_.to_host();
  std::vector<Dense> entries(layout_.batch_count, Dense(layout_.rows, layout_.cols));
  for_elements(type_, layout_, bytes.data(), [&](auto& element, int e, int i, int j) {
    entries[e](i, j) = element;
    std::memset(static_cast<void*>(&element), kPadding, sizeof element);
  });
  EXPECT_EQ(std::ranges::count(bytes, kPadding), std::ssize(bytes)) << "the padding was written";
  return entries;
}

}  // namespace gbio::test::factor
