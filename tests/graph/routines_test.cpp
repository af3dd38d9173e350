// gbio's own routines as nodes.
#include <gmock/gmock.h>

#include <array>
#include <numeric>

#include "gbio/blas.hpp"
#include "gbio/buffer.hpp"
#include "gbio/graph.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
MatrixBatch<T> as(Buffer<T>& memory, int rows, int cols, int count = 1) {
  return {memory, MatrixLayout::packed(rows, cols, Order::row_major, count)};
}

class RoutineNodes : public BackendTest {
 protected:
  Buffer<float> floats(const std::vector<float>& values) const { return {ctx(), values}; }
  void expect_one_instantiation(const Graph& graph) const {
    EXPECT_EQ(graph.instantiations(), on_gpu() ? 1 : 0);
  }

  // Makes the nodes compute a * b^T by way of a transposed copy of b, on small integers.
  template <class T>
  void expect_product(Graph& graph, Node<Transpose> flip, Node<Matmul> product,
                      std::array<int, 4> size) const {
    const auto [m, n, k, count] = size;
    const auto a_at = [](int i) { return i % 7 - 3; };
    const auto b_at = [](int i) { return i % 5 - 2; };
    std::vector<T> a_values(count * m * k), b_values(count * n * k);
    for (int i = 0; i < count * m * k; ++i) a_values[i] = T(static_cast<float>(a_at(i)));
    for (int i = 0; i < count * n * k; ++i) b_values[i] = T(static_cast<float>(b_at(i)));
    Buffer<T> a{ctx(), a_values}, b{ctx(), b_values}, bt{ctx(), b.size()}, c{ctx(), count * m * n};
    ctx().fill_bytes(bt.data(), 0xFF, bt.bytes());
    ctx().fill_bytes(c.data(), 0xFF, c.bytes());
    graph.update_transpose(flip, as(b, n, k, count), as(bt, k, n, count));
    graph.update_matmul(product, as(a, m, k, count), as(bt, k, n, count), as(c, m, n, count));
    graph.launch();
    const std::vector<T> results = c.to_host();
    for (int at = 0; at < count * m * n; ++at) {
      const int a_row = at / n, b_row = a_row / m * n + at % n;
      int sum = 0;
      for (int i = 0; i < k; ++i) sum += a_at(a_row * k + i) * b_at(b_row * k + i);
      ASSERT_EQ(static_cast<float>(results[at]), sum) << m << 'x' << n << 'x' << k << " at " << at;
    }
  }
};
GBIO_TEST_ON_ALL_BACKENDS(RoutineNodes);

TEST_P(RoutineNodes, TakeAnyShapeAndTypeWithoutANewInstantiation) {
  Buffer<float> none{ctx(), 0};
  Graph graph{ctx()};
  const auto product = graph.matmul(as(none, 0, 0), as(none, 0, 0), as(none, 0, 0));
  const auto flip = graph.transpose(as(none, 0, 3), as(none, 3, 0));
  graph.precede(flip, product);
  // Between them they reach every kernel of both routines.
  for (const std::array<int, 4> size : {std::array{13, 17, 5, 3},
                                        {256, 256, 128, 1},
                                        {0, 4, 4, 2},
                                        {2, 2, 2, 70000},
                                        {3, 3, 0, 1},
                                        {32, 32, 32, 5},
                                        {2, 5000, 4, 1},
                                        {4, 4, 4, 0},
                                        {129, 131, 67, 2}}) {
    expect_product<float>(graph, flip, product, size);
    expect_product<half>(graph, flip, product, size);
    expect_product<double>(graph, flip, product, size);
  }
  expect_one_instantiation(graph);
}

TEST_P(RoutineNodes, GrowForALongSumUnlessTheirCudaGraphWasHandedOut) {
  Buffer<float> none{ctx(), 0};
  for (const bool is_handed_out : {false, true}) {
    Graph graph{ctx()};
    const auto flip = graph.transpose(as(none, 0, 3), as(none, 3, 0));
    const auto product = graph.matmul(as(none, 0, 0), as(none, 0, 0), as(none, 0, 0), {flip});
    if (is_handed_out) graph.native();
    for (const int k : {4, 50'000, 4, 70'000})
      expect_product<double>(graph, flip, product, {3, 5, k, 2});
    EXPECT_EQ(graph.instantiations(), !on_gpu() ? 0 : is_handed_out ? 1 : 2);
  }
}

