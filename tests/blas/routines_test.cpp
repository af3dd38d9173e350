#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <random>

#include "gbio/blas.hpp"
#include "gbio/buffer.hpp"
#include "host/runtime/device_cache.hpp"
#include "tests/blas/random_call.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using Floats = std::vector<float>;
using Indices = std::vector<std::int64_t>;
using Bits = std::vector<std::uint32_t>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();

class Blas : public BackendTest {
 protected:
  template <class T = float>
  Buffer<T> upload(const std::vector<T>& values) const {
    return {ctx(), values};
  }

  template <class T>
  RealOf<T> norm_of(const std::vector<T>& values) const {
    Buffer<RealOf<T>> result{ctx(), 1};
    nrm2(ctx(), upload(values), result);
    return result.to_host()[0];
  }

  template <class T = float>
  std::int64_t largest_of(const std::vector<T>& values) const {
    Buffer<std::int64_t> result{ctx(), 1};
    iamax(ctx(), upload(values), result);
    return result.to_host()[0];
  }

  void check_random_calls(std::initializer_list<const char*> routines) const {
    std::uint64_t seed = 0;
    for (const char* routine : routines) {
      for (int round = 0; round < (on_gpu() ? 300 : 100); ++round) {
        const bool large = on_gpu() && round % (is_emulated() ? 20 : 10) == 0;
        ASSERT_EQ(check_random_call(ctx(), routine, ++seed, large ? 60000 : 3000), "");
      }
    }
  }
};

TEST_P(Blas, RandomVectorUpdatesMatchTheirDefinitions) {
  check_random_calls({"copy", "swap", "scal", "axpy"});
}

TEST_P(Blas, RandomReductionsMatchTheirDefinitions) {
  check_random_calls({"dot", "dotc", "nrm2", "asum", "iamax"});
}

TEST_P(Blas, RandomMatrixCallsMatchTheirDefinitions) {
  check_random_calls({"ger", "gerc", "gemv", "gemv"});
}

TEST_P(Blas, CopyAndSwapKeepEveryBit) {
  const Bits odd{0x7F800001, 0xFFC12345, 0x80000000, 1, 0x7FBFFFFF};
  Buffer<std::uint32_t> x = upload(odd);
  Buffer<std::uint32_t> y = upload(Bits(5, 7));
  Buffer<std::uint32_t> z = upload(Bits(5, 9));
  const auto floats = [](Buffer<std::uint32_t>& bits) {
    return VectorBatch<std::uint32_t>{bits}.as<float>();
  };
  copy(ctx(), floats(x), floats(y));
  swap(ctx(), floats(y), floats(z));
  EXPECT_EQ(z.to_host(), odd);
  EXPECT_EQ(y.to_host(), Bits(5, 9));

  // So does a zero alpha in memory, whatever x holds.
  const Buffer<float> zero = upload({-0.0F});
  axpy(ctx(), Scalar<float>::shared(zero.data()), floats(x), floats(z));
  EXPECT_EQ(z.to_host(), odd);
}

TEST_P(Blas, AnOutputMayBeItsInput) {
  Buffer<float> x = upload({1, 2, 3, 4, 5});
  copy(ctx(), x, x);
  swap(ctx(), x, x);
  axpy(ctx(), 2, x, x);
  EXPECT_EQ(x.to_host(), (Floats{3, 6, 9, 12, 15}));
}

TEST_P(Blas, ScalMultipliesByZeroAndKeepsSubnormals) {
  Buffer<float> x = upload({kNan, kInf, 5});
  scal(ctx(), 0, x);
  const Floats scaled = x.to_host();
  EXPECT_TRUE(std::isnan(scaled[0]) && std::isnan(scaled[1]) && scaled[2] == 0);

  Buffer<float> tiny = upload({0x1p-140F});
  scal(ctx(), 0.5, tiny);
  EXPECT_EQ(tiny.to_host(), Floats{0x1p-141F});
}

