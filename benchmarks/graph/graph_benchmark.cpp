// What a graph saves on a chain of small calls, by the host's clock.
#include <benchmark/benchmark.h>

#include <chrono>

#include "benchmarks/support/harness.hpp"
#include "gbio/blas.hpp"
#include "gbio/graph.hpp"
#include "host/tuner/testbed.hpp"

namespace gbio::bench {
namespace {

using detail::median;

constexpr int kNodes = 100;
constexpr int kSide = 8;
constexpr int kRounds = 51;

// Each call reads what the one before it wrote.
struct Operands {
  MatrixBatch<float> constant, in, out;
};

Axpy make_axpy(const Operands& x) {
  const auto layout = VectorLayout::packed(x.in.span());
  return {1, VectorBatch{x.in.data(), layout}, VectorBatch{x.out.data(), layout}};
}
Transpose make_transpose(const Operands& x) { return {x.in, x.out}; }
Matmul make_matmul(const Operands& x) { return {x.constant, x.in, x.out}; }

template <class Call>
class Chain {
 public:
  explicit Chain(Call (*make)(const Operands&)) : make_(make) {
    ctx_.fill_bytes(memory_.data(), 0, memory_.bytes());
    ctx_.synchronize();
  }

  const Context& ctx() const { return ctx_; }

  Call call(int index, int side = kSide) {
    const auto matrix = [&](int slot) {
      return MatrixBatch{memory_.data() + slot * kSide * kSide,
                         MatrixLayout::packed(side, side, Order::row_major)};
    };
    return make_({matrix(2), matrix(index % 2), matrix(1 - index % 2)});
  }

  // Returns the last node.
  Node<Call> build(Graph& graph) {
    Node<Call> node = graph.add(call(0));
    for (int index = 1; index < kNodes; ++index) node = graph.add(call(index), {node});
    graph.instantiate();
    return node;
  }

  // Until the GPU has finished too.
  template <class Work>
  double seconds_of(const Work& work) const {
    const auto start = std::chrono::steady_clock::now();
    work();
    ctx_.synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  Call (*make_)(const Operands&);
  Context ctx_{Device::gpu()};
  Buffer<float> memory_{ctx_, 3 * kSide* kSide};
};

template <class Call>
void replay(benchmark::State& state, Call (*make)(const Operands&)) {
  if (const auto reason = why_no_gpu()) return state.SkipWithError(reason->c_str());
  Chain chain{make};
  Graph graph{chain.ctx()};
  chain.build(graph);
  std::vector<double> direct, replayed;
  for (int round = 0; round < kRounds; ++round) {
    direct.push_back(chain.seconds_of([&] {
      for (int index = 0; index < kNodes; ++index) chain.call(index).run(chain.ctx());
    }));
    replayed.push_back(chain.seconds_of([&] { graph.launch(); }));
  }
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(median(replayed));
  state.counters["vs_direct"] = median(direct) / median(replayed);
}

// CUDA puts off some of the work until the next launch, so the delay of that launch counts too.
template <class Call>
void update(benchmark::State& state, Call (*make)(const Operands&)) {
  if (const auto reason = why_no_gpu()) return state.SkipWithError(reason->c_str());
  Chain chain{make};
  Graph graph{chain.ctx()};
  const Node<Call> node = chain.build(graph);
  std::vector<double> updating, building, next_launch, usual_launch;
  for (int round = 0; round < kRounds; ++round) {
    updating.push_back(
        chain.seconds_of([&] { graph.update(node, chain.call(round, kSide - round % 2)); }));
    next_launch.push_back(chain.seconds_of([&] { graph.launch(); }));
    usual_launch.push_back(chain.seconds_of([&] { graph.launch(); }));
    Graph fresh{chain.ctx()};
    building.push_back(chain.seconds_of([&] { chain.build(fresh); }));
  }
  const double delay = std::max(0.0, median(next_launch) - median(usual_launch));
  const double seconds = median(updating) + delay;
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(seconds);
  state.counters["vs_rebuilding"] = median(building) / seconds;
}

template <class Call>
void add_cases(const std::string& routine, Call (*make)(const Operands&)) {
  for (const auto& [name, body] :
       {std::pair{"graph_replay/", &replay<Call>}, std::pair{"graph_update/", &update<Call>}}) {
    benchmark::RegisterBenchmark((name + routine).c_str(), body, make)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  add_cases("axpy", make_axpy);
  add_cases("transpose", make_transpose);
  add_cases("matmul", make_matmul);
  return run(argc, argv, {"None: the cases are fixed.", {}, [](const Shape&, Workload&) {}});
}
