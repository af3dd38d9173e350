#include "kernels/factor/eigen.hpp"
#include "kernels/factor/kernels.cuh"

namespace gbio::detail::factor {

Kernel<TeamArgs> eigen_kernel(NumberType type, Place place) {
  return team_kernel<Eigen>(type, place);
}

}  // namespace gbio::detail::factor