TEST_P(Blas, AComplexOneKeepsAnInfinity) {
  const std::vector<std::complex<float>> values{{kInf, 0}, {2, -kInf}};
  Buffer<std::complex<float>> y = upload(values);
  scal(ctx(), 1, y);
  EXPECT_EQ(y.to_host(), values);
  const auto zeros = upload(std::vector<std::complex<float>>(2));
  gemv(ctx(), Op::none, 1, {zeros, MatrixLayout::packed(2, 1, Order::row_major)},
       {zeros.data(), VectorLayout::packed(1)}, 1, y);
  EXPECT_EQ(y.to_host(), values);
}

TEST_P(Blas, ZeroScalarsHideNansEntryByEntry) {
  const auto vectors = VectorLayout::packed(1, 3);
  const auto matrices = MatrixLayout::packed(1, 1, Order::row_major, 3);
  const Buffer<float> alphas = upload({0, 2, -0.0F});
  const Buffer<float> betas = upload({3, -0.0F, 0});
  const auto alpha = Scalar<float>::per_entry(alphas.data());
  const Buffer<float> x = upload({kNan, 5, kInf});
  Buffer<float> a = upload({kNan, 7, 1});
  Buffer<float> y = upload({4, kNan, kNan});
  gemv(ctx(), Op::none, alpha, {a, matrices}, {x, vectors}, Scalar<float>::per_entry(betas.data()),
       VectorBatch{y, vectors});
  EXPECT_EQ(y.to_host(), (Floats{12, 70, 0}));

  a = upload({1, 2, 3});
  ger(ctx(), alpha, {x, vectors}, {x, vectors}, MatrixBatch{a, matrices});
  EXPECT_EQ(a.to_host(), (Floats{1, 52, 3}));
}

TEST_P(Blas, GemvWithoutTermsScalesY) {
  Buffer<float> y = upload({5, 5, 5});
  const MatrixBatch<const float> no_columns{nullptr, MatrixLayout::packed(3, 0, Order::row_major)};
  gemv(ctx(), Op::none, kInf, no_columns, {}, 2, y);
  EXPECT_EQ(y.to_host(), Floats(3, 10));
  const MatrixBatch<const float> unread{nullptr, MatrixLayout::packed(3, 2, Order::row_major)};
  gemv(ctx(), Op::none, 0, unread, {nullptr, VectorLayout::packed(2)}, 3, y);
  EXPECT_EQ(y.to_host(), Floats(3, 30));
}

TEST_P(Blas, EmptyCallsTakeNullPointers) {
  const VectorBatch<float> none{nullptr, VectorLayout::packed(0, 2)};
  axpy(ctx(), Scalar<float>::shared(nullptr), none, none);
  nrm2(ctx(), VectorBatch<float>{nullptr, VectorLayout::packed(9, 0)}, {});
  Buffer<float> sums = upload({1, 1});
  dot(ctx(), none, none, sums);
  EXPECT_EQ(sums.to_host(), Floats(2, 0));
  EXPECT_EQ(largest_of({}), -1);
}

TEST_P(Blas, IamaxFindsTheFirstOfEqualsAndTheFirstNan) {
  EXPECT_EQ(largest_of({1, -7, 7, 7}), 1);
  EXPECT_EQ(largest_of({0, -0.0F, 0}), 0);
  EXPECT_EQ(largest_of<std::complex<double>>({{0, 5}, {3, -3}, {1, NAN}, {NAN, 0}}), 2);
  EXPECT_EQ(largest_of<std::complex<double>>({{0, 5}, {3, -3}, {-6, 0}}), 1);
  Floats values(100000, 1);
  values[300] = values[65536] = 9;
  EXPECT_EQ(largest_of(values), 300);
  values[5] = kInf;
  values[70001] = kNan;
  values[99999] = std::nanf("77");
  EXPECT_EQ(largest_of(values), 70001);
}

