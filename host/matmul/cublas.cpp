// cuBLAS is loaded on first use: linking it would make every program map some 600 MB at its start.
#include <cublas_v2.h>
#include <dlfcn.h>

#include <map>
#include <mutex>
#include <utility>

#include "host/matmul/operands.hpp"
#include "host/matmul/toolkit.hpp"
#include "host/runtime/driver.hpp"

namespace gbio::detail::level3 {
namespace {

// The header overloads these names for C++.
using GemmFunction = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,
                                        int, int, const void*, const void*, cudaDataType, int,
                                        long long, const void*, cudaDataType, int, long long,
                                        const void*, void*, cudaDataType, int, long long, int,
                                        cublasComputeType_t, cublasGemmAlgo_t);
using TableGemmFunction = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t,
                                             int, int, int, const void*, const void* const*,
                                             cudaDataType, int, const void* const*, cudaDataType,
                                             int, const void*, void* const*, cudaDataType, int, int,
                                             cublasComputeType_t, cublasGemmAlgo_t);

constexpr std::size_t kBytesForAHandle = std::size_t{256} << 20;

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const auto message = concat("gbio::gemm: cuBLAS failed with status ", status, " in ", action);
  // A handle that finds no room for its own buffers may fail with either status.
  if (status == CUBLAS_STATUS_ALLOC_FAILED ||
      (status == CUBLAS_STATUS_NOT_INITIALIZED && driver().free_memory() < kBytesForAHandle)) {
    throw OutOfMemory(message + ": out of memory", 0, cudaErrorMemoryAllocation);
  }
  throw DeviceError(message);
}

cudaDataType data_type_of(NumberType type) {
  constexpr std::array kTypes{CUDA_R_32F, CUDA_R_64F, CUDA_C_32F,
                              CUDA_C_64F, CUDA_R_16F, CUDA_R_16BF};
  return kTypes[static_cast<int>(type)];
}

cublasComputeType_t compute_type_of(NumberType type, bool allow_tf32) {
  if (size_of(type) == 2) return CUBLAS_COMPUTE_32F;
  if (type == NumberType::f64 || type == NumberType::c64) return CUBLAS_COMPUTE_64F;
  // No environment variable can lower the precision of the pedantic type.
  return allow_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F_PEDANTIC;
}

// `is_plain` tells that the input lies as cuBLAS expects it.
cublasOperation_t op_of(const Input& input, bool is_plain) {
  return is_plain ? CUBLAS_OP_N : input.conjugate ? CUBLAS_OP_C : CUBLAS_OP_T;
}

class Cublas {
 public:
  // Null if the library is not installed.
  static Cublas* get() {
    // Never destroyed: at exit the driver may be gone before its handles.
    static auto* const instance = new Cublas;
    return instance->gemm_ != nullptr ? instance : nullptr;
  }

  // cuBLAS is column-major, so it computes the transpose of c from b and a.
  void multiply(const ProductCall& call, bool allow_tf32, void* const* tables, Span<char> workspace,
                Stream stream) {
    const std::lock_guard lock{mutex_};
    cublasHandle_t handle = handle_of_current_device();
    check(set_stream_(handle, stream), "cublasSetStream");
    check(set_workspace_(handle, workspace.data(), workspace.size()), "cublasSetWorkspace");
    // Both scalars are in device memory, or neither, or alpha alone with a beta of 0.
    const bool on_device = call.alpha.in_memory;
    check(set_pointer_mode_(handle,
                            on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST),
          "cublasSetPointerMode");
    const Product& p = call.product;
    const cudaDataType type = data_type_of(call.type);
    const cudaDataType result_type = p.keeps_wide ? CUDA_R_32F : type;
    const cublasComputeType_t compute = compute_type_of(call.type, allow_tf32);
    const cublasOperation_t op_a = op_of(p.a, p.a.along_depth), op_b = op_of(p.b, !p.b.along_depth);
    with_type(call.type, [&]<class T>(T) {
      const auto scalars = call.scalars<T>();
      alignas(16) const std::array values{scalars.alpha.value, scalars.beta.value};
      const Wide<T>* alpha = on_device ? scalars.alpha.pointer : &values[0];
      const void* beta = on_device ? scalars.beta.pointer : &values[1];
      if (beta == nullptr) beta = zero_on_device();
      for (std::int64_t entry = 0; entry < p.batch_count; entry += kMaxEntries) {
        const auto count = static_cast<int>(std::min(kMaxEntries, p.batch_count - entry));
        const auto table = [&](int operand) { return tables + operand * p.batch_count + entry; };
        if (tables != nullptr) {
          check(table_gemm_(handle, op_b, op_a, p.n, p.m, p.k, alpha, table(1), type, p.b.ld,
                            table(0), type, p.a.ld, beta, table(2), result_type, p.c.ld, count,
                            compute, CUBLAS_GEMM_DEFAULT),
                "cublasGemmBatchedEx");
          continue;
        }
        void* c = static_cast<char*>(p.c.first) + entry * p.c.stride * result_size_of(call);
        check(gemm_(handle, op_b, op_a, p.n, p.m, p.k, alpha, p.b.at<T>(entry, 0, 0), type, p.b.ld,
                    p.b.stride, p.a.at<T>(entry, 0, 0), type, p.a.ld, p.a.stride, beta, c,
                    result_type, p.c.ld, p.c.stride, count, compute, CUBLAS_GEMM_DEFAULT),
              "cublasGemmStridedBatchedEx");
      }
    });
  }

