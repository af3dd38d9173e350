#include "gbio/ragged_factor.hpp"
#include "tests/docs/manual.hpp"

namespace gbio::test {
namespace {

TEST_P(Manual, Systems) {
  const Context& ctx = this->ctx();

  constexpr int n = 2, count = 2;
  gbio::Buffer<double> a{ctx, std::vector<double>{4, 2, 2, 5, 1, 0, 0, 4}};
  gbio::Buffer<double> b{ctx, std::vector<double>{6, 7, 3, 8}};
  gbio::Buffer<std::int32_t> pivots{ctx, n * count}, info{ctx, count};

  using gbio::MatrixLayout, gbio::Order, gbio::VectorLayout;
  gbio::gesv(ctx, gbio::MatrixBatch{a, MatrixLayout::packed(n, n, Order::row_major, count)},
             gbio::VectorBatch{pivots, VectorLayout::packed(n, count)},
             gbio::MatrixBatch{b, MatrixLayout::packed(n, 1, Order::row_major, count)}, info);
  const std::vector<double> x = b.to_host();

  EXPECT_THAT(x, testing::ElementsAre(1, 1, 3, 2));
  EXPECT_THAT(info.to_host(), testing::ElementsAre(0, 0));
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
