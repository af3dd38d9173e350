// The heaviest bundle: the path through the graph that becomes the consensus.
#pragma once

#include "kernels/poa/ranks.cuh"

namespace gbio::detail::poa {

struct Path {
  const int* rows;
  int length;
};

class Bundle {
  // The score of a node that has picked no edge, and of one that must not be picked.
  static constexpr std::int64_t kUnscored = -1;

 public:
  GBIO_DEVICE Bundle(const Team& team, const Graph& graph)
      : team_(team), graph_(graph), view_(team, graph.half), picks_(team.mine(&Scratch::picks)) {}

  // While the best node has successors, the nodes ranked after it pick again, with it as the only
  // way into its successors. They would pick as before if no rival had a score to lose.
  GBIO_DEVICE Path find() {
    int best = 0;
#pragma unroll 1
    for (bool picks_change = true;;) {
      if (picks_change) pick_edges();
      best = best_row();
      const Rivals rivals = exclude_rivals(best);
      if (!rivals.has_successor) return path_to(best);
      picks_change = rivals.had_score || after_rank_ < 0;
      ensure_ranks();
      after_rank_ = team_.mine(&Scratch::visits)[best].rank;
#pragma unroll 1
      while (!warp::any(takes_part(first_chunk_ + warp::lane()))) first_chunk_ += kLanes;
    }
  }

 private:
  struct Heaviest {
    int weight;
    int tail;
    bool is_alone;
    unsigned needs;  // The rows of the chunk whose scores decide the pick.
  };

  struct Rivals {
    bool has_successor;
    bool had_score;
  };

  GBIO_DEVICE bool takes_part(int row) const {
    if (row < 1 || row > graph_.rows) return false;
    return after_rank_ < 0 || team_.mine(&Scratch::visits)[row].rank > after_rank_;
  }

  GBIO_DEVICE void ensure_ranks() {
    if (!ranked_) rank_rows(team_, graph_, 1, graph_.rows, [](int /*row*/) { return true; });
    ranked_ = true;
  }

  GBIO_DEVICE Pick pick_edge(int row) const {
    int weight = -1;
    Pick from{kUnscored, 0};
    const int end = view_.first_edge(row + 1);
#pragma unroll 1
    for (int at = view_.first_edge(row); at < end; ++at) {
      const Edge edge = view_.edges[at];
      if (edge.weight() < weight) continue;
      const std::int64_t score = picks_[edge.tail()].score;
      if (after_rank_ >= 0 && score == kUnscored) continue;
      if (edge.weight() == weight && score < from.score) continue;
      weight = edge.weight();
      from = {score, edge.tail()};
    }
    return {from.tail == 0 ? kUnscored : weight + from.score, from.tail};
  }

  // Most picks need no scores, since one edge is the heaviest.
  GBIO_DEVICE Heaviest heaviest_edge(int row, int chunk) const {
    Heaviest heaviest{-1, 0, false, 0};
    const int end = view_.first_edge(row + 1);
#pragma unroll 1
    for (int at = view_.first_edge(row); at < end; ++at) {
      const Edge edge = view_.edges[at];
      const unsigned needs = edge.tail() < chunk ? 0 : 1U << (edge.tail() - chunk);
      if (edge.weight() > heaviest.weight && after_rank_ < 0) {
        heaviest = {edge.weight(), edge.tail(), true, needs};
      } else if (edge.weight() >= heaviest.weight) {
        heaviest.is_alone = false;
        heaviest.needs |= needs;
      }
    }
    return heaviest;
  }

  // In each round, the rows of a chunk whose predecessors are all done pick their edge.
  GBIO_DEVICE void pick_edges() const {
#pragma unroll 1
    for (int chunk = first_chunk_; chunk <= graph_.rows; chunk += kLanes) {
      const int row = chunk + warp::lane();
      bool waiting = takes_part(row);
      const Heaviest edge = waiting ? heaviest_edge(row, chunk) : Heaviest{};
      const bool in_chunk = edge.tail >= chunk;
      Pick pick{edge.is_alone && !in_chunk ? picks_[edge.tail].score : 0, edge.tail};
#pragma unroll 1
      for (unsigned open = warp::ballot(waiting); open != 0; open = warp::ballot(waiting)) {
        const std::int64_t score =
            warp::from(pick.score, in_chunk ? edge.tail - chunk : warp::lane());
        if (waiting && (edge.needs & open) == 0) {
          pick = edge.is_alone ? Pick{score + edge.weight, edge.tail} : pick_edge(row);
          picks_[row] = pick;
          waiting = false;
        }
        warp::sync();
      }
    }
  }

  template <class Action>
  GBIO_DEVICE void for_each_score(const Action& action) const {
#pragma unroll 1
    for (int row = first_chunk_ + warp::lane(); row <= graph_.rows; row += kLanes) {
      if (takes_part(row)) action(row, picks_[row].score);
    }
  }

  GBIO_DEVICE int best_row() {
    std::int64_t own = kUnscored - 1;
    int own_row = 0;
    int ties = 0;
    for_each_score([&](int row, std::int64_t score) {
      ties = score > own ? 1 : ties + (score == own ? 1 : 0);
      if (score > own) own_row = row;
      if (score > own) own = score;
    });
    const std::int64_t best =
        warp::reduce(own, [](std::int64_t a, std::int64_t b) { return a > b ? a : b; });
    if (warp::sum(own == best ? ties : 0) == 1) return warp::maximum(own == best ? own_row : 0);
    ensure_ranks();
    LowestRank lowest;
    for_each_score([&](int row, std::int64_t score) {
      if (score == best) lowest.offer(team_, row);
    });
    return lowest.winner();
  }

  GBIO_DEVICE Rivals exclude_rivals(int best) const {
    Rivals rivals{false, false};
    warp::sync();
#pragma unroll 1
    for (int chunk = best + 1; chunk <= graph_.rows; chunk += kLanes) {
      bool follows = false;
      if (chunk + warp::lane() <= graph_.rows) {
        view_.for_each_tail(chunk + warp::lane(), [&](int tail) { follows |= tail == best; });
      }
      // Successors may share rivals, so they take turns.
#pragma unroll 1
      for (unsigned lanes = warp::ballot(follows); lanes != 0; lanes &= lanes - 1) {
        rivals.has_successor = true;
        if (warp::lane() != 0) continue;
        view_.for_each_tail(chunk + warp::first_lane(lanes), [&](int tail) {
          if (tail == best) return;
          rivals.had_score |= picks_[tail].score != kUnscored;
          picks_[tail].score = kUnscored;
        });
      }
    }
    warp::sync();
    return {rivals.has_successor, warp::any(rivals.had_score)};
  }

  // Follows the picks through one chunk at a time, in registers.
  GBIO_DEVICE Path path_to(int row) const {
    int* const rows = team_.mine(&Scratch::stack);
    int begin = graph_.rows;
#pragma unroll 1
    while (row != 0) {
      const int chunk = row & -kLanes;
      const int tail = picks_[min(max(chunk + warp::lane(), 1), row)].tail;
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
  GraphView view_;
  Pick* picks_;
  bool ranked_ = false;
  int after_rank_ = -1;
  int first_chunk_ = 0;
};

}  // namespace gbio::detail::poa
