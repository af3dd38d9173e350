#include "tests/factor/checks.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "gbio/factor.hpp"

namespace gbio::test::factor {
namespace {

using Batch = std::vector<Dense>;

constexpr std::int32_t kUnwritten = -77;
constexpr double kUntouched = 12345;  // Fills the triangle that a routine must leave alone.
constexpr Op kOps[] = {Op::none, Op::transpose, Op::conjugate_transpose};

double ratio(Type type, const Dense& error, double size, int count) {
  const double norm = error.norm();
  return norm == 0 ? 0 : norm / size / (std::max(count, 1) * roundoff(type));
}

double orthogonality(Type type, const Dense& q) {
  return ratio(type, q.adjoint() * q - Dense::identity(q.cols, q.cols), 1, q.rows);
}

double size_of(Number value) { return std::abs(value.real()) + std::abs(value.imag()); }

// One case's random choices and shared operands.
class Trial {
 public:
  Trial(const Context& ctx, const Case& given, const char* name)
      : ctx_(ctx),
        given_(given),
        random_(given.seed),
        trace_(__FILE__, __LINE__,
               testing::Message() << name << " type " << static_cast<int>(given.type) << ", "
                                  << given.rows << " x " << given.cols << ", " << given.sides
                                  << " sides, kind " << static_cast<int>(given.kind) << ", seed "
                                  << given.seed << ", "
                                  << (given.params ? given.params->text() : "")),
        info_(ctx, given.batch) {}

  bool flip() { return random_() % 2 == 0; }
  int below(int count) { return static_cast<int>(random_() % count); }

  Batch general(int rows, int cols) {
    return batch_of([&] { return general_matrix(given_.kind, given_.type, rows, cols, random_); });
  }
  // As large as the case's matrices.
  Batch sides(int rows, int cols) {
    return batch_of([&] {
      return scale_of(given_.kind, given_.type) *
             general_matrix(Kind::random, given_.type, rows, cols, random_);
    });
  }
  Batch hermitian(bool is_definite) {
    return batch_of([&] {
      return hermitian_matrix(given_.kind, given_.type, given_.rows, is_definite, random_);
    });
  }

  Stored store(const Batch& entries) { return store(entries, given_.type); }
  Stored store(const Batch& entries, Type type) {
    return {ctx_,
            type,
            entries,
            {flip() ? Order::row_major : Order::column_major, below(2) * below(4), below(4) == 0,
             below(6) == 0}};
  }
  Batch blank(int rows, int cols) const { return Batch(given_.batch, Dense{rows, cols, NAN}); }

  Span<std::int32_t> fresh_info() {
    info_ = {ctx_, std::vector<std::int32_t>(given_.batch, kUnwritten)};
    return info_;
  }
  std::vector<std::int32_t> info() const { return info_.to_host(); }
  void expect_success() const { EXPECT_EQ(info(), std::vector<std::int32_t>(given_.batch, 0)); }

  // `make(T{})` gives the routine.
  template <class Make>
  void run(const Make& make) const {
    with_type(given_.type, [&](auto element) { run_routine(make(element)); });
  }

 private:
  template <class Make>
  Batch batch_of(const Make& make) const {
    Batch entries;
    std::generate_n(std::back_inserter(entries), given_.batch, make);
    return entries;
  }

  void run_routine(const Routine& routine) const {
    const bool has_params = given_.params && !routine.why_unusable(*given_.params, ctx_.info());
    has_params ? routine.run(ctx_, *given_.params) : routine.run(ctx_);
  }

