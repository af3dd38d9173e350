// Chooses anchors among the seeds, joins those between which nothing is lost, and finds the cuts. A
// lane has a seed or an anchor.
#pragma once

#include "kernels/poa/box.cuh"
#include "kernels/poa/pair_walk.cuh"

namespace gbio::detail::poa {

// What `join` and `cut` leave in Scratch::pieces.
struct Boxes {
  static constexpr int kTooMuchWork = 1 << 25;

  int count;
  int most_rows;  // In any of them, over all its tiles.
  int work;       // In rows of a box of 64 columns. After `join` it is 0 only if nothing is lost.
  int loss;       // Of the pieces between neighbouring anchors. Only `cut` gives it.
};

// Anchor 0 is the alignment's start, and the last one its end.
class Chain {
 public:
  GBIO_DEVICE Chain(const Team& team, const Progress& progress, int gap_planes, int cell_match)
      : team_(team),
        now_(progress),
        gap_planes_(gap_planes),
        cell_match_(cell_match),
        anchors_(team.mine(&Scratch::anchors)) {}

  // Lists the anchors, and returns the index of the last. If two are out of order, it drops both
  // and returns 0.
  GBIO_DEVICE int choose() const {
    const Seeds seeds = now_.seeds;
    const int reach = seeds.length * (2 * now_.graph.rows / now_.graph.backbone_length + 1);
    Tally anchors{1};
    Tally counted;
#pragma unroll 1
    for (int chunk = 0; chunk < seeds.count; chunk += kLanes) {
      const int seed = chunk + warp::lane();
      const auto hit = [&](int at) { return at >= 0 && at < seeds.count ? hits()[at] : kManyHits; };
      const int nearby[] = {hit(seed - 2), hit(seed - 1), hit(seed), hit(seed + 1), hit(seed + 2)};
      const int row = nearby[2];
      const bool is_chosen = is_anchor([&](int at) { return nearby[at]; }, 2, reach);
      const int index = anchors.before(warp::ballot(is_chosen));
      const int before = counted.before(warp::ballot(is_chosen || row == kNoHit));
      if (is_chosen) anchors_[index] = {row, seeds.end_column(seed), before + 1};
    }
    const int last = anchors.total;
    if (warp::lane() == 0) {
      anchors_[0] = {};
      anchors_[last] = {now_.matrix.rows.last, now_.matrix.length, counted.total + 1};
    }
    warp::sync();
    const auto is_out_of_order = [&](int at) { return anchors_[at].row >= anchors_[at + 1].row; };
    return drop_pairs(1, last - 1, is_out_of_order) ? 0 : last;
  }

  // Drops the anchors at both ends of each box that has no path.
  GBIO_DEVICE void drop_unjoined() const {
    drop_pairs(0, now_.last_anchor, [&](int at) { return anchors_[at].loss == Anchor::kUnjoined; });
  }

  // Gives a loss to each piece that a walk of pairs finds, and leaves the others to boxes.
  GBIO_DEVICE Boxes join(SharedPart shared) const {
    const int mismatch_loss = team_.settings.scoring.match - team_.settings.scoring.mismatch;
    const PairWalk walk(team_, now_, shared);
    const int last = now_.last_anchor;
    Boxes boxes{};
#pragma unroll 1
    for (int chunk = 0; chunk < last; chunk += kLanes) {
      const int at = min(chunk + warp::lane(), last);
      const Anchor from = anchors_[at];
      const Anchor to = anchors_[min(at + 1, last)];
      const int without_hit = to.counted - from.counted - 1;
      int mismatches = PairWalk::kNone;
      if (at == last) {
        mismatches = 0;
      } else if (at + 1 == last) {
        if (from.column == to.column && record(from.row).has(RowLinks::kEnd)) mismatches = 0;
      } else if (without_hit == 0 || (without_hit == 1 && mismatch_loss >= 2 * now_.seeds.credit)) {
        // Such a mismatch leaves both anchors without slack, so the walk need not be a best path.
        mismatches = walk.find(from, to, without_hit == 1);
      }
      converge();
      if (at < last) {
        anchors_[at].next = at + 1;
        anchors_[at].loss = max(mismatches, 0) * mismatch_loss;
      }
      boxes.work += max(mismatches, 0);
      list_box(boxes, mismatches == PairWalk::kNone, at, at + 1, from, to);
    }
    walk.keep_pairs();
    return total(boxes);
  }

  // Works out each anchor's slack, and leaves a box between each two cuts that were no neighbours.
  GBIO_DEVICE Boxes cut() const {
    const int lost = note_balances();
    const int last = now_.last_anchor;
    int least_ahead = INT32_MAX;
    int next_cut = last;
    Boxes boxes{};
#pragma unroll 1
    for (int top = last; top >= 0; top -= kLanes) {
      const int at = top - warp::lane();
      const Anchor own = anchors_[max(at, 0)];
      const int ahead = exclusive_scan(own.balance - now_.seeds.credit, least_ahead,
                                       [](int a, int b) { return min(a, b); });
      const bool is_inner = at > 0 && at < last;
      const int slack = is_inner ? min(ahead - own.slack, kMostSlack) : kMostSlack;
      const bool is_cut = at >= 0 && slack > 0;
      const int next =
          exclusive_scan(is_cut ? at : last, next_cut, [](int a, int b) { return min(a, b); });
      warp::sync();
      const bool is_box = is_cut && next > at + 1;
      if (at >= 0) anchors_[at].slack = slack;
      if (is_box) anchors_[at].next = next;
      if (at == 0 && next == last) boxes.work = Boxes::kTooMuchWork;
      const Anchor& to = anchors_[next];
      list_box(boxes, is_box, at, next, own, {to.row, to.column, to.counted});
    }
    boxes = total(boxes);
    boxes.loss = lost;
    return boxes;
  }

