// The calling contract of gemm, syrk and trsm, and faults that other libraries have had.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "host/matmul/variants.hpp"
#include "tests/matmul/matrices.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using detail::level3::Method;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Op kN = Op::none;

MatrixLayout by_rows(std::int64_t rows, std::int64_t cols, std::int64_t batch_count = 1) {
  return MatrixLayout::packed(rows, cols, Order::row_major, batch_count);
}

// Memory that converts to a view, in the layout that it was given.
template <class T>
struct Stored {
  Stored(const Context& ctx, const MatrixLayout& layout, const std::vector<float>& values)
      : buffer(ctx, std::vector<T>(values.begin(), values.end())), view(buffer, layout) {}
  Stored(const Context& ctx, const MatrixLayout& layout, float value)
      : Stored(ctx, layout, std::vector<float>(layout.span(), value)) {}

  std::vector<float> values() const {
    const std::vector<T> stored = buffer.to_host();
    return {stored.begin(), stored.end()};
  }

  Buffer<T> buffer;
  MatrixBatch<T> view;
};

class Contract : public BackendTest {
 protected:
  bool on_hardware() const { return on_gpu() && !is_emulated(); }

  // The default, and on a GPU every variant.
  void for_each_variant(const Routine& routine, const std::function<void()>& check) const {
    for (const Params& params : on_hardware() ? routine.variants(ctx().info())
                                              : std::vector{routine.choose(ctx()).params}) {
      SCOPED_TRACE(params.text());
      routine.run(ctx(), params);
      check();
    }
  }
};

// cuBLAS is among the variants, and does not promise this by itself.
TEST_P(Contract, ZeroScalarsInMemoryKeepNanOut) {
  const auto check = [&](float alpha, float input, float beta, float old, float expected) {
    const Stored<float> a{ctx(), by_rows(48, 48, 3), input},
        scalars{ctx(), by_rows(1, 2), {alpha, beta}};
    Stored<float> c{ctx(), by_rows(48, 48, 3), old};
    const auto stored = [&](int at) { return Scalar<float>::shared(scalars.buffer.data() + at); };
    const Stored<float> before{ctx(), c.view.layout(), old};
    for (const Scalar<float>& factor : {stored(1), Scalar<float>{beta}}) {
      for_each_variant(Gemm{kN, kN, stored(0), a.view, a.view, factor, c.view}, [&] {
        EXPECT_THAT(c.values(), Each(expected));
        ctx().copy_bytes(c.buffer.data(), before.buffer.data(), c.buffer.bytes());
      });
    }
  };
  check(0, NAN, 2, 3, 6);
  check(-0.0F, NAN, 0, NAN, 0);
  check(2, 1, -0.0F, NAN, 96);
}

TEST_P(Contract, MatmulMultipliesRowsByColumns) {
  const Stored<float> a{ctx(), by_rows(2, 3), {1, 2, 3, 4, 5, 6}};
  const Stored<float> b{ctx(), by_rows(3, 2), {7, 8, 9, 10, 11, 12}};
  const Stored<float> c{ctx(), by_rows(2, 2), NAN};
  matmul(ctx(), a.view, b.view, c.view);
  EXPECT_THAT(c.values(), ElementsAre(58, 64, 139, 154));
  syrk(ctx(), Triangle::upper, kN, 1, a.view, 0, c.view);
  EXPECT_THAT(c.values(), ElementsAre(14, 32, 139, 77));
}

TEST_P(Contract, AnInputOfOneEntryServesAll) {
  const Stored<float> a{ctx(), by_rows(1, 2), {1, 10}};
  const Stored<float> b{ctx(), by_rows(2, 1, 3), {1, 2, 3, 4, 5, 6}};
  const Stored<float> c{ctx(), by_rows(1, 1, 3), NAN};
  matmul(ctx(), a.view, b.view, c.view);
  EXPECT_THAT(c.values(), ElementsAre(21, 43, 65));
  trsm(ctx(), Side::left, Triangle::lower, kN, Diagonal::stored, 20, a.view.block(0, 1, 1, 1),
       c.view);
  EXPECT_THAT(c.values(), ElementsAre(42, 86, 130));
}

