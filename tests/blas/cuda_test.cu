// What needs the toolkit or a real GPU: CUDA's own containers, capture, graphs, large operands.
#include <cuda_fp16.h>
#include <thrust/device_vector.h>

#include <cuda/std/complex>
#include <cuda/std/mdspan>
#include <random>

#include "gbio/blas.hpp"
#include "gbio/buffer.hpp"
#include "gbio/graph.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using Floats = std::vector<float>;

TEST(Mdspan, GoesIntoRoutinesInEitherOrder) {
  using Two = cuda::std::dextents<int, 2>;
  const Context cpu{Device::cpu()};
  const Floats values{1, 2, 3, 4, 5, 6};
  const Floats x{1, 10, 100};
  Floats y(2);
  gemv(cpu, Op::none, 1, cuda::std::mdspan<const float, Two>(values.data(), 2, 3), x, 0, y);
  EXPECT_EQ(y, (Floats{321, 654}));
  const cuda::std::mdspan<const float, Two, cuda::std::layout_left> by_columns(values.data(), 2, 3);
  gemv(cpu, Op::none, 1, by_columns, x, 0, cuda::std::mdspan(y.data(), 2));
  EXPECT_EQ(y, (Floats{531, 642}));
  asum(cpu, by_columns, y);
  EXPECT_EQ(y, (Floats{9, 12}));

  const cuda::std::mdspan<const float, cuda::std::dextents<int, 3>, cuda::std::layout_left>
      entries_adjacent(nullptr, 5, 2, 3);
  EXPECT_EQ(MatrixBatch<const float>{entries_adjacent}.layout(),
            MatrixLayout::interleaved(2, 3, Order::column_major, 5));
}

using BlasOnCuda = BackendTest;

TEST_P(BlasOnCuda, TakesThrustVectorsAndCudasTypes) {
  const Context on_default_stream{Device::gpu(), {.stream = Stream{}}};
  const thrust::device_vector<float> x = Floats{1, 2, 3, 4};
  thrust::device_vector<float> sums(2);
  const auto pairs = VectorLayout::packed(2, 2);
  dot(on_default_stream, VectorBatch{x, pairs}, {x, pairs}, sums);
  scal(on_default_stream, 2, sums);
  EXPECT_EQ(static_cast<float>(sums[0]), 10);
  EXPECT_EQ(static_cast<float>(sums[1]), 50);

  Buffer<__half> halves{ctx(), std::vector{__float2half(1.5F)}};
  scal(ctx(), 3, halves);
  EXPECT_EQ(__half2float(halves.to_host()[0]), 4.5F);

  using Complex = cuda::std::complex<double>;
  Buffer<Complex> z{ctx(), std::vector{Complex{1, 2}}};
  Buffer<double> sum{ctx(), 1};
  scal(ctx(), Complex{0, 1}, z);
  asum(ctx(), z, sum);
  EXPECT_TRUE(z.to_host()[0] == Complex(-2, 1));
  EXPECT_EQ(sum.to_host()[0], 3);
}

