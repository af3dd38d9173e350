// Fills the box between two anchors. A lane has two columns, and every cell is stored: in shared
// memory if they fit, and else in place of the matrix's band.
#pragma once

#include "kernels/poa/anchors.cuh"
#include "kernels/poa/plans.cuh"
#include "kernels/poa/recurrence.cuh"

namespace gbio::detail::poa {

// Rows and columns count from the box's first anchor.
template <Recurrence kRecurrence>
class Box {
  using Row = LaneRow<kRecurrence, PackedCells, 1>;
  static constexpr int kPlanes = gap_planes(kRecurrence);

 public:
  GBIO_DEVICE Box(const Team& team, const Progress& progress, const Cell& from, const Cell& to,
                  SharedPart shared)
      : shape(progress.matrix.rows, from, to),
        is_first(from.row == 0),
        start(is_first ? Costs<kRecurrence>{team.settings}.mode() : PoaMode::global),
        bases(progress.matrix.bases(team) + from.column),
        team_(team),
        now_(progress),
        plane_words_(shape.plane_words()),
        row_words_((1 + 2 * kPlanes) * plane_words_),
        words_(static_cast<int>(shape.words(kPlanes) * sizeof(Word)) <= shared.bytes
                   ? at_shared_address<Word>(shared.address)
                   : team.mine(&Scratch::band) + team.warp * box_room(team)) {}

  // With tilted cells, only those that lose at most `most_loss` get their true score. The others
  // get one that loses more too.
  GBIO_DEVICE void fill(int most_loss) const {
#pragma unroll 1
    for (int word = 0; word < plane_words_; word += kLanes) fill_tile(word, most_loss);
  }

  GBIO_DEVICE RowRecord record(int row) const {
    return load_record(team_.mine(&Scratch::records), shape.row_offset + row);
  }

  // The first predecessor of `row` within the box that passes `test`, or -1.
  template <class Test>
  GBIO_DEVICE int first_predecessor(int row, const RowRecord& own, const Test& test) const {
    Unasked unasked(own);
#pragma unroll 1
    while (true) {
      const auto [tail, is_last] =
          unasked.take(team_, now_.graph, now_.matrix.rows, shape.row_offset + row, own);
      const int above = tail == 0 && is_first ? 0 : tail - shape.row_offset;
      if (above >= 0 && test(above)) return above;
      if (is_last) return -1;
    }
  }

  // These are as in StoredCells.
  GBIO_DEVICE int score(int row, int column) const {
    return read(row, column, 0) - Costs<kRecurrence>{team_.settings}.tilt() * column;
  }
  GBIO_DEVICE int vertical(int line, int row, int column) const {
    return read(row, column, 1 + line);
  }
  GBIO_DEVICE int horizontal(int line, int row, int column) const {
    return max(read(row, column, 1 + kPlanes + line), score(row, column));
  }

  const BoxShape shape;
  const bool is_first;
  const PoaMode start;  // The mode whose borders it has.
  const std::uint8_t* const bases;

 private:
  GBIO_DEVICE int read(int row, int column, int plane) const {
    const Word* words = words_ + (row * row_words_ + plane * plane_words_);
    return reinterpret_cast<const std::int16_t*>(words)[column];
  }

  // The predecessors within the box, as in MergePlan::rest.
  GBIO_DEVICE unsigned predecessors_of(int row, const RowLinks& own) const {
    unsigned near = own.near() & ((1U << min(row, kNearRows)) - 1);
    if (own.has(RowLinks::kSource) && is_first) near |= MergePlan::kSource;
    if (own.has(RowLinks::kHasFarPredecessor)) near |= MergePlan::kFar;
    return near;
  }

  // Lanes past the last column read what the last one does, and store nothing.
  GBIO_DEVICE void fill_tile(int first_word, int most_loss) const {
    const int word = first_word + warp::lane();
    const Costs<kRecurrence> costs{team_.settings};
    const bool stores = word < plane_words_;
    Word* const top = words_ + min(word, plane_words_ - 1);
    Word* cells = top;
    RowLinks links = record(min(1 + warp::lane(), shape.rows));
    Row own{};
    own.start(costs, start, bases, shape.columns, PackedCells::kPerWord * word);
    if (Costs<kRecurrence>::kTilted && stores) {
      own.ignore_below(costs.match() * (PackedCells::kPerWord * word + 1) - most_loss - 1);
    }
    if (stores) own.store_planes(cells, plane_words_);
#pragma unroll 1
    for (int chunk = 1; chunk <= shape.rows; chunk += kLanes) {
      const int lane_row = min(chunk + warp::lane(), shape.rows);
      const unsigned lane_predecessors = predecessors_of(lane_row, links);
      const unsigned merging = warp::ballot(lane_predecessors != 1);
      const Word lane_key = PackedCells::row_key(links.base(), costs.match(), costs.mismatch());
      const Boundary lane_left = left_of(lane_row, first_word);
      links = record(min(lane_row + kLanes, shape.rows));
      // These two show ptxas that the lanes stay together in the loop.
      const int count = warp::minimum(min(kLanes, shape.rows + 1 - chunk));
      converge();
#pragma unroll 1
      for (int at = 0; at < count; ++at) {
        const Word key = warp::from(lane_key, at);
        if (merging >> at & 1)
          merge(own, warp::from(lane_predecessors, at), chunk + at, top, word > 0);
        cells += row_words_;
        own.advance(costs, key, from_lane(lane_left, at));
        if (stores) own.store_planes(cells, plane_words_);
      }
    }
    warp::sync();
  }

  // `own` holds the row before.
  GBIO_DEVICE void merge(Row& own, unsigned predecessors, int row, const Word* top,
                         bool has_left) const {
    const auto merge_row = [&](int above) {
      own.merge_planes(top + above * row_words_, plane_words_, has_left);
    };
    warp::sync();
    if ((predecessors & 1) == 0) own.clear();
#pragma unroll 1
    for (unsigned near = predecessors % MergePlan::kClear & ~1U; near != 0;) {
      merge_row(row - take_distance(near));
    }
    if (predecessors < MergePlan::kClear) return;
    if (predecessors & MergePlan::kSource) return merge_row(0);
    for_each_far_predecessor(team_, now_.graph, now_.matrix.rows, shape.row_offset + row,
                             [&](int tail) {
                               if (tail >= shape.row_offset) merge_row(tail - shape.row_offset);
                             });
  }

  static GBIO_DEVICE Boundary from_lane(const Boundary& own, int lane) {
    const Word score = warp::from(own.score, lane);
    Boundary other{score, {score, score}};
#pragma unroll
    for (int line = 0; line < kPlanes; ++line) {
      other.horizontal[line] = warp::from(own.horizontal[line], lane);
    }
    return other;
  }

  // What a row takes from the tile before.
  GBIO_DEVICE Boundary left_of(int row, int first_word) const {
    const Word nothing = PackedCells::splat(PackedCells::kMinusInfinity);
    Boundary left{nothing, {nothing, nothing}};
    if (first_word == 0) return left;
    const Word* const cells = words_ + (row * row_words_ + first_word);
    left.score = PackedCells::splat_last(cells[-1]);
#pragma unroll
    for (int line = 0; line < kPlanes; ++line) {
      left.horizontal[line] = cells[(1 + kPlanes + line) * plane_words_ - 1];
    }
    return left;
  }

  const Team& team_;
  const Progress& now_;
  int plane_words_;
  int row_words_;
  Word* words_;
};

}  // namespace gbio::detail::poa
