// Without CUDA there is no GPU context, so no plan is ever run.
#include "kernels/poa/job.hpp"

namespace gbio::detail::poa {

Kernel<Job> consensus_kernel(Recurrence) { return {}; }
Kernel<PairTablePart> pair_table_kernel() { return {}; }

}  // namespace gbio::detail::poa