  const Context& ctx_;
  const Case& given_;
  std::mt19937 random_;
  testing::ScopedTrace trace_;
  Buffer<std::int32_t> info_;
};

void expect_solutions(Type type, const Batch& a, Op op, const Stored& x, const Batch& b) {
  const Batch solutions = x.read();
  for (std::size_t e = 0; e < a.size(); ++e) {
    EXPECT_LT(solution_residual(type, a[e].applied(op), solutions[e], b[e]), kThreshold);
  }
}

// Where the pivots first differ from LAPACK's, its two best candidates must be nearly equal.
void expect_lapack_pivots(Type type, const Dense& a, const std::int32_t* pivots) {
  const auto [factors, expected] = lapack_lu(a);
  const auto j = static_cast<int>(std::mismatch(expected.begin(), expected.end(), pivots).first -
                                  expected.begin());
  if (j == std::ssize(expected)) return;
  double rival = 0;
  for (int i = j + 1; i < a.rows; ++i)
    rival = std::max(rival, size_of(factors(i, j) * factors(j, j)));
  EXPECT_GT(rival / size_of(factors(j, j)), 1 - 1000 * a.rows * roundoff(type)) << "pivot " << j;
}

void check_determinants(const Context& ctx, Trial& trial, const Case& given, const Batch& a,
                        Stored& factors, VectorBatch<std::int32_t> pivots) {
  Stored sign{ctx, given.type, trial.blank(1, 1), {}};
  Stored logarithm{ctx, real_type(given.type), trial.blank(1, 1), {}};
  trial.run([&]<class T>(T) {
    return Logdet{factors.matrices<T>(), pivots, Span<T>{sign.vectors<T>().data(), given.batch},
                  Span{logarithm.vectors<RealOf<T>>().data(), given.batch}};
  });
  const Batch signs = sign.read();
  const Batch logarithms = logarithm.read();
  for (int e = 0; e < given.batch; ++e) {
    const LapackLu lu = lapack_lu(a[e]);
    Number phase = 1;
    double sum = 0;
    for (int j = 0; j < given.rows; ++j) {
      phase *= lu.factors(j, j) / std::abs(lu.factors(j, j)) * (lu.pivots[j] == j + 1 ? 1.0 : -1.0);
      sum += std::log(std::abs(lu.factors(j, j)));
    }
    const double allowed =
        (1000.0 * given.rows * given.rows + std::abs(sum)) * roundoff(given.type);
    EXPECT_LE(std::abs(signs[e](0, 0) - phase), std::min(allowed, 0.5));
    EXPECT_NEAR(logarithms[e](0, 0).real(), sum, std::min(allowed, 0.5));
  }
}

Batch with_one_triangle(Batch entries, Triangle triangle) {
  for (Dense& a : entries) {
    for (int j = 0; j < a.cols; ++j) {
      for (int i = 0; i < j; ++i) (triangle == Triangle::lower ? a(i, j) : a(j, i)) = kUntouched;
    }
  }
  return entries;
}

void check_least_squares(Trial& trial, const Case& given, const Batch& a) {
  const auto [m, n] = std::pair{given.rows, given.cols};
  const Batch b = trial.sides(std::max(m, n), given.sides);
  Stored on_a = trial.store(a);
  Stored on_b = trial.store(b);
  trial.run([&]<class T>(T) {
    return Gels{on_a.matrices<T>(), on_b.matrices<T>(), trial.fresh_info()};
  });
  trial.expect_success();
  const Batch results = on_b.read();
  const double unit = 1 / scale_of(given.kind, given.type);
  for (int e = 0; e < given.batch; ++e) {
    const Dense matrix = unit * a[e];
    const Dense x = results[e].block(0, 0, n, given.sides);
    const Dense sides = unit * b[e].block(0, 0, m, given.sides);
    const double size = std::max(matrix.norm(), matrix.adjoint().norm());
    if (m >= n) {
      const Dense slope = matrix.adjoint() * (sides - matrix * x);
      EXPECT_LT(ratio(given.type, slope, size * (size * x.norm() + sides.norm()), m), kThreshold);
      continue;
    }
    if (m > 0) {
      EXPECT_LT(solution_residual(given.type, matrix, x, sides), kThreshold);
    }
    // The shortest solution lies in the space of the rows: the last row of U is then negligible.
    Dense rows_and_x{n, m + 1};
    std::ranges::copy(matrix.adjoint().values, rows_and_x.values.begin());
    std::copy_n(x.values.begin(), n, rows_and_x.values.begin() + m * n);
    if (given.kind == Kind::random) {
      const Dense rest = lapack_lu(rows_and_x).factors.block(m, m, 1, 1);
      EXPECT_LT(ratio(given.type, rest, x.norm(), 10 * n), kThreshold);
    }
  }
}

}  // namespace

double lu_residual(Type type, Dense a, const Dense& factors, const std::int32_t* pivots) {
  const int steps = std::min(a.rows, a.cols);
  Dense lower = factors.block(0, 0, a.rows, steps).lower();
  for (int i = 0; i < steps; ++i) {
    lower(i, i) = 1;
    if (pivots[i] <= i || pivots[i] > a.rows) return INFINITY;
    for (int j = 0; j < a.cols; ++j) std::swap(a(i, j), a(pivots[i] - 1, j));
  }
  return ratio(type, lower * factors.block(0, 0, steps, a.cols).upper() - a, a.norm(), a.cols);
}

double solution_residual(Type type, const Dense& a, const Dense& x, const Dense& b) {
  return ratio(type, a * x - b, a.norm() * x.norm(), a.cols);
}

void check_lu(const Context& ctx, const Case& given) {
  Trial trial{ctx, given, "LU"};
  const auto [m, n] = std::pair{given.rows, given.cols};
  const int steps = std::min(m, n);
  const bool solves = m == n && given.kind != Kind::rank_deficient;
  const Batch a = trial.general(m, n);
  const Batch b = trial.sides(m, given.sides);
  Buffer<std::int32_t> pivot_memory{ctx, steps * given.batch};
  const VectorBatch<std::int32_t> pivots{pivot_memory, VectorLayout::packed(steps, given.batch)};
  Stored on_a = trial.store(a);
  for (const bool is_fused : {false, true}) {
    if (is_fused && !solves) return;
    on_a = trial.store(a);
    if (is_fused) {
      Stored x = trial.store(b);
      trial.run([&]<class T>(T) {
        return Gesv{on_a.matrices<T>(), pivots, x.matrices<T>(), trial.fresh_info()};
      });
      expect_solutions(given.type, a, Op::none, x, b);
    } else {
      trial.run([&]<class T>(T) { return Getrf{on_a.matrices<T>(), pivots, trial.fresh_info()}; });
    }
    if (given.kind != Kind::rank_deficient) trial.expect_success();
    const Batch factors = on_a.read();
    const std::vector<std::int32_t> chosen = pivot_memory.to_host();
    for (int e = 0; e < given.batch; ++e) {
      EXPECT_LT(lu_residual(given.type, a[e], factors[e], chosen.data() + e * steps), kThreshold);
      if (given.kind == Kind::random)
        expect_lapack_pivots(given.type, a[e], chosen.data() + e * steps);
    }
  }

  const Op op = kOps[trial.below(3)];
  Stored x = trial.store(b);
  trial.run([&]<class T>(T) { return Getrs{op, on_a.matrices<T>(), pivots, x.matrices<T>()}; });
  expect_solutions(given.type, a, op, x, b);

  Stored inverse = trial.store(trial.blank(n, n));
  trial.run([&]<class T>(T) {
    return Getri{on_a.matrices<T>(), pivots, inverse.matrices<T>(), trial.fresh_info()};
  });
  trial.expect_success();
  expect_solutions(given.type, a, Op::none, inverse, Batch(given.batch, Dense::identity(n, n)));
  if (given.kind != Kind::nearly_singular) check_determinants(ctx, trial, given, a, on_a, pivots);
}

void check_cholesky(const Context& ctx, const Case& given) {
  Trial trial{ctx, given, "Cholesky"};
  const Triangle triangle = trial.flip() ? Triangle::lower : Triangle::upper;
  const Batch a = trial.hermitian(true);
  const Batch b = trial.sides(given.rows, given.sides);
  for (const bool is_fused : {false, true}) {
    Stored on_a = trial.store(with_one_triangle(a, triangle));
    Stored x = trial.store(b);
    if (is_fused) {
      trial.run([&]<class T>(T) {
        return Posv{triangle, on_a.matrices<T>(), x.matrices<T>(), trial.fresh_info()};
      });
    } else {
      trial.run([&]<class T>(T) {
        return Potrf{triangle, on_a.matrices<T>(), trial.fresh_info()};
      });
      trial.run([&]<class T>(T) { return Potrs{triangle, on_a.matrices<T>(), x.matrices<T>()}; });
    }
    trial.expect_success();
    expect_solutions(given.type, a, Op::none, x, b);
    const Batch factors = on_a.read();
    const Batch untouched = with_one_triangle(factors, triangle);
    for (int e = 0; e < given.batch; ++e) {
      EXPECT_TRUE(factors[e].values == untouched[e].values) << "the other triangle was written";
      const Dense l =
          triangle == Triangle::lower ? factors[e].lower() : factors[e].upper().adjoint();
      EXPECT_LT(ratio(given.type, l * l.adjoint() - a[e], a[e].norm(), given.rows), kThreshold);
    }
  }
}

void check_qr(const Context& ctx, const Case& given) {
  Trial trial{ctx, given, "QR"};
  const auto [m, n] = std::pair{given.rows, given.cols};
  const int steps = std::min(m, n);
  const Batch a = trial.general(m, n);
  Stored on_a = trial.store(a);
  Stored on_tau = trial.store(trial.blank(steps, 1));
  trial.run([&]<class T>(T) { return Geqrf{on_a.matrices<T>(), on_tau.vectors<T>()}; });
  const Batch factors = on_a.read();
  const Batch tau = on_tau.read();

  // Q may have more columns than reflectors.
  const int width = std::min(m, steps + trial.below(2) * 6);
  Batch reflectors = trial.blank(m, width);
  for (int e = 0; e < given.batch; ++e) {
    std::copy_n(factors[e].values.begin(), m * steps, reflectors[e].values.begin());
  }
  Stored on_q = trial.store(reflectors);
  trial.run([&]<class T>(T) { return Orgqr{on_q.matrices<T>(), on_tau.vectors<T>()}; });
  const Batch formed = on_q.read();

  const Side side = trial.flip() ? Side::left : Side::right;
  const Op op = kOps[trial.below(3)];
  const Batch c = side == Side::left ? trial.sides(m, given.sides) : trial.sides(given.sides, m);
  Stored on_c = trial.store(c);
  trial.run([&]<class T>(T) {
    return Ormqr{side, op, on_a.matrices<T>(), on_tau.vectors<T>(), on_c.matrices<T>()};
  });
  const Batch products = on_c.read();

  for (int e = 0; e < given.batch; ++e) {
    const Dense q = lapack_q(factors[e], tau[e], m);
    const Dense thin = q.block(0, 0, m, width);
    EXPECT_LT(ratio(given.type, q * factors[e].upper() - a[e], a[e].norm(), m), kThreshold);
    EXPECT_LT(orthogonality(given.type, thin), kThreshold);
    EXPECT_LT(ratio(given.type, formed[e] - thin, 1, m), kThreshold);
    const Dense expected = side == Side::left ? q.applied(op) * c[e] : c[e] * q.applied(op);
    EXPECT_LT(ratio(given.type, products[e] - expected, c[e].norm(), m), kThreshold);
  }
  if (given.kind != Kind::rank_deficient) check_least_squares(trial, given, a);
}

void check_eigen(const Context& ctx, const Case& given) {
  Trial trial{ctx, given, "eigenvalues"};
  const int n = given.rows;
  const Triangle triangle = trial.flip() ? Triangle::lower : Triangle::upper;
  const Batch a = trial.hermitian(false);
  for (const Spectrum spectrum : {Spectrum::values, Spectrum::vectors}) {
    Stored on_a = trial.store(with_one_triangle(a, triangle));
    Stored on_values = trial.store(trial.blank(n, 1), real_type(given.type));
    trial.run([&]<class T>(T) {
      return Syev{spectrum, triangle, on_a.matrices<T>(), on_values.vectors<RealOf<T>>(),
                  trial.fresh_info()};
    });
    trial.expect_success();
    const Batch vectors = on_a.read();
    const Batch values = on_values.read();
    for (int e = 0; e < given.batch; ++e) {
      const std::vector<double> expected = lapack_eigenvalues(a[e]);
      Dense diagonal{n, n};
      Dense errors{1, n};
      for (int i = 0; i < n; ++i) {
        diagonal(i, i) = values[e](i, 0);
        errors(0, i) = values[e](i, 0) - expected[i];
        EXPECT_TRUE(i == 0 || values[e](i - 1, 0).real() <= values[e](i, 0).real());
      }
      EXPECT_LT(ratio(given.type, errors, a[e].norm(), n), kThreshold);
      if (spectrum == Spectrum::values) continue;
      EXPECT_LT(ratio(given.type, a[e] * vectors[e] - vectors[e] * diagonal, a[e].norm(), n),
                kThreshold);
      EXPECT_LT(orthogonality(given.type, vectors[e]), kThreshold);
    }
  }
}

}  // namespace gbio::test::factor
