#include "kernels/factor/kernels.cuh"
#include "kernels/factor/qr.hpp"

namespace gbio::detail::factor {

Kernel<TeamArgs> qr_kernel(NumberType type, Place place) { return team_kernel<Qr>(type, place); }

}  // namespace gbio::detail::factor
