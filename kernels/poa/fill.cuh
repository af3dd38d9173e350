// Fills the matrix, strip by strip. The latest row is in registers, a few before it in a ring in
// shared memory, and only those that a later row asks for in global memory.
#pragma once

#include "kernels/poa/sliding.cuh"

namespace gbio::detail::poa {

// All that the fill does with a row. The lanes work this out for 32 rows at once, which leaves the
// loop over the rows with little but the recurrence.
struct alignas(16) RowPlan {
  enum Flag : unsigned {
    kLoadFirst = 1,    // The row before is no predecessor, and `first` replaces it.
    kMergeSecond = 2,  // `second` is one more predecessor.
    kMergeRest = 4,    // So are `rest`, and any far ones.
    kKeep = 8,         // It goes into the ring at `own`.
    kRare = 16,        // Any of the last four flags.
    kClear = 32,       // Neither the row before nor `first` is a predecessor.
    kSource = 64,
    kMergeFar = 128,
    kSpill = 256,
    kKeepFar = 512,
    kNoteEnd = 1024,
    kPassOn = 2048,  // A strip follows.
  };

  unsigned flags;
  Word key;
  unsigned band_lanes;
  int own;  // This and the next two are addresses of rows in the ring.
  int first;
  int second;
  Word left_score;
  unsigned rest;
};

struct alignas(16) RowPlanWithGaps : RowPlan {
  Word left_horizontal[2];
};

template <Recurrence kRecurrence, class Cells, int kWords>
class Strip {
  using Row = LaneRow<kRecurrence, Cells, kWords>;
  using RowCosts = Costs<kRecurrence>;
  using Plan = std::conditional_t<RowCosts::kTilted, RowPlan, RowPlanWithGaps>;
  static_assert(sizeof(Plan) == row_plan_bytes(kRecurrence));

  static constexpr int kRowBytes = Row::kRowWords * kLanes * sizeof(Word);
  // The distant rows are the spilled ones, the start row, and then the far ones.
  static constexpr int kStartSlot = kSpillRows;

 public:
  GBIO_DEVICE Strip(const Job& job, const Team& team, const Graph& graph, const Matrix& matrix,
                    const Pass& pass)
      : job_(job), team_(team), graph_(graph), matrix_(matrix), pass_(pass), costs_{job.settings} {
    const int offset = shared_bytes(kRecurrence, team.member, job.settings.ring_bytes);
    plans_ = reinterpret_cast<Plan*>(dynamic_shared<char>() + offset);
  }

  GBIO_DEVICE void start(int strip) {
    strip_ = strip;
    row_.start(costs_, matrix_, first_column());
    row_.store(distant(kStartSlot));
  }

  // Fills up to 32 rows.
  GBIO_DEVICE void fill(int first_row) {
    const int count = min(kLanes, pass_.last_row + 1 - first_row);
    if (warp::lane() < count) plans_[warp::lane()] = plan_row(first_row + warp::lane());
    warp::sync();
    const unsigned lane_bit = 1U << warp::lane();
    const Band& band = matrix_.band;
    Word* slot =
        mine(job_, job_.scratch.band) + band.slot(first_row, matrix_lane()) * Row::kBandWords;
#pragma unroll 1
    for (int at = 0; at < count; ++at, slot += band.lanes * Row::kBandWords) {
      const Plan plan = plans_[at];
      if (plan.flags & RowPlan::kLoadFirst) row_.load(ring(plan.first));
      if (plan.flags & RowPlan::kMergeSecond) row_.merge(ring(plan.second));
      if (plan.flags & RowPlan::kMergeRest) merge_rest(plan, first_row + at);
      row_.advance(costs_, plan.key, left_of(plan));
      if (plan.flags & RowPlan::kKeep) row_.store(ring(plan.own));
      if (plan.band_lanes & lane_bit) row_.store_for_traceback(slot);
      if (plan.flags & RowPlan::kRare) finish_rare(plan.flags, first_row + at);
    }
  }

 private:
  GBIO_DEVICE int matrix_lane() const { return strip_ * kLanes + warp::lane(); }
  GBIO_DEVICE int first_column() const { return matrix_lane() * Row::kColumns; }

