// Comparisons that the POA tests share.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "gbio/poa.hpp"
#include "tests/poa/spoa_reference.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {

// A count that the environment variable `name` may replace.
inline int count_from_environment(const char* name, int usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : usual;
}

inline std::string describe(const PoaOptions& options) {
  const PoaScores& scores = options.scores;
  std::ostringstream text;
  text << "mode " << static_cast<int>(options.mode) << ", scores " << scores.match << ' '
       << scores.mismatch << ' ' << scores.gap;
  for (const auto& score : {scores.extend, scores.gap2, scores.extend2}) {
    if (score) text << ' ' << *score;
  }
  text << ", plain " << options.plain << ", either strand " << options.either_strand;
  return text.str();
}

// `Expected` is a PoaResult or a SpoaResult.
template <class Expected>
void expect_same_consensus(const PoaResult& result, const Expected& expected) {
  EXPECT_EQ(result.status, PoaStatus::ok);
  EXPECT_EQ(result.consensus, expected.consensus);
  EXPECT_EQ(result.coverage, expected.coverage);
  EXPECT_EQ(result.sequences_used, expected.sequences_used);
  EXPECT_EQ(result.cells, expected.cells);
}

// Stops at the first window that differs.
inline void expect_same_as_spoa(const Context& ctx, const std::vector<PoaWindow>& windows,
                                const PoaOptions& options) {
  const std::vector<PoaResult> results = poa_consensus(ctx, windows, options);
  ASSERT_EQ(results.size(), windows.size());
  SpoaReference spoa(options);
  for (std::size_t i = 0; i < windows.size() && !testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE("window " + std::to_string(i) + ", " + describe(options));
    const SpoaResult expected = spoa.solve(windows[i]);
    expect_same_consensus(results[i], expected);
    ASSERT_EQ(results[i].graph != nullptr, options.graph);
    if (options.graph) {
      EXPECT_EQ(poa_msa(*results[i].graph, true), expected.msa);
    }
  }
}

// Stops at the first window that differs.
inline void expect_same_results(const std::vector<PoaResult>& results,
                                const std::vector<PoaResult>& expected, const PoaOptions& options) {
  for (std::size_t i = 0; i < expected.size() && !testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE("window " + std::to_string(i) + ", " + describe(options));
    expect_same_consensus(results.at(i), expected[i]);
    EXPECT_EQ(results[i].graph != nullptr, options.graph);
    if (!results[i].graph || !expected[i].graph) continue;
    // The rest of a graph follows from these.
    const PoaGraph& graph = *results[i].graph;
    const PoaGraph& wanted = *expected[i].graph;
    EXPECT_EQ(graph.columns, wanted.columns);
    EXPECT_EQ(graph.consensus, wanted.consensus);
    for (std::size_t path = 0; path < wanted.paths.size(); ++path) {
      EXPECT_EQ(graph.paths.at(path).nodes, wanted.paths[path].nodes) << "path " << path;
      EXPECT_EQ(graph.paths[path].reversed, wanted.paths[path].reversed) << "path " << path;
    }
  }
}

// Adds the routes that `ctx` took to `routes`.
inline void expect_same_as_cpu(const Context& ctx, const std::vector<PoaWindow>& windows,
                               const PoaOptions& options, PoaCounts& routes) {
  const std::vector<PoaResult> results = poa_consensus(ctx, windows, options);
  expect_same_results(results, poa_consensus(Context{Device::cpu()}, windows, options), options);
  routes.add(results);
}

// Agreement means little for a window that the CPU computed both times.
inline void expect_mostly_on_gpu(const PoaCounts& routes) {
  std::cout << "routes: " << routes.gpu << " GPU, " << routes.gpu_retry << " GPU again, "
            << routes.cpu << " CPU\n";
  EXPECT_GT(routes.gpu + routes.gpu_retry, 3 * routes.cpu);
}

}  // namespace gbio::test
