// Partial order alignment of windows, each from its first layer to its consensus.
//
// Work split: a team of one to eight warps takes one window after another from a counter. Its first
//   warp, the leader, takes the steps on the graph, with a lane for each row or base. Between those
//   the whole team makes a pass over the layer's matrix, with a warp for each strip of columns.
//
//     Step           Source         Next step
//     take window    window.cuh     take layer; the kernel ends if no window is left
//     take layer     leader.cuh     plan fill; add layer for the backbone; finish window at the end
//     plan fill      rows.cuh       fill
//     fill (a pass)  fill.cuh       use fill
//     use fill       traceback.cuh  add layer; fill for the other strand or for another stored band
//     add layer      update.cuh     take layer
//     finish window  output.cuh     take window
//
//   A step that fails sets the window's status and goes to "finish window".
// Memory: the graph, the rows' records and the stored band are in the team's scratch memory
//   (storage.hpp). Shared memory has its Progress, and for each warp a ring of the latest rows. The
//   row at hand is in registers, where DPX instructions fill two 16-bit cells at once.
// Invariants:
//   - Rows are in a topological order, and those of a column are adjacent. spoa's own order is
//     worked out only where it breaks a tie.
//   - Only the leader writes Progress, and the other warps read it only during a pass.
//   - Every warp of a block reaches each of the block's barriers, also when its team has no window.
//   - "Take window" checks every offset and span, and the later steps trust them.
#include "kernels/poa/fill.cuh"
#include "kernels/poa/leader.cuh"

namespace gbio::detail::poa {
namespace {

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

}  // namespace gbio::detail::poa
