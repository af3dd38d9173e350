// Graphs and stream capture with a user's own kernels, routines and CUDA objects.
#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <atomic>

#include "gbio/buffer.hpp"
#include "gbio/graph.hpp"
#include "host/runtime/cuda_check.hpp"
#include "tests/graph/kernels.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

void ok(cudaError_t code) { detail::check(code, "the test"); }

// Applies v -> factor * v + 1 so many times, by way of scratch memory.
struct Affine final : Routine {
  Affine(const Buffer<int>& x, Buffer<int>& y, int n, int factor, int rounds = 1)
      : args{x.data(), y.data(), n, factor}, rounds(rounds) {}

  void validate() const override {
    if (args.n < 0) throw InvalidArgument("n is negative");
  }
  TuningKey classify() const override { return {"affine", 1}; }
  Params default_params(const DeviceInfo&) const override { return {{"threads", 32}}; }
  std::vector<Params> variants(const DeviceInfo&) const override { return {{{"threads", 64}}}; }
  void plan(const Params& params, Plan& plan) const override {
    const auto threads = static_cast<unsigned>(params.at("threads"));
    const int* from = args.x;
    for (int round = 1; round <= rounds; ++round) {
      const bool last = round == rounds;
      int* const to = last && !ends_in_copy ? args.y : plan.scratch<int>(args.n);
      plan.launch(affine_kernel,
                  {{(args.n + threads - 1) / threads}, {last && bad_block ? 4096 : threads}},
                  {from, to, args.n, args.factor});
      from = to;
    }
    if (!ends_in_copy) return;
    plan.enqueue([this, from](Stream stream) {
      ok(cudaMemcpyAsync(args.y, from, args.n * sizeof(int), cudaMemcpyDefault, stream));
    });
  }
  void run_cpu(const Context&) const override { FAIL(); }

  Affine with(bool Affine::*flag) const {
    Affine changed = *this;
    changed.*flag = true;
    return changed;
  }

  AffineArgs args;
  int rounds;
  bool ends_in_copy = false;  // Which makes it a child graph.
  bool bad_block = false;
};

class CountingAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, Memory memory, Stream stream) override {
    ++live;
    return usual_->allocate(bytes, memory, stream);
  }
  void deallocate(void* pointer, std::size_t bytes, Memory memory,
                  Stream stream) noexcept override {
    --live;
    usual_->deallocate(pointer, bytes, memory, stream);
  }

  std::atomic<int> live = 0;

 private:
  std::shared_ptr<Allocator> usual_ = default_allocator(Backend::gpu);
};

template <class Calls>
std::shared_ptr<CUgraphExec_st> capture(const Context& ctx, const Calls& calls) {
  cudaGraph_t graph = nullptr;
  ok(cudaStreamBeginCapture(ctx.stream(), cudaStreamCaptureModeGlobal));
  calls();
  ok(cudaStreamEndCapture(ctx.stream(), &graph));
  cudaGraphExec_t executable = nullptr;
  ok(cudaGraphInstantiate(&executable, graph, 0));
  ok(cudaGraphDestroy(graph));
  return {executable, cudaGraphExecDestroy};
}

class CudaGraphs : public BackendTest {
 protected:
  Buffer<int> ints(int count, int value) const { return {ctx(), std::vector<int>(count, value)}; }
};
GBIO_TEST_ON_GPU(CudaGraphs);

TEST_P(CudaGraphs, AnUpdateSparesEnqueuedLaunchesAndSurvivesInstantiation) {
  Buffer<int> x = ints(100000, 1), first = ints(3, 0), second = ints(100000, 0);
  Graph graph{ctx()};
  const auto node = graph.add(Affine{x, first, 3, 2, 2});
  graph.launch();
  graph.update(node, Affine{x, second, 100000, 3, 2});
  graph.launch();
  EXPECT_THAT(first.to_host(), Each(7));
  EXPECT_THAT(second.to_host(), Each(13));
  EXPECT_EQ(graph.instantiations(), 1);

  ctx().fill_bytes(second.data(), 0, second.bytes());
  graph.instantiate();
  graph.launch();
  EXPECT_THAT(second.to_host(), Each(13));
}