TEST_P(Contract, OldNansDoNotSurviveBetaZero) {
  const Stored<float> ones{ctx(), by_rows(33, 33), 1};
  const Buffer<float> zero{ctx(), std::vector{0.0F}};
  for (const Scalar<float>& beta :
       {Scalar<float>{0}, Scalar<float>{-0.0F}, Scalar<float>::shared(zero.data())}) {
    for (const Op op : {kN, Op::transpose}) {
      const Stored<float> c{ctx(), by_rows(33, 33), NAN};
      for_each_variant(Gemm{op, op, 1, ones.view, ones.view, beta, c.view}, [&] {
        EXPECT_THAT(c.values(), Each(33));
        ctx().fill_bytes(c.view.data(), 0xFF, c.buffer.bytes());
      });
    }
  }
}

TEST_P(Contract, AComplexOneKeepsAnInfinity) {
  using Number = std::complex<float>;
  const Stored<Number> ones{ctx(), by_rows(5, 5), 1};
  const Stored<Number> c{ctx(), by_rows(5, 5), INFINITY};
  const auto expect_kept = [&] {
    EXPECT_THAT(c.buffer.to_host(), Each(Number{INFINITY, 0}));
    Stored<Number> fresh{ctx(), by_rows(5, 5), INFINITY};
    ctx().copy_bytes(c.view.data(), fresh.view.data(), c.buffer.bytes());
  };
  for_each_variant(Gemm{kN, kN, 1, ones.view, ones.view, 1, c.view}, expect_kept);
  for_each_variant(Syrk{Triangle::lower, kN, 1, ones.view, 1, c.view}, expect_kept);
  const MatrixBatch<Number> unit{ones.view.data(), by_rows(1, 1)};
  const MatrixBatch<Number> row{c.view.data(), by_rows(1, 25)};
  for_each_variant(Trsm{Side::left, Triangle::lower, kN, Diagonal::unit, 1, unit, row},
                   expect_kept);
}

TEST_P(Contract, AnEmptyInnerSizeScalesByBeta) {
  for (const float beta : {1.0F, 2.0F, 0.0F}) {
    const Stored<float> c{ctx(), by_rows(3, 3), 5};
    gemm(ctx(), kN, kN, INFINITY, {nullptr, by_rows(3, 0)}, {nullptr, by_rows(0, 3)}, beta, c.view);
    EXPECT_THAT(c.values(), Each(5 * beta));
  }
}

TEST_P(Contract, AnEmptyResultNeedsNoMemoryButRightShapes) {
  const auto none = [](int rows, int cols, int count) {
    return MatrixBatch<float>{nullptr, by_rows(rows, cols, count)};
  };
  matmul(ctx(), none(0, 3, 2), none(3, 4, 2), none(0, 4, 2));
  matmul(ctx(), none(2, 3, 0), none(3, 4, 0), none(2, 4, 0));
  syrk(ctx(), Triangle::lower, kN, 1, none(0, 3, 2), 1, none(0, 0, 2));
  trsm(ctx(), Side::left, Triangle::lower, kN, Diagonal::unit, 1, none(3, 3, 2), none(3, 0, 2));
  EXPECT_EQ(message_of([&] { matmul(ctx(), none(0, 3, 2), none(5, 4, 2), none(0, 4, 2)); }),
            "gbio::matmul: b.rows is 5, but a.cols is 3");
}

