// The anchors that are active in the second round, kept for searches by y.
#pragma once

#include "kernels/map/scan.cuh"

namespace gbio::detail::map {

// Orders anchors by y, and then by index.
GBIO_DEVICE std::uint64_t y_key(int y, int index) {
  return static_cast<std::uint64_t>(y) << 32 | static_cast<unsigned>(index);
}
GBIO_DEVICE int index_in(std::uint64_t key) { return static_cast<int>(key & INT32_MAX); }
GBIO_DEVICE int keys_below(const std::uint64_t* keys, int count, std::uint64_t bound) {
  return partition_point(0, count, [&](int place) { return keys[place] < bound; });
}

// The anchor of the greatest priority among some.
struct Favourite {
  static constexpr int kTied = 1 << 30;

  double priority = -1;
  int node = -1;  // Its index, plus kTied if another has the same priority.

  // Without branches, so that the loads of a loop around it overlap. Returns whether `other` wins.
  GBIO_DEVICE bool consider(int other, double theirs, bool counts = true) {
    const bool wins = counts & (theirs > priority);
    node |= counts & (theirs == priority) ? kTied : 0;  // -1 has that bit already.
    node = wins ? other : node;
    priority = wins ? theirs : priority;
    return wins;
  }
  GBIO_DEVICE int index() const { return node & ~kTied; }
  GBIO_DEVICE bool is_tied() const { return node >= kTied; }
};

// A binary tree of favourites over the anchors of a piece, in the order of `y_key`. Node n has the
// children 2n and 2n + 1, and the leaves start at `size`.
struct PriorityTree {
  int* nodes;
  int size;
  const double* priorities;

  GBIO_DEVICE double priority_of(int node) const {
    return node >= 0 ? priorities[node & ~Favourite::kTied] : -1;
  }

  // By each thread, for its own range of ranks.
  GBIO_DEVICE Favourite search(int low, int high) const {
    Favourite best;
    for (low += size, high += size; low < high;) {
      constexpr int kAtOnce = 8;  // Nodes, so that their loads overlap.
      int found[kAtOnce];
      double theirs[kAtOnce];
#pragma unroll
      for (int at = 0; at < kAtOnce; at += 2, low = (low + 1) / 2, high /= 2) {
        found[at] = low < high && low % 2 != 0 ? nodes[low] : -1;
        found[at + 1] = low < high && high % 2 != 0 ? nodes[high - 1] : -1;
      }
#pragma unroll
      for (int at = 0; at < kAtOnce; ++at) theirs[at] = priority_of(found[at]);
#pragma unroll
      for (int at = 0; at < kAtOnce; ++at) best.consider(found[at], theirs[at]);
    }
    return best;
  }

  GBIO_DEVICE int winner_below(int parent) const {
    const int left = nodes[2 * parent];
    const int right = nodes[2 * parent + 1];
    Favourite best{priority_of(left), left};
    best.consider(right, priority_of(right));
    return best.node;
  }

  // Each member empties one leaf and puts `anchor` in another. A rank of -1 stands for none.
  template <class Crew>
  GBIO_DEVICE void update(int leaving_rank, int entering_rank, int anchor) const {
    int leaving = leaving_rank >= 0 ? size + leaving_rank : 0;
    int entering = entering_rank >= 0 ? size + entering_rank : 0;
    for (int left_behind = -1; Crew::any((leaving | entering) != 0);) {
      if (leaving != 0) nodes[leaving] = left_behind;
      if (entering != 0) nodes[entering] = anchor;
      Crew::sync();
      leaving /= 2;
      entering /= 2;
      left_behind = winner_below(leaving);
      anchor = winner_below(entering);
    }
  }
};

// The sorted `y_key`s of the anchors that may be near one of the current group.
template <class Crew>
struct NearList {
  std::uint64_t* keys;
  int size = 0;

  GBIO_DEVICE void drop_before(int oldest) {
    int kept = 0;
    for (int base = 0; base < size; base += Crew::size()) {
      const int place = base + Crew::member();
      const std::uint64_t key = keys[min(place, size - 1)];
      const bool stays = place < size && index_in(key) >= oldest;
      const unsigned staying = warp::ballot(stays);
      warp::sync();
      const Sums sums = Crew::sum_warps(__popc(staying));
      if (stays) keys[kept + sums.before + warp::count_below(staying)] = key;
      kept += sums.total;
    }
    size = kept;
    Crew::sync();
  }

  // Merges the keys of the first `count` members, in place from the top down. `order` compares as
  // the keys do, and `shared` has a word for each member.
  GBIO_DEVICE void add(std::uint64_t key, int order, int count, int* shared) {
    const bool present = Crew::member() < count;
    shared[Crew::member()] = order;
    Crew::sync();
    int rank = 0;
    for (int other = 0; other < count; ++other) rank += shared[other] < order ? 1 : 0;
    const int place = keys_below(keys, size, key);
    Crew::sync();
    if (present) shared[rank] = place;
    Crew::sync();
    for (int top = size - 1; top >= shared[0]; top -= Crew::size()) {
      const int from = top - Crew::member();
      const std::uint64_t moving = keys[max(from, 0)];
      const int shift = partition_point(0, count, [&](int at) { return shared[at] <= from; });
      Crew::sync();
      if (shift > 0) keys[from + shift] = moving;
    }
    Crew::sync();
    if (present) keys[place + rank] = key;
    size += count;
    Crew::sync();
  }
};

}  // namespace gbio::detail::map
