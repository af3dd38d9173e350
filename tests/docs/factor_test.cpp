#include "gbio/blas.hpp"
#include "gbio/containers.hpp"
#include "gbio/ragged_factor.hpp"
#include "tests/docs/manual.hpp"

namespace gbio::test {
namespace {

TEST_P(Manual, Systems) {
  const Context& ctx = this->ctx();

  constexpr int kCount = 100'000;
  using gbio::MatrixLayout, gbio::Order;
  gbio::DeviceMatrixBatch<double> a{ctx, MatrixLayout::packed(6, 6, Order::row_major, kCount)};
  gbio::DeviceMatrixBatch<double> b{ctx, MatrixLayout::packed(6, 1, Order::row_major, kCount)};
  gbio::DeviceVectorBatch<std::int32_t> pivots{ctx, gbio::VectorLayout::packed(6, kCount)};
  gbio::Buffer<std::int32_t> info{ctx, kCount};
  const Buffer<double> twos{ctx, std::vector<double>(6, 2)};
  ctx.fill_bytes(a.data(), 0, a.span() * sizeof(double));
  copy(ctx, twos, MatrixBatch<double>{a}.diagonal());
  copy(ctx, twos, MatrixBatch<double>{b}.column(0));
  gbio::gesv(ctx, a, pivots, b, info);
  const std::vector<std::int32_t> outcomes = info.to_host();

  std::vector<double> x(b.span());
  ctx.copy_bytes(x.data(), b.data(), x.size() * sizeof(double));
  ctx.synchronize();
  EXPECT_TRUE(x == std::vector<double>(x.size(), 1));
  EXPECT_TRUE(outcomes == std::vector<std::int32_t>(kCount, 0));
}

TEST_P(Manual, RaggedSystems) {
  const Context& ctx = this->ctx();

  gbio::Buffer<float> a{ctx, std::vector<float>{4, 4, 2, 2, 5}},
      b{ctx, std::vector<float>{8, 6, 7}};
  const gbio::Buffer<std::int32_t> orders{ctx, std::vector{1, 2}};
  const gbio::Buffer<std::int64_t> starts{ctx, std::vector<std::int64_t>{0, 1}};
  gbio::Buffer<std::int32_t> info{ctx, 2};
  const auto by_rows = gbio::Order::row_major;
  gbio::posv(ctx, gbio::Triangle::lower,
             gbio::RaggedMatrixBatch{a, starts, orders, orders, by_rows},
             gbio::RaggedMatrixBatch{b, starts, orders, 1, by_rows}, info);

  EXPECT_THAT(b.to_host(), testing::ElementsAre(2, 1, 1));
}

}  // namespace
}  // namespace gbio::test
