// The steps that a team's first warp takes between two passes of the whole team.
#pragma once

#include "kernels/poa/align.cuh"
#include "kernels/poa/output.cuh"
#include "kernels/poa/update.cuh"

namespace gbio::detail::poa {

// Each step returns the next, as the table in consensus.cu shows. A loop around one switch has the
// code of each step only once, and all that lasts from step to step is in Progress.
template <Recurrence kRecurrence>
class Leader {
 public:
  GBIO_DEVICE Leader(const Team& team, Progress& progress)
      : team_(team), now_(progress), aligner_(team, progress) {}

  // Goes on until Progress::goal names the team's next pass.
  GBIO_DEVICE void advance() const {
    Step step = now_.goal == Goal::kNone ? Step::kTakeWindow : Step::kUseFill;
    while (step != Step::kPass) step = take(step);
  }

 private:
  enum class Step { kTakeWindow, kTakeLayer, kPlanFill, kUseFill, kAddLayer, kFinishWindow, kPass };

  GBIO_DEVICE Step take(Step step) const {
    switch (step) {
      case Step::kTakeWindow:
        return take_window();
      case Step::kTakeLayer:
        return take_layer();
      case Step::kPlanFill:
        return unless_failed(aligner_.start(), Step::kPass);
      case Step::kUseFill:
        return aligner_.use_fill() ? Step::kAddLayer : Step::kPass;
      case Step::kAddLayer:
        return add_layer();
      default:
        return finish_window();
    }
  }

  GBIO_DEVICE Step unless_failed(PoaStatus status, Step next) const {
    if (status == PoaStatus::ok) return next;
    publish(now_.window.status, status);
    return Step::kFinishWindow;
  }

  GBIO_DEVICE Step take_window() const {
    const int index = warp::from(warp::lane() == 0 ? atomicAdd(team_.input.next_window, 1) : 0, 0);
    if (index >= team_.input.window_count) {
      publish(now_.goal, Goal::kExit);
      return Step::kPass;
    }
    Progress fresh{};
    fresh.window = open_window(team_, index);
    fresh.layer.index = fresh.window.first_sequence - 1;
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
    publish(now_.layer, layer);
    return now_.layers_added == 0 ? Step::kAddLayer : Step::kPlanFill;
  }

  GBIO_DEVICE Step add_layer() const {
    const Graph graph = now_.graph;
    const Layer layer = now_.layer;
    const Alignment alignment = now_.alignment;
    if (team_.trace.reversed != nullptr && warp::lane() == 0) {
      team_.trace.reversed[layer.index] = alignment.reversed ? 1 : 0;
    }
    const bool is_backbone = !team_.settings.plain && now_.window.used == 1;
    const Growth growth = Update(team_, graph, layer, alignment, is_backbone).run();
    publish(now_.graph, growth.graph);
    publish(now_.layers_added, now_.layers_added + 1);
    return unless_failed(growth.status, Step::kTakeLayer);
  }

  GBIO_DEVICE Step finish_window() const {
    const Window window = now_.window;
    PoaOutcome outcome{window.status};
    if (window.status == PoaStatus::ok) {
      const ConsensusWriter writer(team_, now_.graph, window.index, window.used);
      const int length = writer.write();
      outcome = {length > writer.room() ? PoaStatus::output_too_small : PoaStatus::ok, length,
                 window.used, now_.touched_band_edge, now_.cells};
    }
    if (warp::lane() == 0) team_.output.outcomes[window.index] = outcome;
    return Step::kTakeWindow;
  }

  const Team& team_;
  Progress& now_;
  Aligner<kRecurrence> aligner_;
};

}  // namespace gbio::detail::poa