TEST_P(Contract, ARefusalNamesTheArgumentAndChangesNothing) {
  const Stored<float> a{ctx(), by_rows(2, 2, 2), 1};
  const Stored<float> c{ctx(), by_rows(2, 2, 2), 7};
  const auto laid_out = [](const Stored<float>& stored, const MatrixLayout& layout) {
    return MatrixBatch<float>{stored.view.data(), layout};
  };
  const auto gemm_of = [&](Op op, MatrixBatch<float> left, MatrixBatch<float> result) {
    return message_of([&] { gemm(ctx(), op, kN, 1, left, a.view, 0, result); });
  };
  const auto trsm_of = [&](Side side, MatrixBatch<float> matrix, MatrixBatch<float> b) {
    return message_of(
        [&] { trsm(ctx(), side, Triangle::lower, kN, Diagonal::stored, 1, matrix, b); });
  };
  const std::vector<std::pair<std::string, const char*>> messages{
      {gemm_of(kN, a.view, laid_out(c, {2, 2, 2, Order::row_major, 0, 2})), "overlap"},
      {gemm_of(kN, c.view, c.view), "the output c and the input a both start at"},
      {gemm_of(Op{3}, a.view, c.view), "op_a is 3, which is no Op"},
      {gemm_of(Op::transpose, laid_out(a, by_rows(2, 1, 2)), c.view),
       "a.cols is 1, but c.rows is 2"},
      {gemm_of(kN, laid_out(a, by_rows(2, 2, 3)), c.view),
       "a.batch_count is 3, but c.batch_count is 2"},
      {gemm_of(kN, laid_out(a, {2, 2, 1, Order::row_major, 4, 2}), c.view), "a.ld is 1"},
      {gemm_of(kN, laid_out(a, {-2, 2, 2, Order::row_major, 4, 2}), c.view), "a.rows is -2"},
      {gemm_of(kN, {nullptr, a.view.layout()}, c.view), "a is null"},
      {message_of(
           [&] { syrk(ctx(), Triangle::lower, kN, 1, a.view, 0, laid_out(c, by_rows(2, 1, 2))); }),
       "gbio::syrk: c.cols is 1, but c.rows is 2"},
      {message_of([&] {
         syrk(ctx(), Triangle::lower, Op::conjugate_transpose, 1.0F, {}, 0.0F,
              MatrixBatch<std::complex<float>>{});
       }),
       "op is conjugate_transpose"},
      {trsm_of(Side::right, a.view, laid_out(c, by_rows(2, 1, 2))), "a.rows is 2, but b.cols is 1"},
      {trsm_of(Side::left, laid_out(a, by_rows(2, 1, 2)), c.view), "a.cols is 1, but a.rows is 2"},
      {trsm_of(Side{2}, a.view, c.view), "gbio::trsm: side is 2, which is no Side"}};
  for (const auto& [message, part] : messages) EXPECT_THAT(message, HasSubstr(part));
  EXPECT_THAT(c.values(), Each(7));

  const MatrixLayout one{2, 2, 2, Order::row_major, 0, 1};
  matmul(ctx(), laid_out(a, one), laid_out(a, one), laid_out(c, one));
  EXPECT_THAT(c.values(), ElementsAre(2, 2, 2, 2, 7, 7, 7, 7));
}

TEST_P(Contract, HalfNeedsNoAlignment) {
  std::vector<float> counting(13);
  std::iota(counting.begin(), counting.end(), -1.0F);
  const Stored<half> inputs{ctx(), by_rows(1, 13), counting};
  const Stored<half> c{ctx(), by_rows(1, 9), -1};
  const auto shifted = [](const Stored<half>& stored, int rows, int cols) {
    return MatrixBatch<half>{stored.view.data() + 1,
                             MatrixLayout::packed(rows, cols, Order::column_major)};
  };
  matmul(ctx(), shifted(inputs, 2, 3), shifted(inputs, 3, 4), shifted(c, 2, 4));
  EXPECT_THAT(c.values(), ElementsAre(-1, 10, 13, 28, 40, 46, 67, 64, 94));
}

