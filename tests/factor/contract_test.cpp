// What the routines promise besides accuracy: `info`, the isolation of bad entries, broadcast
// factors, graphs and refusals.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "docs/examples/kalman.hpp"
#include "gbio/factor.hpp"
#include "gbio/graph.hpp"
#include "tests/factor/checks.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test::factor {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

class Contract : public BackendTest {
 protected:
  // One order for each kind of kernel.
  std::vector<int> orders() const {
    if (on_gpu() && is_emulated()) return {2, 10, 38};
    return {2, 3, 7, 10, 16, 20, 32, 34, 70, on_gpu() ? 150 : 75};
  }

  Stored store(const std::vector<Dense>& entries) const { return {ctx(), Type::f64, entries, {}}; }

  template <class T>
  MatrixBatch<T> by_rows(Buffer<T>& values, int rows, int cols, int count = 1) const {
    return {values, MatrixLayout::packed(rows, cols, Order::row_major, count)};
  }
  Buffer<double> numbers(const std::vector<double>& values) const { return {ctx(), values}; }

  // The results for the first and last entries must be those that they get with no bad neighbours.
  // Returns `info`.
  template <class Run>
  std::vector<std::int32_t> run_beside_bad_entries(const std::vector<Dense>& a, const Run& run) {
    const std::vector<Dense> sides(a.size(), Dense{a[0].rows, 1, 1});
    Buffer<std::int32_t> info{ctx(), std::ssize(a)};
    const auto results_of = [&](const std::vector<Dense>& entries) {
      Stored on_a = store(entries);
      Stored on_b = store(sides);
      run(on_a, on_b, info);
      const std::vector<Dense> factors = on_a.read();
      const std::vector<Dense> x = on_b.read();
      return std::vector{factors.front().values, factors.back().values, x.front().values,
                         x.back().values};
    };
    std::vector<Dense> healthy(a.size(), a.front());
    healthy.back() = a.back();
    const auto expected = results_of(healthy);
    EXPECT_TRUE(results_of(a) == expected) << "order " << a[0].rows;
    return info.to_host();
  }

  // Definite matrices, but for the second, whose row and column n / 2 are 0, the third, which has a
  // NaN there, and the fourth, which has an infinity.
  std::vector<Dense> with_bad_entries(int n) {
    std::vector<Dense> a;
    while (a.size() < 5) a.push_back(hermitian_matrix(Kind::random, Type::f64, n, true, random_));
    for (int i = 0; i < n; ++i) a[1](i, n / 2) = a[1](n / 2, i) = 0;
    a[2](n / 2, n / 2) = NAN;
    a[3](n - 1, 0) = a[3](0, n - 1) = INFINITY;
    return a;
  }

 private:
  std::mt19937 random_{7};
};

TEST_P(Contract, ASingularEntrySpoilsNoOther) {
  for (const int n : orders()) {
    Buffer<std::int32_t> memory{ctx(), 5 * n};
    const VectorBatch<std::int32_t> pivots{memory, VectorLayout::packed(n, 5)};
    const auto solve = [&](Stored& a, Stored& b, Span<std::int32_t> info) {
      gesv(ctx(), a.matrices<double>(), pivots, b.matrices<double>(), info);
    };
    EXPECT_THAT(run_beside_bad_entries(with_bad_entries(n), solve),
                ElementsAre(0, n / 2 + 1, testing::_, testing::_, 0));
    EXPECT_THAT(memory.to_host(), Each(testing::AllOf(testing::Ge(1), testing::Le(n))));
  }
}

TEST_P(Contract, AnIndefiniteEntrySpoilsNoOther) {
  for (const int n : orders()) {
    const auto solve = [&](Stored& a, Stored& b, Span<std::int32_t> info) {
      posv(ctx(), Triangle::upper, a.matrices<double>(), b.matrices<double>(), info);
    };
    EXPECT_THAT(run_beside_bad_entries(with_bad_entries(n), solve),
                ElementsAre(0, n / 2 + 1, n / 2 + 1, n, 0));
  }
}

TEST_P(Contract, ARankDeficientEntrySpoilsNoOther) {
  for (const int n : orders()) {
    const auto fit = [&](Stored& a, Stored& b, Span<std::int32_t> info) {
      gels(ctx(), a.matrices<double>(), b.matrices<double>(), info);
    };
    EXPECT_THAT(run_beside_bad_entries(with_bad_entries(n), fit),
                ElementsAre(0, n / 2 + 1, testing::_, testing::_, 0));
    run_beside_bad_entries(with_bad_entries(n), [&](Stored& a, Stored& tau, Span<std::int32_t>) {
      geqrf(ctx(), a.matrices<double>(), tau.vectors<double>());
    });
  }
}

