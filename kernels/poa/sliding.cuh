// Fills only a band of the matrix, one warp wide, which follows the best scores down the rows.
// Cells outside it count as minus infinity.
#pragma once

#include "kernels/poa/recurrence.cuh"

namespace gbio::detail::poa {

// The band stands still for 32 rows at a time. All of it is stored, and each row's coordinate is
// replaced by its first lane.
template <Recurrence kRecurrence>
class SlidingBand {
  using Row = LaneRow<kRecurrence, WideCells, kSlidingLaneWords>;

 public:
  GBIO_DEVICE SlidingBand(const Block& block, const Graph& graph, const Matrix& matrix)
      : block_(block),
        graph_(graph),
        matrix_(matrix),
        costs_{block.settings},
        records_(block.mine(&Scratch::records)) {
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

  GBIO_DEVICE Word* ring(int row) const {
    Word* first = at_shared_address<Word>(block_.shared + kProgressBytes);
    return first + (row & (ring_rows_ - 1)) * (Row::kRowWords * kLanes);
  }
  GBIO_DEVICE Word* stored(int row) const {
    return block_.mine(&Scratch::band) + sliding_band().slot(row, matrix_lane()) * Row::kBandWords;
  }

  GBIO_DEVICE void fill_chunk(int chunk, int count) {
    RowRecord own{};
    if (warp::lane() < count) {
      own = records_[chunk + warp::lane()];
      own.position = Pair::of(first_lane_, own.base());
      records_[chunk + warp::lane()] = own;
    }
    row_.start(block_, matrix_, first_column());
    warp::sync();
    const Word nothing = WideCells::splat(WideCells::kMinusInfinity);
#pragma unroll 1
    for (int at = 0; at < count; ++at) {
      const RowRecord record{{warp::from(own.links.bits, at)}, {warp::from(own.position.bits, at)}};
      if (record.has(RowRecord::kAbsent)) continue;
      const int row = chunk + at;
      merge_near(row, record.near(), at);
      if (record.has(RowRecord::kSource | RowRecord::kHasFarPredecessor)) merge_rare(row, record);
      row_.advance(costs_, record.base(), {nothing, {nothing, nothing}});
      row_.store(ring(row));
      row_.store_for_traceback(stored(row));
      if (record.has(RowRecord::kEnd)) note_end(row);
      has_scores_ = true;
    }
  }

  // The rows before this chunk had another band, so only their stored cells are of use.
  GBIO_DEVICE void merge_near(int row, unsigned near, int rows_in_chunk) {
    if (near & 1 && rows_in_chunk > 0) {
      near ^= 1;
    } else {
      row_.clear();
    }
#pragma unroll 1
    for (; near != 0; near &= near - 1) {
      const int distance = __ffs(static_cast<int>(near));
      if (distance <= min(rows_in_chunk, ring_rows_)) {
        row_.merge(ring(row - distance));
      } else {
        merge_stored(row - distance,
                     distance <= rows_in_chunk ? first_lane_ : previous_first_lane_);
      }
    }
  }

  GBIO_DEVICE void merge_rare(int row, const RowRecord& own) {
    if (own.has(RowRecord::kSource)) return row_.start(block_, matrix_, first_column());
    GraphView(block_, graph_.half).for_each_tail(row, [&](int tail) {
      if (row - tail <= kNearRows || tail < matrix_.rows.first) return;
      const RowRecord record = records_[tail];
      if (!(record.has(RowRecord::kAbsent))) merge_stored(tail, record.position.wide());
    });
  }

  GBIO_DEVICE void merge_stored(int row, int its_first_lane) {
    row_.merge_stored(stored(row), sliding_band().holds(its_first_lane, matrix_lane()));
  }

  GBIO_DEVICE void note_end(int row) const {
    const int last = matrix_.length - first_column();
    const int score = warp::maximum(row_.best_between(last, last));
    if (warp::lane() == 0) block_.mine(&Scratch::notes)[row].end_score = score;
  }

  // Puts the best cell of the latest row a little left of the middle, since the path goes right.
  GBIO_DEVICE void slide() {
    constexpr int kLanesBehind = kLanes / 2 - 3;
    previous_first_lane_ = first_lane_;
    if (!has_scores_) return;
    has_scores_ = false;
    const int score = first_column() <= matrix_.length
                          ? row_.best_between(0, 0) - costs_.tilt() * first_column()
                          : INT32_MIN;
    const int best = warp::first_lane(warp::ballot(score == warp::maximum(score)));
    first_lane_ = max(first_lane_ + best - kLanesBehind, 0);
  }

  const Block& block_;
  const Graph& graph_;
  const Matrix& matrix_;
  Costs<kRecurrence> costs_;
  RowRecord* records_;
  int ring_rows_ = 1;
  int first_lane_ = 0;
  int previous_first_lane_ = 0;
  bool has_scores_ = false;
  Row row_{};
};

}  // namespace gbio::detail::poa
