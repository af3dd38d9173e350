// The second round's scores and parents, for the anchors of one piece in order.
//
// Each anchor first tries the active anchor of the greatest priority within reach in x and y, and
// then scans those nearby by falling y. A crew takes a group of anchors at a time, one for each
// member. Each searches for its own among the anchors before the group, which is most of the work
// and has no dependences. Only the offers within the group are serial.
#pragma once

#include "kernels/map/active.cuh"

namespace gbio::detail::map {

// An anchor, and the indices of the anchors that are active for it.
struct Query {
  int x, y, span;
  int oldest, oldest_near, end;
  int near_top;  // The keys of the near list below its y.
};

// What is left to do for an anchor after it has tried its favourite.
constexpr int kScanNear = 1, kTryTies = 2;

// A warp looks through at most so many anchors for ties, for each anchor of its piece.
constexpr std::int64_t kMostTieSearches = 32;

// What one member knows of its anchor and of the piece.
template <class Crew>
class Seeker {
 public:
  GBIO_DEVICE Seeker(const ChainArgs& args, const Task& piece)
      : args_(args),
        piece_(piece),
        read_begin_(static_cast<int>(args.offsets[piece.read])),
        tree_{args.tree + 2 * std::int64_t{piece.begin}, piece.size, args.priorities},
        near_{args.near + piece.begin},
        tree_begin_(piece.begin),
        tree_end_(piece.begin),
        near_begin_(piece.begin) {
    for (int rank = Crew::member(); rank < piece.size; rank += Crew::size()) {
      args.ranks[index_in(args.words[piece.begin + rank])] = rank;
      args.stamps[piece.begin + rank] = -1;
      tree_.nodes[rank] = tree_.nodes[piece.size + rank] = -1;
    }
  }

  Query query;
  Favourite best;

  // By the crew. Spare members repeat the last anchor. `shared` has a word for each member.
  GBIO_DEVICE void begin_group(int base, int count, int* shared) {
    Crew::sync();
    const int own = base + min(Crew::member(), count - 1);
    make_query(own);
    const int oldest_near = Crew::from(query.oldest_near, 0);
    if (oldest_near > near_begin_) near_.drop_before(near_begin_ = oldest_near);
    near_.add(y_key(query.y, own), args_.ranks[own], count, shared);
    query.near_top = keys_below(near_.keys, near_.size, y_key(query.y, 0));
    search_before(base);
    favourite_ = load(best.node >= 0 ? best.index() : base);
  }

  // For each anchor of the group, in order, once it is scored.
  GBIO_DEVICE void consider(int index, const Query& theirs, int score, double priority) {
    const bool wins = best.consider(index, priority, is_active(query, index, theirs.y));
    const Earlier earlier{theirs.x, theirs.y, theirs.span, score};
    favourite_ = {wins ? earlier.x : favourite_.x, wins ? earlier.y : favourite_.y,
                  wins ? earlier.span : favourite_.span, wins ? earlier.score : favourite_.score};
  }

  // Returns what is left to do.
  GBIO_DEVICE int try_favourite(Link& link) const {
    return try_earlier(query, best.index(), favourite_, link) | (best.is_tied() ? kTryTies : 0);
  }

  // By a warp, for any anchor of the group. Returns false if a tie changes the result, or if ties
  // are so many that the host is faster.
  template <class Marks>
  GBIO_DEVICE bool finish(const Query& theirs, int left, double priority, const Marks& marks,
                          Link& link) {
    if ((left & kScanNear) != 0) link = scan_near(theirs, marks, link);
    if ((left & kTryTies) == 0) return true;
    searched_for_ties_ += theirs.end - theirs.oldest;
    if (searched_for_ties_ > kMostTieSearches * max(piece_.size, 4096)) return false;
    const auto is_tied = [&](int other) {
      prefetch_ahead<WarpTeam>(args_.priorities, other, theirs.end);
      return args_.priorities[other] == priority &&
             is_active(theirs, other, args_.anchors[other].y());
    };
    for (int other = theirs.oldest;
         (other = find_first<WarpTeam>(other, theirs.end, is_tied)) < theirs.end; ++other) {
      Link result;
      if (try_earlier(theirs, other, load(other), result) != 0)
        result = scan_near(theirs, marks, result);
      if (result.score != link.score || result.parent != link.parent) return false;
    }
    return true;
  }

 private:
  struct Earlier {
    int x, y, span, score;
  };

  GBIO_DEVICE Earlier load(int index) const {
    const Anchor anchor = args_.anchors[index];
    return {anchor.x(), anchor.y(), anchor.span(), args_.links[index].score};
  }

  // As in minimap2, the first anchor of a read counts at the query's own y too.
  GBIO_DEVICE bool is_active(const Query& theirs, int index, int y) const {
    return (index >= theirs.oldest) & (index < theirs.end) & (y > theirs.y - args_.rules.reach) &
           (y - (index == read_begin_ ? 1 : 0) < theirs.y);
  }

