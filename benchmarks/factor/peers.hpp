// cuBLAS's and cuSOLVER's batched factorisations, on packed column-major matrices.
#pragma once

#include <string>

#include "benchmarks/support/workload.hpp"
#include "gbio/batch.hpp"

namespace gbio::bench {

template <class T>
struct FactorOperands {
  MatrixBatch<T> a, b;
  T* list;  // The reflectors' factors or the eigenvalues.
  std::int32_t* pivots;
  std::int32_t* info;
};

// For `float` and `double`. It adds nothing where the libraries have no batched form of the call.
// Eigenvectors are by cuSOLVER's Jacobi method, or else by its XsyevBatched.
template <class T>
void add_factor_peer(Workload& work, const std::string& routine, const FactorOperands<T>& operands,
                     bool by_jacobi);

}  // namespace gbio::bench
