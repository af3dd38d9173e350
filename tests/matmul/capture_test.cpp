// Products under stream capture, and the kernels that only real GPUs run, at full depth.
#include <cuda_runtime_api.h>

#include "tests/matmul/matrices.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

class CountingAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, Memory memory, Stream stream) override {
    ++allocations;
    return inner_->allocate(bytes, memory, stream);
  }
  void deallocate(void* pointer, std::size_t bytes, Memory memory,
                  Stream stream) noexcept override {
    inner_->deallocate(pointer, bytes, memory, stream);
  }

  int allocations = 0;

 private:
  std::shared_ptr<Allocator> inner_ = default_allocator(Backend::gpu);
};

// Returns the types of the graph's nodes.
std::vector<cudaGraphNodeType> capture_and_launch(const Context& ctx, const Routine& routine) {
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamBeginCapture(ctx.stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  routine.run(ctx);
  EXPECT_EQ(cudaStreamEndCapture(ctx.stream(), &graph), cudaSuccess);
  std::vector<cudaGraphNode_t> nodes(8);
  std::size_t count = nodes.size();
  EXPECT_EQ(cudaGraphGetNodes(graph, nodes.data(), &count), cudaSuccess);
  std::vector<cudaGraphNodeType> types(count);
  for (std::size_t i = 0; i < count; ++i) cudaGraphNodeGetType(nodes[i], &types[i]);
  cudaGraphExec_t executable = nullptr;
  EXPECT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
  EXPECT_EQ(cudaGraphLaunch(executable, ctx.stream()), cudaSuccess);
  ctx.synchronize();
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  return types;
}

class Capture : public BackendTest {};

TEST_P(Capture, RoundsOfALargeGemmAllocateNothing) {
  constexpr int kSide = 256;
  constexpr int kRounds = 1000;
  const auto allocator = std::make_shared<CountingAllocator>();
  const Context own{ctx().device(), {.allocator = allocator}};
  const MatrixLayout layout = MatrixLayout::packed(kSide, kSide, Order::row_major);
  const Buffer<float> ones{own, std::vector<float>(layout.span(), 1)};
  Buffer<float> c{own, std::vector<float>(layout.span(), 0)};
  const Gemm call{
      Op::none, Op::none, 1, {ones, layout}, {ones, layout}, 1, MatrixBatch<float>{c, layout}};
  const int allocations = allocator->allocations;
  for (int round = 0; round < kRounds; ++round) {
    ASSERT_EQ(capture_and_launch(own, call), std::vector{cudaGraphNodeTypeKernel});
  }
  EXPECT_EQ(allocator->allocations, allocations);
  EXPECT_TRUE(c.to_host() == std::vector<float>(layout.span(), kSide * kRounds));
}

// More tiles than multiprocessors, and more slices than stages. A permutation matrix makes the
// product exact, and cheap to predict.
template <class T>
void expect_permuted_rows(const Context& ctx, Order a_order, Order b_order) {
  constexpr int kSide = 520;
  constexpr int kCount = 20;
  const auto source = [](int row) { return (row * 7 + 3) % kSide; };
  const auto value = [](int row, int col) {
    return static_cast<float>((row * 13 + col * 5) % 251);
  };
  const MatrixLayout a_layout = MatrixLayout::packed(kSide, kSide, a_order);
  const MatrixLayout b_layout = MatrixLayout::packed(kSide, kSide, b_order);
  std::vector<T> a(a_layout.span(), T(0)), b(a.size()), expected(a.size());
  for (int row = 0; row < kSide; ++row) {
    a[a_layout.offset(0, row, source(row))] = T(1);
    for (int col = 0; col < kSide; ++col) {
      b[b_layout.offset(0, row, col)] = T(value(row, col));
      expected[row * kSide + col] = T(value(source(row), col));
    }
  }
  const Buffer<T> on_a{ctx, a}, on_b{ctx, b};
  Buffer<T> c{ctx, kCount * a_layout.span()};
  ctx.fill_bytes(c.data(), 0xFF, c.bytes());
  capture_and_launch(
      ctx, Matmul{MatrixBatch<const T>{on_a, a_layout}.broadcast(kCount),
                  MatrixBatch<const T>{on_b, b_layout}.broadcast(kCount),
                  MatrixBatch<T>{c, MatrixLayout::packed(kSide, kSide, Order::row_major, kCount)}});
  const std::vector<T> results = c.to_host();
  for (int entry = 0; entry < kCount; ++entry) {
    ASSERT_EQ(std::memcmp(&results[entry * a.size()], expected.data(), a.size() * sizeof(T)), 0);
  }
}

TEST_P(Capture, LargeProductsAreExactInEveryOrder) {
  for (const Order a : {Order::row_major, Order::column_major}) {
    for (const Order b : {Order::row_major, Order::column_major}) {
      expect_permuted_rows<float>(ctx(), a, b);
      expect_permuted_rows<double>(ctx(), a, b);
      expect_permuted_rows<half>(ctx(), a, b);
      expect_permuted_rows<bfloat16>(ctx(), a, b);
    }
  }
}

TEST_P(Capture, ALongSumIsCutOnlyIfScratchMemoryWasReserved) {
  constexpr int kDepth = 100'000;
  const Context own{ctx().device()};
  const Buffer<float> ones{own, std::vector<float>(2 * kDepth, 1)};
  Buffer<float> c{own, std::vector<float>(4, 0)};
  const MatrixBatch<const float> a{ones, MatrixLayout::packed(kDepth, 2, Order::row_major)};
  const Gemm call{Op::transpose,
                  Op::none,
                  1,
                  a,
                  a,
                  1,
                  MatrixBatch{c, MatrixLayout::packed(2, 2, Order::row_major)}};
  EXPECT_EQ(capture_and_launch(own, call).size(), 1U);
  own.reserve_scratch(call.scratch_bytes(own));
  EXPECT_EQ(capture_and_launch(own, call).size(), 2U);
  EXPECT_EQ(c.to_host(), std::vector<float>(4, 2 * kDepth));
}

GBIO_TEST_ON_GPU(Capture);

}  // namespace
}  // namespace gbio::test