TEST_P(Contract, AnEntryThatIsNotFiniteHasNoEigenvalues) {
  for (const int n : orders()) {
    if (n > 16 && on_gpu() && is_emulated()) break;
    const auto diagonalise = [&](Stored& a, Stored& values, Span<std::int32_t> info) {
      syev(ctx(), Spectrum::vectors, Triangle::lower, a.matrices<double>(),
           values.vectors<double>(), info);
    };
    EXPECT_THAT(run_beside_bad_entries(with_bad_entries(n), diagonalise),
                ElementsAre(0, 0, n, n, 0));
  }
}

TEST_P(Contract, OfEqualCandidatesThePivotIsLapacks) {
  std::mt19937 random{3};
  for (const int n : orders()) {
    // The rows of a triangle of ones, shuffled and with any signs. All arithmetic is exact.
    std::vector<int> lengths(n);
    std::iota(lengths.begin(), lengths.end(), 1);
    std::shuffle(lengths.begin(), lengths.end(), random);
    Dense a{n, n};
    for (int i = 0; i < n; ++i) {
      const double sign = random() % 2 == 0 ? 1 : -1;
      for (int j = 0; j < lengths[i]; ++j) a(i, j) = sign;
    }
    Stored on_a = store({a});
    Buffer<std::int32_t> pivots{ctx(), n}, info{ctx(), 1};
    getrf(ctx(), on_a.matrices<double>(), pivots, info);
    EXPECT_EQ(pivots.to_host(), lapack_lu(a).pivots);
  }
}

TEST_P(Contract, ASingularMatrixHasNoInverseAndADeterminantOfZero) {
  auto a = numbers({1, 2, 2, 4, 0, 2, 4, 0});
  Buffer<double> inverse{ctx(), 8}, sign{ctx(), 2}, logarithm{ctx(), 2};
  Buffer<std::int32_t> memory{ctx(), 4}, info{ctx(), 2}, second_info{ctx(), 2};
  const VectorBatch<std::int32_t> pivots{memory, VectorLayout::packed(2, 2)};
  getrf(ctx(), by_rows(a, 2, 2, 2), pivots, info);
  getri(ctx(), by_rows(a, 2, 2, 2), pivots, by_rows(inverse, 2, 2, 2), second_info);
  logdet(ctx(), by_rows(a, 2, 2, 2), pivots, sign, logarithm);
  EXPECT_THAT(info.to_host(), ElementsAre(2, 0));
  EXPECT_THAT(second_info.to_host(), ElementsAre(2, 0));
  EXPECT_THAT(sign.to_host(), ElementsAre(0, -1));
  EXPECT_THAT(logarithm.to_host(), ElementsAre(-INFINITY, DoubleNear(std::log(8), 1e-15)));
}

TEST_P(Contract, TheFactorsOfOneMatrixServeABatch) {
  auto a = numbers({4, 2, 2, 5});
  auto b = numbers({4, 2, 2, 5, 6, 7});
  Buffer<double> sign{ctx(), 1}, logarithm{ctx(), 1};
  Buffer<std::int32_t> info{ctx(), 1};
  potrf(ctx(), Triangle::lower, by_rows(a, 2, 2), info);
  potrs(ctx(), Triangle::lower, by_rows(a, 2, 2), by_rows(b, 2, 1, 3));
  logdet(ctx(), by_rows(a, 2, 2), {}, sign, logarithm);
  EXPECT_THAT(b.to_host(), ElementsAre(1, 0, 0, 1, 1, 1));
  EXPECT_NEAR(logarithm.to_host()[0], std::log(4), 1e-15);
}

TEST_P(Contract, AnEmptyBatchDoesNothing) {
  const MatrixBatch<float> a{nullptr, MatrixLayout::packed(200, 200, Order::row_major, 0)};
  const VectorBatch<std::int32_t> pivots{nullptr, VectorLayout::packed(200, 0)};
  EXPECT_NO_THROW(gesv(ctx(), a, pivots, a, {}));
  EXPECT_NO_THROW(gels(ctx(), a.block(0, 0, 5, 3), a.block(0, 0, 5, 1), {}));
  ctx().synchronize();
}

