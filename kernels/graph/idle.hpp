// The kernel of a node that has nothing to do.
#pragma once

namespace gbio::detail {

// It takes no arguments.
const void* idle_kernel();

}  // namespace gbio::detail
