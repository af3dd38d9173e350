// Aligns a layer without its whole matrix, where that provably gives the same result: the leader's
// steps between the scan and the two passes over boxes. docs/internals/poa-skipping.md has the
// proof.
#pragma once

#include "kernels/poa/anchors.cuh"
#include "kernels/poa/convoy.cuh"

namespace gbio::detail::poa {

enum class Skip { kNeedsPass, kNeedsAnchors, kAligned, kNeedsMatrix };

template <Recurrence kRecurrence>
class Skipper {
  static constexpr int kPlanes = gap_planes(kRecurrence);

 public:
  GBIO_DEVICE Skipper(const Team& team, Progress& progress) : team_(team), now_(progress) {}

  // Asks for the scan, if the layer, its scores and the latest attempts speak for it.
  GBIO_DEVICE Skip start() const {
    const int bases = now_.matrix.length;
    if (now_.noise.is_high() || team_.settings.credit <= 0 || !now_.is_acgt ||
        !noise_limit<kRecurrence>(now_, team_.settings).can_pay() ||
        Costs<kRecurrence>{team_.settings}.lifted_match() > INT8_MAX) {
      return Skip::kNeedsMatrix;
    }
    if (now_.backoff.rest > 0) {
      publish(now_.backoff.rest, now_.backoff.rest - 1);
      return Skip::kNeedsMatrix;
    }
    int length = seed_length_for(bases, now_.matrix.rows.present);
#pragma unroll 1
    while (scan_bytes(length) > team_.own_shared(kRecurrence).bytes) --length;
    const Seeds seeds = cut_into_seeds(bases, length, team_.settings.scoring, team_.settings.mode);
    if (!seeds.allow_skipping()) return Skip::kNeedsMatrix;
    publish_with([&] {
      now_.seeds = seeds;
      now_.is_noisy = now_.attempts = now_.loss = 0;
      now_.work_left = matrix_work();
      now_.goal = Goal::kScanning;
    });
    return Skip::kNeedsPass;
  }

  // After the scan, and again after anchors have been dropped.
  GBIO_DEVICE Skip anchor() const {
    if (now_.is_noisy != 0 || now_.attempts == kMostAnchorings) return give_up();
    const int last = chain().choose();
    publish_with([&] {
      ++now_.attempts;
      now_.last_anchor = last;
      now_.alignment = {0, now_.matrix.length};
    });
    if (last == 0) return Skip::kNeedsAnchors;
    // From two inner anchors on, all are cuts if nothing is lost.
    if (last < 3) return give_up();
    const Boxes boxes = chain().join(team_.own_shared(kRecurrence));
    return boxes.work == 0 ? Skip::kAligned : ask_for_boxes(boxes, Goal::kJoining);
  }

  GBIO_DEVICE Skip use_boxes() const {
    const bool is_first_pass = now_.goal == Goal::kJoining;
    if (now_.has_unjoined != 0) {
      chain().drop_unjoined();
      return is_first_pass ? Skip::kNeedsAnchors : give_up();
    }
    if (is_first_pass) {
      const Boxes boxes = chain().cut();
      publish(now_.loss, boxes.loss);
      if (boxes.work > 0) return ask_for_boxes(boxes, Goal::kRejoining);
    }
    const bool is_safe = kRecurrence != Recurrence::convex || chain().has_safe_margins();
    return is_safe ? Skip::kAligned : give_up();
  }

  // Completes Progress::alignment. Some base is paired, since a cut's is.
  GBIO_DEVICE void finish() const {
    const int* const paired_rows = team_.mine(&Scratch::paired_rows);
    int row = 0;
#pragma unroll 1
    for (int base = now_.alignment.begin; row == 0; ++base) row = paired_rows[base];
    publish_with([&] {
      now_.alignment.traced_begin = now_.alignment.begin;
      now_.alignment.first_paired_row = row;
      // Boxes that took longer than the matrix would have are a miss too.
      now_.backoff = now_.work_left < 0 ? now_.backoff.after_miss() : Backoff{0, 0};
      now_.noise = noise_after<kRecurrence>(now_.loss, now_, team_.settings);
    });
  }

 private:
  GBIO_DEVICE Chain chain() const { return {team_, now_, kPlanes, cell_match()}; }
  GBIO_DEVICE int cell_match() const { return Costs<kRecurrence>{team_.settings}.match(); }

  // In the unit of Boxes::work. A box takes several times as long for a cell as the whole matrix
  // does, whose rows each cost some 256 columns more than they have.
  GBIO_DEVICE int matrix_work() const {
    constexpr int kColumnsForOneTile = 1344 / (2 + kPlanes);
    const std::int64_t cells = std::int64_t{now_.matrix.rows.present} * (now_.matrix.length + 256);
    return static_cast<int>(min(cells / kColumnsForOneTile, std::int64_t{Boxes::kTooMuchWork - 1}));
  }

  // The passes that join anchors share one matrix's worth of work, and the last has its own.
  GBIO_DEVICE Skip ask_for_boxes(const Boxes& boxes, Goal goal) const {
    if (boxes.work > (goal == Goal::kJoining ? now_.work_left : matrix_work())) return give_up();
    if (boxes.most_rows > Convoy::kMostBoxRows) Convoy(team_, now_).leave();
    publish_with([&] {
      now_.work_left -= boxes.work;
      now_.box_count = boxes.count;
      now_.has_unjoined = 0;
      now_.goal = goal;
    });
    return Skip::kNeedsPass;
  }

  GBIO_DEVICE Skip give_up() const {
    publish(now_.backoff, now_.backoff.after_miss());
    return Skip::kNeedsMatrix;
  }

  const Team& team_;
  Progress& now_;
};

}  // namespace gbio::detail::poa
