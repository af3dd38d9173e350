// CUB does not run on the warp emulator, whose memory is the host's.
#include <numeric>

#include "kernels/select/kernels.hpp"

namespace gbio::detail::selection {

void plan_prefix_sum(Plan& plan, std::int64_t* values, std::int64_t count) {
  plan.enqueue(
      [=](Stream) { std::exclusive_scan(values, values + count, values, std::int64_t{0}); });
}

}  // namespace gbio::detail::selection
