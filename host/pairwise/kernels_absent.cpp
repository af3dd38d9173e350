// A build without CUDA has no GPU context, so these are never launched.
#include "kernels/pairwise/kernels.hpp"

namespace gbio::detail::pairwise {

Kernel<TablePart> store_table_kernel() { return {}; }
Kernel<AlignArgs> classify_kernel() { return {}; }
Kernel<AlignArgs> mark_classes_kernel() { return {}; }
Kernel<AlignArgs> align_kernel(int, Search) { return {}; }
Kernel<AlignArgs> gather_cigars_kernel() { return {}; }

}  // namespace gbio::detail::pairwise