  void destroy_handles() {
    const std::lock_guard lock{mutex_};
    for (const auto& [device, handle] : std::exchange(handles_, {})) {
      if (handle != nullptr) check(destroy_(handle), "cublasDestroy");
    }
  }

 private:
  // Below the limit of a grid's third axis, and a multiple of 8, which keeps the alignment.
  static constexpr std::int64_t kMaxEntries = 65528;

  Cublas() {
    void* library =
        dlopen(concat("libcublas.so.", CUBLAS_VER_MAJOR).c_str(), RTLD_LAZY | RTLD_LOCAL);
    const auto find = [library]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(dlsym(library, name));
      return function != nullptr;
    };
    if (library != nullptr && find(create_, "cublasCreate_v2") &&
        find(destroy_, "cublasDestroy_v2") && find(set_stream_, "cublasSetStream_v2") &&
        find(set_workspace_, "cublasSetWorkspace_v2") &&
        find(set_pointer_mode_, "cublasSetPointerMode_v2") &&
        find(set_math_mode_, "cublasSetMathMode") && find(table_gemm_, "cublasGemmBatchedEx")) {
      find(gemm_, "cublasGemmStridedBatchedEx");
    }
  }

  cublasHandle_t handle_of_current_device() {
    cublasHandle_t& handle = handles_[driver().current_device()];
    if (handle != nullptr) return handle;
    cublasHandle_t created = nullptr;
    check(create_(&created), "cublasCreate");
    // Partial sums of 16-bit products must stay in float.
    check(set_math_mode_(created, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
          "cublasSetMathMode");
    return handle = created;
  }

  decltype(&cublasCreate_v2) create_ = nullptr;
  decltype(&cublasDestroy_v2) destroy_ = nullptr;
  decltype(&cublasSetStream_v2) set_stream_ = nullptr;
  decltype(&cublasSetWorkspace_v2) set_workspace_ = nullptr;
  decltype(&cublasSetPointerMode_v2) set_pointer_mode_ = nullptr;
  decltype(&cublasSetMathMode) set_math_mode_ = nullptr;
  GemmFunction gemm_ = nullptr;
  TableGemmFunction table_gemm_ = nullptr;
  std::mutex mutex_;
  std::map<int, cublasHandle_t> handles_;
};

}  // namespace

bool has_cublas() { return Cublas::get() != nullptr; }

void destroy_cublas_handles() {
  if (Cublas* cublas = Cublas::get()) cublas->destroy_handles();
}

bool plan_on_cublas(const ProductCall& call, bool allow_tf32, Plan& plan, void* const* tables) {
  Cublas* cublas = Cublas::get();
  if (cublas == nullptr) return false;
  // The sizes that NVIDIA recommends. A workspace for each context keeps results repeatable.
  const std::int64_t bytes = (plan.device().compute_capability >= 90 ? 32 : 4) << 20;
  char* workspace = plan.scratch<char>(bytes);
  plan.enqueue([=](Stream stream) {
    cublas->multiply(call, allow_tf32, tables, {workspace, bytes}, stream);
  });
  return true;
}

}  // namespace gbio::detail::level3
