// Writes the plans of a tile, which is 32 rows of one strip. A lane has a row. Lanes of all widths
// share this code, which keeps it in the instruction cache.
#pragma once

#include "kernels/poa/matrix.cuh"
#include "kernels/poa/plans.cuh"
#include "kernels/poa/ring.cuh"

namespace gbio::detail::poa {

// A warp's plans in shared memory, and the ring that follows them.
template <Recurrence kRecurrence>
struct PlanMemory {
  using Plan = std::conditional_t<Costs<kRecurrence>::kTilted, RowPlan, RowPlanWithGaps>;
  static constexpr int kPlanBytes = sizeof(Plan);
  static_assert(kPlanBytes == row_plan_bytes(kRecurrence));

  int address;

  static GBIO_DEVICE Plan& at(int plan_address) { return *at_shared_address<Plan>(plan_address); }
  GBIO_DEVICE Plan& of_row(int index) const { return at(address + index * kPlanBytes); }
  GBIO_DEVICE int index_of(int plan_address) const {
    return static_cast<int>(static_cast<unsigned>(plan_address - address) / kPlanBytes);
  }
  GBIO_DEVICE int ring_address(int place, int lane_words) const {
    const int row_bytes = row_words(lane_words, gap_planes(kRecurrence)) * kLanes * sizeof(Word);
    return address + plans_bytes(kRecurrence) + (place - 1) * row_bytes;
  }
};

GBIO_DEVICE RowLinks links_of(const Team& team, const Pass& pass, int row) {
  return team.mine(&Scratch::records)[min(row, pass.last_row)];
}

template <Recurrence kRecurrence>
class Planner {
 public:
  GBIO_DEVICE Planner(const Team& team, const Matrix& matrix, const Pass& pass)
      : team_(team), matrix_(matrix), pass_(pass), plans_{team.own_shared(kRecurrence).address} {}

  GBIO_DEVICE void start() {
    record_ = links_of(team_, pass_, matrix_.rows.first + warp::lane());
    next_record_ = links_of(team_, pass_, matrix_.rows.first + kLanes + warp::lane());
    ring_.start(matrix_.shape.ring_rows, record_);
  }

  // Takes a strip's tiles in order. Returns the record of this lane's row.
  GBIO_DEVICE RowLinks plan(int strip, int first_row) {
    const int row = first_row + warp::lane();
    const RowLinks record = record_;
    record_ = next_record_;
    const RingView ring = ring_.advance(matrix_.shape.ring_rows, record_);
    const Boundary left = left_of(strip, row);
    auto& plan = plans_.of_row(warp::lane());
    plan.merge = plan_merge(
        record, key_of(record.base()), ~ring.spilled,
        [&](int distance) { return ring.place_of(distance); },
        [&](int place) { return ring_address(place); });
    plan.store = plan_store(strip, row, record, ring, left.score);
    if constexpr (!Costs<kRecurrence>::kTilted) {
      plan.left_horizontal[0] = left.horizontal[0];
      plan.left_horizontal[1] = left.horizontal[1];
    }
    warp::sync();
    // A wait for any of the loads above would also be one for this.
    next_record_ = links_of(team_, pass_, row + 2 * kLanes);
    return record;
  }

 private:
  GBIO_DEVICE int ring_address(int place) const {
    return plans_.ring_address(place, matrix_.shape.lane_words);
  }

  GBIO_DEVICE Word key_of(unsigned base) const {
    const Costs<kRecurrence> costs{team_.settings};
    return matrix_.shape.packed ? costs.template row_key<PackedCells>(base)
                                : costs.template row_key<WideCells>(base);
  }

  GBIO_DEVICE Boundary left_of(int strip, int row) const {
    if (strip > 0) return team_.mine(&Scratch::boundaries)[min(row, pass_.last_row)];
    const Word nothing = matrix_.shape.packed ? +PackedCells::kNothing : +WideCells::kNothing;
    return {nothing, {nothing, nothing}};
  }

  GBIO_DEVICE StorePlan plan_store(int strip, int row, const RowLinks& record, const RingView& ring,
                                   Word left_score) const {
    const auto lanes_from = [](int lane) { return __funnelshift_lc(0, ~0U, max(lane, 0)); };
    // A band that would reach past the last strip stores some lanes before it instead, so that the
    // traceback may load any of a row's slots.
    const int greatest = max(pass_.strips * kLanes - matrix_.band.lanes, 0);
    const int first = min(matrix_.band.first_lane(record.position), greatest) - strip * kLanes;
    const unsigned wanted = RowLinks::kReadFromFar | (pass_.notes_ends ? RowLinks::kEnd : 0U);
    const bool is_last = (warp::lane() == kLanes - 1) | (row == pass_.last_row);
    const unsigned rare = (record.links.bits & wanted) | (ring.spills ? StorePlan::kSpills : 0U) |
                          (strip + 1 < pass_.strips ? StorePlan::kPassOn : 0U) |
                          (is_last ? StorePlan::kLast : 0U);
    return {left_score, lanes_from(first) & ~lanes_from(first + matrix_.band.lanes),
            record.has(RowLinks::kKept) ? ring_address(ring.own_place) : 0, rare};
  }

  const Team& team_;
  const Matrix& matrix_;
  const Pass& pass_;
  PlanMemory<kRecurrence> plans_;
  RowLinks record_{};  // Of this lane's row in the next tile, and in the one after it.
  RowLinks next_record_{};
  Ring ring_;
};

}  // namespace gbio::detail::poa