TEST_P(Contract, FloatKeepsItsPrecisionAndItsSubnormals) {
  for (const int n : {1, is_emulated() ? 40 : 256}) {
    std::vector<float> identity(static_cast<std::size_t>(n) * n);
    for (int i = 0; i < n; ++i) identity[i * n + i] = 1;
    const Stored<float> a{ctx(), by_rows(n, n), identity};
    const Stored<float> c{ctx(), by_rows(n, n), NAN};
    for (const float value : {1024.5F, 3e-42F}) {
      const Stored<float> b{ctx(), by_rows(n, n), value};
      for_each_variant(Matmul{a.view, b.view, c.view},
                       [&] { EXPECT_THAT(c.values(), Each(value)); });
    }
  }
}

TEST_P(Contract, Tf32StaysWithinItsBound) {
  const Stored<float> a{ctx(), by_rows(128, 128), 1024.5F};
  const Stored<float> b{ctx(), by_rows(128, 128), 1.0F / 128};
  const Stored<float> c{ctx(), by_rows(128, 128), NAN};
  for_each_variant(Matmul{a.view, b.view, c.view, {.allow_tf32 = true}},
                   [&] { EXPECT_THAT(c.values(), Each(testing::FloatNear(1024.5F, 2))); });
}

TEST_P(Contract, HalfSumsInFloat) {
  for (const int count : {1, 64}) {
    const Stored<half> a{ctx(), by_rows(1, 2), {300, 300}};
    const Stored<half> b{ctx(), by_rows(2, 1), {300, -299}};
    const Stored<half> c{ctx(), by_rows(1, 1, count), NAN};
    matmul(ctx(), a.view.broadcast(count), b.view.broadcast(count), c.view);
    EXPECT_THAT(c.values(), Each(300));
  }
}

// Every sum is 2049, which half would round to 2048.
TEST_P(Contract, HalfIsRoundedOnce) {
  for (const int side : {16, 61, on_hardware() ? 256 : 8}) {
    std::vector<float> rows(by_rows(side, side).span());
    for (auto row = rows.begin(); row != rows.end(); row += side) {
      row[0] = 2048;
      row[side - 1] = 1;
    }
    const Stored<half> a{ctx(), by_rows(side, side), rows};
    const Stored<half> ones{ctx(), by_rows(side, side), 1};
    const Stored<half> c{ctx(), by_rows(side, side), 1};
    for_each_variant(Gemm{kN, kN, 1, a.view, ones.view, 1, c.view}, [&] {
      EXPECT_THAT(c.values(), Each(2050));
      ctx().copy_bytes(c.view.data(), ones.view.data(), c.buffer.bytes());
    });
    for_each_variant(Gemm{kN, kN, 3, a.view, ones.view, 0, c.view},
                     [&] { EXPECT_THAT(c.values(), Each(6148)); });
  }
}

TEST_P(Contract, OffsetsPassTwoToThe31) {
  if (!on_hardware()) GTEST_SKIP() << "it takes 4 GiB";
  const MatrixLayout far_apart{1, 1, 1, Order::row_major, (1 << 30) + 8, 3};
  const Stored<half> a{ctx(), by_rows(1, 1, 3), {1, 2, 3}};
  const Stored<half> b{ctx(), by_rows(1, 1, 3), 2};
  Buffer<half> memory{ctx(), far_apart.span()};
  const MatrixBatch<half> c{memory, far_apart};
  matmul(ctx(), a.view, b.view, c);
  std::vector<half> results(3);
  for (int entry = 0; entry < 3; ++entry) ctx().copy_bytes(&results[entry], c[entry], sizeof(half));
  ctx().synchronize();
  EXPECT_THAT(std::vector<float>(results.begin(), results.end()), ElementsAre(2, 4, 6));
}

TEST_P(Contract, BatchesPassTheLimitOfAGridAxis) {
  constexpr int kCount = 70'000;
  std::vector<float> counting(kCount);
  std::iota(counting.begin(), counting.end(), 0.0F);
  const Stored<float> a{ctx(), by_rows(1, 1, kCount), counting};
  const Stored<float> one{ctx(), by_rows(1, 1), 1};
  for (const Params& params :
       {Params{{"kernel", 0}, {"threads", 64}, {"kib", 8}}, params_of(Method::cublas)}) {
    const Stored<float> c{ctx(), by_rows(1, 1, kCount), NAN};
    Matmul{a.view, one.view.broadcast(kCount), c.view}.run(ctx(), params);
    EXPECT_TRUE(c.values() == counting);
  }
}

