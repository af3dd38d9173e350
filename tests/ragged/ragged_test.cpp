// The ragged routines on batches that reach each of their kernels, and on bad input.
#include "gbio/ragged.hpp"

#include <gmock/gmock.h>

#include <limits>
#include <numeric>

#include "tests/ragged/checks.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;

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

TEST_P(RaggedBatches, VectorsOfOneLength) {
  const auto vectors = [](const auto& checks) {
    checks.dice.is_plain = true;
    checks.dice.below(2) == 0 ? checks.maps() : checks.reductions();
  };
  for_each_batch({{40, 7}, {9, 200}, {3, 9000}}, vectors, true);
}

// The vectors start at every place in a chunk of 16 bytes.
TEST_P(RaggedBatches, IamaxFindsTheFirstOfEqualElements) {
  const Buffer<half> ones{ctx(), std::vector<half>(9008, half(1.0F))};
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>{0, 1, 2, 3, 4, 5, 6, 7}};
  for (const int n : {5, 301, 9000}) {
    const Buffer<std::int32_t> lengths{ctx(), Extents(8, n)};
    for (const Sizes& sizes : {Sizes{n}, Sizes{lengths}}) {
      Buffer<std::int64_t> places{ctx(), std::vector<std::int64_t>(8, -1)};
      iamax(ctx(), RaggedVectorBatch{ones, offsets, sizes}, places);
      EXPECT_THAT(places.to_host(), testing::Each(0)) << n;
    }
  }
}

// A context remembers the kernel of a call, which must not pass to one that differs only in these.
TEST_P(RaggedBatches, AChoiceOfKernelHeedsGapsAndSizesInMemory) {
  Buffer<float> memory{ctx(), std::vector<float>(8, 1)}, turned{ctx(), 8};
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>{0, 4}};
  for (const int inc : {1, 2}) scal(ctx(), 3, RaggedVectorBatch{memory, offsets, 2, inc});
  const Buffer<std::int32_t> twos{ctx(), Extents{2, 2}};
  for (const Sizes& side : {Sizes{2}, Sizes{twos}}) {
    transpose(ctx(), RaggedMatrixBatch{memory, offsets, side, side, Order::row_major},
              RaggedMatrixBatch{turned, offsets, side, side, Order::row_major});
    EXPECT_THAT(turned.to_host(), ElementsAre(9, 3, 3, 1, 9, 3, 3, 1));
  }
}

TEST_P(RaggedBatches, Gemv) {
  for_each_batch({{150, 5}, {20, 40}, {3, 600}}, [](const auto& checks) { checks.gemv(); });
}

TEST_P(RaggedBatches, Ger) {
  for_each_batch({{50, 5}, {9, 32}, {3, 150}}, [](const auto& checks) { checks.ger(); });
}

TEST_P(RaggedBatches, Gemm) {
  for_each_batch({{150, 5}, {9, 34}, {3, 70}}, [](const auto& checks) { checks.gemm(); });
}

TEST_P(RaggedBatches, GemmWithoutGaps) {
  for_each_batch({{12, 32}, {4, 100}}, [](const auto& checks) {
    checks.dice.is_plain = true;
    checks.gemm();
  });
}

// Each sum has one term that is not 0, so it is exact. Some GPUs widen floats for their sums.
TEST_P(RaggedBatches, GemmKeepsTheWholeRangeOfFloat) {
  using Limits = std::numeric_limits<float>;
  const std::vector<float> values{
      0,        1.2345678F, -Limits::max(),     Limits::min(),       3 * Limits::denorm_min(),
      0x1p100F, -0x1p-20F,  Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()};
  const auto n = static_cast<int>(values.size());
  const Buffer<float> x{ctx(), values};
  const Buffer<std::int64_t> start{ctx(), std::vector<std::int64_t>{0}};
  const Buffer<std::int32_t> k{ctx(), Extents{1}};
  Buffer<float> c{ctx(), std::int64_t{n} * n};
  matmul(ctx(), RaggedMatrixBatch{x, start, n, k, Order::row_major},
         RaggedMatrixBatch{x, start, k, n, Order::row_major},
         MatrixBatch{c, MatrixLayout::packed(n, n, Order::row_major)});
  const std::vector<float> found = c.to_host();
  for (int i = 0; i < n * n; ++i) {
    const float expected = values[i / n] * values[i % n];
    EXPECT_TRUE(found[i] == expected || (std::isnan(found[i]) && std::isnan(expected))) << i;
  }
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
    checks.ger();
    checks.trsm();
    checks.transpose();
  };
  for_each_batch({{60, 5}, {20, 16}, {3, 70}}, products, true);
}

