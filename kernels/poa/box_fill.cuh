// Fills several boxes side by side. Each has a group of adjacent lanes, and a lane has four
// columns. A box that needs more lanes than a warp has is alone, and is filled in tiles from left
// to right.
#pragma once

#include "kernels/poa/box.cuh"
#include "kernels/poa/recurrence.cuh"

namespace gbio::detail::poa {

// The lanes of one box. It offers what WholeWarp does.
class LaneGroup {
 public:
  // Without `is_exact`, a horizontal gap of tilted cells may be cut off after so many columns.
  static constexpr int kSureGap = 2 * BoxShape::kLaneColumns - 1;

  GBIO_DEVICE LaneGroup(int first_lane, bool is_exact) : first_(first_lane), is_exact_(is_exact) {}

  GBIO_DEVICE int place() const { return warp::lane() - first_; }
  GBIO_DEVICE bool is_first() const { return place() == 0; }
  template <class T>
  GBIO_DEVICE T from_below(T value, int distance) const {
    return warp::from(value, max(warp::lane() - distance, first_));
  }

  // A horizontal gap mostly crosses all lanes right of the path, so being exact takes a full scan.
  template <class Cells>
  GBIO_DEVICE Word highest_below(Word highest, Word boundary) const {
    Word carry = Cells::larger(from_below(highest, 1), from_below(highest, 2));
    if (is_first()) carry = boundary;
    if (!is_exact_) return carry;
    carry = Cells::largest(carry, from_below(carry, 2), from_below(carry, 4));
    carry = Cells::largest(carry, from_below(carry, 6), from_below(carry, 12));
    return Cells::larger(carry, from_below(carry, 18));
  }

 private:
  int first_;
  bool is_exact_;
};

// Each lane has its own box. A lane past its last row or column neither reads nor stores cells.
template <Recurrence kRecurrence>
class BoxFill {
  using Row = LaneRow<kRecurrence, PackedCells, BoxShape::kLaneWords>;
  static constexpr int kPlanes = gap_planes(kRecurrence);

 public:
  GBIO_DEVICE BoxFill(const Team& team, const Box<kRecurrence>& box, int first_lane)
      : costs_{team.settings},
        box_(box),
        most_rows_(warp::maximum(box.shape.rows)),
        most_lanes_(warp::maximum(box.shape.lanes())),
        first_lane_(first_lane) {}

  // Paths that lose little have no long gaps, so a quicker fill mostly gives all that they need.
  GBIO_DEVICE void run() const {
    const bool tries_quick = Costs<kRecurrence>::kTilted && most_lanes_ <= kQuickLanes;
#pragma unroll 1
    for (bool is_exact = !tries_quick;; is_exact = true) {
      // The vote shows ptxas that all lanes agree.
      const LaneGroup group(first_lane_, warp::any(is_exact));
#pragma unroll 1
      for (int tile = 0; tile < most_lanes_; tile += kLanes) fill_tile(group, tile);
      converge();
      if (!warp::any(!is_exact && may_have_long_gap())) return;
    }
  }

 private:
  static constexpr int kQuickLanes = 24;

  GBIO_DEVICE bool may_have_long_gap() const {
    const BoxShape& shape = box_.shape;
    const int loss =
        costs_.settings.scoring.match * shape.columns - box_.score(shape.rows, shape.columns);
    return loss > LaneGroup::kSureGap * costs_.match();
  }

  GBIO_DEVICE void fill_tile(const LaneGroup& group, int tile) const {
    const int place = tile + group.place();
    const int last_row = place < box_.shape.lanes() ? box_.shape.rows : -1;
    const bool continues = tile > 0 && group.is_first();
    // After a shuffle these stay in registers, and are not made again for each row.
    const int match = warp::from(costs_.lifted_match(), 0);
    const int mismatch = warp::from(costs_.lifted_mismatch(), 0);
    RowBrief next = box_.brief(min(1, box_.shape.rows));
    Row own{};
    own.start(costs_, box_.start, box_.bases, box_.shape.columns, place * BoxShape::kLaneColumns);
    if (last_row >= 0) own.store_planes(box_.slot(0, place));
    converge();
#pragma unroll 1
    for (int row = 1; row <= most_rows_; ++row) {
      const RowBrief brief = next;
      const Word key = PackedCells::key_of_code(brief.letter(), match, mismatch);
      if (row < last_row) next = box_.brief(row + 1);
      if (row <= last_row && !brief.follows_only_row_before()) merge(own, row, brief, place);
      Word* const cells = box_.slot(row, place);
      own.advance(costs_, key, left_of(cells, continues), group);
      if (row <= last_row) own.store_planes(cells);
      converge();
    }
  }

  GBIO_DEVICE void merge(Row& own, int row, RowBrief brief, int place) const {
    own.clear();
    box_.first_predecessor(row, brief, [&](int above) {
      own.merge_planes(box_.slot(above, place), place > 0);
      return false;
    });
  }

  // What a row takes from the tile before, if it `continues` one.
  static GBIO_DEVICE Boundary left_of(const Word* cells, bool continues) {
    const Word nothing = PackedCells::kNothing;
    Boundary left{nothing, {nothing, nothing}};
    if (!continues) return left;
    const Word* const last = cells - BoxShape::slot_words(kPlanes) + (BoxShape::kLaneWords - 1);
    left.score = PackedCells::splat_last(*last);
    left.horizontal[0] = left.score;  // For linear gaps.
#pragma unroll
    for (int line = 0; line < kPlanes; ++line) {
      left.horizontal[line] = last[(1 + kPlanes + line) * BoxShape::kLaneWords];
    }
    return left;
  }

  Costs<kRecurrence> costs_;
  const Box<kRecurrence>& box_;
  int most_rows_;
  int most_lanes_;
  int first_lane_;
};

}  // namespace gbio::detail::poa
