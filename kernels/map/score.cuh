// The first round's scores and parents, for the anchors of one piece in order.
#pragma once

#include "kernels/map/scan.cuh"

namespace gbio::detail::map {

struct Point {
  int x, y, span;
};

GBIO_DEVICE Point point_of(const Anchor& anchor) { return {anchor.x(), anchor.y(), anchor.span()}; }

// In repeats, few anchors of a window fit. Those near the right diagonal are sifted out first, and
// then offered 32 at a time.
class Sieve {
 public:
  static constexpr int kSiftedByLane = 8;
  static constexpr int kSiftedAtOnce = kSiftedByLane * warp::kLanes;
  static constexpr int kSize = 2 * kSiftedAtOnce;

  // Goes through the anchors from `latest` down to `oldest`. `ring` has `kSize` elements.
  GBIO_DEVICE Sieve(const ChainArgs& args, int* ring, const Point& point, int latest, int oldest)
      : args_(args), ring_(ring), point_(point), next_(latest), oldest_(oldest) {}

  // Gives each lane a further candidate, unless there are no more. No score is needed for that.
  GBIO_DEVICE bool deal(Candidate& own) {
    while (tail_ - head_ < warp::kLanes && next_ >= oldest_) sift();
    if (tail_ <= head_) return false;
    warp::sync();
    const int place = head_ + warp::lane();
    head_ += warp::kLanes;
    const int index = place < tail_ ? ring_[place & (kSize - 1)] : oldest_;
    const Anchor anchor = args_.anchors[index];
    const Jump jump{point_.x - anchor.x(), point_.y - anchor.y()};
    own = {index, place < tail_ && jump.fits(args_.rules),
           jump.gain(anchor.span()) - args_.rules.cost(jump.gap())};
    return true;
  }

 private:
  // Each lane tests an aligned run of anchors, and adds those that pass to the ring.
  GBIO_DEVICE void sift() {
    const unsigned width = 2U * args_.rules.band;
    const unsigned lowest = static_cast<unsigned>(point_.x - point_.y) - args_.rules.band;
    const int first = (next_ & -kSiftedByLane) - kSiftedByLane * warp::lane();
    const auto* run =
        reinterpret_cast<const uint4*>(args_.diagonals + max(first, oldest_ & -kSiftedByLane));
    const uint4 low = run[0], high = run[1];
    const unsigned diagonals[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    unsigned passing = 0;
#pragma unroll
    for (int at = 0; at < kSiftedByLane; ++at)
      passing |= diagonals[at] - lowest <= width ? 1U << at : 0;
    passing &= (2U << min(next_ - first, kSiftedByLane)) - 1;
    passing &= ~0U << min(max(oldest_ - first, 0), kSiftedByLane);

    int place = tail_ + WarpTeam::inclusive_sum(__popc(passing));
    tail_ = warp::from(place, warp::kLanes - 1);
    next_ = (next_ | (kSiftedByLane - 1)) - kSiftedAtOnce;
    for (; passing != 0; passing &= passing - 1) {
      ring_[--place & (kSize - 1)] = first + warp::first_lane(passing);
    }
  }

  const ChainArgs& args_;
  int* ring_;
  Point point_;
  int next_, oldest_;
  int head_ = 0, tail_ = 0;
};

// The best scorer in reach, which still makes its offer when a scan has stopped short of it.
struct Champion {
  int index = -1;
  int score = -1;

  // By a warp: the latest of the highest scorers in a window, or none.
  static GBIO_DEVICE Champion elect(const Link* links, int oldest, int end) {
    Champion own;
    if (oldest >= end) return own;
    warp::sync();
    for (int other = oldest + warp::lane(); other < end; other += warp::kLanes) {
      const int theirs = links[other].score;
      if (theirs >= own.score) own = {other, theirs};
    }
    const int best = warp::maximum(own.score);
    return {warp::maximum(own.score == best ? own.index : -1), best};
  }

  GBIO_DEVICE Link improve(Link link, const Point& point, int stop, const ChainArgs& args) const {
    if (index < 0 || index >= stop) return link;
    const Anchor anchor = args.anchors[index];
    const Jump jump{point.x - anchor.x(), point.y - anchor.y()};
    if (!jump.fits(args.rules)) return link;
    const int offer = score + jump.gain(anchor.span()) - args.rules.cost(jump.gap());
    if (offer > link.score) link = {offer, index};
    return link;
  }
};

// A scoring warp's part of the dynamic shared memory.
struct ScoreMemory {
  int ring[Sieve::kSize];
  unsigned marks[BitMarks::kSharedWords];

