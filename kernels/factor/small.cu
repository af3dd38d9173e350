// The kernels that hold small matrices in registers; see small.cuh.
#include "kernels/factor/small_cholesky.cuh"
#include "kernels/factor/small_eigen.cuh"
#include "kernels/factor/small_lu.cuh"
#include "kernels/factor/small_qr.cuh"

namespace gbio::detail::factor {

Kernel<TeamArgs> small_kernel(Method method, NumberType type, int index) {
  if (method == Method::lu) return register_kernel<Method::lu, SmallLu>(type, index);
  if (method == Method::qr) return register_kernel<Method::qr, SmallQr>(type, index);
  if (method == Method::eigen) return register_kernel<Method::eigen, SmallEigen>(type, index);
  return register_kernel<Method::cholesky, SmallCholesky>(type, index);
}

Kernel<Job> direct_kernel(Method method, NumberType type, int order) {
  if (method == Method::qr) return direct_kernel_of<SmallQr, 1, kMostDirectOrder>(type);
  return order <= 2 ? direct_kernel_of<SmallLu, 1, 2>(type)
                    : direct_kernel_of<SmallLu, 3, kMostDirectOrder>(type);
}

}  // namespace gbio::detail::factor
