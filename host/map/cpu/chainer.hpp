// Chaining one read after another on one host thread.
#pragma once

#include <vector>

#include "host/map/cpu/active_tree.hpp"
#include "kernels/map/chaining.hpp"

namespace gbio::detail::map {

// It keeps its memory for the next read. In the chains that it returns, which are valid until the
// next call, `first` counts from the start of `anchors`.
class Chainer {
 public:
  Chainer(int k, const ChainOptions& options);

  // Both rounds, for a read of `length` bases.
  const std::vector<Chain>& chain(Span<Anchor> anchors, int length);
  // The second round alone, on sorted anchors.
  const std::vector<Chain>& join(Span<Anchor> anchors);

 private:
  struct Scan;

  int cost(int gap) const { return gap < std::ssize(costs_) ? costs_[gap] : first_.cost(gap); }
  void prepare(int count);
  void score(Span<const Anchor> anchors);
  // Both take one piece of the second round.
  bool follow_hints(Span<const Anchor> anchors, int begin, int end);
  void rescore(Span<const Anchor> anchors, int begin, int end);
  void update_near(Span<const Anchor> anchors, int begin, int end);
  void scan_near(Span<const Anchor> anchors, int oldest, Scan& scan);
  int backtrack(Span<Anchor> anchors, const Rules& rules);

  Rules first_, second_;
  bool joins_;
  std::vector<int> costs_;

  std::vector<Link> links_;
  std::vector<int> stamps_;  // For each anchor, the latest scan that met a child of it.
  ActiveTree active_;
  std::vector<std::uint64_t> near_, entering_;  // Sorted: y times 2^32, plus the index.
  int near_end_ = 0;                            // The first anchor that has yet to enter `near_`.
  std::vector<End> ends_;
  std::vector<Chain> found_, chains_;
  std::vector<Anchor> order_, spare_;
};

}  // namespace gbio::detail::map