// Whole entries, tiles and slices, and a tile that starts past the diagonal, in every block size.
TEST_P(RaggedBatches, ProductsOfOneShapeOnTheTensorCores) {
  const bool on_hardware = on_gpu() && !is_emulated();
  const auto products = [](const auto& checks) {
    checks.dice.kernel = 2;
    checks.dice.is_plain = checks.dice.below(2) == 0;
    checks.gemm(checks.largest == 40 ? 200 : 11);
    checks.symmetric(false);
  };
  for_each_batch({{on_hardware ? 1500 : 40, 13}, {on_hardware ? 600 : 17, 37}, {2, 40}, {2, 96}},
                 products, true);
}

// Each is a few whole chunks of 16 bytes. The first operand is a multiple of the identity.
TEST_P(RaggedBatches, TinyAlignedProducts) {
  const auto check = [&]<class T>(T, int side) {
    const int count = is_emulated() ? 70 : 3000, area = side * side;
    std::vector<T> scaled(std::size_t{1} * count * area, T(0.0F)), values = scaled,
                                                                   expected = scaled;
    std::vector<std::int64_t> offsets(count);
    for (int b = 0; b < count; ++b) offsets[b] = std::int64_t{count - 1 - b} * area;
    for (int i = 0; i < count * area; ++i) {
      const auto factor = static_cast<float>(i / area % 7), value = static_cast<float>(i % 101);
      if (i % area % (side + 1) == 0) scaled[i] = T(factor);
      values[i] = T(value);
      expected[i] = T(factor * value);
    }
    const Buffer<T> a{ctx(), scaled}, b{ctx(), values};
    Buffer<T> c{ctx(), values};
    const Buffer<std::int64_t> starts{ctx(), offsets};
    matmul(ctx(), RaggedMatrixBatch{a, starts, side, side, Order::row_major},
           RaggedMatrixBatch{b, starts, side, side, Order::row_major},
           RaggedMatrixBatch{c, starts, side, side, Order::row_major});
    EXPECT_TRUE(c.to_host() == expected) << sizeof(T) << " bytes, side " << side;
  };
  for (const int side : {2, 4, 8}) {
    check(half{}, side);
    check(float{}, side);
    check(double{}, side);
  }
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
    for (const int kernel : {1, 2, 3}) {
      Buffer<T> c{ctx(), std::vector<T>(expected.size(), T(1.0F))};
      Buffer<std::int32_t> status{ctx(), 4};
      const Ragged product = Ragged::matmul(
          a, a, MatrixBatch{c, MatrixLayout::packed(kSide, kSide, Order::column_major, 4)}, status);
      Params params{{"kernel", kernel}};
      if (kernel != 3) params.set("threads", 64);
      if (kernel != 3) params.set("kib", 17);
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

TEST_P(RaggedBatches, TransposesOfOneShape) {
  const auto transpose = [](const auto& checks) {
    checks.dice.kernel = 7;
    checks.dice.is_plain = checks.dice.below(2) == 0;
    checks.transpose();
  };
  for_each_batch({{40, 9}, {20, 32}, {2, 200}}, transpose, true);
}

// Short lines with gaps take much more shared memory than their elements.
TEST_P(RaggedBatches, ATransposeMayAimAtAllSharedMemory) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no launch parameters";
  constexpr int kRows = 18, kLd = 23;
  const auto kib = static_cast<int>(ctx().info().shared_bytes_per_block / 1024);
  const int cols = 11 * kib;
  std::vector<half> values(std::size_t{kLd} * cols), expected;
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = half(static_cast<float>(i % 1999));
  for (int row = 0; row < kRows; ++row) {
    for (int col = 0; col < cols; ++col) expected.push_back(values[col * kLd + row]);
  }
  const Buffer<half> a{ctx(), values};
  Buffer<half> b{ctx(), std::ssize(expected)};
  const Buffer<std::int64_t> start{ctx(), std::vector<std::int64_t>{0}};
  Ragged::transpose(RaggedMatrixBatch{a, start, kRows, cols, Order::column_major, kLd},
                    RaggedMatrixBatch{b, start, cols, kRows, Order::column_major})
      .run(ctx(), {{"kernel", 7}, {"threads", 256}, {"kib", kib}});
  EXPECT_TRUE(b.to_host() == expected);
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
