// Every ragged routine against plain loops, exactly, on small integers. All that a routine must not
// read holds NaN, and all that it must not write has to keep its bytes.
#include "gbio/ragged.hpp"

#include <gmock/gmock.h>

#include <map>
#include <numeric>

#include "tests/ragged/entries.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;

bool is_within(Triangle triangle, int row, int col) {
  return triangle == Triangle::lower ? col <= row : row <= col;
}

template <class T>
struct Checks {
  using S = ScalarOf<T>;

  Dice& dice;
  int count, largest;

  // Kernel 0 gets few blocks, so that each has many entries.
  void run(const Ragged& routine) const {
    if (dice.ctx.backend() == Backend::cpu) return routine.run(dice.ctx);
    std::map<std::int64_t, std::vector<Params>> by_kernel;
    for (const Params& params : routine.variants(dice.ctx.info())) {
      if (params.at("kernel") != 0 || params.at("blocks") == 8)
        by_kernel[params.at("kernel")].push_back(params);
    }
    if (by_kernel.size() > 1) by_kernel.erase(0);
    const auto any_of = [&](const auto& all) {
      return *std::next(all.begin(), dice.below(static_cast<int>(all.size())));
    };
    routine.run(dice.ctx, any_of(any_of(by_kernel).second));
  }

  void maps() const {
    const Extents n = dice.sizes(count, largest);
    const Factors<S> alpha{dice, count}, beta{dice, count};
    Uploaded<T> x{dice, n}, y{dice, n}, z{dice, n};
    const auto expect = [&](const char* name, const Uploaded<T>& written, const Ragged& routine,
                            const std::function<void(int, Value&, Value&, Value&)>& step) {
      run(routine);
      x.for_each([&](int b, int i, int) { step(b, x.at(b, i), y.at(b, i), z.at(b, i)); });
      EXPECT_EQ(written.wrong_elements(), 0) << name;
    };
    expect("copy", z, Ragged::copy(y.vectors(), z.vectors()),
           [](int, Value&, Value& b, Value& c) { c = b; });
    expect("scal", z, Ragged::scal(2, z.vectors()), [](int, Value&, Value&, Value& c) { c *= 2; });
    expect("divide", z,
           Ragged::divide(z.vectors(), y.vectors(), z.vectors(), {}, {.keep_zeros = true}),
           [](int, Value&, Value&, Value& c) { c = c == 0.0 ? 0 : 2; });
    expect("multiply", z, Ragged::multiply(x.vectors(), y.vectors(), z.vectors()),
           [](int, Value& a, Value& b, Value& c) { c = a * b; });
    expect("axpy", y, Ragged::axpy(alpha.argument(), x.vectors(), y.vectors()),
           [&](int e, Value& a, Value& b, Value&) { b += alpha.times(e, a); });
    expect("swap", z, Ragged::swap(x.vectors(), z.vectors()),
           [](int, Value& a, Value&, Value& c) { std::swap(a, c); });
    expect("axpby", y, Ragged::axpby(alpha.argument(), x.vectors(), beta.argument(), y.vectors()),
           [&](int e, Value& a, Value& b, Value&) { b = alpha.times(e, a) + beta.times(e, b); });
    EXPECT_EQ(x.wrong_elements(), 0);
  }