  static GBIO_DEVICE Word* ring(int address) { return at_shared_address<Word>(address); }
  GBIO_DEVICE int ring_begin() const { return shared_address(plans_ + kLanes); }
  GBIO_DEVICE int ring_before(int own, int distance) const {
    const int address = own - distance * kRowBytes;
    return address < ring_begin() ? address + matrix_.shape.ring_rows * kRowBytes : address;
  }
  // The warps' parts are interleaved row by row.
  GBIO_DEVICE Word* distant(int slot) const {
    const std::size_t index = slot * team_.size + team_.member;
    return mine(job_, job_.scratch.distant_rows) + index * (Row::kRowWords * kLanes);
  }
  GBIO_DEVICE Word* far(int row) const {
    return distant(kStartSlot + 1 + mine(job_, job_.scratch.notes)[row].far_slot);
  }

  // Removes the farthest predecessor from a mask, and returns its distance.
  static GBIO_DEVICE int take_distance(unsigned& near) {
    const int bit = 31 - __clz(static_cast<int>(near));
    near ^= 1U << bit;
    return bit + 1;
  }

  GBIO_DEVICE Plan plan_row(int row) const {
    const RowRecord record = mine(job_, job_.scratch.records)[row];
    Plan plan{};
    plan.key = Cells::row_key(record.base, costs_.match(), costs_.mismatch());
    plan.own = ring_begin() + row % matrix_.shape.ring_rows * kRowBytes;
    // An absent row repeats the recurrence on whatever is in the registers. Nothing reads it.
    if (!(record.flags & RowRecord::kAbsent)) {
      plan_predecessors(record, plan);
      plan_stores(record, plan);
    }
    const Word nothing = Cells::splat(Cells::kMinusInfinity);
    const Boundary left = strip_ == 0 ? Boundary{nothing, {nothing, nothing}}
                                      : mine(job_, job_.scratch.boundaries)[row];
    plan.left_score = left.score;
    if constexpr (!RowCosts::kTilted) {
      plan.left_horizontal[0] = left.horizontal[0];
      plan.left_horizontal[1] = left.horizontal[1];
    }
    return plan;
  }

  GBIO_DEVICE void plan_predecessors(const RowRecord& record, Plan& plan) const {
    unsigned held = record.near & in_ring(matrix_.shape.ring_rows);
    plan.rest = record.near & ~held & ~1U;
    if (!(record.near & 1)) {
      plan.flags |= held != 0 ? RowPlan::kLoadFirst : RowPlan::kClear;
      if (held != 0) plan.first = ring_before(plan.own, take_distance(held));
    }
    if (held != 0) {
      plan.flags |= RowPlan::kMergeSecond;
      plan.second = ring_before(plan.own, take_distance(held));
    }
    plan.rest |= held;
    if (record.flags & RowRecord::kSource) plan.flags |= RowPlan::kSource | RowPlan::kMergeRest;
    if (record.flags & RowRecord::kHasFarPredecessor) {
      plan.flags |= RowPlan::kMergeFar | RowPlan::kMergeRest;
    }
    if (plan.rest != 0) plan.flags |= RowPlan::kMergeRest;
  }

  GBIO_DEVICE void plan_stores(const RowRecord& record, Plan& plan) const {
    unsigned rare = strip_ + 1 < pass_.strips ? RowPlan::kPassOn : 0U;
    if (record.flags & RowRecord::kReadFromSpill) rare |= RowPlan::kSpill;
    if (record.flags & RowRecord::kReadFromFar) rare |= RowPlan::kKeepFar;
    if (record.flags & RowRecord::kEnd && pass_.notes_ends) rare |= RowPlan::kNoteEnd;
    if (rare != 0) plan.flags |= rare | RowPlan::kRare;
    if (record.flags & RowRecord::kReadFromRing) plan.flags |= RowPlan::kKeep;

    const auto lanes_below = [](int lane) {
      return lane >= kLanes ? ~0U : (1U << max(lane, 0)) - 1;
    };
    const int first = matrix_.band.first_lane(record.coordinate) - strip_ * kLanes;
    plan.band_lanes = lanes_below(first + matrix_.band.lanes) & ~lanes_below(first);
  }

  static GBIO_DEVICE Boundary left_of(const Plan& plan) {
    if constexpr (RowCosts::kTilted) {
      return {plan.left_score, {}};
    } else {
      return {plan.left_score, {plan.left_horizontal[0], plan.left_horizontal[1]}};
    }
  }

