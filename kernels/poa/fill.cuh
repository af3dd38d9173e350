// Fills the matrix, strip by strip. The latest row is in registers, a few before it in a ring in
// shared memory, and only those that a later row asks for in global memory.
#pragma once

#include "kernels/poa/bound.cuh"
#include "kernels/poa/planner.cuh"
#include "kernels/poa/records.cuh"
#include "kernels/poa/sliding.cuh"

namespace gbio::detail::poa {

// What a warp keeps from one tile of a strip to the next.
template <Recurrence kRecurrence>
struct Strip {
  int index;
  LiveTiles<kRecurrence> live;
  LaneRow<kRecurrence, PackedCells, kMaxLaneWords> row;  // Has room for one of any width.
};

// Fills 32 rows of a strip, once they have their plans.
template <Recurrence kRecurrence, class Cells, int kWords>
class Tile {
  using Row = LaneRow<kRecurrence, Cells, kWords>;
  using RowCosts = Costs<kRecurrence>;
  using Plans = PlanMemory<kRecurrence>;

  // Packed cells mostly serve short layers, whose code must stay small.
  static constexpr bool kMayBeBounded = kRecurrence != Recurrence::convex && Cells::kPerWord == 1;
  // The distant rows are the spilled ones, the start row, and then the far ones.
  static constexpr int kStartSlot = kSpillRows;

 public:
  GBIO_DEVICE Tile(const Team& team, const Graph& graph, const Matrix& matrix, const Pass& pass,
                   Strip<kRecurrence>& strip)
      : team_(team),
        graph_(graph),
        matrix_(matrix),
        pass_(pass),
        costs_{team.settings},
        plans_{team.own_shared(kRecurrence).address},
        strip_(strip) {}

  // Does nothing and returns false unless the matrix has this tile's cells and width.
  GBIO_DEVICE bool fill(int first_row, const RowLinks& record) {
    const Shape& shape = matrix_.shape;
    if (shape.packed != (Cells::kPerWord == 2) || shape.lane_words != kWords) return false;
    row_.take(strip_.row);
    if (first_row == matrix_.rows.first) {
      row_.start(team_, matrix_, first_column());
      row_.store(distant(kStartSlot));
    }
    const bool is_bounded = kMayBeBounded && pass_.most_loss != 0;
    if (is_bounded && !is_needed(record)) {
      skip_rows(first_row, record);
    } else {
      fill_rows(first_row);
      if (is_bounded) note_live_rows(first_row);
    }
    strip_.row.take(row_);
    return true;
  }

 private:
  GBIO_DEVICE bool is_needed(const RowLinks& record) const {
    const int left_score = Cells::last(plans_.of_row(warp::lane()).store.left_score);
    return strip_.live.is_needed(costs_, pass_.most_loss, record, left_column(), left_score);
  }

  GBIO_DEVICE void note_live_rows(int first_row) const {
    if (strip_.index + 1 == pass_.strips) return strip_.live.note_live();
    warp::sync();
    const int row = first_row + warp::lane();
    const Word right = team_.mine(&Scratch::boundaries)[min(row, pass_.last_row)].score;
    strip_.live.note_filled(costs_, pass_.most_loss, links_of(team_, pass_, row), left_column(),
                            kLanes * Row::kColumns, Cells::last(right));
  }

  GBIO_DEVICE void fill_rows(int first_row) {
    const unsigned stored_row_bytes = matrix_.band.lanes * Row::kBandWords * sizeof(Word);
    const unsigned lane_bit = 1U << warp::lane();
    std::byte* const slots = reinterpret_cast<std::byte*>(band_slot(first_row));
    unsigned offset = 0;
    int plan = plans_.address;
    MergePlan merge = Plans::at(plan).merge;
    StorePlan store{};
    // The inner loop has none of the rare steps, so that it fits the nearest instruction cache.
#pragma unroll 1
    do {
      if (merge.rest != 0) merge_rest(merge.rest, first_row + plans_.index_of(plan));
#pragma unroll 1
      do {
        store = Plans::at(plan).store;
        if (merge.first != 0) row_.load(ring(merge.first));
#pragma unroll 1
        while (merge.others != 0) row_.merge(ring_row(take_place(merge.others)));
        row_.advance(costs_, merge.key, left_of(store, Plans::at(plan)));
        plan += Plans::kPlanBytes;
        merge = Plans::at(plan).merge;
        if (store.own != 0) row_.store(ring(store.own));
        if (store.band_lanes & lane_bit)
          row_.store_for_traceback(reinterpret_cast<Word*>(slots + offset));
        offset += stored_row_bytes;
      } while ((store.rare | merge.rest) == 0);
      if (store.rare & ~StorePlan::kLast)
        finish_rare(store.rare, first_row + plans_.index_of(plan) - 1);
    } while (!(store.rare & StorePlan::kLast));
  }

