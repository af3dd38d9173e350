#include "host/graph/cuda_step.hpp"

#include <algorithm>
#include <climits>

#include "host/runtime/cuda_check.hpp"
#include "host/runtime/cuda_launch.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/execute.hpp"
#include "kernels/graph/idle.hpp"

namespace gbio::detail {
namespace {

OwnedGraph own(cudaGraph_t graph) {
  return {graph, [](cudaGraph_t owned) {
            if (owned != nullptr) cudaGraphDestroy(owned);
          }};
}

// CUDA's description of a call, valid while both exist.
class KernelNodeParams {
 public:
  explicit KernelNodeParams(const KernelCall& call) {
    for (const auto& bytes : call.arguments) {
      arguments_.push_back(const_cast<unsigned char*>(bytes.data()));
    }
    params_.func = const_cast<void*>(call.function);
    params_.gridDim = to_dim3(call.shape.grid);
    params_.blockDim = to_dim3(call.shape.block);
    params_.sharedMemBytes =
        static_cast<unsigned>(std::min<std::size_t>(call.shape.shared_bytes, INT_MAX));
    params_.kernelParams = arguments_.data();
  }

  const cudaKernelNodeParams* get() const { return &params_; }

 private:
  std::vector<void*> arguments_;
  cudaKernelNodeParams params_{};
};

// On a stream of its own, so that the context's stays free for other threads.
OwnedGraph capture(const Plan& plan) {
  const std::shared_ptr<CUstream_st> stream{driver().create_stream(),
                                            [](Stream owned) { driver().destroy(owned); }};
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal),
        "starting a capture");
  cudaGraph_t graph = nullptr;
  try {
    execute(plan, stream.get());
  } catch (...) {
    if (cudaStreamEndCapture(stream.get(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream.get(), &graph), "capturing a routine");
  return own(graph);
}

bool has_nodes(const OwnedGraph& graph) {
  std::size_t count = 0;
  check(cudaGraphGetNodes(graph.get(), nullptr, &count), "querying a graph");
  return count > 0;
}

}  // namespace

OwnedGraph new_graph() {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), "creating a graph");
  return own(graph);
}

CudaStep::CudaStep(KernelCall call) {
  const Extent& grid = call.shape.grid;
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) call = {idle_kernel()};
  allow_shared_memory(call.function, call.shape.shared_bytes);
  body_ = std::move(call);
}

std::vector<CudaStep> CudaStep::of(DeviceGraph::Work work) {
  if (const auto* call = std::get_if<const KernelCall*>(&work)) return {CudaStep{**call}};
  const Plan& plan = *std::get<const Plan*>(work);
  std::vector<CudaStep> steps;
  for (const Plan::Step& step : plan.steps()) {
    const auto* launch = std::get_if<Plan::Launch>(&step);
    if (launch == nullptr) {
      const OwnedGraph child = capture(plan);
      return {has_nodes(child) ? CudaStep{child} : CudaStep{child}.idle()};
    }
    steps.push_back(CudaStep{KernelCall{
        launch->function, launch->shape, {{launch->argument.begin(), launch->argument.end()}}}});
  }
  if (steps.empty()) steps.push_back(CudaStep{KernelCall{idle_kernel()}});
  return steps;
}

CudaStep CudaStep::idle() const {
  CudaStep kernel{KernelCall{idle_kernel()}};
  if (same_kind(kernel)) return kernel;
  const OwnedGraph graph = new_graph();
  kernel.add_to(graph.get(), {});
  return CudaStep{graph};
}

cudaGraphNode_t CudaStep::add_to(cudaGraph_t graph,
                                 const std::vector<cudaGraphNode_t>& after) const {
  cudaGraphNode_t node = nullptr;
  if (const auto* call = std::get_if<KernelCall>(&body_)) {
    check(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(),
                                 KernelNodeParams{*call}.get()),
          "adding a kernel node");
  } else {
    check(cudaGraphAddChildGraphNode(&node, graph, after.data(), after.size(), child()),
          "adding a child graph");
  }
  return node;
}

void CudaStep::write_to_source(cudaGraphNode_t node) const {
  if (const auto* call = std::get_if<KernelCall>(&body_)) {
    return check(cudaGraphKernelNodeSetParams(node, KernelNodeParams{*call}.get()),
                 "updating a kernel node");
  }
  cudaGraphNodeParams params{cudaGraphNodeTypeGraph};
  params.graph.graph = child();
  check(cudaGraphNodeSetParams(node, &params), "replacing a child graph");
}

bool CudaStep::write_to_executable(cudaGraphExec_t executable, cudaGraphNode_t node) const {
  if (const auto* call = std::get_if<KernelCall>(&body_)) {
    check(cudaGraphExecKernelNodeSetParams(executable, node, KernelNodeParams{*call}.get()),
          "updating an instantiated kernel node");
    return true;
  }
  if (cudaGraphExecChildGraphNodeSetParams(executable, node, child()) == cudaSuccess) {
    return true;
  }
  cudaGetLastError();
  return false;
}

}  // namespace gbio::detail
