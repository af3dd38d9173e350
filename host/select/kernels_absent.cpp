// Without CUDA there is no GPU context, so no plan is ever run.
#include "kernels/select/kernels.hpp"

namespace gbio::detail::selection {

const Kernels& kernels() {
  static const Kernels none{};
  return none;
}

void plan_prefix_sum(Plan&, std::int64_t*, std::int64_t) {}

}  // namespace gbio::detail::selection