TEST_P(Blas, Nrm2KeepsItsRange) {
  EXPECT_EQ(norm_of<float>({2e20F}), 2e20F);
  EXPECT_EQ(norm_of<float>({2e-28F}), 2e-28F);
  EXPECT_EQ(norm_of<bfloat16>({bfloat16(0x3p100F), bfloat16(0x4p100F)}), 0x5p100F);
  EXPECT_EQ(norm_of<half>({half(3072), half(4096)}), 5120);
  EXPECT_DOUBLE_EQ(norm_of<double>({3e200, 4e200}), 5e200);
  // Every scale, and so every border between the ranges that are summed apart.
  for (int exponent = -1074; exponent <= 1021; exponent += is_emulated() ? 2 : 1) {
    const double unit = std::ldexp(1, exponent);
    ASSERT_EQ(norm_of<std::complex<double>>({{2 * unit, 3 * unit}, {0, 6 * unit}}), 7 * unit);
  }
  EXPECT_EQ(norm_of<double>({1, -INFINITY, INFINITY}), INFINITY);
  EXPECT_TRUE(std::isnan(norm_of<double>({INFINITY, NAN, 1e-300})));
}

TEST_P(Blas, AReversedViewReadsTheStartOfItsStorage) {
  const Buffer<float> storage = upload({1, 2, 3, 4, 5});
  const VectorBatch x{storage, {.n = 3, .inc = -1}};
  Buffer<float> out{ctx(), 3};
  Buffer<std::int64_t> index{ctx(), 1};
  copy(ctx(), x, out);
  EXPECT_EQ(out.to_host(), (Floats{3, 2, 1}));
  nrm2(ctx(), x, {out.data(), 1});
  asum(ctx(), x, {out.data() + 1, 1});
  iamax(ctx(), x, index);
  EXPECT_EQ(out.to_host(), (Floats{std::sqrt(14.0F), 6, 1}));
  EXPECT_EQ(index.to_host(), Indices{0});
}

TEST_P(Blas, HalfSumsAreKeptInFloat) {
  const Buffer<half> x = upload<half>({half(300), half(300)});
  const Buffer<half> y = upload<half>({half(300), half(-299)});
  for (const std::int64_t count : {1, 64}) {
    const auto ys = VectorBatch<const half>{y}.broadcast(count);
    const MatrixBatch row{x, MatrixLayout::packed(1, 2, Order::row_major)};
    Buffer<half> sums{ctx(), 2 * count};
    dot(ctx(), VectorBatch<const half>{x}.broadcast(count), ys, {sums.data(), count});
    gemv(ctx(), Op::none, 1, row.broadcast(count), ys, 0,
         VectorBatch{sums.data() + count, VectorLayout::packed(1, count)});
    for (const half sum : sums.to_host()) ASSERT_EQ(sum, 300);
  }
}

// The first matrix could be read in packs, but the others begin off their alignment.
TEST_P(Blas, GemvTakesAnOddStrideBetweenAlignedColumns) {
  constexpr std::int64_t kOrder = 8, kStride = kOrder * kOrder + 1, kCount = 3;
  Floats a(kStride * kCount), expected(kOrder * kCount);
  std::iota(a.begin(), a.end(), 0.0F);
  for (std::int64_t b = 0; b < kCount; ++b) {
    for (int i = 0; i < kOrder * kOrder; ++i)
      expected[b * kOrder + i % kOrder] += a[b * kStride + i];
  }
  const Buffer<float> matrices = upload(a), ones = upload(Floats(kOrder * kCount, 1));
  Buffer<float> y{ctx(), ones.size()};
  const auto layout = VectorLayout::packed(kOrder, kCount);
  const Gemv call{
      Op::none,       1, {matrices, {kOrder, kOrder, kOrder, Order::column_major, kStride, kCount}},
      {ones, layout}, 0, VectorBatch{y, layout}};
  call.run(ctx(), {{"threads", 64}, {"lanes", 2}, {"tile_kib", 0}});
  EXPECT_EQ(y.to_host(), expected);
}

