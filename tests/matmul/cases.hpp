// Random products and systems, with their results in long double.
#pragma once

#include "tests/matmul/matrices.hpp"

namespace gbio::test {

struct Size {
  int m, n, k, batch_count;
};

// What varies from one round to the next.
struct Round {
  Size size;
  Spacing spacing;
  bool integers;
  Random& random;

  Matrices matrices(const Context& ctx, const Number& number, Op op, int rows, int cols,
                    bool is_input) const {
    if (op != Op::none) std::swap(rows, cols);
    const MatrixLayout layout =
        draw_layout(random, rows, cols, size.batch_count, spacing, is_input);
    return {ctx, number, layout, spacing == Spacing::ragged ? draw(random, 0, 7) : 0};
  }
  template <class Enum>
  Enum any(int count) const {
    return static_cast<Enum>(draw(random, 0, count - 1));
  }
};

inline bool is_in(std::optional<Triangle> triangle, Index at) {
  return !triangle || (*triangle == Triangle::lower ? at.col <= at.row : at.row <= at.col);
}

// All of op(matrices) of one entry, by rows.
inline std::vector<Exact> dense(const Matrices& matrices, std::int64_t entry, Op op, int rows,
                                int cols) {
  std::vector<Exact> values(static_cast<std::size_t>(rows) * cols);
  for (int i = 0; i < rows * cols; ++i) values[i] = matrices.get({entry, i / cols, i % cols}, op);
  return values;
}

// A factor of a sum's terms, in parts, which multiply many times faster than std::complex.
struct Term {
  long double re, im;
  double magnitude;

  explicit Term(Exact x)
      : re(x.real()), im(x.imag()), magnitude(static_cast<double>(std::sqrt(re * re + im * im))) {}
};

// A product, and the same on magnitudes, of which errors are a share.
struct Sums {
  std::vector<Exact> values;
  std::vector<long double> magnitudes;

  Sums(const std::vector<Exact>& a, const std::vector<Exact>& b, int m, int n, int k)
      : values(static_cast<std::size_t>(m) * n), magnitudes(values.size()) {
    const std::vector<Term> of_a(a.begin(), a.end());
    const std::vector<Term> of_b(b.begin(), b.end());
    for (int i = 0; i < m * n; ++i) {
      long double re = 0;
      long double im = 0;
      double magnitude = 0;
      const Term* x = of_a.data() + i / n * k;
      for (int l = 0, at = i % n; l < k; ++l, ++x, at += n) {
        const Term& y = of_b[at];
        re += x->re * y.re - x->im * y.im;
        im += x->re * y.im + x->im * y.re;
        magnitude += x->magnitude * y.magnitude;
      }
      values[i] = {re, im};
      magnitudes[i] = magnitude;
    }
  }
};

// `widening` is a gemm of 16-bit inputs with a result in float.
enum class Kind { gemm, widening, syrk, herk };

struct ProductCase {
  ProductCase(const Context& ctx, const Number& type, const Number& scalar, const Round& round,
              Kind which)
      : kind(which),
        number(kind == Kind::widening ? scalar : type),
        size(round.size),
        triangle(kind >= Kind::syrk ? std::optional{round.any<Triangle>(2)} : std::nullopt),
        op_a(!triangle || !type.is_complex ? round.any<Op>(3)
             : round.any<bool>(2)          ? Op::none
                                           : flip()),
        op_b(!triangle          ? round.any<Op>(3)
             : op_a == Op::none ? flip()
                                : Op::none),
        alpha(ctx, scalar, size.batch_count, round.random, round.spacing != Spacing::ragged),
        beta(ctx, scalar, size.batch_count, round.random, round.any<bool>(2)),
        a(round.matrices(ctx, type, op_a, size.m, size.k, true)),
        b(round.matrices(ctx, type, op_b, size.k, size.n, true)),
        c(round.matrices(ctx, number, Op::none, size.m, size.n, false)) {
    const auto fill = [&](Matrices& matrices, const Factors& factor, std::optional<Triangle> part) {
      matrices.for_each([&](Index at) {
        if (factor[at.entry] != 0.0L && is_in(part, at))
          matrices.set(at, type.draw(round.random, round.integers));
      });
      matrices.upload();
    };
    changes_c = beta.argument<float>().in_memory() || beta[0] != 1.0L ||
                (size.k > 0 && (alpha.argument<float>().in_memory() || alpha[0] != 0.0L));
    fill(a, alpha, {});
    fill(b, alpha, {});
    fill(c, beta, triangle);
    for (int entry = 0; entry < size.batch_count; ++entry) add_expected(entry);
  }

  Op flip() const { return kind == Kind::herk ? Op::conjugate_transpose : Op::transpose; }

  void add_expected(int entry) {
    const auto [m, n, k, batch_count] = size;
    const int depth = alpha[entry] == 0.0L ? 0 : k;
    Sums& sums = expected.emplace_back(dense(a, entry, op_a, m, depth),
                                       dense(triangle ? a : b, entry, op_b, depth, n), m, n, depth);
    for (int i = 0; i < m * n; ++i) {
      Exact old = beta[entry] == 0.0L ? 0 : beta[entry] * c.get({entry, i / n, i % n});
      // A call that changes nothing leaves the diagonal alone too.
      if (kind == Kind::herk && i / n == i % n && changes_c) old = old.real();
      sums.values[i] = alpha[entry] * sums.values[i] + old;
      sums.magnitudes[i] = std::abs(alpha[entry]) * sums.magnitudes[i] + std::abs(old);
    }
  }

