#include "host/map/cpu/active_tree.hpp"

#include <cstdlib>

namespace gbio::detail::map {

void ActiveTree::reset(int count) {
  if (std::ssize(nodes_) < count) nodes_.resize(count);
  root_ = kNone;
}

void ActiveTree::descend(int anchor, int until, Path& path) const {
  const int y = nodes_[anchor].y;
  for (int node = root_; node != until;) {
    const int side = y > nodes_[node].y || (y == nodes_[node].y && anchor > node) ? 1 : 0;
    path.push(node, side);
    node = nodes_[node].child[side];
  }
}

int& ActiveTree::link_to(const Path& path, int depth) {
  return depth == 0 ? root_ : nodes_[path.node[depth - 1]].child[path.side[depth - 1]];
}

void ActiveTree::refresh(int node, int first, int second) {
  Choice best{nodes_[node].priority, node};
  for (const int child : {first, second}) {
    if (child != kNone && nodes_[child].best.priority >= best.priority) best = nodes_[child].best;
  }
  nodes_[node].best = best;
}

// Rotates at a node that tilts by 2, and returns the new top, which inherits the best. A node that
// sinks is refreshed with the child that it keeps, and then the one that it gains.
int ActiveTree::rebalance(int top) {
  Node& sinking = nodes_[top];
  const int heavy = sinking.tilt > 0 ? 1 : 0;
  const int light = 1 - heavy;
  const int sign = 2 * heavy - 1;
  const int middle = sinking.child[heavy];
  Node& child = nodes_[middle];
  const bool twice = child.tilt == -sign;
  const int rising = twice ? child.child[light] : middle;
  Node& risen = nodes_[rising];

  risen.best = sinking.best;
  sinking.child[heavy] = risen.child[light];
  refresh(top, sinking.child[light], sinking.child[heavy]);
  risen.child[light] = top;
  if (twice) {
    child.child[light] = risen.child[heavy];
    refresh(middle, child.child[heavy], child.child[light]);
    risen.child[heavy] = middle;
    sinking.tilt = risen.tilt == sign ? -sign : 0;
    child.tilt = risen.tilt == -sign ? sign : 0;
    risen.tilt = 0;
  } else {
    risen.tilt -= sign;
    sinking.tilt = -risen.tilt;
  }
  return rising;
}

void ActiveTree::insert(int anchor, int y, double priority) {
  nodes_[anchor] = {priority, {priority, anchor}, {kNone, kNone}, y, 0};
  Path path;
  descend(anchor, kNone, path);
  link_to(path, path.length) = anchor;
  for (int depth = path.length - 1; depth >= 0; --depth) {
    refresh(path.node[depth]);
    if (nodes_[path.node[depth]].best.anchor != anchor) break;
  }
  for (int depth = path.length - 1; depth >= 0; --depth) {
    const int tilt = nodes_[path.node[depth]].tilt += 2 * path.side[depth] - 1;
    if (std::abs(tilt) == 2) link_to(path, depth) = rebalance(path.node[depth]);
    if (std::abs(tilt) != 1) break;
  }
}

void ActiveTree::remove(int anchor) {
  Path path;
  descend(anchor, anchor, path);
  const int own_depth = path.length;
  Node& leaving = nodes_[anchor];
  if (leaving.child[1] == kNone) {
    link_to(path, own_depth) = leaving.child[0];
  } else {
    path.push(anchor, 1);
    int successor = leaving.child[1];
    for (; nodes_[successor].child[0] != kNone; successor = nodes_[successor].child[0]) {
      path.push(successor, 0);
    }
    link_to(path, path.length) = nodes_[successor].child[1];
    nodes_[successor].child = leaving.child;
    nodes_[successor].tilt = leaving.tilt;
    link_to(path, own_depth) = path.node[own_depth] = successor;
  }
  for (int depth = path.length - 1; depth >= 0; --depth) refresh(path.node[depth]);
  for (int depth = path.length - 1; depth >= 0; --depth) {
    int top = path.node[depth];
    nodes_[top].tilt -= 2 * path.side[depth] - 1;
    if (std::abs(nodes_[top].tilt) == 2) link_to(path, depth) = top = rebalance(top);
    if (nodes_[top].tilt != 0) break;
  }
}

int ActiveTree::best_between(int low, int high) const {
  const auto is_below = [&](int node) { return nodes_[node].y <= low; };
  const auto is_above = [&](int node) {
    return nodes_[node].y > high || (nodes_[node].y == high && node != 0);
  };
  int top = root_;
  while (top != kNone && (is_below(top) || is_above(top))) {
    top = nodes_[top].child[is_below(top) ? 1 : 0];
  }
  if (top == kNone) return kNone;

  Choice best{nodes_[top].priority, top};
  const auto walk = [&](int outward, const auto& is_outside) {
    for (int node = nodes_[top].child[outward]; node != kNone;) {
      const int inner = nodes_[node].child[1 - outward];
      if (is_outside(node)) {
        node = inner;
        continue;
      }
      if (nodes_[node].priority > best.priority) best = {nodes_[node].priority, node};
      if (inner != kNone && nodes_[inner].best.priority > best.priority) best = nodes_[inner].best;
      node = nodes_[node].child[outward];
    }
  };
  walk(0, is_below);
  walk(1, is_above);
  return best.anchor;
}

}  // namespace gbio::detail::map
