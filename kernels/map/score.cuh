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
  static constexpr int kSiftedAtOnce = 4 * warp::kLanes;
  static constexpr int kSize = 2 * kSiftedAtOnce;

  GBIO_DEVICE Sieve(const ChainArgs& args, int* ring) : args_(args), ring_(ring) {}

  // Scans from `next` down. Returns the anchor at which it stops, or the one before `oldest`.
  template <class Marks>
  GBIO_DEVICE int scan(const Point& point, int next, int oldest, const Marks& marks,
                       WarpScan& scan) const {
    for (int head = 0, tail = 0;; head += warp::kLanes) {
      for (; tail - head < warp::kLanes && next >= oldest; next -= kSiftedAtOnce) {
        tail = sift(next, oldest, point, tail);
      }
      if (tail <= head) return oldest - 1;
      warp::sync();
      const bool present = head + warp::lane() < tail;
      const int candidate = present ? ring_[(head + warp::lane()) & (kSize - 1)] : oldest;
      const Anchor anchor = args_.anchors[candidate];
      const Jump jump{point.x - anchor.x(), point.y - anchor.y()};
      const int stop = scan.take_marking(present & jump.fits(args_.rules), candidate, jump,
                                         anchor.span(), args_.links, marks, args_.rules);
      if (stop < warp::kLanes) return warp::from(candidate, stop);
    }
  }

 private:
  // Adds to the ring, which ends at `tail`, and returns its new end.
  GBIO_DEVICE int sift(int top, int oldest, const Point& point, int tail) const {
    constexpr int kParts = kSiftedAtOnce / warp::kLanes;
    const unsigned width = 2U * args_.rules.band;
    const unsigned lowest = static_cast<unsigned>(point.x - point.y) - args_.rules.band;
    const int own = top - warp::lane();
    const int* const diagonals = args_.diagonals + own;
    unsigned offsets[kParts];
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      const bool is_inside = own - oldest >= part * warp::kLanes;
      offsets[part] = is_inside ? diagonals[-part * warp::kLanes] - lowest : ~0U;
    }
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      const unsigned passing = warp::ballot(offsets[part] <= width);
      const int place = (tail + warp::count_below(passing)) & (kSize - 1);
      if (offsets[part] <= width) ring_[place] = own - part * warp::kLanes;
      tail += __popc(passing);
    }
    return tail;
  }

  const ChainArgs& args_;
  int* ring_;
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

// By one warp. Lanes hold the latest 32 anchors, which is as far as most scans go.
class PieceScorer {
 public:
  GBIO_DEVICE PieceScorer(const ChainArgs& args, int* ring) : args_(args), sieve_(args, ring) {}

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
    return sieve_.scan(point, index - 1 - warp::kLanes, oldest, marks, scan);
  }

  const ChainArgs& args_;
  Sieve sieve_;
  Point recent_{};  // Lane l holds the anchor l + 1 before the current one.
  Link recent_link_{};
  Champion champion_;
};

// By a block, for a piece in a tandem repeat. Anchors with the same x cannot be each other's
// parents, so its warps scan for a column of them at once. The first warp then settles the column.
class DenseScorer {
 public:
  using Crew = BlockCrew<kScoreWarps>;

  // Up to 32 anchors with the same x.
  struct Column {
    int begin, size;
    int reached;
    int champion, champion_score;
  };
  struct Shared {
    Column column;
    Link scanned[warp::kLanes];
    Link improved[warp::kLanes];  // With the champion's offer.
    int rings[kScoreWarps][Sieve::kSize];
    unsigned marks[kScoreWarps][BitMarks::kSharedWords];
  };

  GBIO_DEVICE DenseScorer(const ChainArgs& args, const Task& piece, Shared& shared)
      : args_(args), piece_(piece), shared_(shared) {}

  GBIO_DEVICE void run() const {
    for (Column column{piece_.begin, 0, piece_.begin, -1, -1};;) {
      if (Crew::own_warp() == 0) open_after(column);
      Crew::sync();
      column = shared_.column;
      if (column.size == 0) return;
      for (int place = Crew::own_warp(); place < column.size; place += Crew::kWarps) {
        scan(column, place);
      }
      Crew::sync();
    }
  }

 private:
  GBIO_DEVICE int oldest_for(int index, int reached) const {
    return max(reached, index - args_.rules.max_scan);
  }

  GBIO_DEVICE void scan(const Column& column, int place) const {
    const int index = column.begin + place;
    const int oldest = oldest_for(index, column.reached);
    const Point point = point_of(args_.anchors[index]);
    const BitMarks marks{shared_.marks[Crew::own_warp()], args_.stamps, piece_, oldest, index};
    WarpScan scan{{point.span, kNoParent}};
    const int stop = Sieve{args_, shared_.rings[Crew::own_warp()]}.scan(point, column.begin - 1,
                                                                        oldest, marks, scan);
    const Champion champion{column.champion, column.champion_score};
    const Link improved = champion.improve(scan.link, point, stop, args_);
    if (warp::lane() != 0) return;
    shared_.scanned[place] = scan.link;
    shared_.improved[place] = improved;
  }

  // The champion makes its offers until an anchor of the column beats it, and that one fits none.
  GBIO_DEVICE Champion settle(const Column& column) const {
    const bool present = warp::lane() < column.size;
    Link link = present ? shared_.improved[warp::lane()] : Link{-1, kNoParent};
    const unsigned beating = warp::ballot(link.score > column.champion_score);
    if (present && warp::count_below(beating) > 0) link = shared_.scanned[warp::lane()];
    if (present) args_.links[column.begin + warp::lane()] = link;
    if (beating == 0) return {column.champion, column.champion_score};
    const int best = warp::maximum(link.score);
    return {column.begin + warp::first_lane(warp::ballot(link.score == best)), best};
  }

  GBIO_DEVICE void open_after(const Column& last) const {
    const int begin = last.begin + last.size;
    const int end = piece_.begin + piece_.size;
    const Anchor first = args_.anchors[min(begin, end - 1)];
    const Anchor own = args_.anchors[min(begin + warp::lane(), end - 1)];
    const int reached = find_first<WarpTeam>(last.reached, begin, [&](int other) {
      return !is_cut(args_.anchors[other], first, args_.rules.reach);
    });
    const int size =
        __popc(warp::ballot(begin + warp::lane() < end && own.target_word == first.target_word));
    Champion champion = settle(last);
    if (champion.index < reached)
      champion = Champion::elect(args_.links, oldest_for(begin, reached), begin);
    if (warp::lane() == 0) shared_.column = {begin, size, reached, champion.index, champion.score};
  }

  const ChainArgs& args_;
  Task piece_;
  Shared& shared_;
};

}  // namespace gbio::detail::map