  void reductions() const {
    const Extents n = dice.sizes(count, largest);
    const auto magnitude = [](Value value) {
      return std::abs(value.real()) + std::abs(value.imag());
    };
    // One element stands out, near the end.
    Uploaded<T> x{dice, n, Extents(count, 1), true,
                  [&](int b, int i, int) { return i == n[b] - 3 ? 5 : dice.value(); }},
        y{dice, n};
    Buffer<T> dots{dice.ctx, count}, conjugated{dice.ctx, count};
    Buffer<RealOf<T>> sums{dice.ctx, count}, norms{dice.ctx, count};
    Buffer<std::int64_t> places{dice.ctx, count};
    run(Ragged::dot(x.vectors(), y.vectors(), dots));
    run(Ragged::dotc(x.vectors(), y.vectors(), conjugated));
    run(Ragged::asum(x.vectors(), sums));
    run(Ragged::nrm2(x.vectors(), norms));
    run(Ragged::iamax(x.vectors(), places));
    const std::tuple found{dots.to_host(), conjugated.to_host(), sums.to_host(), norms.to_host(),
                           places.to_host()};
    for (int b = 0; b < count; ++b) {
      Value dot = 0, dotc = 0;
      double sum = 0, squares = 0;
      int place = n[b] > 0 ? 0 : -1;
      for (int i = 0; i < n[b]; ++i) {
        dot += x.at(b, i) * y.at(b, i);
        dotc += std::conj(x.at(b, i)) * y.at(b, i);
        sum += magnitude(x.at(b, i));
        squares += std::norm(x.at(b, i));
        if (magnitude(x.at(b, i)) > magnitude(x.at(b, place))) place = i;
      }
      ASSERT_TRUE(get<0>(found)[b] == stored_as<T>(dot) && get<1>(found)[b] == stored_as<T>(dotc))
          << b;
      ASSERT_TRUE(get<2>(found)[b] == stored_as<RealOf<T>>(sum)) << b;
      ASSERT_NEAR(get<3>(found)[b], std::sqrt(squares),
                  std::sqrt(squares) * (sizeof(T) == 2 ? 0x1p-8 : 1e-6))
          << b;
      ASSERT_EQ(get<4>(found)[b], place) << b;
    }
  }

  void gemv(int depth = 45) const {
    const Extents m = dice.sizes(count, largest), k = dice.sizes(count, depth);
    const Op op = dice.any<Op>(3);
    const Factors<S> alpha{dice, count}, beta{dice, count};
    Uploaded<T> a{dice, op, m, k, dice.values()}, x{dice, k}, y{dice, m};
    run(Ragged::gemv(op, alpha.argument(), a.matrices(), x.vectors(), beta.argument(),
                     y.vectors()));
    y.for_each([&](int b, int i, int) {
      Value sum = 0;
      for (int l = 0; l < k[b]; ++l) sum += a.applied(op, b, i, l) * x.at(b, l);
      y.at(b, i) = alpha.times(b, sum) + beta.times(b, y.at(b, i));
    });
    EXPECT_EQ(y.wrong_elements(), 0);
  }

  void gemm(int depth = 0) const {
    const Extents m = dice.sizes(count, largest), n = dice.sizes(count, largest),
                  k = dice.sizes(count, depth > 0 ? depth : std::min(largest, 35));
    const Op op_a = dice.any<Op>(3), op_b = dice.any<Op>(3);
    const Factors<S> alpha{dice, count}, beta{dice, count, dice.is_plain};
    Uploaded<T> a{dice, op_a, m, k, unless_zero(alpha)}, b{dice, op_b, k, n, dice.values()},
        c{dice, Op::none, m, n, unless_zero(beta)};
    run(Ragged::gemm(op_a, op_b, alpha.argument(), a.matrices(), b.matrices(), beta.argument(),
                     c.matrices()));
    c.for_each([&](int e, int i, int j) {
      Value sum = 0;
      for (int l = 0; l < k[e]; ++l) sum += a.applied(op_a, e, i, l) * b.applied(op_b, e, l, j);
      c.at(e, i, j) = alpha.times(e, sum) + beta.times(e, c.at(e, i, j));
    });
    EXPECT_EQ(c.wrong_elements(), 0);
  }

  void symmetric(bool is_hermitian) const {
    const Extents n = dice.sizes(count, largest), k = dice.sizes(count, std::min(largest, 19));
    const Op op = dice.below(2) == 0 ? Op::none
                  : is_hermitian     ? Op::conjugate_transpose
                                     : Op::transpose;
    const auto triangle = dice.any<Triangle>(2);
    const Factors<RealOf<S>> beta{dice, count};
    Uploaded<T> a{dice, op, n, k, dice.values()},
        c{dice, Op::none, n, n,
          [&](int, int i, int j) { return is_within(triangle, i, j) ? dice.value() : kUnread; }};
    run(is_hermitian ? Ragged::herk(triangle, op, 2, a.matrices(), beta.argument(), c.matrices())
                     : Ragged::syrk(triangle, op, 2, a.matrices(), -1, c.matrices()));
    c.for_each([&](int e, int i, int j) {
      if (!is_within(triangle, i, j)) return;
      Value sum = is_hermitian ? beta.times(e, c.at(e, i, j)) : -c.at(e, i, j);
      for (int l = 0; l < k[e]; ++l) {
        const Value second = a.applied(op, e, j, l);
        sum += 2.0 * a.applied(op, e, i, l) * (is_hermitian ? std::conj(second) : second);
      }
      c.at(e, i, j) = is_hermitian && i == j ? sum.real() : sum;
    });
    EXPECT_EQ(c.wrong_elements(), 0);
  }

