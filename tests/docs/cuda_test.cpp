#include <cuda_runtime_api.h>

#include "gbio/blas.hpp"
#include "gbio/graph.hpp"
#include "tests/docs/manual.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;

using CudaManual = Manual;
GBIO_TEST_ON_GPU(CudaManual);

TEST_P(CudaManual, NodesInYourOwnGraph) {
  const Context& ctx = this->ctx();
  const auto a = matrix(1, 1, {2}), b = matrix(1, 1, {3}), c = matrix(1, 1);
  const auto a2 = matrix(1, 2, {1, 2}), b2 = matrix(2, 1, {3, 4}), c2 = matrix(1, 1);
  cudaStream_t my_stream = ctx.stream();
  cudaGraph_t my_graph = nullptr;
  cudaGraphExec_t my_executable = nullptr;
  cudaGraphNode_t my_earlier_node = nullptr, my_later_node = nullptr;
  cudaGraphCreate(&my_graph, 0);
  cudaGraphAddEmptyNode(&my_earlier_node, my_graph, nullptr, 0);
  cudaGraphAddEmptyNode(&my_later_node, my_graph, nullptr, 0);
  {
    gbio::Graph nodes{ctx, my_graph};
    const auto node = nodes.matmul(a, b, c, {nodes.adopt(my_earlier_node)});
    nodes.precede(node, nodes.adopt(my_later_node));

    cudaGraphInstantiate(&my_executable, my_graph, 0);
    nodes.attach(my_executable);
    nodes.update_matmul(node, a2, b2, c2);
    cudaGraphLaunch(my_executable, my_stream);

    EXPECT_THAT(fetch(c), ElementsAre(0));
    EXPECT_THAT(fetch(c2), ElementsAre(11));
  }
  cudaGraphExecDestroy(my_executable);
  cudaGraphDestroy(my_graph);
}

TEST_P(CudaManual, Capture) {
  const Context& ctx = this->ctx();
  const Buffer<float> x{ctx, std::vector<float>(1 << 20, 1)},
      y{ctx, std::vector<float>(1 << 20, 2)};
  Buffer<float> result{ctx, 1};
  cudaGraph_t captured = nullptr;

  const gbio::Dot call{x, y, result};
  ctx.reserve_scratch(call.scratch_bytes(ctx));
  cudaStreamBeginCapture(ctx.stream(), cudaStreamCaptureModeGlobal);
  call.run(ctx);
  cudaStreamEndCapture(ctx.stream(), &captured);

  cudaGraphExec_t executable = nullptr;
  ctx.fill_bytes(result.data(), 0, result.bytes());
  cudaGraphInstantiate(&executable, captured, 0);
  cudaGraphLaunch(executable, ctx.stream());
  EXPECT_THAT(result.to_host(), ElementsAre(2 << 20));
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(captured);
}

}  // namespace
}  // namespace gbio::test
