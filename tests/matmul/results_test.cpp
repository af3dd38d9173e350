// Every variant against sums in long double: exactly on small integers, and within the error bounds
// on fractions.
#include <memory>

#include "tests/matmul/matrices.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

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

bool is_in(std::optional<Triangle> triangle, Index at) {
  return !triangle || (*triangle == Triangle::lower ? at.col <= at.row : at.row <= at.col);
}

// All of op(matrices) of one entry, by rows.
std::vector<Exact> dense(const Matrices& matrices, std::int64_t entry, Op op, int rows, int cols) {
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
struct Type {
  Number element, scalar, real;
  std::unique_ptr<Routine> (*product)(ProductCase&);
  std::unique_ptr<Routine> (*solve)(SystemCase&);
};

template <class T>
Type type_of(const std::string& name) {
  using S = ScalarOf<T>;
  Type type{number_of<T>(name), number_of<S>(name), number_of<RealOf<S>>(name),
            [](ProductCase& x) -> std::unique_ptr<Routine> {
              if (x.kind == Kind::herk) {
                return std::make_unique<Herk>(*x.triangle, x.op_a, x.alpha.argument<RealOf<S>>(),
                                              x.a.view<T>(), x.beta.argument<RealOf<S>>(),
                                              x.c.view<T>());
              }
              const auto alpha = x.alpha.argument<S>();
              const auto beta = x.beta.argument<S>();
              if constexpr (sizeof(T) == 2) {
                if (x.kind == Kind::widening) {
                  return std::make_unique<Gemm>(x.op_a, x.op_b, alpha, x.a.view<T>(), x.b.view<T>(),
                                                beta, x.c.view<float>());
                }
              }
              if (x.triangle)
                return std::make_unique<Syrk>(*x.triangle, x.op_a, alpha, x.a.view<T>(), beta,
                                              x.c.view<T>());
              return std::make_unique<Gemm>(x.op_a, x.op_b, alpha, x.a.view<T>(), x.b.view<T>(),
                                            beta, x.c.view<T>());
            }};
  if constexpr (sizeof(T) > 2) {
    type.solve = [](SystemCase& x) -> std::unique_ptr<Routine> {
      return std::make_unique<Trsm>(x.side, x.triangle, x.op, x.diagonal, x.alpha.argument<T>(),
                                    x.a.view<T>(), x.b.view<T>());
    };
  }
  return type;
}

class Results : public BackendTest {
 protected:
  bool on_hardware() const { return on_gpu() && !is_emulated(); }

  // Calls body(type, round) `repeats` times for every type, size and spacing.
  void for_each_round(const std::vector<Size>& sizes, int repeats,
                      const std::function<void(const Type&, const Round&)>& body) {
    for (const Type& type : {type_of<float>("float"), type_of<double>("double"),
                             type_of<std::complex<float>>("complex float"),
                             type_of<std::complex<double>>("complex double"), type_of<half>("half"),
                             type_of<bfloat16>("bfloat16")}) {
      for (const Size& size : sizes) {
        for (int i = 0; i < 3 * repeats && !HasFailure(); ++i) {
          SCOPED_TRACE(testing::Message{} << type.element.name << ", round " << i);
          body(type, {size, interleaves_ ? Spacing::interleaved : static_cast<Spacing>(i % 3),
                      draw(random_, 0, 2) > 0, random_});
        }
      }
    }
  }

  // Every kernel that can serve, also where it would be slow and with blocks that force it to cut
  // the problem, and some of the variants.
  std::vector<Params> params_to_try(const Routine& routine) {
    if (!on_gpu()) return {Params{}};
    const std::vector<Params> variants = routine.variants(ctx().info());
    std::vector<Params> all{routine.default_params(ctx().info()),
                            variants[random_() % variants.size()],
                            {{"threads", 32}, {"kib", 1}}};
    for (int kernel = 0; kernel <= 6; ++kernel) {
      all.push_back({{"kernel", kernel}});
      all.push_back({{"kernel", kernel},
                     {"threads", 32 * draw(random_, 1, 4)},
                     {"kib", 1 << draw(random_, 0, 5)}});
    }
    if (cuts_) {
      all.resize(2);
      for (int kernel = 0; kernel <= 6; ++kernel) {
        const int pieces = kernel == 6 ? 1 : draw(random_, 1, 12);
        all.push_back({{"kernel", kernel}, {"pieces", pieces}});
        all.push_back({{"kernel", kernel},
                       {"threads", 32 * draw(random_, 1, 4)},
                       {"kib", 4 << draw(random_, 0, 3)},
                       {"pieces", pieces}});
      }
      all.push_back({{"threads", 32}, {"kib", 8}, {"leaf", 64}});
      all.push_back({{"kernel", 1}, {"threads", 64}, {"leaf", 32 * draw(random_, 1, 4)}});
    }
    all.push_back({{"kernel", 1}, {"threads", 32 * draw(random_, 1, 3)}});
    std::erase_if(all, [&](const Params& params) {
      return routine.why_unusable(params, ctx().info()).has_value();
    });
    return all;
  }

  void check(const Routine& routine, Matrices& output, std::optional<Triangle> written,
             const std::function<int(const Params&)>& wrong_elements) {
    const std::vector<char> before = output.bytes();
    std::vector<char> checked;
    for (const Params& params : params_to_try(routine)) {
      SCOPED_TRACE(routine.classify().text() + ", " + params.text() + ", " +
                   describe(output.layout()));
      output.bytes() = before;
      output.upload();
      routine.run(ctx(), params);
      output.download();
      if (output.bytes() == checked) continue;
      checked = output.bytes();
      EXPECT_EQ(wrong_elements(params), 0);
      EXPECT_TRUE(output.differs_only_in(before, [&](Index at) { return is_in(written, at); }));
    }
  }

  void check_products(std::vector<Size> sizes, int repeats, Kind kind) {
    for (Size& size : sizes) size.n = kind >= Kind::syrk ? size.m : size.n;
    for_each_round(sizes, repeats, [&](const Type& type, const Round& round) {
      if (kind == Kind::herk ? !type.element.is_complex
                             : kind == Kind::widening && type.element.bytes != 2)
        return;
      ProductCase x{ctx(), type.element, kind == Kind::herk ? type.real : type.scalar, round, kind};
      SCOPED_TRACE(testing::Message{} << "a " << describe(x.a.layout()) << ", b "
                                      << describe(x.b.layout()) << ", alpha " << x.alpha[0]
                                      << ", beta " << x.beta[0]);
      check(*type.product(x), x.c, x.triangle, [&](const Params& params) {
        const bool is_float = type.element.name == "float";
        return x.wrong_elements(round.integers,
                                !is_float && params.find("kernel").value_or(0) != 0);
      });
    });
  }

  void check_systems(const std::vector<Size>& sizes, int repeats) {
    for_each_round(sizes, repeats, [&](const Type& type, const Round& round) {
      if (type.solve == nullptr) return;
      SystemCase x{ctx(), type.element, round};
      SCOPED_TRACE("a " + describe(x.a.layout()));
      check(*type.solve(x), x.b, {},
            [&](const Params&) { return x.wrong_elements(round.integers); });
    });
  }

  // A real GPU needs more entries before a block takes several.
  std::vector<Size> small_sizes() const {
    const int many = on_hardware() ? 801 : 21;
    return {{1, 1, 1, many},
            {4, 4, 4, many},
            {3, 5, 0, 3},
            {8, 8, 8, many},
            {13, 17, 5, on_hardware() ? 270 : 9},
            {16, 16, 16, 5},
            {20, 2, 21, 5},
            {32, 32, 32, 2},
            {2, 70, 4, 2},
            {5, 6, 150, on_hardware() ? 270 : 9}};
  }

  bool interleaves_ = false;
  bool cuts_ = false;  // Whether to try sums in pieces and systems in blocks.

 private:
  Random random_{2026};
};

TEST_P(Results, GemmOfSmallMatrices) { check_products(small_sizes(), 1, Kind::gemm); }

TEST_P(Results, SyrkOfSmallMatrices) { check_products(small_sizes(), 1, Kind::syrk); }

// Whole tiles and ragged ones, and on a GPU more slices than any ring of stages holds.
TEST_P(Results, GemmOfLargeMatrices) {
  if (on_hardware()) {
    check_products({{263, 270, 37, 2}}, 2, Kind::gemm);
    check_products({{70, 50, 333, 2}, {2100, 3, 3, 2}, {3, 2, 2100, 1}}, 2, Kind::gemm);
  } else {
    check_products({{131, 130, 17, 1}}, 1, Kind::gemm);
  }
}

TEST_P(Results, SyrkOfLargeMatrices) {
  check_products({on_hardware() ? Size{300, 0, 35, 1} : Size{135, 0, 9, 1}}, on_hardware() ? 2 : 1,
                 Kind::syrk);
}

TEST_P(Results, TrsmOfSmallMatrices) { check_systems(small_sizes(), 2); }

TEST_P(Results, TrsmOfLargeMatrices) {
  check_systems({{33, 64, 0, 2}, {100, 41, 0, 1}, {70, 3, 0, 9}}, 3);
}

TEST_P(Results, Herk) {
  check_products({{1, 1, 3, 5}, {13, 13, 5, 9}, {5, 5, 0, 2}, {41, 41, 70, 2}}, 2, Kind::herk);
}

TEST_P(Results, GemmFrom16BitsToFloat) {
  check_products({{4, 4, 4, 21}, {13, 17, 5, 9}, {40, 33, 70, 2}}, 1, Kind::widening);
  if (on_hardware()) check_products({{263, 270, 137, 2}}, 2, Kind::widening);
}

TEST_P(Results, SumsInPieces) {
  cuts_ = true;
  check_products({{5, 3, 330, 2}, {18, 9, 65, 1}}, 1, Kind::gemm);
  check_products({{9, 9, 200, 2}}, 1, Kind::syrk);
  check_products({{6, 6, 200, 2}}, 1, Kind::herk);
  check_products({{3, 6, 200, 2}}, 1, Kind::widening);
  if (!on_hardware()) return;
  check_products({{150, 70, 900, 2}, {8, 8, 30'000, 1}}, 1, Kind::gemm);
  check_products({{140, 140, 300, 1}}, 1, Kind::syrk);
}

TEST_P(Results, TrsmInBlocks) {
  cuts_ = true;
  check_systems({{131, 2, 0, 2}, {3, 161, 0, 1}}, on_hardware() ? 4 : 1);
}

TEST_P(Results, InterleavedMatrices) {
  interleaves_ = true;
  const std::vector<Size> sizes{{3, 3, 3, 37}, {6, 5, 0, 2}, {9, 5, 2, 33}};
  for (const Kind kind : {Kind::gemm, Kind::widening, Kind::syrk, Kind::herk})
    check_products(sizes, 1, kind);
  check_systems(sizes, 1);
}

GBIO_TEST_ON_ALL_BACKENDS(Results);

}  // namespace
}  // namespace gbio::test
