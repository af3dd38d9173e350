// Without CUDA there is no GPU context, so no plan is ever run.
#include "kernels/select/kernels.hpp"

namespace gbio::detail::selection {

const Kernels& kernels() {
  static const Kernels none{};
  return none;
}

}  // namespace gbio::detail::selection