TEST_P(Blas, GemvTakesMoreEntriesThanAGridAxis) {
  const std::int64_t rows = on_gpu() && !is_emulated() ? 225 : 2;
  const Buffer<float> ones = upload(Floats(rows * 4, 1));
  for (const std::int64_t count : {65535, 65536, 70000}) {
    Floats x(4 * count);
    Floats expected;
    for (std::int64_t b = 0; b < count; ++b) {
      x[4 * b] = static_cast<float>(b);
      x[4 * b + 3] = 1;
      expected.insert(expected.end(), rows, static_cast<float>(b + 1));
    }
    Buffer<float> y{ctx(), rows * count};
    gemv(ctx(), Op::none, 1, {ones, {rows, 4, 4, Order::row_major, 0, count}},
         {upload(x), VectorLayout::packed(4, count)}, 0,
         VectorBatch{y, VectorLayout::packed(rows, count)});
    ASSERT_TRUE(y.to_host() == expected) << count;
  }
}

TEST_P(Blas, ReproducibleSumsDependOnTheVectorAlone) {
  std::mt19937 random{1};
  for (const std::int64_t n : {7, 33, 1000, 40001}) {
    Floats values(n);
    for (float& value : values) value = std::normal_distribution<float>{}(random);
    const Buffer<float> one = upload(values);
    Buffer<float> sums{ctx(), 3};
    dot(ctx(), one, one, {sums.data(), 1}, {.reproducible = true});
    const Floats expected(3, sums.to_host()[0]);

    Buffer<float> storage{ctx(), 9 * n + 1};
    for (const VectorLayout& layout : {VectorLayout::packed(n, 3), VectorLayout::interleaved(n, 3),
                                       VectorLayout{n, -3, 3 * n, 3}}) {
      const VectorBatch three{storage.data() + 1, layout};
      copy(ctx(), VectorBatch<const float>{one}.broadcast(3), three);
      ctx().fill_bytes(sums.data(), 0, sums.bytes());
      Dot(three, three, sums, {.reproducible = true})
          .run(ctx(), {{"threads", 64}, {"lanes", 2}, {"tile_kib", 0}});
      EXPECT_EQ(sums.to_host(), expected) << n << " " << layout.inc;
    }
  }
}

TEST_P(Blas, BadArgumentsAreNamedAndChangeNothing) {
  Buffer<float> in = upload(Floats(12, 1));
  Buffer<float> out = upload(Floats(12, 2));
  const auto axpy_of = [&](VectorBatch<const float> x, VectorLayout y, Scalar<float> alpha = 1) {
    return message_of([&] { axpy(ctx(), alpha, x, VectorBatch{out.data(), y}); });
  };
  const auto three = VectorLayout::packed(3, 2);
  const VectorBatch x{in, three};
  EXPECT_EQ(axpy_of(x, {4, 1, 4, 2}), "gbio::axpy: x.n is 3, but y.n is 4");
  EXPECT_EQ(axpy_of(x, {3, 1, 3, 0}), "gbio::axpy: x.batch_count is 2, but y.batch_count is 0");
  EXPECT_EQ(axpy_of(x, {-1, 1, 3, 2}), "gbio::axpy: y.n is -1, but must not be negative");
  EXPECT_EQ(axpy_of(x, {3, 1, 0, 2}),
            "gbio::axpy: elements of the output y {n=3 inc=1 stride=0 batch_count=2} overlap");
  EXPECT_EQ(axpy_of({nullptr, three}, three), "gbio::axpy: x is null");
  EXPECT_EQ(axpy_of(x, three, Scalar<float>::shared(nullptr)), "gbio::axpy: alpha is null");
  EXPECT_THAT(axpy_of(x, {3, 1, INT64_MIN, 2}), testing::EndsWith("overflows"));
  const auto* odd = reinterpret_cast<const float*>(reinterpret_cast<const char*>(in.data()) + 1);
  EXPECT_THAT(axpy_of({odd, three}, three), testing::EndsWith("not a multiple of 4"));
  EXPECT_EQ(message_of([&] { asum(ctx(), x, out); }),
            "gbio::asum: result.size is 12, but x.batch_count is 2");

  const auto gemv_of = [&](Op op, MatrixLayout a, float* y) {
    return message_of([&] {
      gemv(ctx(), op, 1, {in.data(), a}, x, 0, VectorBatch{y, {2, 1, 2, 2}});
    });
  };
  const auto a = MatrixLayout::packed(2, 3, Order::row_major, 2);
  EXPECT_EQ(gemv_of(Op::transpose, a, out.data()), "gbio::gemv: x.n is 3, but a.rows is 2");
  EXPECT_EQ(gemv_of(Op::none, {2, 3, 2, Order::row_major, 6, 2}, out.data()),
            "gbio::gemv: a.ld is 2, but must be at least 3");
  EXPECT_THAT(gemv_of(Op::none, a, in.data()), testing::HasSubstr("y and the input a both start"));
  EXPECT_THAT(message_of([&] {
                gerc(ctx(), 1, x, x, MatrixBatch{out, {3, 3, 3, Order::row_major, 2, 2}});
              }),
              testing::StartsWith("gbio::gerc: elements of the output a {rows=3"));

  axpy(ctx(), 1, in, out);
  EXPECT_EQ(out.to_host(), Floats(12, 3));
}

