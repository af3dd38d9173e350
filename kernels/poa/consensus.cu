// The POA kernel. Each block takes one window after another, from its first layer to its consensus.
#include "kernels/poa/align.cuh"
#include "kernels/poa/output.cuh"
#include "kernels/poa/update.cuh"

namespace gbio::detail::poa {
namespace {

template <Recurrence kRecurrence>
GBIO_DEVICE PoaOutcome solve(const Job& job, const Team& team, const Window& window) {
  if (window.status != PoaStatus::ok) return {window.status};
  const bool is_backbone = !job.settings.plain && window.used == 1;
  Graph graph;
  std::int64_t cells = 0;
  for (int sequence = window.first_sequence, added = 0; added < window.used; ++sequence) {
    const Layer layer(job.input, sequence);
    if (layer.length == 0) continue;
    Alignment alignment;
    if (added++ > 0) {
      const Setup setup = team.lead([&] { return set_up<kRecurrence>(job, team, graph, layer); });
      if (setup.status != PoaStatus::ok) return {setup.status};
      cells += static_cast<std::int64_t>(setup.rows.present) * layer.length;
      alignment = align<kRecurrence>(job, team, graph, layer, setup);
    }
    if (job.trace.reversed != nullptr && threadIdx.x == 0) {
      job.trace.reversed[sequence] = alignment.reversed ? 1 : 0;
    }
    const Growth growth =
        team.lead([&] { return Update(job, graph, layer, alignment, is_backbone).run(); });
    if (growth.status != PoaStatus::ok) return {growth.status};
    graph = growth.graph;
  }
  const ConsensusWriter writer(job, graph, window.index, window.used);
  const int length = team.lead([&] { return writer.write(); });
  return {length > writer.room() ? PoaStatus::output_too_small : PoaStatus::ok, length, window.used,
          false, job.settings.either_strand ? 2 * cells : cells};
}

template <Recurrence kRecurrence>
__global__ void __launch_bounds__(kMaxWarps* kLanes, full_blocks_per_multiprocessor(kRecurrence))
    gbio_poa_consensus(const __grid_constant__ Job job) {
  const Team team;
  while (true) {
    const Window window = team.lead([&] {
      const int index = warp::from(warp::lane() == 0 ? atomicAdd(job.next_window, 1) : 0, 0);
      return index < job.input.window_count ? open_window(job, index) : Window{{}, index, 0, 0};
    });
    if (window.index >= job.input.window_count) return;
    const PoaOutcome outcome = solve<kRecurrence>(job, team, window);
    if (threadIdx.x == 0) job.output.outcomes[window.index] = outcome;
  }
}

__global__ void gbio_poa_rewind(const __grid_constant__ Job job) { *job.next_window = 0; }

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