  // The right-hand sides are made from known solutions.
  void trsm(int most_order = 37) const {
    if constexpr (sizeof(T) > 2) {
      const Extents order = dice.sizes(
                        count, most_order > 37 ? most_order : std::min(largest, most_order)),
                    sides = dice.sizes(count, 2 * largest);
      const bool is_left = dice.below(2) == 0, is_unit = dice.below(2) == 0;
      const Op op = dice.any<Op>(3);
      const auto triangle = dice.any<Triangle>(2);
      const Factors<S> alpha{dice, count};
      const Extents &m = is_left ? order : sides, &n = is_left ? sides : order;
      Uploaded<T> a{dice, op, order, order, [&](int, int i, int j) {
                      return i == j                      ? (is_unit ? kUnread : Value{-2})
                             : is_within(triangle, i, j) ? dice.value()
                                                         : kUnread;
                    }};
      Entries x{dice, m, n, false, dice.values()};
      const auto element = [&](int e, int i, int j) {
        const Value value = a.applied(op, e, i, j);
        return std::isnan(value.real()) ? (i == j ? 1.0 : 0.0) : value;
      };
      Uploaded<T> b{dice, Op::none, m, n, [&](int e, int i, int j) {
                      Value sum = 0;
                      for (int l = 0; l < order[e]; ++l)
                        sum += is_left ? element(e, i, l) * x.at(e, l, j)
                                       : x.at(e, i, l) * element(e, l, j);
                      return alpha.values[e] == 0 ? kUnread : sum;
                    }};
      run(Ragged::trsm(is_left ? Side::left : Side::right, triangle, op,
                       is_unit ? Diagonal::unit : Diagonal::stored, alpha.argument(), a.matrices(),
                       b.matrices()));
      b.for_each([&](int e, int i, int j) { b.at(e, i, j) = alpha.times(e, x.at(e, i, j)); });
      EXPECT_EQ(b.wrong_elements(), 0);
    }
  }

  void transpose() const {
    const Extents m = dice.sizes(count, 2 * largest), n = dice.sizes(count, largest);
    const Op op = dice.below(2) == 0 ? Op::transpose : Op::conjugate_transpose;
    Uploaded<T> a{dice, op, m, n, dice.values()}, b{dice, Op::none, m, n, dice.values()};
    run(Ragged::transpose(a.matrices(), b.matrices(), op));
    b.for_each([&](int e, int i, int j) { b.at(e, i, j) = a.applied(op, e, i, j); });
    EXPECT_EQ(b.wrong_elements(), 0);
  }

  template <class Factor>
  Cell unless_zero(const Factor& factor) const {
    return [&](int b, int, int) { return factor.values[b] == 0 ? kUnread : dice.value(); };
  }
};

class RaggedBatches : public BackendTest {
 protected:
  // For batches of so many entries up to such a size: tiny ones, middle ones, and some for the
  // list.
  template <class Check>
  void for_each_batch(std::initializer_list<std::pair<int, int>> batches, const Check& check,
                      bool is_uniform = false) const {
    const bool on_hardware = on_gpu() && !is_emulated();
    unsigned seed = 0;
    const auto as = [&]<class T>(T) {
      for (const auto& [count, largest] : batches) {
        for (int round = 0; round < (is_uniform ? 4 : 2) && !HasFailure(); ++round) {
          SCOPED_TRACE(testing::Message{} << sizeof(T) << " bytes, up to " << largest << ", seed "
                                          << ++seed);
          Dice dice{ctx(), !std::is_same_v<T, RealOf<T>>, std::mt19937{seed}, is_uniform};
          check(Checks<T>{dice, count * (on_hardware && largest < 10 && round == 0 ? 40 : 1),
                          largest});
        }
      }
    };
    as(float{});
    as(double{});
    as(half{});
    as(std::complex<float>{});
    as(std::complex<double>{});
  }
};
GBIO_TEST_ON_ALL_BACKENDS(RaggedBatches);