// After taskflow#742.
TEST_P(RoutineNodes, AGraphCanBeUpdatedAfterItHasLeftItsScope) {
  std::vector<float> values(20);
  std::iota(values.begin(), values.end(), 0.0F);
  Buffer<float> a = floats(values), b = floats(values);
  auto [graph, node] = [&] {
    Graph inner{ctx()};
    const auto added = inner.transpose(as(a, 2, 3), as(b, 3, 2));
    inner.instantiate();
    return std::pair{std::move(inner), added};
  }();
  graph.update_transpose(node, as(a, 5, 4), as(b, 4, 5));
  graph.launch();
  EXPECT_EQ(b.to_host(), (std::vector<float>{0, 4, 8,  12, 16, 1, 5, 9,  13, 17,  //
                                             2, 6, 10, 14, 18, 3, 7, 11, 15, 19}));
  expect_one_instantiation(graph);
}

TEST_P(RoutineNodes, ARejectedUpdateLeavesThePreviousProblem) {
  Buffer<float> a = floats({1, 2, 3, 4}), c = floats({0, 0, 0, 0});
  Graph graph{ctx()};
  const auto node = graph.matmul(as(a, 2, 2), as(a, 2, 2), as(c, 2, 2));
  graph.instantiate();
  EXPECT_THAT(message_of([&] { graph.update_matmul(node, as(a, 2, 1), as(a, 2, 2), as(c, 2, 2)); }),
              HasSubstr("b.rows"));
  EXPECT_THAT(message_of([&] { graph.update_matmul(node, as(a, 2, 2), as(c, 2, 2), as(c, 2, 2)); }),
              HasSubstr("matmul"));
  EXPECT_THAT(message_of([&] { graph.transpose(as(a, 2, 2), as(c, 4, 1)); }),
              HasSubstr("transpose"));
  graph.launch();
  EXPECT_THAT(c.to_host(), ElementsAre(7, 10, 15, 22));
  expect_one_instantiation(graph);
}

TEST_P(RoutineNodes, HostScalarsAreFixedAndThoseInMemoryAreReadAtEachLaunch) {
  Buffer<float> a = floats({3}), c = floats({1}), beta = floats({2});
  const auto call = [&](float alpha) {
    return Gemm{Op::none,    Op::none,    alpha,
                as(a, 1, 1), as(a, 1, 1), Scalar<float>::shared(beta.data()),
                as(c, 1, 1)};
  };
  Graph graph{ctx()};
  const auto node = graph.add(call(1));
  graph.launch();
  EXPECT_THAT(c.to_host(), ElementsAre(11));
  ctx().copy_bytes(beta.data(), a.data(), sizeof(float));
  graph.launch();
  EXPECT_THAT(c.to_host(), ElementsAre(42));
  graph.update(node, call(-10));
  graph.launch();
  EXPECT_THAT(c.to_host(), ElementsAre(36));
}

// A long sum takes two passes and scratch memory, and a short one neither.
TEST_P(RoutineNodes, ASumChangesItsLengthInPlace) {
  Buffer<float> x = floats(std::vector<float>(1 << 22, 1)), sum = floats({-1});
  const auto call = [&](int n) {
    return Asum{VectorBatch{x.data(), VectorLayout::packed(n)}, sum};
  };
  Graph graph{ctx()};
  const auto node = graph.add(call(3));
  graph.add(Scal{2, sum}, {node});
  for (const int n : {3, 1 << 22, 0, 100000, 33}) {
    graph.update(node, call(n));
    graph.launch();
    EXPECT_THAT(sum.to_host(), ElementsAre(2 * n));
  }
  expect_one_instantiation(graph);
}

TEST_P(RoutineNodes, ASolveFollowsItsProduct) {
  Buffer<float> l = floats({2, 0, 1, 4}), c = floats({0, 0, 0, 0});
  const auto solve = [&](int n) {
    return Trsm{Side::left, Triangle::lower, Op::none,   Diagonal::stored,
                1,          as(l, n, n),     as(c, n, n)};
  };
  Graph graph{ctx()};
  const auto product = graph.add(Syrk{Triangle::lower, Op::none, 1, as(l, 2, 2), 0, as(c, 2, 2)});
  const auto node = graph.add(solve(0), {product});
  graph.launch();
  EXPECT_THAT(c.to_host(), ElementsAre(4, 0, 2, 17));
  graph.update(node, solve(2));
  graph.launch();
  EXPECT_THAT(c.to_host(), ElementsAre(2, 0, 0, 4.25));
  expect_one_instantiation(graph);
}

}  // namespace
}  // namespace gbio::test
