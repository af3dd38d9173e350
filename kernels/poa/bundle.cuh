// The heaviest bundle: the path through the graph that becomes the consensus.
#pragma once

#include "kernels/poa/ranks.cuh"

namespace gbio::detail::poa {

struct Path {
  const int* rows;
  int length;
};

// The graph as completion.hpp takes it. Its nodes are rows. The members about ranks can be used
// once `rank` has run.
class RankedGraph {
 public:
  GBIO_DEVICE RankedGraph(const Team& team, const Graph& graph)
      : team_(team), graph_(graph), view_(team, graph.half), picks_(team.mine(&Scratch::picks)) {}

  GBIO_DEVICE void rank() const {
    rank_rows(team_, graph_, 1, graph_.rows, [](int /*row*/) { return true; });
    for_each_index(1, graph_.rows + 1, [&](int row) {
      rows_by_rank()[rank_of(row)] = row;
      last_successors()[row] = 0;
    });
    warp::sync();
    for_each_index(1, graph_.rows + 1, [&](int row) {
      view_.for_each_tail(row,
                          [&](int tail) { atomicMax(last_successors() + tail, rank_of(row)); });
    });
    warp::sync();
  }

  GBIO_DEVICE int node_at(int rank) const { return rows_by_rank()[rank]; }
  GBIO_DEVICE int rank_of(int row) const { return team_.mine(&Scratch::visits)[row].rank; }
  GBIO_DEVICE int end_rank() const { return graph_.rows; }
  GBIO_DEVICE int last_successor(int row) const { return last_successors()[row]; }
  GBIO_DEVICE Pick& pick(int row) const { return picks_[row]; }

  template <class Action>
  GBIO_DEVICE void for_each_in_edge(int row, const Action& action) const {
    const int end = view_.first_edge(row + 1);
#pragma unroll 1
    for (int at = view_.first_edge(row); at < end; ++at) {
      const Edge edge = view_.edges[at];
      action(edge.tail(), edge.weight());
    }
  }

 private:
  // Both arrays are idle between the last layer and the next window.
  GBIO_DEVICE int* rows_by_rank() const { return team_.mine(&Scratch::row_map); }
  GBIO_DEVICE int* last_successors() const { return team_.mine(&Scratch::end_rows); }

  const Team& team_;
  const Graph& graph_;
  GraphView view_;
  Pick* picks_;
};

class Bundle {
 public:
  GBIO_DEVICE Bundle(const Team& team, const Graph& graph)
      : team_(team), graph_(graph), ranked_(team, graph) {}

  // Ranks are needed only if several nodes have the best score, or the best node is no sink.
  GBIO_DEVICE Path find() const {
    pick_edges();
    const Best best = best_score();
    int last = best.only_row;
    if (last == 0 || has_successor(last)) {
      ranked_.rank();
      LowestRank lowest;
      for_each_index(1, graph_.rows + 1, [&](int row) {
        if (ranked_.pick(row).score == best.score) lowest.offer(team_, row);
      });
      last = lowest.winner();
      warp::sync();
      if (warp::lane() == 0) last = complete_branch(ranked_, last);
      warp::sync();
      last = warp::from(last, 0);
    }
    return path_to(last);
  }

 private:
  struct Heaviest {
    int weight;
    int tail;
    bool is_alone;
    unsigned needs;  // The rows of the chunk whose scores decide the pick.
  };

  struct Best {
    std::int64_t score;
    int only_row;  // 0 if several have the score.
  };

  // Most picks need no scores, since one edge is the heaviest.
  GBIO_DEVICE Heaviest heaviest_edge(int row, int chunk) const {
    Heaviest heaviest{-1, 0, false, 0};
    ranked_.for_each_in_edge(row, [&](int tail, int weight) {
      const unsigned needs = tail < chunk ? 0 : 1U << (tail - chunk);
      if (weight > heaviest.weight) {
        heaviest = {weight, tail, true, needs};
      } else if (weight == heaviest.weight) {
        heaviest.is_alone = false;
        heaviest.needs |= needs;
      }
    });
    return heaviest;
  }

