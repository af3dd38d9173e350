#include "gbio/graph.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "gbio/buffer.hpp"
#include "gbio/detail/described_routine.hpp"
#include "host/graph/byte_routines.hpp"
#include "host/graph/device_graph.hpp"
#include "host/graph/topology.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/message.hpp"

namespace gbio {

using detail::DeviceScope;
using detail::refuse;

namespace {

struct Call {
  std::shared_ptr<const Routine> routine;  // Null for a kernel or an adopted node.
  const char* name = nullptr;              // Only for those.
  Params params;
  std::shared_ptr<void> scratch;
  std::size_t scratch_bytes = 0;
  std::size_t most_steps = 0;  // Of any call that the node has held; 0 for a new node.

  std::string label() const {
    if (!routine) return name;
    const std::string key = routine->classify().text();
    return params.entries().empty() ? key : key + "\n" + params.text();
  }
};

std::uint64_t new_graph_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

struct Graph::State {
  State(Context context, CUgraph_st* callers_graph)
      : ctx(std::move(context)), launched_elsewhere(callers_graph != nullptr) {
    if (ctx.backend() == Backend::cpu) return;
    const DeviceScope scope{ctx.device()};
    device = detail::make_device_graph(callers_graph);
  }

  ~State() {
    detail::release_on(ctx.device(), [this] { device.reset(); });
  }

  detail::DeviceGraph& gpu(const char* member) const {
    if (!device) refuse(member, "the graph's context is a CPU one");
    return *device;
  }

  // Validates the call, chooses its parameters and gives it enough scratch memory.
  std::optional<Plan> prepare(Call& call) const {
    call.params = call.routine->choose(ctx).params;
    if (!device) return std::nullopt;
    const auto make_plan = [&] {
      Plan plan{ctx, call.scratch.get(), Plan::Target::graph};
      call.routine->plan(call.params, plan);
      return plan;
    };
    Plan plan = make_plan();
    // Whoever has the CUDA graph may rely on its nodes.
    if (launched_elsewhere && call.most_steps > 0 && plan.steps().size() > call.most_steps) {
      const auto* described = dynamic_cast<const detail::DescribedRoutine*>(call.routine.get());
      if (auto single = described ? described->single_launch_params(ctx.info()) : std::nullopt) {
        call.params = std::move(*single);
        plan = make_plan();
      }
    }
    call.most_steps = std::max({call.most_steps, plan.steps().size(), std::size_t{1}});
    while (plan.scratch_bytes() > call.scratch_bytes) {
      // Doubling bounds the memory in `outgrown`.
      call.scratch_bytes =
          std::max(plan.scratch_bytes(), launched_elsewhere ? 2 * call.scratch_bytes : 0);
      call.scratch = detail::allocate(ctx, 1, call.scratch_bytes, Memory::device);
      if (launched_elsewhere) ctx.synchronize();
      plan = make_plan();
    }
    return plan;
  }

  std::size_t append(Call call, const detail::Topology::Nodes& predecessors) {
    topology.add_node(predecessors);
    calls.push_back(std::move(call));
    return calls.size() - 1;
  }

  const Context ctx;
  const std::uint64_t id = new_graph_id();
  detail::Topology topology;
  std::vector<Call> calls;
  std::unique_ptr<detail::DeviceGraph> device;  // Null on a CPU context.
  std::int64_t instantiations = 0;

