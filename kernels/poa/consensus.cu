// Partial order alignment of windows, each from its first layer to its consensus.
//
// Work split: a team of one to eight warps takes one window after another from a counter. Its first
//   warp, the leader, takes the steps on the graph, with a lane for each row or base. Between those
//   the whole team makes passes, with a warp for each strip of columns, some boxes or 64 seeds.
//
//     Step            Source         Next step
//     take window     window.cuh     take layer; the kernel ends if no window is left
//     take layer      leader.cuh     describe; add layer for the first or a repeat; finish window
//     describe        rows.cuh       scan; plan fill if skipping cannot pay
//     scan (a pass)   scan.cuh       anchor
//     anchor          skip.cuh       boxes; end skip if nothing is lost; plan fill if much is
//     boxes (a pass)  pieces.cuh     use boxes
//     use boxes       skip.cuh       end skip; boxes between the cuts; anchor with fewer; plan fill
//     end skip        skip.cuh       add layer
//     plan fill       align.cuh      fill
//     fill (a pass)   fill.cuh       use fill
//     use fill        traceback.cuh  add layer; fill for the other strand or another stored band
//     add layer       update.cuh     take layer
//     finish window   output.cuh     take window
//
//   A step that fails sets the window's status and goes to "finish window".
// Memory: the graph, the rows' records and the stored band are in the team's scratch memory
//   (storage.hpp). Shared memory has its Progress, and for each warp a part that the step at hand
//   may use, as a fill does for a ring of the latest rows. The row at hand is in registers, where
//   DPX instructions fill two 16-bit cells at once.
// Invariants:
//   - Rows are in a topological order, and those of a column are adjacent. spoa's own order is
//     worked out only where it breaks a tie.
//   - The other warps touch Progress only during a pass, and write only that pass's results.
//   - Every warp of a block reaches each of the block's barriers, also when its team has no window.
//   - A team is in no convoy (convoy.cuh) while it fills a matrix, finishes a window or has ended.
//   - "Take window" checks every offset and span, and the later steps trust them.
#include "kernels/poa/fill.cuh"
#include "kernels/poa/leader.cuh"
#include "kernels/poa/pieces.cuh"
#include "kernels/poa/scan.cuh"

namespace gbio::detail::poa {
namespace {

// Takes the leader's steps and the passes of skipping, until the next fill or what takes its place.
template <Recurrence kRecurrence>
GBIO_DEVICE void go_to_next_fill(const Team& team, Progress& progress) {
  while (true) {
    if (team.leads()) Leader<kRecurrence>(team, progress).advance();
    team.sync();
    if (progress.goal == Goal::kScanning) {
      scan_seeds(team, progress, team.own_shared(kRecurrence).address);
    } else if (has_boxes(progress.goal)) {
      align_pieces<kRecurrence>(team, progress);
    } else {
      return;
    }
    team.sync();
  }
}

template <Recurrence kRecurrence>
__global__ void __launch_bounds__(resident_warps(kRecurrence) * kLanes, 1)
    gbio_poa_consensus(const __grid_constant__ Job job) {
  const Team team(job);
  Progress& progress = *reinterpret_cast<Progress*>(&team.scratch + 1);
  if (team.leads())
    publish(progress.goal, team.index < job.settings.team_count ? Goal::kNone : Goal::kExit);
  while (true) {
    go_to_next_fill<kRecurrence>(team, progress);
    // The teams of a block keep in step, so that they need the same code at the same time.
    if (__syncthreads_or(progress.goal != Goal::kExit ? 1 : 0) == 0) return;
    if (progress.goal != Goal::kExit && progress.goal != Goal::kKeepingStep) {
      fill_matrix<kRecurrence>(team, progress.graph, progress.matrix, progress.pass);
    }
    team.sync();
  }
}

__global__ void gbio_poa_pair_table(const __grid_constant__ PairTablePart part) {
  part.to[threadIdx.x] = part.bytes[threadIdx.x];
}

}  // namespace

Kernel<PairTablePart> pair_table_kernel() { return kernel_handle<gbio_poa_pair_table>(); }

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
