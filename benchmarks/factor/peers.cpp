#include "benchmarks/factor/peers.hpp"

#include <cublas_v2.h>
#include <cusolverDn.h>

#include "gbio/error.hpp"

namespace gbio::bench {
namespace {

constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;
constexpr cusolverEigMode_t kVectors = CUSOLVER_EIG_MODE_VECTOR;

void require(int status) {
  if (status != 0) throw DeviceError("cuBLAS or cuSOLVER gave status " + std::to_string(status));
}

cublasHandle_t blas_on(Stream stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) require(cublasCreate(&handle));
  require(cublasSetStream(handle, stream));
  return handle;
}

cusolverDnHandle_t solver_on(Stream stream) {
  static cusolverDnHandle_t handle = nullptr;
  if (handle == nullptr) require(cusolverDnCreate(&handle));
  require(cusolverDnSetStream(handle, stream));
  return handle;
}

// Calls the function for T's precision.
template <class T>
void call(auto for_float, auto for_double, auto... arguments) {
  if constexpr (std::is_same_v<T, float>) {
    require(for_float(arguments...));
  } else {
    require(for_double(arguments...));
  }
}

template <class T>
T** table_of(Workload& work, T* first, std::int64_t stride, int count) {
  std::vector<T*> pointers(count);
  for (int e = 0; e < count; ++e) pointers[e] = first + e * stride;
  return work.keep(Buffer<T*>{work.ctx(), pointers}).data();
}

template <class T>
void add_jacobi(Workload& work, const FactorOperands<T>& on, int n, int count) {
  static syevjInfo_t options = nullptr;
  if (options == nullptr) require(cusolverDnCreateSyevjInfo(&options));
  cusolverDnHandle_t solver = solver_on(work.ctx().stream());
  int size = 0;
  call<T>(cusolverDnSsyevjBatched_bufferSize, cusolverDnDsyevjBatched_bufferSize, solver, kVectors,
          kLower, n, on.a.data(), n, on.list, &size, options, count);
  T* space = work.keep(Buffer<T>{work.ctx(), size}).data();
  work.peer = {"cuSOLVER", [=] {
                 call<T>(cusolverDnSsyevjBatched, cusolverDnDsyevjBatched, solver, kVectors, kLower,
                         n, on.a.data(), n, on.list, space, size, on.info, options, count);
               }};
}

template <class T>
void add_xsyev([[maybe_unused]] Workload& work, [[maybe_unused]] const FactorOperands<T>& on,
               [[maybe_unused]] int n, [[maybe_unused]] int count) {
#if CUSOLVER_VERSION >= 11701
  constexpr cudaDataType kType = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;
  cusolverDnHandle_t solver = solver_on(work.ctx().stream());
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  require(cusolverDnXsyevBatched_bufferSize(solver, nullptr, kVectors, kLower, n, kType,
                                            on.a.data(), n, kType, on.list, kType, &device_bytes,
                                            &host_bytes, count));
  char* space = work.keep(Buffer<char>{work.ctx(), static_cast<std::int64_t>(device_bytes)}).data();
  char* host_space = work.keep(std::vector<char>(host_bytes)).data();
  work.peer = {"cuSOLVER", [=] {
                 require(cusolverDnXsyevBatched(
                     solver, nullptr, kVectors, kLower, n, kType, on.a.data(), n, kType, on.list,
                     kType, space, device_bytes, host_space, host_bytes, on.info, count));
               }};
#endif
}

}  // namespace

template <class T>
void add_factor_peer(Workload& work, const std::string& routine, const FactorOperands<T>& operands,
                     bool by_jacobi) {
  const FactorOperands<T> on = operands;
  const auto m = static_cast<int>(on.a.rows());
  const auto n = static_cast<int>(on.a.cols());
  const auto sides = static_cast<int>(on.b.cols());
  const auto count = static_cast<int>(on.a.batch_count());
  if (routine == "syev")
    return by_jacobi ? add_jacobi(work, on, n, count) : add_xsyev(work, on, n, count);

  const Stream stream = work.ctx().stream();
  T** a = table_of(work, on.a.data(), on.a.stride(), count);
  T** b = table_of(work, on.b.data(), on.b.stride(), sides > 0 ? count : 0);
  if (routine == "geqrf") {
    work.peer = {"cuBLAS", [=, tau = table_of(work, on.list, std::min(m, n), count)] {
                   int status = 0;
                   call<T>(cublasSgeqrfBatched, cublasDgeqrfBatched, blas_on(stream), m, n, a, m,
                           tau, &status, count);
                 }};
  } else if ((routine == "getrf" || routine == "gesv") && m == n) {
    work.peer = {"cuBLAS", [=] {
                   call<T>(cublasSgetrfBatched, cublasDgetrfBatched, blas_on(stream), n, a, n,
                           on.pivots, on.info, count);
                   if (sides == 0) return;
                   int status = 0;
                   call<T>(cublasSgetrsBatched, cublasDgetrsBatched, blas_on(stream), CUBLAS_OP_N,
                           n, sides, a, n, on.pivots, b, n, &status, count);
                 }};
  } else if ((routine == "potrf" || routine == "posv") && sides <= 1) {
    work.peer = {"cuSOLVER", [=] {
                   call<T>(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched, solver_on(stream),
                           kLower, n, a, n, on.info, count);
                   if (sides == 0) return;
                   call<T>(cusolverDnSpotrsBatched, cusolverDnDpotrsBatched, solver_on(stream),
                           kLower, n, 1, a, n, b, n, on.info, count);
                 }};
  }
}

template void add_factor_peer(Workload&, const std::string&, const FactorOperands<float>&, bool);
template void add_factor_peer(Workload&, const std::string&, const FactorOperands<double>&, bool);

}  // namespace gbio::bench