  // Leaves minus infinity wherever later rows or the traceback may look. The last column of the
  // strip before stays for the next one, since it is not live.
  GBIO_DEVICE void skip_rows(int first_row, const RowLinks& record) {
    const int row = first_row + warp::lane();
    const bool is_row = row <= pass_.last_row;
    row_.forget();
    if (strip_.live.note_skipped()) {
#pragma unroll 1
      for (int slot = 0; slot < kSpillRows; ++slot) {
        row_.store(distant(slot));
        if (slot < matrix_.shape.ring_rows) row_.store(ring_row(slot + 1));
      }
    }
    if (strip_.index == 0 && is_row) {
      team_.mine(&Scratch::boundaries)[row] = row_.right_boundary();
      if (pass_.notes_ends) team_.mine(&Scratch::notes)[row].end_score = kNoScore;
    }
    const bool is_read =
        plans_.of_row(warp::lane()).store.band_lanes != 0 || record.has(RowLinks::kReadFromFar);
#pragma unroll 1
    for (unsigned rows = warp::ballot(is_row && is_read); rows != 0; rows &= rows - 1) {
      const int at = warp::first_lane(rows);
      const StorePlan store = plans_.of_row(at).store;
      if (store.band_lanes >> warp::lane() & 1) row_.store_for_traceback(band_slot(first_row + at));
      if (store.rare & RowLinks::kReadFromFar) row_.store(far(first_row + at));
    }
  }

  GBIO_DEVICE Word* band_slot(int row) const {
    return team_.mine(&Scratch::band) + matrix_.band.slot(row, matrix_lane()) * Row::kBandWords;
  }
  GBIO_DEVICE int left_column() const { return strip_.index * kLanes * Row::kColumns - 1; }
  GBIO_DEVICE int matrix_lane() const { return strip_.index * kLanes + warp::lane(); }
  GBIO_DEVICE int first_column() const { return matrix_lane() * Row::kColumns; }

  static GBIO_DEVICE Word* ring(int address) { return at_shared_address<Word>(address); }
  GBIO_DEVICE Word* ring_row(int place) const { return ring(plans_.ring_address(place, kWords)); }
  // The warps' parts are interleaved row by row.
  GBIO_DEVICE Word* distant(int slot) const {
    const std::size_t index = slot * team_.warps + team_.warp;
    return team_.mine(&Scratch::distant_rows) + index * (Row::kRowWords * kLanes);
  }
  GBIO_DEVICE Word* far(int row) const {
    return distant(kStartSlot + 1 + team_.mine(&Scratch::notes)[row].far_slot);
  }

  static GBIO_DEVICE Boundary left_of(const StorePlan& store, [[maybe_unused]] const auto& plan) {
    if constexpr (RowCosts::kTilted) {
      return {store.left_score, {}};
    } else {
      return {store.left_score, {plan.left_horizontal[0], plan.left_horizontal[1]}};
    }
  }

  GBIO_DEVICE void merge_rest(unsigned rest, int row) {
    if (rest & MergePlan::kClear) row_.clear();
    // A plain load would leave its wait to the inner loop.
    if (rest & MergePlan::kSource) return row_.merge(distant(kStartSlot));
#pragma unroll 1
    for (unsigned near = rest % MergePlan::kClear; near != 0;) {
      row_.merge(distant((row - take_distance(near)) & (kSpillRows - 1)));
    }
    if (!(rest & MergePlan::kFar)) return;
    for_each_far_predecessor(team_, graph_, matrix_.rows, row,
                             [&](int tail) { row_.merge(far(tail)); });
  }