  static GBIO_DEVICE ScoreMemory& own() { return dynamic_shared<ScoreMemory>()[warp_in_block()]; }
};
static_assert(sizeof(ScoreMemory) == kScoreBytesPerWarp);

// By one warp. Lanes hold the latest 32 anchors, which is as far as most scans go.
class PieceScorer {
 public:
  GBIO_DEVICE explicit PieceScorer(const ChainArgs& args) : args_(args) {}

  GBIO_DEVICE void run(const Task& piece) {
    const int end = piece.begin + piece.size;
    int reached = piece.begin;
    for (int base = piece.begin; base < end; base += warp::kLanes) {
      const int own = min(base + warp::lane(), end - 1);
      const Point point = point_of(args_.anchors[own]);
      const int own_reached = first_in_reach(args_.anchors, reached, own, args_.rules.reach);
      args_.stamps[own] = -1;
      for (int step = 0; step < min(warp::kLanes, end - base); ++step) {
        reached = warp::from(own_reached, step);
        score(base + step, reached,
              {warp::from(point.x, step), warp::from(point.y, step), warp::from(point.span, step)});
      }
    }
  }

 private:
  GBIO_DEVICE void score(int index, int reached, const Point& point) {
    const int oldest = max(reached, index - args_.rules.max_scan);
    WarpScan scan{{point.span, kNoParent}};
    const int stop = oldest < index ? scan_window(index, oldest, point, scan) : oldest - 1;
    if (champion_.index < reached) champion_ = Champion::elect(args_.links, oldest, index);
    const Link link = champion_.improve(scan.link, point, stop, args_);
    if (link.score > champion_.score) champion_ = {index, link.score};

    if (warp::lane() == 0) args_.links[index] = link;
    const auto shift_in = [](int& held, int newest) {
      held = warp::from_below(held, 1);
      if (warp::lane() == 0) held = newest;
    };
    shift_in(recent_.x, point.x);
    shift_in(recent_.y, point.y);
    shift_in(recent_.span, point.span);
    shift_in(recent_link_.score, link.score);
    shift_in(recent_link_.parent, link.parent);
  }

  // Returns the anchor at which the scan stops, or the one before the window.
  GBIO_DEVICE int scan_window(int index, int oldest, const Point& point, WarpScan& scan) const {
    const Rules& rules = args_.rules;
    const int candidate = index - 1 - warp::lane();
    const Jump jump{point.x - recent_.x, point.y - recent_.y};
    const bool fits = (candidate >= oldest) & jump.fits(rules);
    const unsigned fitting = warp::ballot(fits);
    if (fitting != 0) {
      const int offer = recent_link_.score + jump.gain(recent_.span) - rules.cost(jump.gap());
      const int parent_lane = index - 1 - recent_link_.parent;
      const unsigned parents =
          warp::unite(fits && parent_lane < warp::kLanes ? 1U << parent_lane : 0);
      const int stop =
          scan.take(candidate, fits ? offer : kNoOffer, parents & fitting, rules.max_skip);
      if (stop < warp::kLanes) return index - 1 - stop;
    }
    if (index - oldest <= warp::kLanes) return oldest - 1;
    warp::sync();
    const StampMarks marks{args_.stamps, index};
    if (fits) marks.set(recent_link_.parent);
    Sieve sieve{args_, ScoreMemory::own().ring, point, index - 1 - warp::kLanes, oldest};
    for (Candidate own; sieve.deal(own);) {
      const int stop = scan.take_marking(own, args_.links[own.index], marks, rules.max_skip);
      if (stop < warp::kLanes) return warp::from(own.index, stop);
    }
    return oldest - 1;
  }

  const ChainArgs& args_;
  Point recent_{};  // Lane l holds the anchor l + 1 before the current one.
  Link recent_link_{};
  Champion champion_;
};

// By a block, for a piece in a tandem repeat. It takes a group of anchors at a time, one for each
// warp. All warps first sift their candidates, which is most of the work. Then they take turns by
// columns: anchors with the same x cannot be each other's parents, so they scan at once.
//
// Lane l of every warp follows the group's anchor l, and every warp has the same champion.
class DenseScorer {
 public:
  GBIO_DEVICE DenseScorer(const ChainArgs& args, const Task& piece)
      : args_(args), piece_(piece), reached_(piece.begin) {}

  GBIO_DEVICE void run() {
    const int end = piece_.begin + piece_.size;
    for (base_ = piece_.begin; base_ < end; base_ += count_) {
      if (BlockCrew::own_warp() == 0) {
        prefetch_ahead<WarpTeam>(args_.anchors, base_ + warp::lane(), end);
        prefetch_ahead<WarpTeam>(args_.diagonals, base_ + warp::lane(), end);
      }
      score_group(open_group(end));
      if (BlockCrew::member() < count_) args_.links[base_ + warp::lane()] = settled_;
      BlockCrew::sync();
    }
  }