TEST_P(RaggedBatches, Maps) {
  for_each_batch({{150, 5}, {40, 300}, {3, 21'000}}, [](const auto& checks) { checks.maps(); });
}

TEST_P(RaggedBatches, Reductions) {
  for_each_batch({{150, 5}, {40, 300}, {3, 21'000}},
                 [](const auto& checks) { checks.reductions(); });
}

TEST_P(RaggedBatches, VectorsThatMoveInPacks) {
  for_each_batch({{30, 200}, {2, 9000}}, [](const auto& checks) {
    checks.dice.is_plain = true;
    checks.dice.below(2) == 0 ? checks.maps() : checks.reductions();
  });
}

TEST_P(RaggedBatches, Gemv) {
  for_each_batch({{150, 5}, {20, 40}, {3, 600}}, [](const auto& checks) { checks.gemv(); });
}

TEST_P(RaggedBatches, Gemm) {
  for_each_batch({{150, 5}, {9, 34}, {3, 70}}, [](const auto& checks) { checks.gemm(); });
}

TEST_P(RaggedBatches, GemmWithoutGapsOrBeta) {
  for_each_batch({{12, 32}, {4, 100}}, [](const auto& checks) {
    checks.dice.is_plain = true;
    checks.gemm();
  });
}

// An interleaved matrix has adjacent elements along neither axis.
TEST_P(RaggedBatches, GemmTakesInterleavedOperands) {
  for (const int side : {3, 20, 40}) {
    const MatrixLayout layout = MatrixLayout::interleaved(side, side, Order::row_major, 2);
    std::vector<double> values(layout.span()), expected(values.size());
    std::iota(values.begin(), values.end(), 0);
    // The first entry is multiplied by the identity, and the second by twice that.
    std::vector<double> diagonals(values.size());
    for (int i = 0; i < 2 * side; ++i)
      diagonals[i / side * side * side + i % side * (side + 1)] = i < side ? 1 : 2;
    for (std::size_t i = 0; i < values.size(); ++i)
      expected[i] = values[i] * static_cast<double>(1 + i % 2);
    const Buffer<double> a{ctx(), values}, b{ctx(), diagonals};
    const Buffer<std::int64_t> offsets{ctx(),
                                       std::vector<std::int64_t>{0, std::int64_t{side} * side}};
    Buffer<double> c{ctx(), layout.span()};
    matmul(ctx(), MatrixBatch{a, layout},
           RaggedMatrixBatch{b, offsets, side, side, Order::row_major}, MatrixBatch{c, layout});
    EXPECT_EQ(c.to_host(), expected) << side;
  }
}

// The launches of a product take about a million entries each.
TEST_P(RaggedBatches, MoreEntriesThanOneLaunchTakes) {
  if (is_emulated()) GTEST_SKIP() << "too many entries for the emulator";
  constexpr int kCount = 1'100'000;
  Extents depths(kCount, 1);
  depths[7] = depths[kCount - 7] = 5000;
  depths[9] = depths[kCount - 9] = 300;
  const Buffer<std::int32_t> k{ctx(), depths};
  const Buffer<float> ones{ctx(), std::vector<float>(5000, 1)};
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>(kCount)};
  Buffer<float> sums{ctx(), kCount};
  matmul(ctx(), RaggedMatrixBatch{ones, offsets, 1, k, Order::row_major},
         RaggedMatrixBatch{ones, offsets, k, 1, Order::row_major},
         MatrixBatch{sums, MatrixLayout::packed(1, 1, Order::row_major, kCount)});
  EXPECT_TRUE(sums.to_host() == std::vector<float>(depths.begin(), depths.end()));
}

TEST_P(RaggedBatches, LongSums) {
  for_each_batch({{2, 3}}, [](const auto& checks) { checks.gemm(9000); });
  for_each_batch({{2, 33}}, [](const auto& checks) { checks.gemm(600); });
  for_each_batch({{2, 9}}, [](const auto& checks) { checks.gemv(2100); });
}

TEST_P(RaggedBatches, SyrkAndHerk) {
  for_each_batch({{100, 5}, {4, 70}}, [](const auto& checks) {
    checks.symmetric(false);
    checks.symmetric(true);
  });
}

TEST_P(RaggedBatches, ProductsOfOneShape) {
  const auto products = [](const auto& checks) {
    checks.gemm();
    checks.symmetric(false);
    checks.gemv();
    checks.trsm();
    checks.transpose();
  };
  for_each_batch({{60, 5}, {20, 16}, {3, 70}}, products, true);
}

// cuBLAS takes neither the bad entry nor the one that is off by an element.
TEST_P(RaggedBatches, EveryKernelForOneShapeSkipsBadEntries) {
  const auto check = [&]<class T>(T) {
    constexpr int kSide = 40, kArea = kSide * kSide;
    const Buffer<T> twos{ctx(), std::vector<T>(kArea + 1, T(2.0F))};
    const Buffer<const T*> inputs{
        ctx(), std::vector<const T*>{twos.data(), nullptr, twos.data() + 1, twos.data()}};
    const RaggedMatrixBatch a{inputs, kSide, kSide, Order::column_major};
    std::vector<T> expected(4 * kArea, T(4.0F * kSide));
    std::fill_n(expected.begin() + kArea, kArea, T(1.0F));
    for (const int kernel : {1, 4}) {
      Buffer<T> c{ctx(), std::vector<T>(expected.size(), T(1.0F))};
      Buffer<std::int32_t> status{ctx(), 4};
      const Ragged product = Ragged::matmul(
          a, a, MatrixBatch{c, MatrixLayout::packed(kSide, kSide, Order::column_major, 4)}, status);
      Params params{{"kernel", kernel}};
      if (kernel != 4) params.set("threads", 64);
      if (kernel != 4) params.set("kib", 17);
      product.run(ctx(), params);
      EXPECT_THAT(status.to_host(), ElementsAre(kEntryOk, kBadEntry, kEntryOk, kEntryOk));
      EXPECT_TRUE(c.to_host() == expected) << sizeof(T) << " bytes, " << params.text();
    }
  };
  check(float{});
  check(double{});
  check(half{});
}

TEST_P(RaggedBatches, Trsm) {
  for_each_batch({{150, 5}, {9, 34}, {3, 70}}, [](const auto& checks) { checks.trsm(); });
}

TEST_P(RaggedBatches, ALargeSystem) {
  for_each_batch({{2, 20}}, [](const auto& checks) { checks.trsm(150); });
}

// More tasks than the ring that counts them has places. The matrix sums up the unknowns.
TEST_P(RaggedBatches, ManyLargeSystems) {
  constexpr int kOrder = 520;
  const int count = on_gpu() && !is_emulated() ? 300 : 2;
  const Buffer<float> ones{ctx(), std::vector<float>(std::size_t{kOrder} * kOrder, 1)};
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>(count)};
  std::vector<float> sums(std::size_t{kOrder} * count);
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = static_cast<float>(i % kOrder + 1);
  Buffer<float> b{ctx(), sums};
  trsm(ctx(), Side::left, Triangle::lower, Op::none, Diagonal::stored, 1,
       RaggedMatrixBatch{ones, offsets, kOrder, kOrder, Order::column_major},
       MatrixBatch{b, MatrixLayout::packed(kOrder, 1, Order::column_major, count)});
  EXPECT_THAT(b.to_host(), testing::Each(1));
}

TEST_P(RaggedBatches, Transpose) {
  for_each_batch({{150, 5}, {9, 34}, {3, 100}}, [](const auto& checks) {
    checks.transpose();
    checks.dice.is_plain = true;
    checks.transpose();
  });
}

// More of them than the lanes of a warp search at once.
TEST_P(RaggedBatches, ManyEntriesOnTheList) {
  constexpr int kCount = 70, kLength = 8200;
  const Buffer<float> ones{ctx(), std::vector<float>(kLength + kCount, 1)};
  Extents lengths(kCount);
  for (int b = 0; b < kCount; ++b) lengths[b] = b % 5 == 0 ? b : kLength + b;
  const Buffer<std::int32_t> n{ctx(), lengths};
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>(kCount)};
  Buffer<float> sums{ctx(), kCount};
  asum(ctx(), RaggedVectorBatch{ones, offsets, n}, sums);
  EXPECT_EQ(sums.to_host(), std::vector<float>(lengths.begin(), lengths.end()));
}

TEST_P(RaggedBatches, ABadEntryGetsAStatusAndSpoilsNoOther) {
  // Good, a negative size, shapes that disagree, a short ld, a null pointer, past the storage,
  // good.
  const Buffer<std::int32_t> rows{ctx(), Extents{1, -1, 1, 1, 1, 1, 1}},
      depths{ctx(), Extents{2, 2, 1, 2, 2, 2, 2}}, ld{ctx(), Extents{2, 2, 2, 1, 2, 2, 2}};
  const Buffer<float> inputs{ctx(), std::vector<float>{3, 4}};
  std::vector<const float*> addresses(7, inputs.data());
  addresses[4] = nullptr;
  const Buffer<const float*> pointers{ctx(), addresses};
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>{0, 1, 2, 3, 4, 6, 5}};
  Buffer<float> results{ctx(), std::vector<float>(6, -1)};
  Buffer<std::int32_t> status{ctx(), 7};
  const MatrixBatch b{inputs, MatrixLayout::packed(2, 1, Order::row_major)};
  matmul(ctx(), RaggedMatrixBatch{pointers, rows, depths, Order::row_major, ld}, b,
         RaggedMatrixBatch{results, offsets, 1, 1, Order::row_major}, status);
  EXPECT_THAT(status.to_host(), ElementsAre(kEntryOk, kBadEntry, kBadEntry, kBadEntry, kBadEntry,
                                            kBadEntry, kEntryOk));
  EXPECT_THAT(results.to_host(), ElementsAre(25, -1, -1, -1, -1, 25));
}

TEST_P(RaggedBatches, WhatTheHostCanSeeIsRefused) {
  Buffer<float> memory{ctx(), 8};
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>{0, 4}};
  Buffer<std::int32_t> three{ctx(), Extents{1, 1, 1}};
  const RaggedVectorBatch x{memory, offsets, 4};
  EXPECT_EQ(message_of([&] {
              scal(ctx(), 2, RaggedVectorBatch{memory, offsets, three});
            }),
            "gbio::scal: x.n has 3 elements, but x.batch_count is 2");
  EXPECT_THAT(message_of([&] {
                scal(ctx(), 2, RaggedVectorBatch{memory, offsets, -4});
              }),
              testing::HasSubstr("x.n is -4"));
  const auto refusal = [&](std::int64_t count, std::int64_t n) {
    const Span<const std::int64_t> table{offsets.data(), count};
    return message_of([&] { scal(ctx(), 2, RaggedVectorBatch{memory, table, n}); });
  };
  EXPECT_THAT(refusal(2, std::int64_t{1} << 31), testing::HasSubstr("x.n is 2147483648"));
  EXPECT_THAT(refusal(1 << 28, 1), testing::HasSubstr("the most is 268435455"));
  EXPECT_THAT(message_of([&] { scal(ctx(), 2, x, three); }), testing::HasSubstr("status has 3"));
  EXPECT_EQ(message_of([&] {
              axpy(ctx(), 2, VectorBatch{memory, VectorLayout::packed(2, 4)}, x);
            }),
            "gbio::axpy: x has 4 entries, but y has 2");
  EXPECT_THAT(message_of([&] {
                copy(ctx(), x, VectorBatch{memory, {4, 1, 0, 2}});
              }),
              testing::EndsWith("overlap"));
}

}  // namespace
}  // namespace gbio::test
