// The steps that a team's first warp takes between two passes of the whole team.
#pragma once

#include "kernels/poa/align.cuh"
#include "kernels/poa/convoy.cuh"
#include "kernels/poa/output.cuh"
#include "kernels/poa/skip.cuh"
#include "kernels/poa/update.cuh"

namespace gbio::detail::poa {

// Each step returns the next, as the table in consensus.cu shows. One loop has the code of each
// step only once, and all that lasts from step to step is in Progress.
template <Recurrence kRecurrence>
class Leader {
 public:
  GBIO_DEVICE Leader(const Team& team, Progress& progress)
      : team_(team), now_(progress), aligner_(team, progress), skipper_(team, progress) {}

  // Goes on until Progress::goal names the team's next pass.
  GBIO_DEVICE void advance() const {
    Step step = step_after(now_.goal);
    while (step != Step::kPass) {
      if (step == Step::kUseBoxes) step = step_after(skipper_.use_boxes());
      if (step == Step::kAnchor) step = step_after(skipper_.anchor());
      if (step == Step::kEndSkip) step = end_skip();
      if (step == Step::kUseFill) step = aligner_.use_fill() ? Step::kAddLayer : Step::kPass;
      if (step == Step::kAddLayer) step = add_layer();
      if (step == Step::kTakeLayer) step = take_layer();
      if (step == Step::kDescribe) step = describe();
      if (step == Step::kPlanFill) step = plan_fill();
      if (step == Step::kFinishWindow) step = finish_window();
      if (step == Step::kTakeWindow) step = take_window();
    }
  }

 private:
  enum class Step {
    kTakeWindow,
    kTakeLayer,
    kDescribe,
    kAnchor,
    kUseBoxes,
    kEndSkip,
    kPlanFill,
    kUseFill,
    kAddLayer,
    kFinishWindow,
    kPass
  };

  static GBIO_DEVICE Step step_after(Goal goal) {
    if (goal == Goal::kNone) return Step::kTakeWindow;
    if (goal == Goal::kExit) return Step::kPass;
    if (goal == Goal::kScanning) return Step::kAnchor;
    if (goal == Goal::kKeepingStep) return Step::kAddLayer;
    return has_boxes(goal) ? Step::kUseBoxes : Step::kUseFill;
  }

  static GBIO_DEVICE Step step_after(Skip skip) {
    if (skip == Skip::kNeedsPass) return Step::kPass;
    if (skip == Skip::kNeedsAnchors) return Step::kAnchor;
    return skip == Skip::kAligned ? Step::kEndSkip : Step::kPlanFill;
  }

  GBIO_DEVICE Step fail(PoaStatus status) const {
    publish(now_.window.status, status);
    return Step::kFinishWindow;
  }

  GBIO_DEVICE Step take_window() const {
    const int index = warp::from(
        warp::lane() == 0 ? static_cast<int>(atomicAdd(team_.input.next_window, 1U)) : 0, 0);
    if (index >= team_.input.window_count) {
      publish(now_.goal, Goal::kExit);
      return Step::kPass;
    }
    Progress fresh{};
    fresh.window = open_window(team_, index);
    fresh.layer.index = fresh.window.first_sequence - 1;
    fresh.noise = {warp::from(latest(neighbours().noise), 0)};
    publish(now_, fresh);
    return Step::kTakeLayer;
  }

  // Moves on to the next sequence with bases. The first one enters the graph unaligned, and a
  // window that is refused uses none.
  GBIO_DEVICE Step take_layer() const {
    if (now_.layers_added == now_.window.used) return Step::kFinishWindow;
    Layer layer = now_.layer;
    do layer = layer_at(team_.input, layer.index + 1);
    while (layer.length == 0);
    prefetch_after(team_.input.bases + layer.offset, 0, layer.length - 1);
    if (team_.input.qualities != nullptr) {
      prefetch_after(team_.input.qualities + layer.offset, 0, layer.length - 1);
    }
    publish(now_.layer, layer);
    return now_.layers_added == 0 || aligner_.repeats_alignment() ? Step::kAddLayer
                                                                  : Step::kDescribe;
  }

  GBIO_DEVICE Step describe() const {
    const PoaStatus status = aligner_.describe();
    if (status != PoaStatus::ok) return fail(status);
    const Skip skip = skipper_.start();
    if (skip == Skip::kNeedsPass) Convoy(team_, now_).meet(Convoy::kBeforeScan);
    return step_after(skip);
  }

  GBIO_DEVICE Step end_skip() const {
    skipper_.finish();
    Convoy(team_, now_).meet(Convoy::kBeforeUpdate);
    if (team_.settings.teams == 1) return Step::kAddLayer;
    publish(now_.goal, Goal::kKeepingStep);
    return Step::kPass;
  }

  GBIO_DEVICE Step plan_fill() const {
    Convoy(team_, now_).leave();
    const PoaStatus status = aligner_.plan_first_fill();
    return status == PoaStatus::ok ? Step::kPass : fail(status);
  }

  GBIO_DEVICE Step add_layer() const {
    const Graph graph = now_.graph;
    const Layer layer = now_.layer;
    const Alignment alignment = now_.alignment;
    if (team_.trace.reversed != nullptr && warp::lane() == 0) {
      team_.trace.reversed[layer.index] = alignment.reversed ? 1 : 0;
    }
    const bool is_backbone = !team_.settings.plain && now_.window.used == 1;
    const Growth growth = Update(team_, graph, layer, alignment, is_backbone)
                              .run(now_.noise.is_high(), team_.own_shared(kRecurrence));
    publish(now_.graph, growth.graph);
    publish(now_.layers_added, now_.layers_added + 1);
    return growth.status == PoaStatus::ok ? Step::kTakeLayer : fail(growth.status);
  }

  GBIO_DEVICE Step finish_window() const {
    Convoy(team_, now_).leave();
    const Window window = now_.window;
    PoaOutcome outcome{window.status};
    if (window.status == PoaStatus::ok) {
      const ConsensusWriter writer(team_, now_.graph, window.index, window.used);
      const int length = writer.write();
      outcome = {length > writer.room() ? PoaStatus::output_too_small : PoaStatus::ok, length,
                 window.used, now_.touched_band_edge, now_.cells};
    }
    publish_with([&] {
      team_.output.outcomes[window.index] = outcome;
      neighbours().noise = now_.noise.level;
    });
    return Step::kTakeWindow;
  }

  const Team& team_;
  Progress& now_;
  Aligner<kRecurrence> aligner_;
  Skipper<kRecurrence> skipper_;
};

}  // namespace gbio::detail::poa
