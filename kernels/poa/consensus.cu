// The POA kernel. Each team takes one window after another, from its first layer to its consensus.
// Its first warp does the steps on the graph, and all its warps fill the matrices.
#include "kernels/poa/align.cuh"
#include "kernels/poa/fill.cuh"
#include "kernels/poa/output.cuh"
#include "kernels/poa/update.cuh"

namespace gbio::detail::poa {
namespace {

template <Recurrence kRecurrence>
class Leader {
 public:
  GBIO_DEVICE Leader(const Team& team, Progress& progress)
      : team_(team), now_(progress), aligner_(team, progress) {}

  // Goes on until there is a matrix to fill, or no window is left.
  GBIO_DEVICE void advance() {
    Alignment alignment;
    bool has_layer = now_.goal != Goal::kNone;
    if (has_layer && !aligner_.use_fill(alignment)) return;
    for (bool has_window = has_layer;;) {
      if (!has_window && !take_window()) return publish(now_.goal, Goal::kExit);
      PoaStatus status = has_layer ? add_layer(alignment) : now_.window.status;
      alignment = {};
      has_window = has_layer = status == PoaStatus::ok && take_layer();
      if (has_layer && now_.layers_added == 0) continue;
      if (has_layer && (status = aligner_.start()) == PoaStatus::ok) return;
      finish_window(status);
      has_window = has_layer = false;
    }
  }

 private:
  GBIO_DEVICE bool take_window() {
    const int index = warp::from(warp::lane() == 0 ? atomicAdd(team_.input.next_window, 1) : 0, 0);
    if (index >= team_.input.window_count) return false;
    Progress fresh{};
    fresh.window = open_window(team_, index);
    fresh.layer.index = fresh.window.first_sequence - 1;
    publish(now_, fresh);
    return true;
  }

  // Moves on to the next sequence with bases, if one more is to be used.
  GBIO_DEVICE bool take_layer() {
    if (now_.layers_added == now_.window.used) return false;
    Layer layer = now_.layer;
    do layer = layer_at(team_.input, layer.index + 1);
    while (layer.length == 0);
    publish(now_.layer, layer);
    return true;
  }

  GBIO_DEVICE PoaStatus add_layer(const Alignment& alignment) {
    const Graph graph = now_.graph;
    const Layer layer = now_.layer;
    if (team_.trace.reversed != nullptr && warp::lane() == 0) {
      team_.trace.reversed[layer.index] = alignment.reversed ? 1 : 0;
    }
    const bool is_backbone = !team_.settings.plain && now_.window.used == 1;
    const Growth growth = Update(team_, graph, layer, alignment, is_backbone).run();
    publish(now_.graph, growth.graph);
    publish(now_.layers_added, now_.layers_added + 1);
    return growth.status;
  }

  GBIO_DEVICE void finish_window(PoaStatus status) const {
    const Window window = now_.window;
    PoaOutcome outcome{status};
    if (status == PoaStatus::ok) {
      const ConsensusWriter writer(team_, now_.graph, window.index, window.used);
      const int length = writer.write();
      outcome = {length > writer.room() ? PoaStatus::output_too_small : PoaStatus::ok, length,
                 window.used, now_.touched_band_edge, now_.cells};
    }
    if (warp::lane() == 0) team_.output.outcomes[window.index] = outcome;
  }

  const Team& team_;
  Progress& now_;
  Aligner<kRecurrence> aligner_;
};

template <Recurrence kRecurrence>
__global__ void __launch_bounds__(resident_warps(kRecurrence) * kLanes, 1)
    gbio_poa_consensus(const __grid_constant__ Job job) {
  const Team team(job);
  Progress& progress = *reinterpret_cast<Progress*>(&team.scratch + 1);
  if (team.leads()) publish(progress.goal, team.index < job.team_count ? Goal::kNone : Goal::kExit);
  while (true) {
    if (team.leads() && progress.goal != Goal::kExit) Leader<kRecurrence>(team, progress).advance();
    // The teams of a block keep in step, so that they need the same code at the same time.
    if (__syncthreads_or(team.leads() && progress.goal != Goal::kExit ? 1 : 0) == 0) return;
    if (progress.goal != Goal::kExit) {
      fill_matrix<kRecurrence>(team, progress.graph, progress.matrix, progress.pass);
    }
    team.sync();
  }
}

__global__ void gbio_poa_rewind(const __grid_constant__ Job job) { *job.input.next_window = 0; }

}  // namespace

Kernel<Job> consensus_kernel(Recurrence recurrence) {
  switch (recurrence) {
    case Recurrence::tilted:
      return kernel_handle<gbio_poa_consensus<Recurrence::tilted>>();
    case Recurrence::linear:
      return kernel_handle<gbio_poa_consensus<Recurrence::linear>>();
    case Recurrence::affine:
      return kernel_handle<gbio_poa_consensus<Recurrence::affine>>();
    default:
      return kernel_handle<gbio_poa_consensus<Recurrence::convex>>();
  }
}

Kernel<Job> rewind_kernel() { return kernel_handle<gbio_poa_rewind>(); }

}  // namespace gbio::detail::poa