  // Allocation and release are ordered on the context's stream alone. Once the caller can launch
  // on another, new scratch memory is waited for, and old is kept.
  bool launched_elsewhere;
  std::vector<std::shared_ptr<void>> outgrown;
};

Graph::Graph(const Context& ctx) : state_(std::make_unique<State>(ctx, nullptr)) {}

Graph::Graph(const Context& ctx, CUgraph_st* graph) {
  if (graph == nullptr) refuse("Graph", "graph is null");
  if (ctx.backend() == Backend::cpu) refuse("Graph", "a CUDA graph needs a GPU context");
  state_ = std::make_unique<State>(ctx, graph);
}

Graph::~Graph() = default;
Graph::Graph(Graph&& other) noexcept = default;
Graph& Graph::operator=(Graph&& other) noexcept = default;

Graph::State& Graph::state() const {
  if (!state_) refuse("Graph", "this graph has been moved from");
  return *state_;
}

std::size_t Graph::index_of(const AnyNode& node) const {
  if (node.graph_ == state().id) return node.index_;
  refuse("Graph", "node belongs to ", node.graph_ == 0 ? "no graph" : "another graph");
}

std::vector<std::size_t> Graph::indices_of(const After& nodes) const {
  std::vector<std::size_t> indices;
  for (const AnyNode& node : nodes) indices.push_back(index_of(node));
  std::sort(indices.begin(), indices.end());
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

AnyNode Graph::handle(std::size_t index) const {
  AnyNode node;
  node.graph_ = state().id;
  node.index_ = index;
  return node;
}

AnyNode Graph::add_routine(std::shared_ptr<const Routine> routine, const After& after) {
  State& self = state();
  const std::vector<std::size_t> predecessors = indices_of(after);
  const DeviceScope scope{self.ctx.device()};
  Call call{std::move(routine)};
  if (const auto plan = self.prepare(call)) self.device->add(&*plan, predecessors);
  return handle(self.append(std::move(call), predecessors));
}

void Graph::update_routine(const AnyNode& node, std::shared_ptr<const Routine> routine) {
  State& self = state();
  const std::size_t index = index_of(node);
  const DeviceScope scope{self.ctx.device()};
  Call& old = self.calls[index];
  Call call{.routine = std::move(routine),
            .scratch = old.scratch,
            .scratch_bytes = old.scratch_bytes,
            .most_steps = old.most_steps};
  if (const auto plan = self.prepare(call)) {
    self.device->update(index, &*plan, self.topology.successors(index));
  }
  if (self.launched_elsewhere && call.scratch != old.scratch) self.outgrown.push_back(old.scratch);
  old = std::move(call);
}

Node<CopyNode> Graph::copy(void* to, const void* from, std::size_t bytes, const After& after) {
  return Node<CopyNode>{add_routine(detail::copy_routine(to, from, bytes), after)};
}

void Graph::update_copy(Node<CopyNode> node, void* to, const void* from, std::size_t bytes) {
  update_routine(node, detail::copy_routine(to, from, bytes));
}

Node<MemsetNode> Graph::memset(void* to, unsigned char value, std::size_t bytes,
                               const After& after) {
  return Node<MemsetNode>{add_routine(detail::memset_routine(to, value, bytes), after)};
}

void Graph::update_memset(Node<MemsetNode> node, void* to, unsigned char value, std::size_t bytes) {
  update_routine(node, detail::memset_routine(to, value, bytes));
}

AnyNode Graph::add_kernel(const detail::KernelCall& call, const After& after) {
  State& self = state();
  const std::vector<std::size_t> predecessors = indices_of(after);
  if (call.function == nullptr) refuse("Graph::kernel", "function is null");
  const DeviceScope scope{self.ctx.device()};
  self.gpu("Graph::kernel").add(&call, predecessors);
  return handle(self.append({.name = "kernel"}, predecessors));
}

void Graph::update_kernel_call(const AnyNode& node, const detail::KernelCall& call) {
  State& self = state();
  const std::size_t index = index_of(node);
  if (call.function == nullptr) refuse("Graph::update_kernel", "function is null");
  const DeviceScope scope{self.ctx.device()};
  self.gpu("Graph::update_kernel").update(index, &call, self.topology.successors(index));
}

void Graph::precede(AnyNode first, AnyNode second) {
  State& self = state();
  const std::size_t from = index_of(first);
  const std::size_t to = index_of(second);
  if (self.topology.has_edge(from, to)) return;
  if (self.topology.has_path(to, from)) {
    refuse("Graph::precede", "node ", from, " before node ", to, " would close a cycle");
  }
  const DeviceScope scope{self.ctx.device()};
  if (self.device) self.device->connect(from, to);
  self.topology.add_edge(from, to);
}

void Graph::instantiate() {
  State& self = state();
  if (!self.device) return;
  const DeviceScope scope{self.ctx.device()};
  self.device->instantiate();
  ++self.instantiations;
}

void Graph::launch() {
  State& self = state();
  if (!self.device) {
    for (const std::size_t node : self.topology.order())
      self.calls[node].routine->run_cpu(self.ctx);
    return;
  }
  const detail::ProfilerRange range{"graph"};
  if (!self.device->is_instantiated()) instantiate();
  const DeviceScope scope{self.ctx.device()};
  self.device->launch(self.ctx.stream());
}

std::int64_t Graph::instantiations() const { return state().instantiations; }

std::string Graph::dot() const {
  std::vector<std::string> labels;
  for (const Call& call : state().calls) labels.push_back(call.label());
  return state().topology.dot(labels);
}

CUgraph_st* Graph::native() const {
  State& self = state();
  if (!self.device) return nullptr;
  const auto has_scratch = [](const Call& call) { return call.scratch_bytes > 0; };
  if (!self.launched_elsewhere && std::any_of(self.calls.begin(), self.calls.end(), has_scratch)) {
    self.ctx.synchronize();
  }
  self.launched_elsewhere = true;
  return self.device->native();
}

AnyNode Graph::adopt(CUgraphNode_st* node) {
  if (node == nullptr) refuse("Graph::adopt", "node is null");
  state().gpu("Graph::adopt").adopt(node);
  return handle(state().append({.name = "adopted node"}, {}));
}

void Graph::attach(CUgraphExec_st* executable) { state().gpu("Graph::attach").attach(executable); }

}  // namespace gbio
