// Fills the matrix, strip by strip. The latest row is in registers, a few before it in a ring in
// shared memory, and only those that a later row asks for in global memory.
#pragma once

#include "kernels/poa/bound.cuh"
#include "kernels/poa/records.cuh"
#include "kernels/poa/ring.cuh"
#include "kernels/poa/sliding.cuh"

namespace gbio::detail::poa {

template <Recurrence kRecurrence, class Cells, int kWords>
class Strip {
  using Row = LaneRow<kRecurrence, Cells, kWords>;
  using RowCosts = Costs<kRecurrence>;
  using Plan = std::conditional_t<RowCosts::kTilted, RowPlan, RowPlanWithGaps>;
  static_assert(sizeof(Plan) == row_plan_bytes(kRecurrence));

  static constexpr int kPlanBytes = sizeof(Plan);
  static constexpr int kRowBytes = Row::kRowWords * kLanes * sizeof(Word);
  // Packed cells mostly serve short layers, whose code must stay small.
  static constexpr bool kMayBeBounded = kRecurrence != Recurrence::convex && Cells::kPerWord == 1;
  // The distant rows are the spilled ones, the start row, and then the far ones.
  static constexpr int kStartSlot = kSpillRows;

 public:
  GBIO_DEVICE Strip(const Team& team, const Graph& graph, const Matrix& matrix, const Pass& pass)
      : team_(team),
        graph_(graph),
        matrix_(matrix),
        pass_(pass),
        costs_{team.settings},
        plans_(team.own_shared(kRecurrence).address) {}

  GBIO_DEVICE void start(int strip) {
    strip_ = strip;
    live_ = {};
    row_.start(team_, matrix_, first_column());
    row_.store(distant(kStartSlot));
    record_ = links_of(matrix_.rows.first + warp::lane());
    next_record_ = links_of(matrix_.rows.first + kLanes + warp::lane());
    ring_.start(matrix_.shape.ring_rows, record_);
  }

  // Fills up to 32 rows.
  GBIO_DEVICE void fill(int first_row) {
    const int row = first_row + warp::lane();
    const RowLinks record = record_;
    record_ = next_record_;
    plan_rows(row, record, ring_.advance(matrix_.shape.ring_rows, record_));
    // A wait for any of the plans' loads would also be one for this.
    next_record_ = links_of(row + 2 * kLanes);
    const bool is_bounded = kMayBeBounded && pass_.most_loss != 0;
    if (is_bounded && !live_.is_needed(costs_, pass_.most_loss, record, left_column(),
                                       Cells::last(own_plan().store.left_score))) {
      return skip_rows(first_row, record);
    }
    fill_rows(first_row);
    if (!is_bounded) return;
    if (strip_ + 1 == pass_.strips) return live_.note_live();
    warp::sync();
    const Word right = team_.mine(&Scratch::boundaries)[min(row, pass_.last_row)].score;
    live_.note_filled(costs_, pass_.most_loss, links_of(row), left_column(), kLanes * Row::kColumns,
                      Cells::last(right));
  }

 private:
  GBIO_DEVICE void fill_rows(int first_row) {
    const int stored_row_words = matrix_.band.lanes * Row::kBandWords;
    const unsigned lane_bit = 1U << warp::lane();
    Word* slot = band_slot(first_row);
    int plan = plans_;
    MergePlan merge = plan_at(plan).merge;
    StorePlan store{};
    // The inner loop has none of the rare steps, so that it fits the nearest instruction cache.
#pragma unroll 1
    do {
      if (merge.rest != 0) merge_rest(merge.rest, first_row + index_of(plan));
#pragma unroll 1
      do {
        store = plan_at(plan).store;
        if (merge.first != 0) row_.load(ring(merge.first));
#pragma unroll 1
        while (merge.others != 0) row_.merge(ring(ring_address(take_place(merge.others))));
        row_.advance(costs_, merge.key, left_of(store, plan_at(plan)));
        plan += kPlanBytes;
        merge = plan_at(plan).merge;
        if (store.own != 0) row_.store(ring(store.own));
        if (store.band_lanes & lane_bit) row_.store_for_traceback(slot);
        slot += stored_row_words;
      } while ((store.rare | merge.rest) == 0);
      if (store.rare & ~StorePlan::kLast) finish_rare(store.rare, first_row + index_of(plan) - 1);
    } while (!(store.rare & StorePlan::kLast));
  }