  GBIO_DEVICE void make_query(int index) {
    const Anchor anchor = args_.anchors[index];
    int firsts[] = {tree_begin_, near_begin_, tree_end_};
    const std::uint64_t bounds[] = {least_in_reach(anchor, args_.rules.reach),
                                    least_in_reach(anchor, kNearReach), anchor.target_word};
    lower_bounds(firsts, index, bounds,
                 [&](int other) { return args_.anchors[other].target_word; });
    const int end = firsts[2];
    query = {anchor.x(),
             anchor.y(),
             anchor.span(),
             max(firsts[0], end - kMostActive),
             max(firsts[1], end - kMostActive),
             end,
             0};
  }

  GBIO_DEVICE void slide_tree(int begin, int end) {
    const int leaving_end = min(begin, tree_end_);
    for (int leaving = tree_begin_, entering = max(tree_end_, begin);
         leaving < leaving_end || entering < end;
         leaving += Crew::size(), entering += Crew::size()) {
      const int own = Crew::member();
      tree_.template update<Crew>(leaving + own < leaving_end ? args_.ranks[leaving + own] : -1,
                                  entering + own < end ? args_.ranks[entering + own] : -1,
                                  entering + own);
    }
    tree_begin_ = begin;
    tree_end_ = end;
  }

  // The tree holds the anchors that are active for the whole group. Those at its two ends, which
  // are active for some, are tried one by one.
  GBIO_DEVICE void search_before(int base) {
    const int common_end = Crew::from(query.end, 0);
    slide_tree(min(Crew::from(query.oldest, Crew::size() - 1), common_end), common_end);
    best = {};
    if (tree_begin_ < tree_end_) {
      const std::uint64_t* keys = args_.words + piece_.begin;
      const int least_y = query.y - args_.rules.reach + 1;
      const std::uint64_t bounds[] = {y_key(max(least_y, 0), 0), y_key(query.y, read_begin_ + 1)};
      int ranks[] = {0, 0};
      lower_bounds(ranks, piece_.size, bounds,
                   [&](int rank) { return keys[min(rank, piece_.size - 1)]; });
      best = tree_.search(ranks[0], ranks[1]);
    }
    const auto try_each = [&](int begin, int end) {
      for (int first = begin; first < end; first += warp::kLanes) {
        const int own = min(first + warp::lane(), end - 1);
        const double priority = args_.priorities[own];
        const int y = args_.anchors[own].y();
#pragma unroll 8
        for (int step = 0; step < warp::kLanes; ++step) {
          const bool counts =
              (first + step < end) & is_active(query, first + step, warp::from(y, step));
          best.consider(first + step, warp::from(priority, step), counts);
          if (step % 8 == 7 && first + step >= end) break;
        }
      }
    };
    try_each(warp::from(query.oldest, 0), tree_begin_);
    try_each(tree_end_, base);
  }

  GBIO_DEVICE int try_earlier(const Query& theirs, int index, const Earlier& earlier,
                              Link& link) const {
    const Jump jump{theirs.x - earlier.x, theirs.y - earlier.y};
    const int offer = earlier.score + jump.gain(earlier.span) - args_.rules.cost(jump.gap());
    const bool wins = index >= 0 && jump.gap() <= args_.rules.band && offer > theirs.span;
    link = {wins ? offer : theirs.span, wins ? index : kNoParent};
    return index >= 0 && !jump.is_seamless(earlier.span) && args_.rules.reach > kNearReach
               ? kScanNear
               : 0;
  }

  template <class Marks>
  GBIO_DEVICE Link scan_near(const Query& theirs, const Marks& marks, const Link& start) const {
    WarpScan scan{start};
    for (int top = theirs.near_top - 1; top >= 0; top -= warp::kLanes) {
      const std::uint64_t key = near_.keys[max(top - warp::lane(), 0)];
      const int candidate = index_in(key);
      const Anchor anchor = args_.anchors[candidate];
      const Jump jump{theirs.x - anchor.x(), theirs.y - static_cast<int>(key >> 32)};
      const bool is_near = top >= warp::lane() && jump.dy <= kNearReach;
      const bool fits = is_near & (candidate >= theirs.oldest_near) & (candidate < theirs.end) &
                        (jump.gap() <= args_.rules.band);
      const Candidate own{candidate, fits, jump.gain(anchor.span()) - args_.rules.cost(jump.gap())};
      const Link link = fits ? args_.links[candidate] : Link{};
      const int stop = scan.take_marking(own, link, marks, args_.rules.max_skip);
      if (stop < warp::kLanes || warp::any(!is_near)) break;
    }
    return scan.link;
  }