  GBIO_DEVICE void merge_rest(const Plan& plan, int row) {
    if (plan.flags & RowPlan::kClear) row_.clear();
    for (unsigned rest = plan.rest; rest != 0;) {
      const int distance = take_distance(rest);
      if (distance <= matrix_.shape.ring_rows) {
        row_.merge(ring(ring_before(plan.own, distance)));
      } else {
        row_.merge(distant((row - distance) & (kSpillRows - 1)));
      }
    }
    if (!(plan.flags & (RowPlan::kSource | RowPlan::kMergeFar))) return;
    if (plan.flags & RowPlan::kSource) return row_.load(distant(kStartSlot));
    const GraphView view(job_, graph_.half);
    view.for_each_tail(row, [&](int tail) {
      if (row - tail <= kNearRows) return;
      const int lowest_id = matrix_.rows.span.begin;
      if (lowest_id == 0 || static_cast<int>(view.nodes[tail].id) >= lowest_id)
        row_.merge(far(tail));
    });
  }

  GBIO_DEVICE void finish_rare(unsigned flags, int row) const {
    if (flags & RowPlan::kSpill) row_.store(distant(row & (kSpillRows - 1)));
    if (flags & RowPlan::kPassOn && warp::lane() == kLanes - 1) {
      mine(job_, job_.scratch.boundaries)[row] = row_.right_boundary();
    }
    if (flags & RowPlan::kKeepFar) row_.store(far(row));
    if (flags & RowPlan::kNoteEnd) note_end(row);
  }

  // Notes the row's best end cell so far. Unless a mismatch gains, no cell past the sequence's end
  // can be the best of a local alignment, so those need not be left out.
  GBIO_DEVICE void note_end(int row) const {
    const int first_end = costs_.mode() == PoaMode::global ? matrix_.length : 1;
    const int best =
        costs_.mode() == PoaMode::local && costs_.mismatch() <= 0
            ? row_.best()
            : row_.best_between(first_end - first_column(), matrix_.length - first_column());
    const int key = warp::maximum(best * kLanes + (kLanes - 1 - warp::lane()));
    RowNotes& notes = mine(job_, job_.scratch.notes)[row];
    if (warp::lane() == 0 && (strip_ == 0 || key >> 5 > notes.end_score)) {
      notes.end_score = key >> 5;
      notes.end_lane = strip_ * kLanes + (~key & (kLanes - 1));
    }
  }

  const Job& job_;
  const Team& team_;
  const Graph& graph_;
  const Matrix& matrix_;
  const Pass& pass_;
  RowCosts costs_;
  Plan* plans_;
  int strip_ = 0;
  Row row_{};  // Without a value, its registers would count as live all through the kernel.
};

// The warps take the strips in turn. Each stays 32 rows behind the one to its left.
template <Recurrence kRecurrence, class Cells, int kWords>
GBIO_DEVICE void fill_strips(const Job& job, const Team& team, const Graph& graph,
                             const Matrix& matrix, const Pass& pass) {
  Strip<kRecurrence, Cells, kWords> filler(job, team, graph, matrix, pass);
  const int chunks = (pass.last_row - matrix.rows.first) / kLanes + 1;
  const int period = max(chunks, team.size);
  const int last = pass.strips - 1;
  int strip = team.member;
  int chunk = -team.member;
  for (int steps = last / team.size * period + last % team.size + chunks; steps > 0; --steps) {
    if (strip <= last && chunk >= 0 && chunk < chunks) {
      if (chunk == 0) filler.start(strip);
      filler.fill(matrix.rows.first + chunk * kLanes);
    }
    __syncthreads();
    if (++chunk == period) {
      chunk = 0;
      strip += team.size;
    }
  }
}

template <Recurrence kRecurrence>
GBIO_DEVICE void fill_matrix(const Job& job, const Team& team, const Graph& graph,
                             const Matrix& matrix, const Pass& pass) {
  if (pass.slides) {
    if (team.leads()) SlidingBand<kRecurrence>(job, graph, matrix).fill();
    return;
  }
  if (!matrix.shape.packed) {
    return fill_strips<kRecurrence, WideCells, kWideLaneWords>(job, team, graph, matrix, pass);
  }
  switch (matrix.shape.lane_words) {
    case 3:
      return fill_strips<kRecurrence, PackedCells, 3>(job, team, graph, matrix, pass);
    case 5:
      return fill_strips<kRecurrence, PackedCells, 5>(job, team, graph, matrix, pass);
    case 8:
      return fill_strips<kRecurrence, PackedCells, 8>(job, team, graph, matrix, pass);
    default:
      return fill_strips<kRecurrence, PackedCells, 9>(job, team, graph, matrix, pass);
  }
}

}  // namespace gbio::detail::poa
