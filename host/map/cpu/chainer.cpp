#include "host/map/cpu/chainer.hpp"

#include <algorithm>

#include "host/map/cpu/sort.hpp"
#include "kernels/map/hints.hpp"

namespace gbio::detail::map {
namespace {

constexpr int kTabledGaps = 2048;

Jump jump_between(const Anchor& earlier, const Anchor& later) {
  return {later.x() - earlier.x(), later.y() - earlier.y()};
}

std::uint64_t near_key(int y, int index) {
  return static_cast<std::uint64_t>(y) << 32 | static_cast<unsigned>(index);
}

template <class T>
void grow(std::vector<T>& items, std::int64_t size) {
  if (std::ssize(items) < size) items.resize(size);
}

}  // namespace

// The search for one anchor's parent. It gives up after passing too many anchors that are parents
// of those that it has seen, since it is then walking down a chain that it has already tried.
struct Chainer::Scan {
  int anchor;
  Link link;
  int skips = 0;

  void consider(int earlier, int offer) {
    if (offer > link.score) link = {offer, earlier};
  }

  // Returns whether the scan goes on.
  bool step(int earlier, int offer, int its_parent, int* stamps, int max_skip) {
    if (offer > link.score) {
      link = {offer, earlier};
      skips -= skips > 0 ? 1 : 0;
    } else if (stamps[earlier] == anchor && skips++ >= max_skip) {
      return false;
    }
    if (its_parent != kNoParent) stamps[its_parent] = anchor;
    return true;
  }
};

Chainer::Chainer(int k, const ChainOptions& options)
    : first_(Rules::of(k, options, false)),
      second_(Rules::of(k, options, true)),
      joins_(has_second_round(options)),
      costs_(kTabledGaps) {
  for (int gap = 0; gap < std::ssize(costs_); ++gap) costs_[gap] = first_.cost(gap);
}

void Chainer::prepare(int count) {
  grow(links_, count);
  stamps_.assign(count, -1);
}

void Chainer::score(Span<const Anchor> anchors) {
  const auto count = static_cast<int>(anchors.size());
  prepare(count);
  const Rules rules = first_;
  Link* const links = links_.data();
  int* const stamps = stamps_.data();
  // The best scorer in reach still makes its offer when the scan has stopped short of it.
  int champion = -1;
  for (int index = 0, oldest = 0; index < count; ++index) {
    const Anchor anchor = anchors[index];
    const auto offer_of = [&](int earlier, const Jump& jump) {
      return links[earlier].score + jump.gain(anchors[earlier].span()) - cost(jump.gap());
    };
    while (is_cut(anchors[oldest], anchor, rules.reach)) ++oldest;
    oldest = std::max(oldest, index - rules.max_scan);

    Scan scan{index, {anchor.span(), kNoParent}};
    int earlier = index - 1;
    for (; earlier >= oldest; --earlier) {
      const Jump jump = jump_between(anchors[earlier], anchor);
      if (!jump.fits(rules)) continue;
      if (!scan.step(earlier, offer_of(earlier, jump), links[earlier].parent, stamps,
                     rules.max_skip)) {
        break;
      }
    }

    if (champion < 0 || is_cut(anchors[champion], anchor, rules.reach)) {
      champion = -1;
      for (int other = oldest; other < index; ++other) {
        if (champion < 0 || links[other].score >= links[champion].score) champion = other;
      }
    }
    if (champion >= 0 && champion < earlier) {
      const Jump jump = jump_between(anchors[champion], anchor);
      if (jump.fits(rules)) scan.consider(champion, offer_of(champion, jump));
    }
    links[index] = scan.link;
    if (champion < 0 || scan.link.score > links[champion].score) champion = index;
  }
}

void Chainer::scan_near(Span<const Anchor> anchors, int oldest, Scan& scan) {
  const Anchor anchor = anchors[scan.anchor];
  auto entry = std::lower_bound(near_.begin(), near_.end(), near_key(anchor.y(), 0));
  while (entry != near_.begin()) {
    const auto earlier = static_cast<int>(*--entry & INT32_MAX);
    if (anchor.y() - static_cast<int>(*entry >> 32) > kNearReach) return;
    if (earlier < oldest) continue;
    const Jump jump = jump_between(anchors[earlier], anchor);
    if (jump.gap() > second_.band) continue;
    const Link link = links_[earlier];
    const int offer = link.score + jump.gain(anchors[earlier].span()) - cost(jump.gap());
    if (!scan.step(earlier, offer, link.parent, stamps_.data(), second_.max_skip)) return;
  }
}

// Most anchors need no scan, so the list is only brought up to date for one that does. It then has
// the anchors from `begin` up to `end`, and may keep up to a quarter as many earlier ones.
void Chainer::update_near(Span<const Anchor> anchors, int begin, int end) {
  if (4 * (std::ssize(near_) - std::max(near_end_ - begin, 0)) > end - begin) {
    std::erase_if(near_,
                  [&](std::uint64_t key) { return static_cast<int>(key & INT32_MAX) < begin; });
  }
  entering_.clear();
  for (int index = std::max(near_end_, begin); index < end; ++index) {
    entering_.push_back(near_key(anchors[index].y(), index));
  }
  near_end_ = end;
  std::sort(entering_.begin(), entering_.end());
  near_.resize(near_.size() + entering_.size());
  auto unmoved_end = near_.end() - std::ssize(entering_);
  for (auto left = std::ssize(entering_); left > 0; --left) {
    const auto place = std::lower_bound(near_.begin(), unmoved_end, entering_[left - 1]);
    std::copy_backward(place, unmoved_end, unmoved_end + left);
    place[left - 1] = entering_[left - 1];
    unmoved_end = place;
  }
}

// Returns false unless each anchor of the piece has a hint.
bool Chainer::follow_hints(Span<const Anchor> anchors, int begin, int end) {
  for (int index = begin; index < end; ++index) {
    const int hint = hint_of(anchors[index]);
    const int parent = index + 1 - hint;
    if (hint == kNoHint || parent < begin) return false;
    links_[index] = {anchors[index].span(), kNoParent};
    if (parent == index) continue;
    const Jump jump = jump_between(anchors[parent], anchors[index]);
    links_[index] = {links_[parent].score + jump.gain(anchors[parent].span()) - cost(jump.gap()),
                     parent};
  }
  return true;
}

void Chainer::rescore(Span<const Anchor> anchors, int begin, int end) {
  active_.reset(static_cast<int>(anchors.size()));
  near_.clear();
  near_end_ = begin;
  for (int index = begin, eligible = begin, oldest = begin, oldest_near = begin; index < end;
       ++index) {
    const Anchor anchor = anchors[index];
    for (; anchors[eligible].target_word != anchor.target_word; ++eligible) {
      const Anchor& ready = anchors[eligible];
      active_.insert(eligible, ready.y(),
                     second_.priority(links_[eligible].score, ready.x(), ready.y()));
    }
    const auto is_expired = [&](int earlier, int reach) {
      return is_cut(anchors[earlier], anchor, reach) || eligible - earlier > kMostActive;
    };
    while (is_expired(oldest, second_.reach)) active_.remove(oldest++);
    while (is_expired(oldest_near, kNearReach)) ++oldest_near;

    Scan scan{index, {anchor.span(), kNoParent}};
    const int chosen = active_.best_between(anchor.y() - second_.reach, anchor.y());
    if (chosen != ActiveTree::kNone) {
      const Jump jump = jump_between(anchors[chosen], anchor);
      const int span = anchors[chosen].span();
      if (jump.gap() <= second_.band) {
        scan.consider(chosen, links_[chosen].score + jump.gain(span) - cost(jump.gap()));
      }
      if (!jump.is_seamless(span) && second_.reach > kNearReach) {
        update_near(anchors, oldest_near, eligible);
        scan_near(anchors, oldest_near, scan);
      }
    }
    links_[index] = scan.link;
  }
}

// Returns the number of anchors in chains.
int Chainer::backtrack(Span<Anchor> anchors, const Rules& rules) {
  const auto count = static_cast<int>(anchors.size());
  grow(ends_, count);
  grow(spare_, count);
  grow(found_, count / rules.min_anchors);
  grow(order_, count / rules.min_anchors);
  const int ends = list_ends<OneLane>(links_.data(), 0, count, rules.min_score, ends_.data());
  deal_sort(ends_.data(), ends, [](End end) { return end >> 32; });
  const FoundChains found{stamps_.data(), found_.data(), order_.data()};
  const int chains =
      Backtrack<OneLane>{anchors.data(), links_.data(), 0, rules, found}.run(ends_.data(), ends);
  sort_by_target_word(order_.data(), chains);
  chains_.resize(chains);
  return gather_chains<OneLane>(found, chains, 0, anchors.data(), 0, spare_.data(), chains_.data());
}

const std::vector<Chain>& Chainer::join(Span<Anchor> anchors) {
  const auto count = static_cast<int>(anchors.size());
  prepare(count);
  for (int begin = 0, end = 1; begin < count; begin = end++) {
    while (end < count && !is_cut(anchors[end - 1], anchors[end], second_.reach)) ++end;
    if (!follow_hints(anchors, begin, end)) rescore(anchors, begin, end);
  }
  for (Anchor& anchor : anchors) set_hint(anchor, kNoHint);
  backtrack(anchors, second_);
  return chains_;
}

const std::vector<Chain>& Chainer::chain(Span<Anchor> anchors, int length) {
  sort_by_target_word(anchors.data(), static_cast<int>(anchors.size()));
  score(anchors);
  const int chained = backtrack(anchors, first_);
  if (!joins_ || chains_.empty() ||
      !needs_joining(static_cast<int>(chains_.size()), anchors.data(), chains_[0].count, length)) {
    return chains_;
  }
  sort_by_target_word(anchors.data(), chained);
  return join(anchors.subspan(0, chained));
}

}  // namespace gbio::detail::map
