// Tells which tiles of a long global alignment no path within a given loss can touch. A tile is 32
// rows of one strip, and a cell is live if its loss is within the bound. Losses never fall along a
// path, so live cells keep their scores whatever the others hold, as long as that is not live.
#pragma once

#include "kernels/poa/matrix.cuh"

namespace gbio::detail::poa {

// Each lane speaks for one row of the tile at hand. A strip's tiles come in order.
template <Recurrence kRecurrence>
class LiveTiles {
 public:
  // `left_score` is the row's score in `left_column`, which is the last one before the strip.
  GBIO_DEVICE bool is_needed(Costs<kRecurrence> costs, int most_loss, const RowLinks& record,
                             int left_column, int left_score) const {
    const int least_score = costs.match() * left_column - most_loss;
    const bool start_row_is_live = costs.start_row(max(left_column, 0)) >= least_score;
    return has(kAfterLiveRows) ||
           warp::any(left_score >= least_score ||
                     (start_row_is_live && record.has(RowLinks::kSource)) ||
                     (has(kAfterLiveFarRow) && record.has(RowLinks::kHasFarPredecessor)));
  }

  // After a tile was filled. A gap leads from any cell of a row to its last column, so the score
  // there shows whether the row may have a live cell.
  GBIO_DEVICE void note_filled(Costs<kRecurrence> costs, int most_loss, const RowLinks& record,
                               int left_column, int columns, int right_score) {
    const int across = costs.open(0) + columns * (costs.extend(0) + costs.tilt());
    const bool is_live = right_score >= costs.match() * left_column - most_loss + across;
    state_ &= kAfterLiveFarRow;
    if (warp::any(is_live)) state_ |= kAfterLiveRows;
    if (warp::any(is_live && record.has(RowLinks::kReadFromFar))) state_ |= kAfterLiveFarRow;
  }
  // For the last strip, which keeps no last column.
  GBIO_DEVICE void note_live() { state_ = kAfterLiveRows; }

  // Returns whether the tile before was filled, or is of another strip.
  GBIO_DEVICE bool note_skipped() {
    const bool is_first = !has(kAfterSkip);
    state_ |= kAfterSkip;
    return is_first;
  }

 private:
  enum State : unsigned { kAfterLiveRows = 1, kAfterLiveFarRow = 2, kAfterSkip = 4 };

  GBIO_DEVICE bool has(State state) const { return (state_ & state) != 0; }

  unsigned state_ = 0;
};

}  // namespace gbio::detail::poa
