// spoa's rules for the heaviest bundle, for both back ends.
//
// They work on any `Ranked` graph. Its nodes are positive numbers, and it has
//   node_at(rank), rank_of(node) and end_rank(), for spoa's order of the nodes;
//   last_successor(node), which is the highest rank of a successor, or 0 for a sink;
//   for_each_in_edge(node, action), which calls action(tail, weight) in the order of the edges;
//   pick(node), which is the node's Pick.
#pragma once

#include <cstdint>

#include "gbio/span.hpp"

namespace gbio::detail::poa {

// The score of a node that has picked no edge, and of one that must not be picked.
constexpr std::int64_t kUnscored = -1;

// The in-edge that a node has picked, and the weight of the path that ends with it.
struct alignas(16) Pick {
  std::int64_t score;
  int tail;  // 0 for none.
};

// The heaviest in-edge. Ties go to the tail with the higher score, and then to the later edge. If
// the weight of the `heaviest` is given, the tails of lighter edges need no scores yet.
template <class Ranked>
GBIO_HOST_DEVICE Pick pick_edge(const Ranked& graph, int node, bool skips_unscored,
                                std::int64_t heaviest = -1) {
  Pick from{kUnscored, 0};
  graph.for_each_in_edge(node, [&](int tail, std::int64_t weight) {
    if (weight < heaviest) return;
    const std::int64_t score = graph.pick(tail).score;
    if ((skips_unscored && score == kUnscored) || (weight == heaviest && score < from.score))
      return;
    heaviest = weight;
    from = {score, tail};
  });
  return {from.tail == 0 ? kUnscored : heaviest + from.score, from.tail};
}

// Takes the score from every earlier node that shares a successor with `best`. Returns the highest
// rank that has lost a scored predecessor by this, or 0.
template <class Ranked>
GBIO_HOST_DEVICE int exclude_rivals(const Ranked& graph, int best) {
  const int best_rank = graph.rank_of(best);
  int horizon = 0;
  for (int rank = best_rank + 1; rank <= graph.last_successor(best); ++rank) {
    bool follows = false;
    const int node = graph.node_at(rank);
    graph.for_each_in_edge(node, [&](int tail, std::int64_t) { follows |= tail == best; });
    if (!follows) continue;
    graph.for_each_in_edge(node, [&](int rival, std::int64_t) {
      if (graph.rank_of(rival) >= best_rank || graph.pick(rival).score == kUnscored) return;
      graph.pick(rival).score = kUnscored;
      if (graph.last_successor(rival) > horizon) horizon = graph.last_successor(rival);
    });
  }
  return horizon;
}

// Branch completion: while the best node has successors, its rivals are excluded, the nodes ranked
// after it pick again, and the best of those takes its place. Returns the sink at which this ends.
//
// Where weights are 0, each round moves on by one node, so a round must not visit all later ones.
// Only the nodes up to a horizon have a predecessor whose score has changed. Those beyond it would
// pick as before, and none of them beats the score that was the best before.
template <class Ranked>
GBIO_HOST_DEVICE int complete_branch(const Ranked& graph, int best) {
  // The first round also passes over tails that never had a score, which may change any pick.
  for (int horizon = graph.end_rank(); graph.last_successor(best) != 0; horizon = 0) {
    const int excluded = exclude_rivals(graph, best);
    if (excluded > horizon) horizon = excluded;
    const std::int64_t best_before = graph.pick(best).score;
    std::int64_t best_score = kUnscored - 1;
    for (int rank = graph.rank_of(best) + 1;
         rank < graph.end_rank() && (rank <= horizon || best_score < best_before); ++rank) {
      const int node = graph.node_at(rank);
      Pick& pick = graph.pick(node);
      if (rank <= horizon) {
        const Pick again = pick_edge(graph, node, true);
        if (again.score != pick.score && graph.last_successor(node) > horizon) {
          horizon = graph.last_successor(node);
        }
        pick = again;
      }
      if (pick.score <= best_score) continue;
      best_score = pick.score;
      best = node;
    }
  }
  return best;
}

}  // namespace gbio::detail::poa
