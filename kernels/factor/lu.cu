#include "kernels/factor/kernels.cuh"
#include "kernels/factor/lu.hpp"

namespace gbio::detail::factor {

Kernel<TeamArgs> lu_kernel(NumberType type, Place place) { return team_kernel<Lu>(type, place); }

}  // namespace gbio::detail::factor