TEST_P(BlasOnCuda, EveryRoutineCanBeCapturedAndReadsItsScalarsAtReplay) {
  constexpr std::int64_t kLong = 1 << 20;
  Buffer<float> x{ctx(), Floats(kLong, 1)};
  Buffer<float> y{ctx(), kLong};
  Buffer<float> z{ctx(), kLong};
  Buffer<float> factor{ctx(), 1};
  Buffer<float> sums{ctx(), 4};
  Buffer<std::int64_t> index{ctx(), 1};
  const auto alpha = Scalar<float>::shared(factor.data());
  const auto sum = [&](int which) { return Span<float>{sums.data() + which, 1}; };
  const MatrixBatch row{z, MatrixLayout::packed(1, kLong, Order::row_major)};
  const Dot product(x, z, sum(0));
  ctx().reserve_scratch(product.scratch_bytes(ctx()));

  ASSERT_EQ(cudaStreamBeginCapture(ctx().stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  copy(ctx(), x, y);
  scal(ctx(), alpha, y);
  axpy(ctx(), 1, x, y);
  swap(ctx(), y, z);
  ger(ctx(), alpha, Span<float>{x.data(), 1}, x, row);  // Now z = 2 * alpha + 1.
  product.run(ctx());
  nrm2(ctx(), z, sum(1));
  asum(ctx(), z, sum(2));
  gemv(ctx(), Op::none, alpha, row, x, 0, sum(3));
  iamax(ctx(), z, index);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(ctx().stream(), &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);

  for (const float value : {1.0F, 3.0F}) {
    ctx().copy_bytes(factor.data(), &value, sizeof value);
    ASSERT_EQ(cudaGraphLaunch(executable, ctx().stream()), cudaSuccess);
    const float each = 2 * value + 1;
    EXPECT_EQ(sums.to_host(),
              (Floats{each * kLong, each * 1024, each * kLong, value * each * kLong}));
    EXPECT_EQ(index.to_host()[0], 0);
  }
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

TEST_P(BlasOnCuda, ACaptureWithoutReservedScratchIsRefusedAndStaysValid) {
  const Context fresh{ctx().device()};
  const Buffer<float> x{fresh, Floats(1 << 20, 1)};
  Buffer<float> sum{fresh, 1};
  ASSERT_EQ(cudaStreamBeginCapture(fresh.stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  const std::string message = message_of([&] { asum(fresh, x, sum); });
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(fresh.stream(), &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  EXPECT_NE(message.find("call reserve_scratch"), std::string::npos) << message;
  asum(fresh, x, sum);
  EXPECT_EQ(sum.to_host(), Floats{1 << 20});
}

TEST_P(BlasOnCuda, AGemvNodeTakesAnyBatchCountInPlace) {
  constexpr std::int64_t kRows = 225;
  constexpr std::int64_t kMost = 70000;
  Floats vectors;
  for (int b = 0; b < kMost; ++b) vectors.insert(vectors.end(), {static_cast<float>(b), 0, 0, 1});
  const Buffer<float> ones{ctx(), Floats(kRows * 4, 1)};
  const Buffer<float> x{ctx(), vectors};
  Buffer<float> y{ctx(), kRows * kMost};
  const auto call = [&](std::int64_t count) {
    return Gemv(Op::none, 1, {ones, {kRows, 4, 4, Order::row_major, 0, count}},
                {x, VectorLayout::packed(4, count)}, 0,
                VectorBatch{y, VectorLayout::packed(kRows, count)});
  };
  Graph graph{ctx()};
  const auto node = graph.add(call(0));
  graph.instantiate();
  for (const std::int64_t count : {kMost, 0L, 65535L, 65536L}) {
    ctx().fill_bytes(y.data(), 0, y.bytes());
    graph.update(node, call(count));
    graph.launch();
    Floats expected(y.size());
    for (std::int64_t i = 0; i < kRows * count; ++i) expected[i] = 1 + i / kRows;
    ASSERT_TRUE(y.to_host() == expected) << count;
  }
  EXPECT_EQ(graph.instantiations(), 1);
}

TEST_P(BlasOnCuda, SumsHaveTheSameBitsOnAnyStreamAndInAGraph) {
  constexpr std::int64_t kElements = 1 << 22;
  std::mt19937 random{1};
  Floats values(kElements);
  for (float& value : values) value = std::normal_distribution<float>{}(random);
  const Buffer<float> storage{ctx(), values};
  const Context other{ctx().device()};
  for (const std::int64_t count : {1, 37, 4096}) {
    for (const auto make : {VectorLayout::packed, VectorLayout::interleaved}) {
      const VectorBatch x{storage, make(kElements / count, count)};
      Buffer<float> sums{ctx(), count};
      const Asum call(x, sums);
      call.run(ctx());
      const Floats first = sums.to_host();
      Graph graph{other};
      graph.add(call);
      for (int round = 0; round < 6; ++round) {
        other.fill_bytes(sums.data(), 0, sums.bytes());
        round % 2 == 0 ? call.run(other) : graph.launch();
        other.synchronize();
        ASSERT_EQ(sums.to_host(), first);
      }
    }
  }
}

TEST_P(BlasOnCuda, OffsetsPassTwoToThe32) {
  constexpr std::int64_t kLength = (1L << 32) + 40;
  if (ctx().info().memory_bytes < 5 * kLength) GTEST_SKIP() << "needs a GPU of 20 GiB";
  Buffer<half> x{ctx(), kLength};
  Buffer<half> y{ctx(), kLength};
  Buffer<half> sums{ctx(), 4};
  Buffer<std::int64_t> index{ctx(), 1};
  const half marks[] = {half(1), half(2)};
  ctx().fill_bytes(x.data(), 0, x.bytes());
  ctx().copy_bytes(x.data() + (1L << 31) + 1, &marks[0], sizeof(half));
  ctx().copy_bytes(x.data() + kLength - 3, &marks[1], sizeof(half));

  copy(ctx(), VectorBatch{x, {kLength, -1}}, y);
  axpy(ctx(), 3, x, y);
  iamax(ctx(), y, index);
  EXPECT_EQ(index.to_host()[0], kLength - 3);
  dot(ctx(), x, y, {sums.data(), 1});
  asum(ctx(), y, {sums.data() + 1, 1});
  asum(ctx(), VectorBatch{y, VectorLayout::interleaved(kLength / 2, 2)}, {sums.data() + 2, 2});
  const std::vector<half> found = sums.to_host();
  EXPECT_EQ(Floats(found.begin(), found.end()), (Floats{15, 12, 3, 9}));

  // As many entries: one short vector for each pair of elements.
  asum(ctx(), VectorBatch{x, VectorLayout::packed(2, kLength / 2)}, {y.data(), kLength / 2});
  iamax(ctx(), Span<half>{y.data(), kLength / 2}, index);
  EXPECT_EQ(index.to_host()[0], kLength / 2 - 2);
}

GBIO_TEST_ON_GPU(BlasOnCuda);

}  // namespace
}  // namespace gbio::test
