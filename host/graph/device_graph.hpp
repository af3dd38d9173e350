// The GPU side of a Graph.
#pragma once

#include <cstddef>
#include <memory>
#include <variant>
#include <vector>

#include "gbio/graph.hpp"

namespace gbio::detail {

// Nodes are numbered as they are added. The device must be current. A member that throws has
// changed nothing.
class DeviceGraph {
 public:
  using Work = std::variant<const Plan*, const KernelCall*>;
  using Nodes = std::vector<std::size_t>;

  virtual ~DeviceGraph() = default;

  virtual void add(Work work, const Nodes& predecessors) = 0;
  virtual void adopt(CUgraphNode_st* node) = 0;
  virtual void update(std::size_t node, Work work, const Nodes& successors) = 0;
  virtual void connect(std::size_t first, std::size_t second) = 0;

  virtual bool is_instantiated() const = 0;
  virtual void instantiate() = 0;
  virtual void attach(CUgraphExec_st* executable) = 0;
  virtual void launch(Stream stream) = 0;
  virtual CUgraph_st* native() const = 0;
};

// In the caller's graph, or in a new one if that is null.
std::unique_ptr<DeviceGraph> make_device_graph(CUgraph_st* callers_graph);

}  // namespace gbio::detail