TEST_P(Contract, AZeroPivotSpoilsItsEntryAlone) {
  const Stored<float> a{ctx(), by_rows(2, 2, 3), {2, NAN, 1, 1, 0, NAN, 1, 1, 4, NAN, 1, 1}};
  const Stored<float> b{ctx(), by_rows(2, 1, 3), 4};
  trsm(ctx(), Side::left, Triangle::lower, kN, Diagonal::stored, 1, a.view, b.view);
  EXPECT_THAT(b.values(), ElementsAre(2, 2, INFINITY, -INFINITY, 1, 3));
}

// The quotients are at the edges of the range too, where the warps' kernel divides in another way.
TEST_P(Contract, BothSolvingKernelsGiveTheBitsOfTheCpu) {
  constexpr int kOrder = 37;
  Random random{5};
  std::vector<float> matrix(kOrder * kOrder), sides(kOrder * 3);
  for (float& value : matrix) value = static_cast<float>(draw(random, 1, 999)) / 9970;
  for (int i = 0; i < kOrder; ++i) matrix[i * kOrder + i] += i == 30 ? 1e30F : 1;
  for (int i = 0; i < kOrder * 3; ++i)
    sides[i] = static_cast<float>(draw(random, -99, 99)) * std::array{1.0F, 1e-39F, 1e30F}[i % 3];
  const auto solved = [&](const Context& on, const Params& params) {
    const Stored<float> a{on, by_rows(kOrder, kOrder), matrix}, b{on, by_rows(kOrder, 3), sides};
    Trsm{Side::left, Triangle::lower, kN, Diagonal::stored, 1, a.view, b.view}.run(on, params);
    return b.values();
  };
  const std::vector<float> expected = solved(Context{Device::cpu()}, {});
  EXPECT_EQ(solved(ctx(), {{"threads", 32}, {"kib", 8}}), expected);
  EXPECT_EQ(solved(ctx(), {{"kernel", 1}, {"threads", 64}}), expected);
}

// Entry 0 alone by default, against the same operands as the last of a batch with every variant.
template <class T>
void expect_reproducible(const Context& ctx, bool every_variant) {
  constexpr int kSide = 45;
  constexpr int kCount = 3;
  Random random{7};
  std::vector<float> values(kSide * kSide);
  for (float& value : values) value = static_cast<float>(draw(random, -999, 999)) / 997;
  const Stored<T> a{ctx, by_rows(kSide, kSide), values};
  const Stored<T> alone{ctx, by_rows(kSide, kSide), NAN};
  matmul(ctx, a.view, a.view, alone.view, {.reproducible = true});
  const std::vector<T> expected = alone.buffer.to_host();

  const Stored<T> c{ctx, by_rows(kSide, kSide, kCount), NAN};
  const Matmul batch{
      a.view.broadcast(kCount), a.view.broadcast(kCount), c.view, {.reproducible = true}};
  std::vector<Params> all =
      every_variant ? batch.variants(ctx.info()) : std::vector{batch.choose(ctx).params};
  if (std::is_same_v<T, float>) all.push_back(params_of(Method::pipelined));
  for (const Params& params : all) {
    batch.run(ctx, params);
    const std::vector<T> results = c.buffer.to_host();
    EXPECT_TRUE(std::equal(expected.rbegin(), expected.rend(), results.rbegin())) << params.text();
  }
  EXPECT_TRUE(batch.why_unusable(params_of(Method::cublas), ctx.info()));
}

