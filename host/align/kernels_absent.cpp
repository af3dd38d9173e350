// A build without CUDA has no GPU context, so this is never launched.
#include "kernels/align/edit_paths.hpp"

namespace gbio::detail::align {

Kernel<EditPathsArgs> edit_paths_kernel() { return {}; }

}  // namespace gbio::detail::align