  GBIO_DEVICE void pick_edges() const {
#pragma unroll 1
    for (int chunk = 0; chunk <= graph_.rows; chunk += kLanes) {
      const int row = chunk + warp::lane();
      const bool is_node = row >= 1 && row <= graph_.rows;
      const Heaviest edge = is_node ? heaviest_edge(row, chunk) : Heaviest{};
      if (warp::any(is_node && !edge.is_alone)) {
        pick_in_rounds(chunk, edge, is_node);
      } else {
        pick_at_once(chunk, edge, is_node);
      }
    }
  }

  // Each step doubles the part of its path within the chunk that a row has added up.
  GBIO_DEVICE void pick_at_once(int chunk, const Heaviest& edge, bool is_node) const {
    int link = is_node ? edge.tail - chunk : -1;
    std::int64_t score = edge.weight;
    if (is_node && link < 0) score += ranked_.pick(edge.tail).score;
#pragma unroll 1
    while (warp::any(link >= 0)) {
      const std::int64_t before = warp::from(score, max(link, 0));
      const int further = warp::from(link, max(link, 0));
      if (link >= 0) score += before;
      if (link >= 0) link = further;
    }
    if (is_node) ranked_.pick(chunk + warp::lane()) = {score, edge.tail};
    warp::sync();
  }

  // In each round, the rows whose predecessors are all done pick their edge.
  GBIO_DEVICE void pick_in_rounds(int chunk, const Heaviest& edge, bool waiting) const {
    const int row = chunk + warp::lane();
    const bool in_chunk = edge.tail >= chunk;
    Pick pick{edge.is_alone && !in_chunk ? ranked_.pick(edge.tail).score : 0, edge.tail};
#pragma unroll 1
    for (unsigned open = warp::ballot(waiting); open != 0; open = warp::ballot(waiting)) {
      const std::int64_t score =
          warp::from(pick.score, in_chunk ? edge.tail - chunk : warp::lane());
      if (waiting && (edge.needs & open) == 0) {
        pick = edge.is_alone ? Pick{score + edge.weight, edge.tail}
                             : pick_edge(ranked_, row, false, edge.weight);
        ranked_.pick(row) = pick;
        waiting = false;
      }
      warp::sync();
    }
  }

  GBIO_DEVICE Best best_score() const {
    std::int64_t own = kUnscored - 1;
    int own_row = 0;
    int ties = 0;
    for_each_index(1, graph_.rows + 1, [&](int row) {
      const std::int64_t score = ranked_.pick(row).score;
      ties = score > own ? 1 : ties + (score == own ? 1 : 0);
      if (score > own) own_row = row;
      if (score > own) own = score;
    });
    const std::int64_t best =
        warp::reduce(own, [](std::int64_t a, std::int64_t b) { return a > b ? a : b; });
    const bool is_alone = warp::sum(own == best ? ties : 0) == 1;
    return {best, warp::maximum(is_alone && own == best ? own_row : 0)};
  }

  GBIO_DEVICE bool has_successor(int row) const {
    bool follows = false;
    for_each_index(row + 1, graph_.rows + 1, [&](int later) {
      ranked_.for_each_in_edge(later, [&](int tail, int /*weight*/) { follows |= tail == row; });
    });
    return warp::any(follows);
  }

  // Follows the picks through one chunk at a time, in registers.
  GBIO_DEVICE Path path_to(int row) const {
    int* const rows = team_.mine(&Scratch::stack);
    int begin = graph_.rows;
#pragma unroll 1
    while (row != 0) {
      const int chunk = row & -kLanes;
      const int tail = ranked_.pick(min(max(chunk + warp::lane(), 1), row)).tail;
      unsigned on_path = 0;
#pragma unroll 1
      for (; row != 0 && row >= chunk; row = warp::from(tail, row - chunk)) {
        on_path |= 1U << (row - chunk);
      }
      begin -= __popc(on_path);
      if (on_path >> warp::lane() & 1)
        rows[begin + warp::count_below(on_path)] = chunk + warp::lane();
    }
    warp::sync();
    return {rows + begin, graph_.rows - begin};
  }

  const Team& team_;
  const Graph& graph_;
  RankedGraph ranked_;
};

}  // namespace gbio::detail::poa