TEST_P(Blas, AWarmCallFollowsOverridesAndRecords) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no parameters";
  // One lane loses both ones beside 2^24. The second of two lanes sums them first.
  const Buffer<float> x = upload({0x1p24F, 1, 0, 1});
  Buffer<float> sum{ctx(), 1};
  const Asum call(x, sum);
  const auto kept_ones = [&] {
    call.run(ctx());
    return sum.to_host()[0] - 0x1p24F;
  };
  const auto with_lanes = [](int lanes) {
    return Params{{"threads", 32}, {"lanes", lanes}, {"tile_kib", 0}};
  };
  const auto cache = detail::DeviceCache::of(ctx().info());
  for (const int lanes : {1, 2}) {
    cache->put(call.classify(), {with_lanes(lanes), Origin::user_cache});
    EXPECT_EQ(kept_ones(), 2 * lanes - 2);
    ctx().set_override("asum", with_lanes(3 - lanes));
    EXPECT_EQ(kept_ones(), 4 - 2 * lanes);
    ctx().clear_override("asum");
    EXPECT_EQ(kept_ones(), 2 * lanes - 2);
  }
  cache->put(call.classify(), {{}, Origin::user_cache});
}

// Every pair of layouts, with a factor for each entry. The values are small integers, times powers
// of two.
template <class T>
void expect_combinations(const Context& ctx) {
  using S = ScalarOf<T>;
  constexpr int kLength = 19, kCount = 5;
  const std::vector<S> alphas{2, 0, -1, 0, 4}, betas{0, 3, 1, 0, -2};
  const Buffer<S> alpha{ctx, alphas}, beta{ctx, betas};
  const auto x_at = [](int b, int i) { return S(static_cast<float>((b * 7 + i) % 11 - 5)); };
  const auto y_at = [](int b, int i) { return S(static_cast<float>(1 << (b + i) % 3)); };
  const auto stored = [&](const VectorLayout& layout, const auto& value) {
    std::vector<T> all(layout.span(), T(S(77)));
    for (int i = 0; i < kLength * kCount; ++i)
      all[layout.offset(i / kLength, i % kLength)] = T(value(i / kLength, i % kLength));
    return all;
  };
  const std::array<VectorLayout, 3> layouts{{VectorLayout::packed(kLength, kCount),
                                             VectorLayout::interleaved(kLength, kCount),
                                             {kLength, -2, -41, kCount}}};
  for (int pair = 0; pair < 9; ++pair) {
    const VectorLayout &in = layouts[pair / 3], &out = layouts[pair % 3];
    const Buffer<T> x{ctx, stored(in, x_at)};
    Buffer<T> y{ctx, stored(out, y_at)}, z{ctx, stored(out, y_at)};
    const auto holds = [&](const Buffer<T>& memory, const auto& value) {
      return memory.to_host() == stored(out, value);
    };
    multiply(ctx, {x, in}, VectorBatch{y, out}, VectorBatch{z, out});
    EXPECT_TRUE(holds(z, [&](int b, int i) { return x_at(b, i) * y_at(b, i); })) << pair;
    divide(ctx, VectorBatch{z, out}, VectorBatch{y, out}, VectorBatch{z, out});
    EXPECT_TRUE(holds(z, x_at)) << pair;
    axpby(ctx, Scalar<S>::per_entry(alpha.data()), {x, in}, Scalar<S>::per_entry(beta.data()),
          VectorBatch{y, out});
    EXPECT_TRUE(holds(y, [&](int b, int i) {
      return alphas[b] * x_at(b, i) + betas[b] * y_at(b, i);
    })) << pair;
  }
}