  int wrong_elements(bool integers, bool on_tensor_cores) const {
    int wrong = 0;
    c.for_each([&](Index at) {
      if (!is_in(triangle, at)) return;
      const Exact value = expected[at.entry].values[at.row * size.n + at.col];
      const long double magnitude = expected[at.entry].magnitudes[at.row * size.n + at.col];
      const long double allowed = number.bound(size.k, on_tensor_cores) * magnitude +
                                  number.output_roundoff * std::abs(value) +
                                  (size.k + 2) * number.smallest;
      const bool is_right = integers ? c.get(at) == number.rounded(value)
                                     : std::norm(c.get(at) - value) <= allowed * allowed;
      const bool must_be_real = kind == Kind::herk && at.row == at.col && changes_c;
      wrong += is_right && (!must_be_real || c.get(at).imag() == 0) ? 0 : 1;
    });
    return wrong;
  }

  Kind kind;
  Number number;  // Of the result.
  Size size;
  std::optional<Triangle> triangle;
  Op op_a, op_b;
  Factors alpha, beta;
  Matrices a, b, c;
  bool changes_c = true;
  std::vector<Sums> expected;
};

struct SystemCase {
  SystemCase(const Context& ctx, const Number& type, const Round& round)
      : number(type),
        size(round.size),
        side(round.any<Side>(2)),
        triangle(round.any<Triangle>(2)),
        op(round.any<Op>(3)),
        diagonal(round.any<Diagonal>(2)),
        order(side == Side::left ? size.m : size.n),
        alpha(ctx, type, size.batch_count, round.random, round.any<bool>(2)),
        a(round.matrices(ctx, type, op, order, order, true)),
        b(round.matrices(ctx, type, Op::none, size.m, size.n, false)) {
    a.for_each([&](Index at) {
      if (alpha[at.entry] == 0.0L || !is_in(triangle, at)) return;
      const Exact value = type.draw(round.random, round.integers);
      const Exact pivot = round.integers ? (type.is_complex ? Exact{0, 2} : -3) : 2.0L + value;
      if (at.row != at.col) a.set(at, round.integers ? value : value / 8.0L);
      if (at.row == at.col && diagonal == Diagonal::stored) a.set(at, pivot);
    });
    for (int entry = 0; entry < size.batch_count; ++entry) add_right_side(entry, round);
    a.upload();
  }

  // op(a) * x or x * op(a), with the ones and zeros that a does not store.
  Sums times_matrix(int entry, const std::vector<Exact>& x) const {
    std::vector<Exact> matrix = dense(a, entry, op, order, order);
    for (int i = 0; i < order * order; ++i) {
      const int row = i / order;
      const int col = i % order;
      if (!is_in(triangle, op == Op::none ? Index{0, row, col} : Index{0, col, row})) matrix[i] = 0;
      if (row == col && diagonal == Diagonal::unit) matrix[i] = 1;
    }
    return side == Side::left ? Sums{matrix, x, size.m, size.n, order}
                              : Sums{x, matrix, size.m, size.n, order};
  }

  void add_right_side(int entry, const Round& round) {
    std::vector<Exact> x(static_cast<std::size_t>(size.m) * size.n);
    if (alpha[entry] != 0.0L) {
      for (Exact& value : x) value = number.draw(round.random, round.integers);
      const Sums product = times_matrix(entry, x);
      for (int i = 0; i < std::ssize(x); ++i)
        b.set({entry, i / size.n, i % size.n}, product.values[i] / alpha[entry]);
    }
    solutions.push_back(x);
    right_sides.push_back(dense(b, entry, Op::none, size.m, size.n));
  }

  int wrong_elements(bool integers) const {
    int wrong = 0;
    for (int entry = 0; entry < size.batch_count; ++entry) {
      const std::vector<Exact> x = dense(b, entry, Op::none, size.m, size.n);
      if (integers || alpha[entry] == 0.0L) {
        for (std::size_t i = 0; i < x.size(); ++i) wrong += x[i] == solutions[entry][i] ? 0 : 1;
        continue;
      }
      const Sums product = times_matrix(entry, x);
      for (std::size_t i = 0; i < x.size(); ++i) {
        const Exact right = alpha[entry] * right_sides[entry][i];
        const long double allowed =
            number.bound(order, false) * (product.magnitudes[i] + std::abs(right));
        wrong += std::abs(product.values[i] - right) <= allowed ? 0 : 1;
      }
    }
    return wrong;
  }

  Number number;
  Size size;
  Side side;
  Triangle triangle;
  Op op;
  Diagonal diagonal;
  int order;
  Factors alpha;
  Matrices a, b;
  std::vector<std::vector<Exact>> solutions, right_sides;
};

// The only code that is compiled for each type.
}  // namespace gbio::test
