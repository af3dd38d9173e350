// Without CUDA there is no GPU context, so no plan is ever run.
#include "kernels/transpose/tiling.hpp"

namespace gbio::detail::transposition {

const Kernels& kernels() {
  static const Kernels none{};
  return none;
}

}  // namespace gbio::detail::transposition
