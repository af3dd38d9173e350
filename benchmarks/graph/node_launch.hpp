// Lets a benchmark time a routine as a graph node.
#pragma once

#include <memory>

#include "benchmarks/support/shape.hpp"
#include "gbio/graph.hpp"

namespace gbio::bench {

// The launch of a graph that holds one call.
class NodeLaunch final : public Routine {
 public:
  template <class Call>
  NodeLaunch(const Context& ctx, const Call& call) : graph_(std::make_shared<Graph>(ctx)) {
    graph_->add(call);
  }

  void validate() const override {}
  TuningKey classify() const override { return {"node", 1}; }
  Params default_params(const DeviceInfo&) const override { return {}; }
  std::vector<Params> variants(const DeviceInfo&) const override { return {}; }
  void plan(const Params&, Plan& plan) const override {
    plan.enqueue([this](Stream) { graph_->launch(); });
  }
  void run_cpu(const Context&) const override { graph_->launch(); }

 private:
  std::shared_ptr<Graph> graph_;
};

inline bool asks_for_node(const Shape& shape) {
  return shape.word("as", {"call", "node"}) == "node";
}

}  // namespace gbio::bench
