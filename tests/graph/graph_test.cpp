// What a Graph does on every back end.
#include "gbio/graph.hpp"

#include <gmock/gmock.h>

#include "gbio/buffer.hpp"
#include "host/graph/topology.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Bytes = std::vector<unsigned char>;

// Braces do not turn one kind of node into another.
template <class From>
constexpr bool kMakesMatmulNode = requires(From from) {
  Node<Matmul>{from};
};
static_assert(kMakesMatmulNode<Node<Matmul>> && !kMakesMatmulNode<Node<Transpose>> &&
              !kMakesMatmulNode<AnyNode>);

class Graphs : public BackendTest {
 protected:
  int once_on_gpu() const { return on_gpu() ? 1 : 0; }
};
GBIO_TEST_ON_ALL_BACKENDS(Graphs);

TEST_P(Graphs, NodesRunInDependencyOrderWhateverTheOrderOfAdding) {
  Buffer<unsigned char> bytes{ctx(), Bytes(4)};
  unsigned char* const b = bytes.data();
  Graph graph{ctx()};
  const auto last = graph.copy(b + 2, b, 2);
  const auto first = graph.memset(b, 5, 4);
  const auto left = graph.memset(b, 6, 1, {first, first});
  const auto right = graph.memset(b + 1, 7, 1, {first});
  for (const AnyNode& node : {left, right, right}) graph.precede(node, last);
  EXPECT_THAT(bytes.to_host(), Each(0));
  graph.launch();
  EXPECT_THAT(bytes.to_host(), ElementsAre(6, 7, 6, 7));

  EXPECT_THAT(message_of([&] { graph.precede(last, first); }), HasSubstr("cycle"));
  EXPECT_THAT(message_of([&] { graph.precede(left, left); }), HasSubstr("cycle"));
  graph.launch();
  EXPECT_EQ(graph.instantiations(), once_on_gpu());

  graph.memset(b, 9, 1, {last});
  graph.launch();
  EXPECT_THAT(bytes.to_host(), ElementsAre(9, 7, 6, 7));
}

TEST_P(Graphs, CopiesAndMemsetsTakeNewRangesAndMayBeEmpty) {
  Buffer<unsigned char> device{ctx(), Bytes(6)};
  Buffer<unsigned char> pinned{ctx(), Bytes(6), Memory::pinned};
  Bytes pageable(6);
  Graph graph{ctx()};
  const auto set = graph.memset(nullptr, 0, 0);
  const auto copy = graph.copy(pinned.data(), device.data(), 6, {set});
  graph.launch();
  graph.update_memset(set, device.data(), 3, 2);
  graph.launch();
  EXPECT_THAT(pinned.to_host(), ElementsAre(3, 3, 0, 0, 0, 0));

  const std::int64_t instantiations = graph.instantiations();
  graph.update_memset(set, device.data() + 4, 4, 2);
  graph.update_copy(copy, pinned.data() + 1, device.data() + 3, 3);
  graph.launch();
  EXPECT_THAT(pinned.to_host(), ElementsAre(3, 0, 4, 4, 0, 0));
  EXPECT_EQ(graph.instantiations(), instantiations);

  graph.update_memset(set, device.data(), 9, 0);
  graph.update_copy(copy, pageable.data(), device.data(), 6);
  graph.launch();
  ctx().synchronize();
  EXPECT_THAT(pageable, ElementsAre(3, 3, 0, 0, 4, 4));
}

TEST_P(Graphs, RefusalsNameTheirCauseAndChangeNothing) {
  Buffer<unsigned char> bytes{ctx(), Bytes{1, 2, 3, 4}};
  unsigned char* const b = bytes.data();
  Graph graph{ctx()};
  const auto copy = graph.copy(b, b + 2, 2);
  const auto stale = Graph{ctx()}.copy(b, b + 2, 2);
  const std::string before = graph.dot();
  graph.instantiate();
  EXPECT_THAT(message_of([&] { graph.update_copy(copy, b, b + 1, 2); }), HasSubstr("overlap"));
  EXPECT_THAT(message_of([&] { graph.update_copy(copy, b, nullptr, 1); }),
              HasSubstr("from is null"));
  EXPECT_THAT(message_of([&] { graph.update_copy(stale, b, b + 1, 1); }),
              HasSubstr("another graph"));
  EXPECT_THAT(message_of([&] { graph.update_copy({}, b, b + 1, 1); }), HasSubstr("no graph"));
  EXPECT_THAT(message_of([&] { graph.memset(b, 0, 4, {stale}); }), HasSubstr("another graph"));
  EXPECT_THAT(message_of([&] { graph.memset(nullptr, 0, 4); }), HasSubstr("to is null"));
  EXPECT_EQ(graph.dot(), before);

  Graph moved = std::move(graph);
  moved.launch();
  EXPECT_THAT(bytes.to_host(), ElementsAre(3, 4, 3, 4));
  EXPECT_EQ(moved.instantiations(), once_on_gpu());
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_THAT(message_of([&] { graph.launch(); }), HasSubstr("moved from"));
}

TEST_P(Graphs, AnEmptyGraphLaunches) {
  Graph graph{ctx()};
  graph.launch();
  ctx().synchronize();
  EXPECT_EQ(graph.dot(), "digraph gbio {\n  node [shape=box];\n}\n");
  EXPECT_EQ(graph.native() != nullptr, on_gpu());
}

TEST(CpuGraphs, RefuseWhatOnlyCudaHas) {
  Graph graph{Context{Device::cpu()}};
  EXPECT_THAT(message_of([&] {
                graph.kernel(
                    +[](int) {}, {}, 1);
              }),
              HasSubstr("CPU"));
  EXPECT_THAT(message_of([&] { graph.attach(nullptr); }), HasSubstr("CPU"));
}

TEST(Dot, LabelsStayText) {
  detail::Topology topology;
  topology.add_node({});
  topology.add_node({0});
  EXPECT_EQ(topology.dot({"a\"]; x [\\N", "b\n&lt;"}), R"(digraph gbio {
  node [shape=box];
  n0 [label="a\"]; x [\\N"];
  n0 -> n1;
  n1 [label="b\n&amp;lt;"];
}
)");
}

}  // namespace
}  // namespace gbio::test
