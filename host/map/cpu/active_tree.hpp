// The anchors that the second round of chaining may choose from.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace gbio::detail::map {

// An AVL tree ordered by y and then by index, in which each node knows the anchor of the greatest
// priority below it. Between equal priorities its shape and history decide, as in minimap2, so even
// the order of the comparisons here is part of the result.
class ActiveTree {
 public:
  static constexpr int kNone = -1;

  // Empties the tree, for anchors numbered below `count`.
  void reset(int count);
  void insert(int anchor, int y, double priority);
  void remove(int anchor);
  // The best anchor with a y above `low` and below `high`, or anchor 0 at `high`; else kNone.
  int best_between(int low, int high) const;

 private:
  struct Choice {
    double priority;
    int anchor;
  };
  struct Node {
    double priority;
    Choice best;
    std::array<int, 2> child;
    int y;
    int tilt;  // The height of the right subtree less that of the left.
  };
  // The nodes from the root down, and the side on which each is left.
  struct Path {
    std::array<int, 64> node;
    std::array<int, 64> side;
    int length = 0;

    void push(int next, int next_side) {
      node[length] = next;
      side[length++] = next_side;
    }
  };

  void descend(int anchor, int until, Path& path) const;
  int& link_to(const Path& path, int depth);
  void refresh(int node, int first, int second);
  void refresh(int node) { refresh(node, nodes_[node].child[0], nodes_[node].child[1]); }
  int rebalance(int top);

  std::vector<Node> nodes_;
  int root_ = kNone;
};

}  // namespace gbio::detail::map