  // Whether every traceback through convex gaps has read only cells that its box has right.
  GBIO_DEVICE bool has_safe_margins() const {
    bool is_unsafe = false;
    for_each_index(0, now_.last_anchor, [&](int at) {
      const Anchor own = anchors_[at];
      if (own.slack > 0) is_unsafe |= own.margin >= min(own.slack, anchors_[own.next].slack);
    });
    return !warp::any(is_unsafe);
  }

 private:
  // A margin below this leaves the cells that were read far above minus infinity.
  static constexpr int kMostSlack = BoxShape::kMostScore / 2;

  GBIO_DEVICE int* hits() const { return team_.mine(&Scratch::hits); }
  GBIO_DEVICE RowRecord record(int row) const {
    return load_record(team_.mine(&Scratch::records), row);
  }

  // Combines `carry` with the values of the lanes below this one, and takes it past the last lane.
  template <class Combine>
  static GBIO_DEVICE int exclusive_scan(int value, int& carry, const Combine& combine) {
    const int inclusive = combine(carry, warp::inclusive_scan(value, combine));
    const int below = warp::from_below(inclusive, 1);
    const int exclusive = warp::lane() == 0 ? carry : below;
    carry = warp::from(inclusive, kLanes - 1);
    return exclusive;
  }

  template <class Test>
  GBIO_DEVICE bool drop_pairs(int begin, int end, const Test& test) const {
    bool drops = false;
    for_each_index(begin, end, [&](int at) {
      if (!test(at)) return;
      drops = true;
      if (at > 0) hits()[now_.seeds.seed_at(anchors_[at].column)] = kManyHits;
      hits()[now_.seeds.seed_at(anchors_[at + 1].column)] = kManyHits;
    });
    warp::sync();
    return warp::any(drops);
  }

  // All lanes call this. Each keeps its own part of the work, until `total` adds them up.
  GBIO_DEVICE void list_box(Boxes& boxes, bool is_box, int at, int next, const Anchor& from,
                            const Anchor& to) const {
    const unsigned lanes = warp::ballot(is_box);
    if (is_box) {
      const Piece piece{{from.row, from.column},
                        {to.row, to.column},
                        at,
                        (to.counted - from.counted) * now_.seeds.credit,
                        next == now_.last_anchor};
      team_.mine(&Scratch::pieces)[boxes.count + warp::count_below(lanes)] = piece;
      const BoxShape box(now_.matrix.rows, piece);
      boxes.most_rows =
          max(boxes.most_rows, min(box.rows, 1 << 12) * min(box.lanes() / kLanes + 1, 1 << 12));
      boxes.work = min(boxes.work + work_of(box), +Boxes::kTooMuchWork);
    }
    boxes.count += __popc(lanes);
  }
  static GBIO_DEVICE Boxes total(const Boxes& boxes) {
    warp::sync();
    return {boxes.count, warp::maximum(boxes.most_rows), warp::sum(boxes.work)};
  }

  // Narrow boxes share a warp, but seldom fill it.
  GBIO_DEVICE int work_of(const BoxShape& box) const {
    constexpr int kRowsOfOverhead = 8;
    constexpr int kLanesOfOverhead = 16;
    const bool fits = box.columns * cell_match_ <= BoxShape::kMostScore &&
                      box.words(gap_planes_) <= box_room(team_) &&
                      box.words(gap_planes_) < Boxes::kTooMuchWork;
    if (!fits) return Boxes::kTooMuchWork;
    return (box.rows + kRowsOfOverhead) * (box.lanes() + kLanesOfOverhead) >> kLaneBits;
  }

  // An anchor's balance is the credit of the seeds up to it, less the loss of the pieces. Its slack
  // is the highest balance before it, until `cut` takes that from the least one after it. Returns
  // the loss of all pieces.
  GBIO_DEVICE int note_balances() const {
    const int last = now_.last_anchor;
    int lost = 0;
    int most_behind = INT32_MIN;
#pragma unroll 1
    for (int chunk = 0; chunk <= last; chunk += kLanes) {
      const int at = chunk + warp::lane();
      const Anchor own = anchors_[min(at, last)];
      int balance =
          own.counted * now_.seeds.credit -
          exclusive_scan(at < last ? own.loss : 0, lost, [](int a, int b) { return a + b; });
      if (at == 0) balance += now_.seeds.discount;
      if (at == last) balance -= now_.seeds.discount;
      const int behind =
          exclusive_scan(balance, most_behind, [](int a, int b) { return max(a, b); });
      warp::sync();
      if (at > last) continue;
      anchors_[at].balance = balance;
      anchors_[at].slack = behind;
    }
    warp::sync();
    return lost;
  }

  const Team& team_;
  const Progress& now_;
  int gap_planes_;
  int cell_match_;  // What a match adds to a cell.
  Anchor* anchors_;
};

}  // namespace gbio::detail::poa
