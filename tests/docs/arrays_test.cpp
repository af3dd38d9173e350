#include <algorithm>

#include "gbio/blas.hpp"
#include "gbio/containers.hpp"
#include "gbio/graph.hpp"
#include "gbio/ragged.hpp"
#include "gbio/tuner.hpp"
#include "tests/docs/manual.hpp"

namespace gbio::test {

GBIO_TEST_ON_ALL_BACKENDS(Manual);

namespace {

using testing::Each;
using testing::ElementsAre;

TEST_P(Manual, Streams) {
  const Device device = ctx().device();
  Stream mine = ctx().stream();

  const gbio::Context first{device};
  const gbio::Context second{device, {.stream = mine}};

  gbio::Buffer<float> x{first, std::vector<float>{1, 2, 3}};
  gbio::scal(first, 2, x);
  second.wait_for(first.event());
  gbio::scal(second, 5, x);
  second.synchronize();

  EXPECT_THAT(x.to_host(), ElementsAre(10, 20, 30));
}

TEST_P(Manual, Containers) {
  const Context& ctx = this->ctx();

  const auto layout = gbio::VectorLayout::packed(150, 10'000);
  gbio::HostVectorBatch<float> host{ctx, layout};
  gbio::DeviceVectorBatch<float> device{ctx, layout};
  std::fill_n(host.data(), host.span(), 1.0F);
  device.transfer_from(host);
  gbio::scal(ctx, 2, device);
  host.transfer_from(device);

  EXPECT_EQ(std::count(host.data(), host.data() + host.span(), 2.0F), 1'500'000);
}

TEST_P(Manual, Vectors) {
  const Context& ctx = this->ctx();

  const auto layout = gbio::VectorLayout::packed(150, 10'000);
  gbio::DeviceVectorBatch<float> x{ctx, layout}, y{ctx, layout};
  gbio::Buffer<float> products{ctx, 10'000};
  fill(x, 2.0F);
  fill(y, 3.0F);
  gbio::dot(ctx, x, y, products);
  gbio::axpy(ctx, gbio::Scalar<float>::per_entry(products.data()), x, y);

  EXPECT_THAT(products.to_host(), Each(900));
  EXPECT_THAT(fetch(y[9'999], 150), Each(1803));
}

TEST_P(Manual, Transpose) {
  const Context& ctx = this->ctx();

  using gbio::MatrixLayout, gbio::Order;
  gbio::DeviceMatrixBatch<char> by_read{ctx,
                                        MatrixLayout::packed(1'000'000, 150, Order::row_major)};
  gbio::DeviceMatrixBatch<char> by_position{ctx,
                                            MatrixLayout::packed(150, 1'000'000, Order::row_major)};
  ctx.fill_bytes(by_read.data(), 'A', by_read.span());
  ctx.fill_bytes(by_read.data() + by_read.offset(0, 1, 149), 'T', 1);
  gbio::transpose(ctx, by_read, by_position);

  EXPECT_THAT(fetch(by_position.data() + 149'000'000, 3), ElementsAre('A', 'T', 'A'));
}

TEST_P(Manual, Products) {
  const Context& ctx = this->ctx();

  using gbio::MatrixLayout, gbio::Op, gbio::Order;
  const auto batch_of = [&](int rows, int cols) {
    return gbio::DeviceMatrixBatch<float>{
        ctx, MatrixLayout::packed(rows, cols, Order::row_major, 100'000)};
  };
  auto a = batch_of(13, 5), b = batch_of(5, 17), c = batch_of(13, 17), gram = batch_of(13, 13);
  fill(a, 1.0F);
  fill(b, 2.0F);
  gbio::matmul(ctx, a, b, c);
  gbio::gemm(ctx, Op::none, Op::transpose, 2, c, b, 1, a);
  gbio::syrk(ctx, gbio::Triangle::lower, Op::none, 1, c, 0, gram);

  EXPECT_THAT(fetch(c[99'999], 17), Each(10));
  EXPECT_THAT(fetch(a[99'999], 5), Each(681));
  EXPECT_THAT(fetch(gram[99'999] + 156, 13), Each(1700));
}

TEST_P(Manual, ColumnMajorGemm) {
  const Context& ctx = this->ctx();
  const int m = 2, n = 1, k = 2, lda = 2, ldb = 2, ldc = 2;
  const int stride_a = 0, stride_b = 2, stride_c = 2, count = 2;
  const float alpha = 2, beta = 1;
  const float* A = matrix(2, 2, {1, 2, 3, 4}).data();
  const float* B = matrix(2, 2, {1, 0, 0, 1}).data();
  float* C = matrix(2, 2, {1, 1, 1, 1}).data();

  constexpr auto order = gbio::Order::column_major;
  const gbio::MatrixBatch<const float> a{A, {m, k, lda, order, stride_a, count}};
  const gbio::MatrixBatch<const float> b{B, {k, n, ldb, order, stride_b, count}};
  const gbio::MatrixBatch<float> c{C, {m, n, ldc, order, stride_c, count}};
  gbio::gemm(ctx, gbio::Op::none, gbio::Op::none, alpha, a, b, beta, c);

  EXPECT_THAT(fetch(c), ElementsAre(3, 5, 7, 9));
}

TEST_P(Manual, Ragged) {
  const Context& ctx = this->ctx();

  const gbio::Buffer<float> in{ctx, std::vector<float>{3, 1, 2, 3, 4}};
  const gbio::Buffer<std::int64_t> offsets{ctx, std::vector<std::int64_t>{0, 1}};
  const gbio::Buffer<std::int32_t> n{ctx, std::vector<std::int32_t>{1, 2}};
  gbio::Buffer<float> out{ctx, 5};
  gbio::Buffer<std::int32_t> status{ctx, 2};

  const gbio::RaggedMatrixBatch a{in, offsets, n, n, gbio::Order::row_major};
  const gbio::RaggedMatrixBatch c{out, offsets, n, n, gbio::Order::row_major};
  gbio::matmul(ctx, a, a, c, status);

  EXPECT_THAT(out.to_host(), ElementsAre(9, 7, 10, 15, 22));
  EXPECT_THAT(status.to_host(), Each(kEntryOk));

  // A graph reads the sizes at every launch.
  Graph graph{ctx};
  graph.add(Ragged::matmul(a, a, c));
  ctx.copy_bytes(const_cast<std::int32_t*>(n.data()) + 1, n.data(), sizeof(std::int32_t));
  graph.launch();
  EXPECT_THAT(out.to_host(), ElementsAre(9, 1, 10, 15, 22));
}

TEST_P(Manual, Tuning) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU is tuned";
  const Context& ctx = this->ctx();
  const auto a = matrix(8, 8, {1}), b = matrix(8, 8, {2}), c = matrix(8, 8);

  const gbio::Matmul call{a, b, c};
  const gbio::TuneResult result =
      gbio::tune(ctx, call, {{c.data(), c.span(), {.relative = 1e-4}}}, {.budget_seconds = 2});

  EXPECT_EQ(call.choose(ctx).params, result.best.params);
  EXPECT_THAT(fetch(c), Each(0));
}

}  // namespace
}  // namespace gbio::test
