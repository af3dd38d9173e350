#include "kernels/factor/cholesky.hpp"
#include "kernels/factor/kernels.cuh"

namespace gbio::detail::factor {

Kernel<TeamArgs> cholesky_kernel(NumberType type) {
  return with_element(type, []<class T>(T) { return kernel_handle<in_shared<Cholesky, T>>(); });
}

}  // namespace gbio::detail::factor