TEST_P(Contract, RefusalsNameTheArgumentAndWriteNothing) {
  const std::vector<double> original{1, 2, 3, 4, 5, 6};
  auto a = numbers(original);
  auto b = numbers(original);
  Buffer<std::int32_t> pivots{ctx(), 2}, info{ctx(), 1};
  const auto square = by_rows(a, 2, 2);
  const auto refusal = [&](const Routine& call) { return message_of([&] { call.run(ctx()); }); };
  constexpr Triangle kLower = Triangle::lower;

  EXPECT_THAT(refusal(Potrf{kLower, by_rows(a, 2, 3), info}), HasSubstr("potrf: a.cols is 3"));
  EXPECT_THAT(refusal(Potrf{static_cast<Triangle>(2), square, info}), HasSubstr("triangle"));
  EXPECT_THAT(refusal(Potrf{kLower, square, {}}), HasSubstr("info.size is 0"));
  EXPECT_THAT(refusal(Potrf{kLower, square.broadcast(2), pivots}), HasSubstr("output a {"));
  EXPECT_THAT(refusal(Getrf{by_rows(a, 1, 3), pivots, info}), HasSubstr("pivots.n is 2"));
  EXPECT_THAT(refusal(Gesv{square, pivots, by_rows(b, 3, 1), info}), HasSubstr("b.rows is 3"));
  EXPECT_THAT(refusal(Gesv{square, pivots, square, info}), HasSubstr("output b and the input a"));
  EXPECT_THAT(refusal(Getri{square, pivots, by_rows(b, 2, 3), info}), HasSubstr("inverse.cols"));
  EXPECT_THAT(refusal(Gels{by_rows(a, 2, 3), by_rows(b, 2, 1), info}), HasSubstr("a.cols is 3"));
  EXPECT_THAT(refusal(Orgqr{by_rows(a, 2, 3), VectorBatch<double>{b}.segment(0, 2)}),
              HasSubstr("a.cols is 3"));
  EXPECT_THAT(refusal(Geqrf{square, b}), HasSubstr("tau.n is 6"));
  const MatrixBatch<double> large{a.data(), MatrixLayout::packed(257, 257, Order::row_major)};
  EXPECT_THAT(refusal(Syev{Spectrum::values, kLower, large, b, info}), HasSubstr("limit is 256"));
  EXPECT_EQ(a.to_host(), original);
  EXPECT_EQ(b.to_host(), original);
}

TEST_P(Contract, ForeignParametersAreRefused) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no launch parameters";
  auto a = numbers({4});
  Buffer<std::int32_t> info{ctx(), 1};
  const Potrf call{Triangle::lower, by_rows(a, 1, 1), info};
  for (const Params& params : std::vector<Params>{{},
                                                  {{"scheme", 9}},
                                                  {{"scheme", 2}},
                                                  {{"scheme", 0}, {"threads", 256}},
                                                  {{"scheme", 1}, {"team", 0}, {"threads", 32}},
                                                  {{"scheme", 3}, {"panel", 0}},
                                                  {{"scheme", 4}, {"kib", 1}}}) {
    EXPECT_THROW(call.run(ctx(), params), InvalidArgument) << params.text();
  }
}

TEST_P(Contract, ANodeIsUpdatedFromSmallOrdersToBlockedOnes) {
  if (on_gpu() && is_emulated()) GTEST_SKIP() << "the emulator has no graphs";
  std::mt19937 random{5};
  Graph graph{ctx()};
  std::optional<Node<Gesv>> node;
  for (const int n : {5, 200, 40}) {
    const Dense a = general_matrix(Kind::random, Type::f64, n, n, random);
    const Dense b = general_matrix(Kind::random, Type::f64, n, 2, random);
    Stored on_a = store({a});
    Stored on_b = store({b});
    Buffer<std::int32_t> pivots{ctx(), n}, info{ctx(), 1};
    const Gesv call{on_a.matrices<double>(), pivots, on_b.matrices<double>(), info};
    if (node) {
      graph.update(*node, call);
    } else {
      node = graph.add(call);
    }
    graph.launch();
    EXPECT_LT(solution_residual(Type::f64, a, on_b.read()[0], b), kThreshold);
  }
}

// The axes do not mix, so each has a filter of two numbers that can be written out.
TEST_P(Contract, TheKalmanExampleFollowsAFilterWrittenOutByHand) {
  if (on_gpu() && is_emulated()) GTEST_SKIP() << "the emulator has no graphs";
  constexpr int kFilters = 70;
  KalmanFilters filters = trackers(ctx(), kFilters);
  Graph step{ctx()};
  filters.add_update(step, filters.add_prediction(step));

  std::vector<double> expected(6 * kFilters), measured(3 * kFilters);
  double pp = 1000, pv = 0, vv = 1000;
  for (int time = 0; time < 5; ++time) {
    pp += 2 * pv + vv + 1e-4;
    pv += vv;
    vv += 1e-4;
    for (int i = 0; i < 3 * kFilters; ++i) {
      measured[i] = std::sin(i + time * time);
      double& position = expected[i / 3 * 6 + i % 3];
      double& velocity = expected[i / 3 * 6 + i % 3 + 3];
      const double surprise = measured[i] - position - velocity;
      position += velocity + surprise * pp / (pp + 1);
      velocity += surprise * pv / (pp + 1);
    }
    vv -= pv * pv / (pp + 1);
    pv /= pp + 1;
    pp /= pp + 1;
    ctx().copy_bytes(filters.z.data(), measured.data(), filters.z.bytes());
    step.launch();
    EXPECT_THAT(filters.x.to_host(), Pointwise(DoubleNear(1e-9), expected));
  }
  EXPECT_THAT(filters.info.to_host(), Each(0));
}

GBIO_TEST_ON_ALL_BACKENDS(Contract);

}  // namespace
}  // namespace gbio::test::factor
