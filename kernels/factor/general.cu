// The kernels that serve every type and shape, with teams of any size; see kernels.cuh.
#include "kernels/factor/cholesky.hpp"
#include "kernels/factor/eigen.hpp"
#include "kernels/factor/kernels.cuh"
#include "kernels/factor/lu.hpp"
#include "kernels/factor/qr.hpp"

namespace gbio::detail::factor {

Kernel<TeamArgs> general_kernel(Method method, NumberType type, Place place) {
  if (method == Method::lu) return team_kernel<Lu>(type, place);
  if (method == Method::qr) return team_kernel<Qr>(type, place);
  if (method == Method::eigen) return team_kernel<Eigen>(type, place);
  return with_element(type, []<class T>(T) { return kernel_handle<in_shared<Cholesky, T>>(); });
}

}  // namespace gbio::detail::factor
