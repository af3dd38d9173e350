// A node of a Graph is a chain of CUDA nodes. An update fills the chain with the new steps in
// order, idles the CUDA nodes that it does not need, and lengthens the chain only if it must.
#include "host/graph/cuda_step.hpp"
#include "host/runtime/cuda_check.hpp"

namespace gbio::detail {
namespace {

void add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to) {
#if CUDART_VERSION >= 13000
  check(cudaGraphAddDependencies(graph, &from, &to, nullptr, 1), "adding a dependency");
#else
  check(cudaGraphAddDependencies(graph, &from, &to, 1), "adding a dependency");
#endif
}

struct Chain {
  std::vector<cudaGraphNode_t> nodes;
  std::vector<CudaStep> steps;  // What the nodes hold now; empty for an adopted node.
};

// Lays `steps` over the nodes of `chain`. The result may be longer than the chain.
std::vector<CudaStep> fit(std::vector<CudaStep> steps, const Chain& chain) {
  for (std::size_t i = 0; i < chain.steps.size(); ++i) {
    if (i < steps.size() && steps[i].same_kind(chain.steps[i])) continue;
    steps.insert(steps.begin() + static_cast<std::ptrdiff_t>(i), chain.steps[i].idle());
  }
  return steps;
}

class CudaGraph final : public DeviceGraph {
 public:
  explicit CudaGraph(cudaGraph_t callers_graph)
      : graph_(callers_graph != nullptr ? OwnedGraph{callers_graph, [](cudaGraph_t) {}}
                                        : new_graph()) {}

  void add(Work work, const Nodes& predecessors) override {
    require_own_executable("adding a node");
    Chain chain{.steps = CudaStep::of(work)};
    std::vector<cudaGraphNode_t> after;
    for (const std::size_t node : predecessors) after.push_back(chains_[node].nodes.back());
    chain.nodes = add_steps(chain.steps, 0, std::move(after), {});
    chains_.push_back(std::move(chain));
    own_executable_.reset();
  }

  void adopt(cudaGraphNode_t node) override {
    chains_.push_back({.nodes = {node}});
    own_executable_.reset();
  }

  void update(std::size_t node, Work work, const Nodes& successors) override {
    Chain& chain = chains_[node];
    std::vector<CudaStep> steps = fit(CudaStep::of(work), chain);
    const std::size_t length = chain.nodes.size();
    if (steps.size() > length) require_own_executable("this update");
    std::size_t touched = 0;
    try {
      for (; touched < length; ++touched) write(steps[touched], chain.nodes[touched]);
      if (steps.size() > length) {
        const auto more = add_steps(steps, length, {chain.nodes.back()}, successors);
        chain.nodes.insert(chain.nodes.end(), more.begin(), more.end());
        own_executable_.reset();
      }
    } catch (...) {
      for (std::size_t i = 0; i <= touched && i < length; ++i) {
        write(chain.steps[i], chain.nodes[i]);
      }
      throw;
    }
    chain.steps = std::move(steps);
  }

  void connect(std::size_t first, std::size_t second) override {
    require_own_executable("adding a dependency");
    add_edge(native(), chains_[first].nodes.back(), chains_[second].nodes.front());
    own_executable_.reset();
  }

  bool is_instantiated() const override { return executable() != nullptr; }

  void instantiate() override {
    require_own_executable("instantiate");
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, native(), 0), "instantiating a graph");
    // CUDA lets launches in flight finish before it frees the previous one.
    own_executable_ = {executable, cudaGraphExecDestroy};
  }

  void attach(cudaGraphExec_t executable) override {
    callers_executable_ = executable;
    own_executable_.reset();
  }

  void launch(Stream stream) override {
    check(cudaGraphLaunch(executable(), stream), "launching a graph");
  }

  cudaGraph_t native() const override { return graph_.get(); }

 private:
  cudaGraphExec_t executable() const {
    return callers_executable_ != nullptr ? callers_executable_ : own_executable_.get();
  }

  void require_own_executable(const char* change) const {
    if (callers_executable_ == nullptr) return;
    refuse("Graph", change, " needs a new instantiation, but your executable is attached");
  }

  void write(const CudaStep& step, cudaGraphNode_t node) {
    step.write_to_source(node);
    if (!is_instantiated() || step.write_to_executable(executable(), node)) return;
    require_own_executable("this update");
    own_executable_.reset();
  }

  // Adds the steps from `first` on as a chain between `after` and `successors`, all or none.
  std::vector<cudaGraphNode_t> add_steps(const std::vector<CudaStep>& steps, std::size_t first,
                                         std::vector<cudaGraphNode_t> after,
                                         const Nodes& successors) {
    std::vector<cudaGraphNode_t> nodes;
    try {
      for (std::size_t i = first; i < steps.size(); ++i) {
        nodes.push_back(steps[i].add_to(native(), after));
        after = {nodes.back()};
      }
      for (const std::size_t next : successors) {
        add_edge(native(), nodes.back(), chains_[next].nodes.front());
      }
    } catch (...) {
      for (cudaGraphNode_t node : nodes) cudaGraphDestroyNode(node);
      throw;
    }
    return nodes;
  }

  OwnedGraph graph_;
  std::vector<Chain> chains_;
  std::shared_ptr<CUgraphExec_st> own_executable_;
  cudaGraphExec_t callers_executable_ = nullptr;
};

}  // namespace

std::unique_ptr<DeviceGraph> make_device_graph(CUgraph_st* callers_graph) {
  return std::make_unique<CudaGraph>(callers_graph);
}

}  // namespace gbio::detail