TEST_P(Blas, CombinationsMatchTheirDefinitions) {
  expect_combinations<float>(ctx());
  expect_combinations<half>(ctx());
  expect_combinations<std::complex<double>>(ctx());
}

TEST_P(Blas, ZerosKeepNansOutOfCombinations) {
  Buffer<float> y = upload({kNan, kInf});
  axpby(ctx(), 2, upload({1, 2}), 0, y);
  EXPECT_EQ(y.to_host(), (Floats{2, 4}));
  axpby(ctx(), 0, upload({kNan, kInf}), 3, y);
  EXPECT_EQ(y.to_host(), (Floats{6, 12}));
  divide(ctx(), upload({0, 1}), upload({0, 0}), y, {.keep_zeros = true});
  EXPECT_EQ(y.to_host(), (Floats{0, kInf}));
  divide(ctx(), upload({0, 1}), upload({0, 0}), y);
  EXPECT_TRUE(std::isnan(y.to_host()[0]));
}

TEST_P(Blas, ADotProductOfHalvesCanStayInFloat) {
  const Buffer<half> ones = upload(std::vector<half>(70'000, half(1)));
  Buffer<float> sums{ctx(), 2};
  dot(ctx(), ones, VectorBatch{ones.data(), {70'000, 1, 0, 2}}, sums);
  EXPECT_EQ(sums.to_host(), Floats(2, 70'000));
}

TEST_P(Blas, GemvTakesInterleavedMatricesAndASingleVector) {
  constexpr int kCount = 36;
  const auto layout = MatrixLayout::interleaved(2, 3, Order::column_major, kCount);
  Floats a(layout.span()), x(3 * kCount), expected(2 * kCount), with_first(2 * kCount);
  std::iota(a.begin(), a.end(), 0.0F);
  std::iota(x.begin(), x.end(), -9.0F);
  for (int i = 0; i < 6 * kCount; ++i) {
    expected[i % (2 * kCount)] += a[i] * x[i / (2 * kCount) * kCount + i % kCount];
    with_first[i % (2 * kCount)] += a[i] * x[i / (2 * kCount) * kCount];
  }
  const Buffer<float> on_a = upload(a), on_x = upload(x);
  Buffer<float> y{ctx(), 2 * kCount};
  const VectorBatch all{on_x, VectorLayout::interleaved(3, kCount)};
  const VectorBatch out{y, VectorLayout::interleaved(2, kCount)};
  gemv(ctx(), Op::none, 1, {on_a, layout}, all, 0, out);
  EXPECT_EQ(y.to_host(), expected);
  gemv(ctx(), Op::none, 1, {on_a, layout}, all.entries(0, 1), 0, out);
  EXPECT_EQ(y.to_host(), with_first);
  EXPECT_THAT(message_of([&] {
                ger(ctx(), 1, out, all, MatrixBatch{a, layout});
              }),
              testing::EndsWith("takes no interleaved matrices"));
}

GBIO_TEST_ON_ALL_BACKENDS(Blas);

}  // namespace
}  // namespace gbio::test