TEST_P(CudaGraphs, ANodeKeepsItsEdgesThroughAnyChangeOfSteps) {
  Buffer<int> x = ints(1 << 20, 1), y = ints(1 << 20, 0), z = ints(1 << 20, 0);
  const int n = static_cast<int>(x.size());
  Graph graph{ctx()};
  const auto clear = graph.memset(y.data(), 0, y.bytes());
  const auto node = graph.add(Affine{x, y, 0, 1}, {clear});
  graph.add(Affine{y, z, n, 10}, {node});
  const auto expect = [&](const Affine& call, int value, int instantiations) {
    graph.update(node, call);
    graph.launch();
    EXPECT_EQ(z.to_host(), std::vector<int>(n, 10 * value + 1)) << value;
    EXPECT_EQ(graph.instantiations(), instantiations) << value;
  };
  expect({x, y, 0, 1}, 0, 1);
  expect({x, y, n, 1}, 2, 1);
  expect({x, y, n, 1, 9}, 10, 2);
  expect({x, y, n, 1, 2}, 3, 2);
  expect({x, y, n, 1, 0}, 0, 2);
  expect(Affine{x, y, n, 1, 3}.with(&Affine::ends_in_copy), 4, 3);
  expect(Affine{x, y, n, 2, 3}.with(&Affine::ends_in_copy), 15, 3);
  expect(Affine{x, y, n, 3, 3}.with(&Affine::ends_in_copy), 40, 3);
  expect(Affine{x, y, n, 1, 5}.with(&Affine::ends_in_copy), 6, 4);
  expect({x, y, n, 1, 6}, 7, 5);
}

TEST_P(CudaGraphs, AnUpdateThatCudaRefusesHalfwayIsUndone) {
  Buffer<int> x = ints(5, 1), y = ints(5, 0);
  for (const bool instantiated : {false, true}) {
    Graph graph{ctx()};
    const auto node = graph.add(Affine{x, y, 5, 2, 2});
    if (instantiated) graph.instantiate();
    for (const int rounds : {2, 4}) {
      const Affine bad = Affine{x, y, 5, 9, rounds}.with(&Affine::bad_block);
      EXPECT_THROW(graph.update(node, bad), DeviceError);
      EXPECT_THROW(graph.update(node, bad.with(&Affine::ends_in_copy)), DeviceError);
      EXPECT_THROW(graph.add(bad), DeviceError);
    }
    EXPECT_THROW(graph.update(node, Affine{x, y, -1, 9}), InvalidArgument);
    std::size_t nodes = 0;
    ok(cudaGraphGetNodes(graph.native(), nullptr, &nodes));
    EXPECT_EQ(nodes, 2U);
    ctx().fill_bytes(y.data(), 0, y.bytes());
    graph.launch();
    EXPECT_THAT(y.to_host(), Each(7));
    EXPECT_EQ(graph.instantiations(), 1);
  }
}

TEST_P(CudaGraphs, ANodeTakesAnOverrideOnlyWhenItIsUpdated) {
  Buffer<int> x = ints(5, 1), y = ints(5, 0);
  Graph graph{ctx()};
  const auto node = graph.add(Affine{x, y, 5, 2});
  ctx().set_override("affine", {{"threads", 64}});
  EXPECT_THAT(graph.dot(), HasSubstr(R"("affine version=1\nthreads=32")"));
  graph.update(node, Affine{x, y, 5, 2});
  EXPECT_THAT(graph.dot(), HasSubstr("threads=64"));
}

TEST_P(CudaGraphs, AUsersKernelTakesNewArgumentsAndSharedMemory) {
  constexpr int kMany = 15000;  // More than the 48 KiB that need no opt-in.
  Buffer<int> x = ints(kMany, 2), y = ints(kMany, 0);
  Graph graph{ctx()};
  const auto node = graph.kernel(staged_kernel, {{0}, {64}}, x.data(), y.data(), 1, 3);
  graph.launch();
  EXPECT_THAT(y.to_host(), Each(0));
  graph.update_kernel(node, staged_kernel, {{1}, {64}, kMany * sizeof(int)}, x.data(), y.data(),
                      kMany, 4);
  EXPECT_THROW(
      graph.update_kernel(node, staged_kernel, {{1}, {64}, 1 << 30}, x.data(), y.data(), 1, 5),
      DeviceError);
  graph.launch();
  EXPECT_THAT(y.to_host(), Each(9));
  EXPECT_EQ(graph.instantiations(), 1);
}

