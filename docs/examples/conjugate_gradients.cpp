// Solves 100 small positive definite systems a x = b by conjugate gradients with a Jacobi
// preconditioner: once with direct calls, and once with a graph. No number goes to the host until
// the end, and the same code runs on the CPU.
#include <cmath>
#include <gbio/blas.hpp>
#include <gbio/buffer.hpp>
#include <gbio/graph.hpp>
#include <iostream>

namespace {

using gbio::Buffer, gbio::Op;
using Each = gbio::Scalar<double>;
using Vectors = gbio::VectorBatch<double>;

constexpr int kOrder = 16, kSystems = 100, kIterations = 24;
constexpr auto kVectors = gbio::VectorLayout::packed(kOrder, kSystems);

struct Solver {
  Solver(const gbio::Context& ctx, gbio::MatrixBatch<const double> matrices)
      : a(matrices),
        vectors(ctx, std::vector<double>(5 * kVectors.span())),
        numbers(ctx, 4 * kSystems) {}

  // Begins at x = 0, where the gradient g = a x - b is -b.
  void start(const gbio::Context& ctx, gbio::VectorBatch<const double> b) const {
    gbio::axpy(ctx, -1, b, g);
    gbio::divide(ctx, g, a.diagonal(), z);
    gbio::axpy(ctx, -1, z, p);
    gbio::dot(ctx, g, z, gz);
  }

  // Hands the calls of one iteration to `issue`, in order.
  template <class Issue>
  void iterate(const Issue& issue) const {
    const gbio::DivideOptions converged{true};  // 0 / 0 is 0, so a solved system stays solved.
    issue(gbio::Gemv{Op::none, 1, a, p, 0, q});
    issue(gbio::Dot{p, q, pq});
    issue(gbio::Divide{gz, pq, step, converged});
    issue(gbio::Axpy{Each::per_entry(step.data()), p, x});
    issue(gbio::Axpy{Each::per_entry(step.data()), q, g});
    issue(gbio::Copy{gz, old_gz});
    issue(gbio::Divide{g, a.diagonal(), z});
    issue(gbio::Dot{g, z, gz});
    issue(gbio::Divide{gz, old_gz, step, converged});
    issue(gbio::Axpby{-1, z, Each::per_entry(step.data()), p});
  }

  Vectors vector(int index) { return {vectors.data() + index * kVectors.span(), kVectors}; }
  gbio::Span<double> number(int index) { return {numbers.data() + index * kSystems, kSystems}; }

  gbio::MatrixBatch<const double> a;
  Buffer<double> vectors, numbers;
  Vectors x = vector(0), g = vector(1), z = vector(2), p = vector(3), q = vector(4);
  // One number for each system.
  gbio::Span<double> gz = number(0), old_gz = number(1), pq = number(2), step = number(3);
};

// The first system's solution is 0, which it reaches at once.
double solution(int system, int i) { return system * (1.0 + i) / kSystems; }

void report(const char* way, const Solver& solver) {
  const std::vector<double> x = solver.vectors.to_host();
  int solved = 0;
  for (int system = 0; system < kSystems; ++system) {
    double error = 0;
    for (int i = 0; i < kOrder; ++i)
      error += std::abs(x[system * kOrder + i] - solution(system, i));
    solved += error < 1e-9 ? 1 : 0;
  }
  std::cout << way << ": " << solved << " of " << kSystems << " solved\n";
}

}  // namespace

int main() try {
  std::vector<double> matrices, sides(kVectors.span());
  for (int system = 0; system < kSystems; ++system) {
    for (int i = 0; i < kOrder; ++i) {
      for (int j = 0; j < kOrder; ++j) {
        matrices.push_back(i == j ? 5.0 + i + system : 1.0 / (1 + std::abs(i - j)));
        sides[system * kOrder + i] += matrices.back() * solution(system, j);
      }
    }
  }
  const gbio::Context ctx{gbio::Device::best()};
  const Buffer<double> a{ctx, matrices}, b{ctx, sides};
  const auto squares = gbio::MatrixLayout::packed(kOrder, kOrder, gbio::Order::row_major, kSystems);

  const Solver direct{ctx, {a, squares}};
  direct.start(ctx, {b, kVectors});
  for (int i = 0; i < kIterations; ++i) direct.iterate([&](const auto& call) { call.run(ctx); });
  report("direct", direct);

  const Solver recorded{ctx, {a, squares}};
  recorded.start(ctx, {b, kVectors});
  gbio::Graph graph{ctx};
  gbio::Graph::After last;
  recorded.iterate([&](const auto& call) { last = {graph.add(call, last)}; });
  for (int i = 0; i < kIterations; ++i) graph.launch();
  report("graph", recorded);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