TEST_P(Contract, ReproducibleResultsIgnoreTuningAndTheBatch) {
  expect_reproducible<float>(ctx(), on_gpu());
  expect_reproducible<double>(ctx(), on_gpu());
  expect_reproducible<half>(ctx(), on_hardware());
}

GBIO_TEST_ON_ALL_BACKENDS(Contract);

class Planning : public BackendTest {};

TEST_P(Planning, ACallWithoutTermsAcceptsAnOverrideForLongSums) {
  const Stored<float> a{ctx(), by_rows(2, 2), NAN};
  for (const Method method : {Method::pipelined, Method::hopper, Method::cublas}) {
    const Stored<float> c{ctx(), by_rows(2, 2), 7};
    ctx().set_override("gemm", params_of(method));
    gemm(ctx(), kN, kN, 0, a.view, a.view, 1, c.view);
    gemm(ctx(), kN, kN, 0, a.view, a.view, 2, c.view);
    EXPECT_THAT(c.values(), Each(14));
  }
}

TEST_P(Planning, ScalarsInMemoryHaveAKeyOfTheirOwn) {
  const Stored<float> a{ctx(), by_rows(2, 2), 1};
  const Stored<float> c{ctx(), by_rows(2, 2), 7};
  const auto stored = Scalar<float>::shared(a.buffer.data());
  EXPECT_NE(Gemm(kN, kN, stored, a.view, a.view, 0, c.view).classify().text(),
            Gemm(kN, kN, 1, a.view, a.view, 0, c.view).classify().text());
}

TEST_P(Planning, UnusableParametersAreRefusedWithTheReason) {
  const Stored<float> a{ctx(), by_rows(2, 2), 1};
  const Stored<float> c{ctx(), by_rows(2, 2), 7};
  const auto refusal = [&](const Params& params) {
    return message_of([&] { Matmul{a.view, a.view, c.view}.run(ctx(), params); });
  };
  EXPECT_THAT(refusal({{"kernel", 13}}), HasSubstr("kernel must be from 0 to 12"));
  EXPECT_THAT(refusal(params_of(Method::hopper)), HasSubstr("it is for half and bfloat16"));
  EXPECT_THAT(refusal({{"kernel", 0}, {"threads", 48}, {"kib", 8}}), HasSubstr("multiple of 32"));
  EXPECT_THAT(refusal({{"kernel", 0}, {"threads", 32}, {"kib", 999}}), HasSubstr("kib must be"));
  EXPECT_THAT(c.values(), Each(7));
}

// An override that only the first call can use shows whether the second is looked up anew.
TEST_P(Planning, ACallIsNotTakenForAnEarlierOneOfTheSameSize) {
  const Stored<float> a{ctx(), by_rows(2, 2, 2), 1};
  const Stored<float> c{ctx(), by_rows(2, 2, 2), 3};
  const auto shared = Scalar<float>::shared(a.buffer.data());
  const auto each = Scalar<float>::per_entry(a.buffer.data());
  ctx().set_override("gemm", params_of(Method::cublas));
  gemm(ctx(), kN, kN, 1, a.view, a.view, 1, c.view);
  gemm(ctx(), kN, kN, shared, a.view, a.view, 1, c.view);
  gemm(ctx(), kN, kN, 1, a.view, a.view, shared, c.view);
  EXPECT_THAT(message_of([&] { gemm(ctx(), kN, kN, each, a.view, a.view, 1, c.view); }),
              HasSubstr("share their scalars"));
  EXPECT_THAT(message_of([&] { gemm(ctx(), kN, kN, 1, a.view, a.view, each, c.view); }),
              HasSubstr("share their scalars"));
  EXPECT_THAT(message_of([&] {
                gemm(ctx(), kN, kN, 1, a.view, a.view, 1, c.view, {.reproducible = true});
              }),
              HasSubstr("not reproducible"));
  ctx().clear_override("gemm");
  EXPECT_THAT(c.values(), Each(9));
}

GBIO_TEST_ON_GPU(Planning);

}  // namespace
}  // namespace gbio::test
