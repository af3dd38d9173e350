// spoa's order of the nodes. Any topological order gives the same scores, so this one is worked
// out only where it breaks a tie.
#pragma once

#include "kernels/poa/graph.cuh"

namespace gbio::detail::poa {

// A depth-first search by one lane.
class Ranker {
 public:
  GBIO_DEVICE Ranker(const Team& team, const Graph& graph, int first_row)
      : graph_(team, graph.half),
        facts_(team.mine(&Scratch::facts)),
        visits_(team.mine(&Scratch::visits)),
        stack_(team.mine(&Scratch::stack)),
        first_row_(first_row) {}

  // A node waits for the rest of its column and then for its predecessors, each from the last to
  // the first. The node that was reached first in a column ranks all of it.
  GBIO_DEVICE void visit(int root) {
    int size = 0;
    stack_[size++] = root;
#pragma unroll 1
    while (size > 0) {
      const int row = stack_[size - 1];
      const Visit own = visits_[row];
      if (own.state == Visit::kWaiting) {
        visits_[row].state = Visit::kOpen;
        graph_.for_each_tail(row, [&](int tail) {
          if (tail >= first_row_ && visits_[tail].state == Visit::kWaiting) stack_[size++] = tail;
        });
        if (own.follower) continue;
        size += for_each_aligned(row, [&](int other, int place) {
          visits_[other].follower = true;
          stack_[size + place] = other;
        });
        continue;
      }
      --size;
      visits_[row].state = Visit::kFinished;
      if (own.state == Visit::kFinished || own.follower) continue;
      visits_[row].rank = next_rank_++;
      next_rank_ += for_each_aligned(
          row, [&](int other, int place) { visits_[other].rank = next_rank_ + place; });
    }
  }

 private:
  // Calls action(other, its place in the row's aligned list), and returns the list's length. A new
  // node's list is its partner's at that time, then the partner, then the nodes that came later.
  template <class Action>
  GBIO_DEVICE int for_each_aligned(int row, const Action& action) const {
    const int begin = graph_.column_begin(row);
    int end = graph_.column_end(row);
    const int count = end - begin - 1;
#pragma unroll 1
    for (int place = count;;) {
#pragma unroll 1
      while (--end > row) action(end, --place);
      if (row == begin) return count;
      row = begin + static_cast<int>(facts_[graph_.nodes[row].id()].partner);
      action(row, --place);
    }
  }

  GraphView graph_;
  const NodeFacts* facts_;
  Visit* visits_;
  int* stack_;
  int first_row_;
  int next_rank_ = 0;
};

// Sets Visit::rank for the whole columns in rows `first` to `last`. A search from an earlier row
// never reaches them, so leaving those out does not change their order.
template <class IsPresent>
GBIO_DEVICE void rank_rows(const Team& team, const Graph& graph, int first, int last,
                           const IsPresent& is_present) {
  const GraphView view(team, graph.half);
  const Bitmap ids(team, 0);
  int* row_of_id = team.mine(&Scratch::row_map);
  ids.clear(graph.rows);
  warp::sync();
#pragma unroll 1
  for (int row = first + warp::lane(); row <= last; row += kLanes) {
    const bool present = is_present(row);
    team.mine(&Scratch::visits)[row] = {0, present ? Visit::kWaiting : Visit::kFinished, false};
    if (!present) continue;
    row_of_id[view.nodes[row].id()] = row;
    ids.insert(view.nodes[row].id());
  }
  warp::sync();
  if (warp::lane() == 0) {
    Ranker ranker(team, graph, first);
#pragma unroll 1
    for (int chunk = 0; chunk < graph.rows; chunk += kLanes) {
#pragma unroll 1
      for (unsigned bits = ids.words[chunk / kLanes]; bits != 0; bits &= bits - 1) {
        ranker.visit(row_of_id[chunk + warp::first_lane(bits)]);
      }
    }
  }
  warp::sync();
}

// Of the lanes' candidates, the row with the lowest rank.
struct LowestRank {
  int rank = INT32_MAX;
  int row = 0;

  GBIO_DEVICE void offer(const Team& team, int candidate) {
    const int candidate_rank = team.mine(&Scratch::visits)[candidate].rank;
    if (candidate_rank < rank) *this = {candidate_rank, candidate};
  }
  GBIO_DEVICE int winner() const {
    return warp::from(row, warp::first_lane(warp::ballot(rank == warp::minimum(rank))));
  }
};

}  // namespace gbio::detail::poa
