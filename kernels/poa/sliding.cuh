// Fills only a band of the matrix, one warp wide, which follows the best scores down the rows.
// Cells outside it count as minus infinity.
#pragma once

#include "kernels/poa/plans.cuh"
#include "kernels/poa/recurrence.cuh"

namespace gbio::detail::poa {

// The band stands still for 32 rows at a time. All of it is stored, and each row's coordinate is
// replaced by its first lane.
template <Recurrence kRecurrence>
class SlidingBand {
  using Row = LaneRow<kRecurrence, WideCells, kSlidingLaneWords>;

 public:
  GBIO_DEVICE SlidingBand(const Team& team, const Graph& graph, const Matrix& matrix)
      : team_(team),
        graph_(graph),
        matrix_(matrix),
        costs_{team.settings},
        records_(team.mine(&Scratch::records)) {
    while (2 * ring_rows_ <= matrix.shape.ring_rows) ring_rows_ *= 2;
  }

  GBIO_DEVICE void fill() {
    for (int chunk = matrix_.rows.first; chunk <= matrix_.rows.last; chunk += kLanes) {
      fill_chunk(chunk, min(kLanes, matrix_.rows.last + 1 - chunk));
      slide();
      warp::sync();
    }
  }

 private:
  GBIO_DEVICE int matrix_lane() const { return first_lane_ + warp::lane(); }
  GBIO_DEVICE int first_column() const { return matrix_lane() * Row::kColumns; }

  static GBIO_DEVICE Word* ring(int address) { return at_shared_address<Word>(address); }
  GBIO_DEVICE int ring_address(int row) const {
    constexpr int kRowBytes = Row::kRowWords * kLanes * sizeof(Word);
    return team_.shared + kProgressBytes + plans_bytes(kRecurrence) +
           (row & (ring_rows_ - 1)) * kRowBytes;
  }
  GBIO_DEVICE MergePlan& plan(int at) const {
    return *at_shared_address<MergePlan>(team_.shared + kProgressBytes +
                                         at * static_cast<int>(sizeof(MergePlan)));
  }
  GBIO_DEVICE Word* stored(int row) const {
    return team_.mine(&Scratch::band) + sliding_band().slot(row, matrix_lane()) * Row::kBandWords;
  }

  // The rows before this chunk had another band, so only their stored cells are of use.
  GBIO_DEVICE void fill_chunk(int chunk, int count) {
    const int own_row = chunk + warp::lane();
    const RowLinks own = records_[min(own_row, matrix_.rows.last)];
    if (own_row <= matrix_.rows.last)
      records_[own_row].position = Word24x8::of(first_lane_, own.base());
    plan(warp::lane()) = plan_merge(
        own, own.base(), (1U << min(warp::lane(), ring_rows_)) - 1,
        [&](int distance) { return (own_row - distance - 1) % kMostRingRows + 1; },
        [&](int place) { return ring_address(place); });
    const unsigned ends = warp::ballot(own.has(RowRecord::kEnd));
    has_scores_ = (warp::ballot(own.has(RowRecord::kAbsent)) >> (count - 1) & 1) == 0;
    row_.start(team_, matrix_, first_column());
    prefetch(records_ + own_row + kLanes);
    warp::sync();
    const Word nothing = WideCells::kNothing;
    MergePlan merge = plan(0);
    Word* slot = stored(chunk);
#pragma unroll 1
    for (int at = 0; at < count; ++at, slot += kLanes * Row::kBandWords) {
      if (merge.rest != 0) merge_rest(merge.rest, chunk + at, at);
      if (merge.first != 0) row_.load(ring(merge.first));
#pragma unroll 1
      while (merge.others != 0) row_.merge(ring(ring_address(take_place(merge.others))));
      const Word key = merge.key;
      merge = plan(at + 1);
      row_.advance(costs_, key, {nothing, {nothing, nothing}});
      row_.store(ring(ring_address(chunk + at)));
      row_.store_for_traceback(slot);
      if (ends >> at & 1) note_end(chunk + at);
    }
  }

  GBIO_DEVICE void merge_rest(unsigned rest, int row, int rows_in_chunk) {
    if (rest & MergePlan::kSource) return row_.start(team_, matrix_, first_column());
    if (rest & MergePlan::kClear) row_.clear();
#pragma unroll 1
    for (unsigned near = rest % MergePlan::kClear; near != 0;) {
      const int distance = take_distance(near);
      merge_stored(row - distance, distance <= rows_in_chunk ? first_lane_ : previous_first_lane_);
    }
    if (!(rest & MergePlan::kFar)) return;
    GraphView(team_, graph_.half).for_each_tail(row, [&](int tail) {
      if (row - tail <= kNearRows || tail < matrix_.rows.first) return;
      const RowLinks record = records_[tail];
      if (!(record.has(RowRecord::kAbsent))) merge_stored(tail, record.position.upper());
    });
  }

  GBIO_DEVICE void merge_stored(int row, int its_first_lane) {
    row_.merge_stored(stored(row), sliding_band().holds(its_first_lane, matrix_lane()));
  }

  GBIO_DEVICE void note_end(int row) const {
    const int last = matrix_.length - first_column();
    const int score = warp::maximum(row_.best_between(last, last));
    if (warp::lane() == 0) team_.mine(&Scratch::notes)[row].end_score = score;
  }

  // Puts the best cell of the latest row a little left of the middle, since the path goes right.
  GBIO_DEVICE void slide() {
    constexpr int kLanesBehind = kLanes / 2 - 3;
    previous_first_lane_ = first_lane_;
    if (!has_scores_) return;
    const int score = first_column() <= matrix_.length
                          ? row_.best_between(0, 0) - costs_.tilt() * first_column()
                          : INT32_MIN;
    const int best = warp::first_lane(warp::ballot(score == warp::maximum(score)));
    first_lane_ = max(first_lane_ + best - kLanesBehind, 0);
  }

  const Team& team_;
  const Graph& graph_;
  const Matrix& matrix_;
  Costs<kRecurrence> costs_;
  RowRecord* records_;
  int ring_rows_ = 1;
  int first_lane_ = 0;
  int previous_first_lane_ = 0;
  bool has_scores_ = false;  // Whether the chunk's last row is present.
  Row row_{};
};

}  // namespace gbio::detail::poa
