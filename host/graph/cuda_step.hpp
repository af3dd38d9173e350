// The contents of one CUDA graph node: a kernel, or a graph captured from a plan.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <variant>
#include <vector>

#include "host/graph/device_graph.hpp"

namespace gbio::detail {

using OwnedGraph = std::shared_ptr<CUgraph_st>;

OwnedGraph new_graph();

class CudaStep {
 public:
  // One step for each launch if `work` is nothing but launches, and otherwise one child graph.
  // There is at least one.
  static std::vector<CudaStep> of(DeviceGraph::Work work);

  // Only a step of the same kind can take a node's place.
  bool same_kind(const CudaStep& other) const { return body_.index() == other.body_.index(); }
  // A step of this kind that does nothing.
  CudaStep idle() const;

  cudaGraphNode_t add_to(cudaGraph_t graph, const std::vector<cudaGraphNode_t>& after) const;
  void write_to_source(cudaGraphNode_t node) const;
  // Follows `write_to_source`. False if the executable cannot take the change.
  bool write_to_executable(cudaGraphExec_t executable, cudaGraphNode_t node) const;

 private:
  explicit CudaStep(KernelCall call);
  explicit CudaStep(OwnedGraph child) : body_(std::move(child)) {}

  cudaGraph_t child() const { return std::get<OwnedGraph>(body_).get(); }

  std::variant<KernelCall, OwnedGraph> body_;
};

}  // namespace gbio::detail
