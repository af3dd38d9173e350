#include "gbio/graph.hpp"
#include "host/runtime/cuda_check.hpp"
#include "tests/select/fixture.hpp"

namespace gbio::test {
namespace {

using detail::check;

using Capture = BackendTest;
GBIO_TEST_ON_GPU(Capture);

TEST_P(Capture, OneGraphRunsEveryRound) {
  std::mt19937_64 random{3};
  const auto batch = random_batch<std::uint32_t>(random, mixed_lengths(random, 3000), 6);
  for (const SelectOrder order : kOrders) {
    Selection<std::uint32_t> on_host{Context{Device::cpu()}, batch, {order}, 4};
    Selection<std::uint32_t> run{ctx(), batch, {order}, 4};
    const Select round{run.seeds, run.queue, run.k, run.hits};
    ctx().reserve_scratch(round.scratch_bytes(ctx()));

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamBeginCapture(ctx().stream(), cudaStreamCaptureModeGlobal), "capturing");
    round.run(ctx());
    check(cudaStreamEndCapture(ctx().stream(), &graph), "capturing");
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0), "instantiating");
    while (on_host.queue.counts().reads > 0) {
      check(cudaGraphLaunch(executable, ctx().stream()), "launching");
      ASSERT_EQ(run.latest_hits(), on_host.round());
    }
    EXPECT_EQ(run.queue.counts().reads, 0);
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }
}

using LastError = BackendTest;
GBIO_TEST_ON_GPU(LastError);

TEST_P(LastError, ThatTheCallerLeftDoesNotFailARound) {
  std::mt19937_64 random{4};
  const auto batch = random_batch<std::uint32_t>(random, mixed_lengths(random, 3000), 6);
  Selection<std::uint32_t> on_host{Context{Device::cpu()}, batch, {}, 4};
  Selection<std::uint32_t> run{ctx(), batch, {}, 4};
  ASSERT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
  EXPECT_EQ(run.round(), on_host.round());
}

using Nodes = BackendTest;
GBIO_TEST_ON_ALL_BACKENDS(Nodes);

TEST_P(Nodes, ARoundIsANodeThatCanBeUpdated) {
  std::mt19937_64 random{5};
  const auto batch = random_batch<std::uint64_t>(random, mixed_lengths(random, 500), 6);
  Selection<std::uint64_t> direct{Context{Device::cpu()}, batch, {}, 4};
  Selection<std::uint64_t> run{ctx(), batch, {}, 4};
  Graph graph{ctx()};
  const auto node = graph.add(Select{run.seeds, run.queue, 4, run.hits});
  for (const int next_k : {4, 1, 3, 3}) {
    graph.launch();
    ASSERT_EQ(run.latest_hits(), direct.round());
    direct.k = next_k;
    graph.update(node, Select{run.seeds, run.queue, next_k, run.hits});
  }
  EXPECT_EQ(graph.instantiations(), on_gpu() ? 1 : 0);
}

}  // namespace
}  // namespace gbio::test