TEST_P(CudaGraphs, NodesJoinTheCallersGraphAndExecutable) {
  Buffer<int> x = ints(2, -1), y = ints(2, 0);
  cudaGraph_t native = nullptr;
  ok(cudaGraphCreate(&native, 0));
  const cudaMemsetParams set{
      .dst = x.data(), .value = 2, .elementSize = 4, .width = 2, .height = 1};
  cudaGraphNode_t own = nullptr;
  ok(cudaGraphAddMemsetNode(&own, native, nullptr, 0, &set));
  cudaGraphExec_t executable = nullptr;
  {
    Graph graph{ctx(), native};
    const auto node = graph.add(Affine{x, y, 1, 2, 2}, {graph.adopt(own)});
    ok(cudaGraphInstantiate(&executable, native, 0));
    graph.attach(executable);
    const auto launch = [&] {
      ok(cudaGraphLaunch(executable, cudaStreamPerThread));
      ok(cudaStreamSynchronize(cudaStreamPerThread));
      return y.to_host();
    };
    EXPECT_THAT(launch(), ElementsAre(11, 0));
    graph.update(node, Affine{x, y, 2, 3, 2});
    EXPECT_THAT(message_of([&] {
                  graph.update(node, Affine{x, y, 2, 1, 3});
                }),
                HasSubstr("attached"));
    EXPECT_THAT(message_of([&] { graph.add(Affine{x, y, 2, 1}); }), HasSubstr("attached"));
    EXPECT_THAT(launch(), ElementsAre(22, 22));
    EXPECT_EQ(graph.instantiations(), 0);
  }
  ok(cudaGraphExecDestroy(executable));
  ok(cudaGraphDestroy(native));
}

TEST_P(CudaGraphs, ScratchMemoryGoesWithItsGraph) {
  const auto allocator = std::make_shared<CountingAllocator>();
  const Context counted{ctx().device(), {.allocator = allocator}};
  Buffer<int> x = ints(5000, 1), y = ints(5000, 0);
  {
    Graph graph{counted};
    const auto node = graph.add(Affine{x, y, 1, 2, 2});
    for (int n = 100; n <= 5000; n += 100) {
      graph.update(node, Affine{x, y, n, 2, 2});
      graph.launch();
    }
    EXPECT_EQ(allocator->live, 1);
  }
  EXPECT_EQ(allocator->live, 0);
  counted.synchronize();
  EXPECT_THAT(y.to_host(), Each(7));
}

TEST_P(CudaGraphs, CapturedCallsNeedTheirScratchReservedAndThenAllocateNothing) {
  const auto allocator = std::make_shared<CountingAllocator>();
  const Context counted{ctx().device(), {.allocator = allocator}};
  Buffer<int> x = ints(100, 1), y = ints(100, 0);
  const Affine call = Affine{x, y, 100, 2, 2}.with(&Affine::ends_in_copy);
  capture(counted, [&] {
    EXPECT_THAT(message_of([&] { call.run(counted); }), HasSubstr("reserve_scratch"));
  });
  counted.reserve_scratch(call.scratch_bytes(counted));
  for (int round = 0; round < 1000; ++round) {
    ok(cudaGraphLaunch(capture(counted, [&] { call.run(counted); }).get(), counted.stream()));
    ASSERT_EQ(allocator->live, 1);
  }

  const auto executable = capture(counted, [&] { call.run(counted); });
  counted.release_memory();
  counted.fill_bytes(y.data(), 0, y.bytes());
  ok(cudaGraphLaunch(executable.get(), counted.stream()));
  counted.synchronize();
  EXPECT_EQ(allocator->live, 1);
  EXPECT_THAT(y.to_host(), Each(7));
}

}  // namespace
}  // namespace gbio::test