  // Leaves minus infinity wherever later rows or the traceback may look. The last column of the
  // strip before stays for the next one, since it is not live.
  GBIO_DEVICE void skip_rows(int first_row, const RowLinks& record) {
    const int row = first_row + warp::lane();
    const bool is_row = row <= pass_.last_row;
    row_.forget();
    if (live_.note_skipped()) {
#pragma unroll 1
      for (int slot = 0; slot < kSpillRows; ++slot) {
        row_.store(distant(slot));
        if (slot < matrix_.shape.ring_rows) row_.store(ring(ring_address(slot + 1)));
      }
    }
    if (strip_ == 0 && is_row) {
      team_.mine(&Scratch::boundaries)[row] = row_.right_boundary();
      if (pass_.notes_ends) team_.mine(&Scratch::notes)[row].end_score = kNoScore;
    }
    const bool is_read = own_plan().store.band_lanes != 0 || record.has(RowLinks::kReadFromFar);
#pragma unroll 1
    for (unsigned rows = warp::ballot(is_row && is_read); rows != 0; rows &= rows - 1) {
      const int at = warp::first_lane(rows);
      const StorePlan store = plan_at(plans_ + at * kPlanBytes).store;
      if (store.band_lanes >> warp::lane() & 1) row_.store_for_traceback(band_slot(first_row + at));
      if (store.rare & RowLinks::kReadFromFar) row_.store(far(first_row + at));
    }
  }

  GBIO_DEVICE Word* band_slot(int row) const {
    return team_.mine(&Scratch::band) + matrix_.band.slot(row, matrix_lane()) * Row::kBandWords;
  }
  GBIO_DEVICE int left_column() const { return strip_ * kLanes * Row::kColumns - 1; }
  GBIO_DEVICE int matrix_lane() const { return strip_ * kLanes + warp::lane(); }
  GBIO_DEVICE int first_column() const { return matrix_lane() * Row::kColumns; }

  GBIO_DEVICE int index_of(int plan) const {
    return static_cast<int>(static_cast<unsigned>(plan - plans_) / kPlanBytes);
  }
  GBIO_DEVICE RowLinks links_of(int row) const {
    return team_.mine(&Scratch::records)[min(row, pass_.last_row)];
  }

  static GBIO_DEVICE Word* ring(int address) { return at_shared_address<Word>(address); }
  static GBIO_DEVICE Plan& plan_at(int address) { return *at_shared_address<Plan>(address); }
  GBIO_DEVICE Plan& own_plan() const { return plan_at(plans_ + warp::lane() * kPlanBytes); }
  GBIO_DEVICE int ring_address(int place) const {
    return plans_ + plans_bytes(kRecurrence) + (place - 1) * kRowBytes;
  }
  // The warps' parts are interleaved row by row.
  GBIO_DEVICE Word* distant(int slot) const {
    const std::size_t index = slot * team_.warps + team_.warp;
    return team_.mine(&Scratch::distant_rows) + index * (Row::kRowWords * kLanes);
  }
  GBIO_DEVICE Word* far(int row) const {
    return distant(kStartSlot + 1 + team_.mine(&Scratch::notes)[row].far_slot);
  }

  GBIO_DEVICE void plan_rows(int row, const RowLinks& record, const RingView& ring) const {
    const Word nothing = Cells::splat(Cells::kMinusInfinity);
    const Boundary left = strip_ == 0 ? Boundary{nothing, {nothing, nothing}}
                                      : team_.mine(&Scratch::boundaries)[min(row, pass_.last_row)];
    Plan& plan = own_plan();
    plan.merge = plan_merge(
        record, costs_.template row_key<Cells>(record.base()), ~ring.spilled,
        [&](int distance) { return ring.place_of(distance); },
        [&](int place) { return ring_address(place); });
    plan.store = plan_store(record, ring, left.score);
    if (warp::lane() == kLanes - 1 || row == pass_.last_row) plan.store.rare |= StorePlan::kLast;
    if constexpr (!RowCosts::kTilted) {
      plan.left_horizontal[0] = left.horizontal[0];
      plan.left_horizontal[1] = left.horizontal[1];
    }
    warp::sync();
  }

