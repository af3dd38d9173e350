#include "benchmarks/matmul/peers.hpp"

#include <cublas_v2.h>

#include "gbio/error.hpp"

namespace gbio::bench {
namespace {

using detail::AnyMatrix;
using detail::NumberType;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw DeviceError(cublasGetStatusString(status));
}

cublasHandle_t handle_for(Stream stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle));
  check(cublasSetStream(handle, stream));
  return handle;
}

// cublasXtrsmBatched takes no strides.
template <class T>
T* const* pointers_to(Workload& work, const AnyMatrix& matrix) {
  std::vector<T*> pointers(matrix.layout.batch_count);
  for (std::int64_t b = 0; b < std::ssize(pointers); ++b)
    pointers[b] = static_cast<T*>(matrix.data) + matrix.layout.offset(b);
  return work.keep(Buffer<T*>{work.ctx(), pointers}).data();
}

// A single system has a routine of its own, which is faster for large ones.
template <class T, class SolveOne, class SolveMany>
void add_trsm(Workload& work, SolveOne solve_one, SolveMany solve_many, const T& one, Side side,
              const AnyMatrix& a, const AnyMatrix& b) {
  const bool by_columns = b.layout.order == Order::column_major;
  const auto on = (side == Side::left) == by_columns ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
  const auto fill = by_columns ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  work.peer = {"cuBLAS", [=, stream = work.ctx().stream(), on_a = pointers_to<T>(work, a),
                          on_b = pointers_to<T>(work, b)] {
                 const auto solve = [&](auto routine, auto matrix, auto sides, auto... count) {
                   check(routine(handle_for(stream), on, fill, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT,
                                 b.layout.inner(), b.layout.outer(), &one, matrix, a.layout.ld,
                                 sides, b.layout.ld, count...));
                 };
                 if (b.layout.batch_count > 1)
                   return solve(solve_many, on_a, on_b, b.layout.batch_count);
                 solve(solve_one, static_cast<T*>(a.data), static_cast<T*>(b.data));
               }};
}

}  // namespace

void add_cublas_gemm(Workload& work, NumberType type, Op op_a, Op op_b, const AnyMatrix& a,
                     const AnyMatrix& b, double beta, const AnyMatrix& c) {
  if (c.layout.order == Order::row_major) {
    const auto by_columns = [](AnyMatrix matrix) {
      matrix.layout = matrix.layout.transposed();
      return matrix;
    };
    return add_cublas_gemm(work, type, op_b, op_a, by_columns(b), by_columns(a), beta,
                           by_columns(c));
  }
  constexpr std::array kTypes{CUDA_R_32F, CUDA_R_64F, CUDA_C_32F,
                              CUDA_C_64F, CUDA_R_16F, CUDA_R_16BF};
  const cudaDataType data = kTypes[static_cast<int>(type)];
  const bool is_double = type == NumberType::f64 || type == NumberType::c64;
  work.peer = {
      "cuBLAS", [=, stream = work.ctx().stream()] {
        // The first half of a complex number serves as a real one.
        alignas(16) const std::array<std::complex<double>, 2> doubles{1, beta};
        alignas(16) const std::array<std::complex<float>, 2> floats{1, static_cast<float>(beta)};
        const auto scalar = [&](int i) {
          return is_double ? static_cast<const void*>(&doubles[i]) : &floats[i];
        };
        const auto op_of = [](Op op) {
          return op == Op::none ? CUBLAS_OP_N : op == Op::transpose ? CUBLAS_OP_T : CUBLAS_OP_C;
        };
        check(cublasGemmStridedBatchedEx(
            handle_for(stream), op_of(op_a), op_of(op_b), c.layout.rows, c.layout.cols,
            op_a == Op::none ? a.layout.cols : a.layout.rows, scalar(0), a.data, data, a.layout.ld,
            a.layout.stride, b.data, data, b.layout.ld, b.layout.stride, scalar(1), c.data, data,
            c.layout.ld, c.layout.stride, c.layout.batch_count,
            is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
      }};
}

void add_cublas_grouped_gemm(Workload& work, NumberType type, const std::vector<int>& m,
                             const std::vector<int>& n, const std::vector<int>& k,
                             const void* a_pointers, const void* b_pointers,
                             const void* c_pointers) {
#if CUBLAS_VERSION >= 120500
  const bool is_double = type == NumberType::f64;
  const cudaDataType data = is_double                 ? CUDA_R_64F
                            : type == NumberType::f32 ? CUDA_R_32F
                                                      : CUDA_R_16F;
  const std::vector<cublasOperation_t> plain(m.size(), CUBLAS_OP_N);
  const std::vector<int> group_sizes(m.size(), 1);
  const std::vector<double> wide_ones(m.size(), 1), zeros(m.size(), 0);
  const std::vector<float> narrow_ones(m.size(), 1);
  work.peer = {
      "cuBLAS", [=, stream = work.ctx().stream()] {
        check(cublasGemmGroupedBatchedEx(
            handle_for(stream), plain.data(), plain.data(), m.data(), n.data(), k.data(),
            is_double ? static_cast<const void*>(wide_ones.data()) : narrow_ones.data(),
            static_cast<const void* const*>(a_pointers), data, m.data(),
            static_cast<const void* const*>(b_pointers), data, k.data(), zeros.data(),
            static_cast<void* const*>(c_pointers), data, m.data(), static_cast<int>(m.size()),
            group_sizes.data(), is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F));
      }};
#else
  throw InvalidArgument("this cuBLAS has no grouped gemm");
#endif
}

void add_cublas_trsm(Workload& work, NumberType type, Side side, const AnyMatrix& a,
                     const AnyMatrix& b) {
  if (type == NumberType::f32) add_trsm(work, cublasStrsm, cublasStrsmBatched, 1.0F, side, a, b);
  if (type == NumberType::f64) add_trsm(work, cublasDtrsm, cublasDtrsmBatched, 1.0, side, a, b);
  if (type == NumberType::c32)
    add_trsm(work, cublasCtrsm, cublasCtrsmBatched, cuComplex{1, 0}, side, a, b);
  if (type == NumberType::c64)
    add_trsm(work, cublasZtrsm, cublasZtrsmBatched, cuDoubleComplex{1, 0}, side, a, b);
}

}  // namespace gbio::bench
