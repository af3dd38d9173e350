// Many Kalman filters that share one model, as nodes of a graph.
#pragma once

#include <gbio/blas.hpp>
#include <gbio/buffer.hpp>
#include <gbio/factor.hpp>
#include <gbio/graph.hpp>
#include <vector>

// Each filter has a state x of n numbers with the covariance P, and measures m numbers z. The model
// is x' = F x with the noise Q, and z = H x with the noise R. Matrices are column-major.
struct KalmanFilters {
  using Numbers = gbio::Buffer<double>;
  using Nodes = gbio::Graph::After;

  std::int64_t n, m, count;
  Numbers f, h;           // One for all filters.
  Numbers x, p, q, r, z;  // One for each filter.

  Numbers old_x{x.context(), n*count}, fp{x.context(), n*n*count};
  Numbers w{x.context(), n*m*count}, s{x.context(), m*m*count}, y{x.context(), m*count};
  gbio::Buffer<std::int32_t> info{x.context(), count};  // Not 0 where S is not positive definite.

  // x = F x, and P = F P F' + Q. Returns the last nodes.
  Nodes add_prediction(gbio::Graph& graph) {
    using namespace gbio;
    const MatrixBatch model{f, MatrixLayout::packed(n, n, Order::column_major)};
    const auto kept = graph.add(Copy{x, old_x});
    const auto moved = graph.add(Gemv{Op::none, 1, model, each(old_x, n), 0, each(x, n)}, {kept});
    const auto product = graph.add(Matmul{model, each(p, n, n), each(fp, n, n)});
    const auto noise = graph.add(Copy{q, p}, {product});
    const auto spread = graph.add(
        Gemm{Op::none, Op::transpose, 1, each(fp, n, n), model, 1, each(p, n, n)}, {noise});
    return {moved, spread};
  }

  // Takes in z. With S = H P H' + R = L L' and W = P H' / L', the new state is x + W / L (z - H x),
  // and its covariance is P - W W'.
  void add_update(gbio::Graph& graph, const Nodes& after) {
    using namespace gbio;
    const MatrixBatch model{h, MatrixLayout::packed(m, n, Order::column_major)};
    const auto ps = each(p, n, n), ws = each(w, n, m), ss = each(s, m, m);
    constexpr Triangle kLower = Triangle::lower;

    const auto noise = graph.add(Copy{r, s});
    const auto cross = graph.add(Matmul{ps, model.transposed(), ws}, after);
    const auto sum = graph.add(Gemm{Op::none, Op::none, 1, model, ws, 1, ss}, {noise, cross});
    const auto factor = graph.add(Potrf{kLower, ss, info}, {sum});
    const auto gain =
        graph.add(Trsm{Side::right, kLower, Op::transpose, Diagonal::stored, 1, ss, ws}, {factor});

    const auto measured = graph.add(Copy{z, y}, after);
    const auto surprise =
        graph.add(Gemv{Op::none, -1, model, each(x, n), 1, each(y, m)}, {measured});
    const auto scaled =
        graph.add(Trsm{Side::left, kLower, Op::none, Diagonal::stored, 1, ss, each(y, m, 1)},
                  {factor, surprise});

    graph.add(Gemv{Op::none, 1, ws, each(y, m), 1, each(x, n)}, {gain, scaled});
    graph.add(Gemm{Op::none, Op::transpose, -1, ws, ws, 1, ps}, {gain});
  }

  gbio::VectorBatch<double> each(Numbers& numbers, std::int64_t length) const {
    return {numbers, gbio::VectorLayout::packed(length, count)};
  }
  gbio::MatrixBatch<double> each(Numbers& numbers, std::int64_t rows, std::int64_t cols) const {
    return {numbers, gbio::MatrixLayout::packed(rows, cols, gbio::Order::column_major, count)};
  }
};

// Filters for points that move steadily in three dimensions, and whose positions are measured with
// a variance of 1. A state has the position and then the velocity, both unknown at first.
inline KalmanFilters trackers(const gbio::Context& ctx, std::int64_t count) {
  constexpr int kStates = 6, kAxes = 3;
  const auto diagonal = [](int rows, int cols, double value, std::int64_t copies) {
    std::vector<double> matrices(rows * cols * copies);
    for (std::int64_t e = 0; e < copies; ++e) {
      for (int i = 0; i < rows; ++i) matrices[(e * cols + i) * rows + i] = value;
    }
    return matrices;
  };
  std::vector<double> motion = diagonal(kStates, kStates, 1, 1);
  for (int axis = 0; axis < kAxes; ++axis) motion[(kAxes + axis) * kStates + axis] = 1;
  return {kStates,
          kAxes,
          count,
          {ctx, motion},
          {ctx, diagonal(kAxes, kStates, 1, 1)},
          {ctx, std::vector<double>(kStates * count)},
          {ctx, diagonal(kStates, kStates, 1000, count)},
          {ctx, diagonal(kStates, kStates, 1e-4, count)},
          {ctx, diagonal(kAxes, kAxes, 1, count)},
          {ctx, kAxes * count}};
}