  GBIO_DEVICE void finish_rare(unsigned flags, int row) const {
    if (flags & StorePlan::kPassOn && warp::lane() == kLanes - 1) {
      team_.mine(&Scratch::boundaries)[row] = row_.right_boundary();
    }
    if (flags == StorePlan::kPassOn) return;
    if (flags & StorePlan::kSpills) row_.store(distant(row & (kSpillRows - 1)));
    if (flags & RowLinks::kReadFromFar) row_.store(far(row));
    if (flags & RowLinks::kEnd) note_end(row);
  }

  // Notes the row's best end cell so far. Unless a mismatch gains, no cell past the sequence's end
  // can be the best of a local alignment, so those need not be left out.
  GBIO_DEVICE void note_end(int row) const {
    const int first_end = costs_.mode() == PoaMode::global ? matrix_.length : 1;
    const int best =
        costs_.mode() == PoaMode::local && costs_.mismatch() <= 0
            ? row_.best()
            : row_.best_between(first_end - first_column(), matrix_.length - first_column());
    // One maximum finds both the score and the first lane that has it.
    const int key = warp::maximum(best * kLanes + (kLanes - 1 - warp::lane()));
    const int score = key >> kLaneBits;
    RowNotes& notes = team_.mine(&Scratch::notes)[row];
    if (warp::lane() == 0 && (strip_.index == 0 || score > notes.end_score)) {
      notes.end_score = score;
      notes.end_place = strip_.index * kLanes + (~key & (kLanes - 1));
    }
  }

  const Team& team_;
  const Graph& graph_;
  const Matrix& matrix_;
  const Pass& pass_;
  RowCosts costs_;
  Plans plans_;
  Strip<kRecurrence>& strip_;
  Row row_{};
};

// The warps take the strips in turn. Each stays 32 rows behind the one to its left. One of `Tiles`
// must suit the matrix.
template <Recurrence kRecurrence, class... Tiles>
GBIO_DEVICE void fill_strips(const Team& team, const Graph& graph, const Matrix& matrix,
                             const Pass& pass) {
  Planner<kRecurrence> planner(team, matrix, pass);
  // Without a value, the row's registers would count as live all through the kernel.
  Strip<kRecurrence> strip{team.warp, {}, {}};
  const int chunks = ((pass.last_row - matrix.rows.first) >> kLaneBits) + 1;
  const int period = max(chunks, team.warps);
  const int last = pass.strips - 1;
  int steps = last + chunks;
#pragma unroll 1
  for (int left = last; left >= team.warps; left -= team.warps) steps += period - team.warps;
#pragma unroll 1
  for (int chunk = -team.warp; steps > 0; --steps) {
    if (strip.index <= last && chunk >= 0 && chunk < chunks) {
      if (chunk == 0) {
        planner.start();
        strip.live = {};
      }
      const int first_row = matrix.rows.first + chunk * kLanes;
      const RowLinks record = planner.plan(strip.index, first_row);
      (void)(Tiles(team, graph, matrix, pass, strip).fill(first_row, record) || ...);
    }
    team.sync();
    if (++chunk == period) {
      chunk = 0;
      strip.index += team.warps;
    }
  }
}

template <Recurrence kRecurrence>
GBIO_DEVICE void fill_matrix(const Team& team, const Graph& graph, const Matrix& matrix,
                             const Pass& pass) {
  if (pass.slides) {
    if (team.leads()) SlidingBand<kRecurrence>(team, graph, matrix).fill();
    return;
  }
  fill_strips<kRecurrence, Tile<kRecurrence, PackedCells, kWideLaneWords>,
              Tile<kRecurrence, PackedCells, kMaxLaneWords>,
              Tile<kRecurrence, PackedCells, kNarrowLaneWords>,
              Tile<kRecurrence, PackedCells, kMediumLaneWords>,
              Tile<kRecurrence, WideCells, kWideLaneWords>>(team, graph, matrix, pass);
}

}  // namespace gbio::detail::poa
