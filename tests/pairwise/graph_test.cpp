#include "gbio/graph.hpp"

#include "tests/pairwise/references.hpp"

namespace gbio::test {
namespace {

using PairwiseGraph = BackendTest;
GBIO_TEST_ON_ALL_BACKENDS(PairwiseGraph);

// The node holds its own matrix, and reads the lengths only when it runs.
TEST_P(PairwiseGraph, ANodeFollowsItsRangesAndCanBeUpdated) {
  TextPairs pairs = random_pairs(9, 300, 200);
  PackedPairs packed{pairs};
  DeviceCall call{ctx(), packed};
  AlignOptions options{.mode = AlignMode::local};
  Graph graph{ctx()};
  const auto node = graph.add(call.routine(options));
  for (int round = 0; round < 3; ++round) {
    std::vector<std::string> lines;
    for (const TextPair& pair : pairs) lines.push_back(by_the_rules(pair, options));
    graph.launch();
    expect_lines(pairs, lines_of(call.results()), lines);

    for (std::size_t at = 0; at < pairs.size(); ++at) {
      pairs[at].query.resize(packed.query_ranges[at].length /= 2);
    }
    ctx().copy_bytes(call.queries.data(), packed.query_ranges.data(), call.queries.bytes());
    if (round == 1) {
      options.matrix = ScoreMatrix::named("EDNAFULL");
      graph.update(node, call.routine(options));
    }
  }
}

}  // namespace
}  // namespace gbio::test