  const ChainArgs& args_;
  Task piece_;
  int read_begin_;
  PriorityTree tree_;
  NearList<Crew> near_;
  int tree_begin_, tree_end_;  // The anchors in the tree.
  int near_begin_;
  Earlier favourite_;
  std::int64_t searched_for_ties_ = 0;  // Anchors, by this warp.
};

// By one warp. Returns false if a tie between priorities changes the result.
GBIO_DEVICE bool rescore_piece(const ChainArgs& args, const Task& piece, int* shared) {
  Seeker<WarpCrew> own{args, piece};
  const int end = piece.begin + piece.size;
  for (int base = piece.begin; base < end; base += warp::kLanes) {
    const int count = min(warp::kLanes, end - base);
    own.begin_group(base, count, shared);
    for (int step = 0; step < count; ++step) {
      const auto theirs = [step](auto value) { return warp::from(value, step); };
      Link link;
      const int left = theirs(own.try_favourite(link));
      link = {theirs(link.score), theirs(link.parent)};
      Query query{theirs(own.query.x), theirs(own.query.y), theirs(own.query.span)};
      if (left != 0) {
        query.oldest = theirs(own.query.oldest);
        query.oldest_near = theirs(own.query.oldest_near);
        query.end = theirs(own.query.end);
        query.near_top = theirs(own.query.near_top);
        const double tied = (left & kTryTies) != 0 ? theirs(own.best.priority) : 0;
        warp::sync();
        if (!own.finish(query, left, tied, StampMarks{args.stamps, base + step}, link))
          return false;
      }
      const double priority = args.rules.priority(link.score, query.x, query.y);
      if (warp::lane() == 0) {
        args.links[base + step] = link;
        args.priorities[base + step] = priority;
      }
      own.consider(base + step, query, link.score, priority);
    }
  }
  return true;
}

// By a block, for a piece in a tandem repeat. Anchors with the same x are not active for each
// other, so a column of them is scored at once, with its scans spread over the warps.
class DenseRescorer {
 public:
  GBIO_DEVICE DenseRescorer(const ChainArgs& args, const Task& piece)
      : args_(args), piece_(piece), own_(args, piece) {}

  // Returns false if a tie between priorities changes the result.
  GBIO_DEVICE bool run() {
    __shared__ int listed;
    const int end = piece_.begin + piece_.size;
    for (int base = piece_.begin; base < end; base += Crew::size()) {
      const int count = min(Crew::size(), end - base);
      own_.begin_group(base, count, words());
      members()[Crew::member()].query = own_.query;
      if (Crew::member() == 0) listed = 0;
      finished_ = 0;
      Crew::sync();
      members()[Crew::member()].column_end = partition_point(
          0, count, [&](int other) { return members()[other].query.x <= own_.query.x; });
      Crew::sync();
      for (int first = 0; first < count;) {
        const int last = max(members()[first].column_end, first + 1);
        if (!score_column(base, first, last, listed)) return false;
        first = last;
      }
    }
    return true;
  }

 private:
  using Crew = BlockCrew;

  struct Member {
    Query query;
    int column_end;
    int left;
    Link link;
    double priority;  // While anything is left to do, that of its favourite.
  };
  static_assert((sizeof(Member) + sizeof(int)) * warp::kLanes +
                    sizeof(unsigned) * BitMarks::kSharedWords ==
                kRescoreBytesPerWarp);

  // The block's shared memory. Once a group has begun, the words list the members that must scan.
  static GBIO_DEVICE Member* members() { return dynamic_shared<Member>(); }
  static GBIO_DEVICE int* words() { return reinterpret_cast<int*>(members() + Crew::size()); }
  static GBIO_DEVICE unsigned* own_marks() {
    return reinterpret_cast<unsigned*>(words() + Crew::size()) +
           Crew::own_warp() * BitMarks::kSharedWords;
  }

  GBIO_DEVICE void publish(int index, const Query& query, Member& member, const Link& link) const {
    args_.links[index] = member.link = link;
    args_.priorities[index] = member.priority = args_.rules.priority(link.score, query.x, query.y);
  }

  GBIO_DEVICE bool score_column(int base, int first, int last, int& listed) {
    int left = 0;
    if (Crew::member() >= first && Crew::member() < last) {
      Member& member = members()[Crew::member()];
      Link link;
      left = own_.try_favourite(link);
      if (left == 0) {
        publish(base + Crew::member(), own_.query, member, link);
      } else {
        member.left = left;
        member.link = link;
        member.priority = own_.best.priority;
        words()[atomicAdd(&listed, 1)] = Crew::member();
      }
    }
    if (Crew::any(left != 0) && Crew::any(!finish_listed(base, listed))) return false;
    if ((Crew::own_warp() + 1) * warp::kLanes <= last) return true;
#pragma unroll 4
    for (int place = first; place < last; ++place) {
      const Member& member = members()[place];
      own_.consider(base + place, member.query, member.link.score, member.priority);
    }
    return true;
  }

  GBIO_DEVICE bool finish_listed(int base, int listed) {
    const int first = finished_;
    finished_ = listed;
    for (int turn = first + Crew::own_warp(); turn < listed; turn += Crew::warps()) {
      const int place = words()[turn];
      Member& member = members()[place];
      const Query query = member.query;
      Link link = member.link;
      const double priority = member.priority;
      const BitMarks marks{own_marks(), args_.stamps, piece_, query.oldest_near, query.end};
      if (!own_.finish(query, member.left, priority, marks, link)) return false;
      warp::sync();
      if (warp::lane() == 0) publish(base + place, query, member, link);
    }
    return true;
  }

  const ChainArgs& args_;
  Task piece_;
  Seeker<Crew> own_;
  int finished_ = 0;  // Of the members that are listed.
};

}  // namespace gbio::detail::map