 private:
  struct Outcome {
    Link scanned;
    Link improved;  // With the champion's offer.
  };

  // The group ends where its first champion would be out of reach, so that only its first anchor
  // can need an election. Returns a bit for each anchor that ends a column.
  GBIO_DEVICE unsigned open_group(int end) {
    const int reach = args_.rules.reach;
    const Anchor own = args_.anchors[min(base_ + warp::lane(), end - 1)];
    if (champion_.index < 0 ||
        is_cut(args_.anchors[champion_.index], args_.anchors[base_], reach)) {
      const int reached = first_in_reach(args_.anchors, piece_.begin, base_, reach);
      champion_ = Champion::elect(args_.links, max(reached, base_ - args_.rules.max_scan), base_);
    }
    const Anchor holder = args_.anchors[champion_.index >= 0 ? champion_.index : base_];
    count_ = __popc(warp::ballot(warp::lane() < min(BlockCrew::warps(), end - base_) &&
                                 !is_cut(holder, own, reach)));
    const bool is_last = warp::from_above(own.x(), 1) != own.x() || warp::lane() == count_ - 1;
    return warp::ballot(is_last && warp::lane() < count_);
  }

  // What a warp knows of its own anchor before its turn.
  struct Search {
    Point point;
    int oldest;
    BitMarks marks;
    Sieve sieve;
    bool has_candidates = false;
    Candidate candidate{};
    Link link{};  // The candidate's, unless that is in the group.
  };

  GBIO_DEVICE void score_group(unsigned column_ends) {
    __shared__ Outcome outcomes[kMostCrewWarps];
    const int place = BlockCrew::own_warp();
    Search search = begin_search(base_ + min(place, count_ - 1));
    if (place < count_) deal(search);
    for (int first = 0; column_ends != 0; column_ends &= column_ends - 1) {
      const int last = warp::first_lane(column_ends);
      if (place >= first && place <= last) {
        const Outcome outcome = scan(search);
        if (warp::lane() == 0) outcomes[place] = outcome;
      }
      BlockCrew::sync();
      settle(outcomes, first, last);
      first = last + 1;
    }
  }

  GBIO_DEVICE Search begin_search(int index) {
    const Anchor anchor = args_.anchors[index];
    reached_ = find_first<WarpTeam>(reached_, index, [&](int other) {
      return !is_cut(args_.anchors[other], anchor, args_.rules.reach);
    });
    const int oldest = max(reached_, index - args_.rules.max_scan);
    ScoreMemory& memory = ScoreMemory::own();
    return {point_of(anchor),
            oldest,
            {memory.marks, args_.stamps, piece_, oldest, index},
            {args_, memory.ring, point_of(anchor), index - 1, oldest}};
  }

  GBIO_DEVICE void deal(Search& search) const {
    search.has_candidates = search.sieve.deal(search.candidate);
    const int index = search.candidate.index;
    if (search.has_candidates && index < base_) search.link = args_.links[index];
  }

  GBIO_DEVICE Outcome scan(Search& search) const {
    WarpScan scan{{search.point.span, kNoParent}};
    int stop = search.oldest - 1;
    for (; search.has_candidates; deal(search)) {
      const int member = search.candidate.index - base_;
      Link link{warp::from(settled_.score, max(member, 0)),
                warp::from(settled_.parent, max(member, 0))};
      if (member < 0) link = search.link;
      const int lane =
          scan.take_marking(search.candidate, link, search.marks, args_.rules.max_skip);
      if (lane == warp::kLanes) continue;
      stop = warp::from(search.candidate.index, lane);
      break;
    }
    return {scan.link, champion_.improve(scan.link, search.point, stop, args_)};
  }

  // The champion makes its offers until an anchor of the column beats it, and that one fits none.
  GBIO_DEVICE void settle(const Outcome* outcomes, int first, int last) {
    const bool present = warp::lane() >= first && warp::lane() <= last;
    if (present) settled_ = outcomes[warp::lane()].improved;
    const unsigned beating = warp::ballot(present && settled_.score > champion_.score);
    if (beating == 0) return;
    if (present && warp::count_below(beating) > 0) settled_ = outcomes[warp::lane()].scanned;
    const int best = warp::maximum(present ? settled_.score : -1);
    champion_ = {base_ + warp::first_lane(warp::ballot(present && settled_.score == best)), best};
  }

  const ChainArgs& args_;
  Task piece_;
  int base_ = 0, count_ = 0;  // Of the group.
  int reached_;               // The first anchor within reach of this warp's latest.
  Link settled_{};
  Champion champion_;
};

}  // namespace gbio::detail::map