  GBIO_DEVICE StorePlan plan_store(const RowLinks& record, const RingView& ring,
                                   Word left_score) const {
    const auto lanes_from = [](int lane) { return __funnelshift_lc(0, ~0U, max(lane, 0)); };
    // A band that would reach past the last strip stores some lanes before it instead, so that the
    // traceback may load any of a row's slots.
    const int greatest = max(pass_.strips * kLanes - matrix_.band.lanes, 0);
    const int first = min(matrix_.band.first_lane(record.position), greatest) - strip_ * kLanes;
    const unsigned wanted = RowLinks::kReadFromFar | (pass_.notes_ends ? RowLinks::kEnd : 0U);
    const unsigned rare = (record.links.bits & wanted) | (ring.spills ? StorePlan::kSpills : 0U) |
                          (strip_ + 1 < pass_.strips ? StorePlan::kPassOn : 0U);
    return {left_score, lanes_from(first) & ~lanes_from(first + matrix_.band.lanes),
            record.has(RowLinks::kKept) ? ring_address(ring.own_place) : 0, rare};
  }

  static GBIO_DEVICE Boundary left_of(const StorePlan& store, [[maybe_unused]] const Plan& plan) {
    if constexpr (RowCosts::kTilted) {
      return {store.left_score, {}};
    } else {
      return {store.left_score, {plan.left_horizontal[0], plan.left_horizontal[1]}};
    }
  }

  GBIO_DEVICE void merge_rest(unsigned rest, int row) {
    if (rest & MergePlan::kSource) return row_.load(distant(kStartSlot));
    if (rest & MergePlan::kClear) row_.clear();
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
    if (warp::lane() == 0 && (strip_ == 0 || score > notes.end_score)) {
      notes.end_score = score;
      notes.end_place = strip_ * kLanes + (~key & (kLanes - 1));
    }
  }

  const Team& team_;
  const Graph& graph_;
  const Matrix& matrix_;
  const Pass& pass_;
  RowCosts costs_;
  int plans_;  // Their address. The ring follows them.
  int strip_ = 0;
  RowLinks
      record_{};  // Of this lane's row in the next chunk to be filled, and in the one after it.
  RowLinks next_record_{};
  Ring ring_;
  LiveTiles<kRecurrence> live_;
  Row row_{};  // Without a value, its registers would count as live all through the kernel.
};

// The warps take the strips in turn. Each stays 32 rows behind the one to its left.
template <Recurrence kRecurrence, class Cells, int kWords>
GBIO_DEVICE void fill_strips(const Team& team, const Graph& graph, const Matrix& matrix,
                             const Pass& pass) {
  Strip<kRecurrence, Cells, kWords> filler(team, graph, matrix, pass);
  const int chunks = ((pass.last_row - matrix.rows.first) >> kLaneBits) + 1;
  const int period = max(chunks, team.warps);
  const int last = pass.strips - 1;
  int steps = last + chunks;
#pragma unroll 1
  for (int left = last; left >= team.warps; left -= team.warps) steps += period - team.warps;
  int strip = team.warp;
#pragma unroll 1
  for (int chunk = -team.warp; steps > 0; --steps) {
    if (strip <= last && chunk >= 0 && chunk < chunks) {
      if (chunk == 0) filler.start(strip);
      filler.fill(matrix.rows.first + chunk * kLanes);
    }
    team.sync();
    if (++chunk == period) {
      chunk = 0;
      strip += team.warps;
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
  if (!matrix.shape.packed) {
    return fill_strips<kRecurrence, WideCells, kWideLaneWords>(team, graph, matrix, pass);
  }
  switch (matrix.shape.lane_words) {
    case kNarrowLaneWords:
      return fill_strips<kRecurrence, PackedCells, kNarrowLaneWords>(team, graph, matrix, pass);
    case kMediumLaneWords:
      return fill_strips<kRecurrence, PackedCells, kMediumLaneWords>(team, graph, matrix, pass);
    case kWideLaneWords:
      return fill_strips<kRecurrence, PackedCells, kWideLaneWords>(team, graph, matrix, pass);
    default:
      return fill_strips<kRecurrence, PackedCells, kMaxLaneWords>(team, graph, matrix, pass);
  }
}

}  // namespace gbio::detail::poa
