// The calls that a user of cuBLAS would make.
#pragma once

#include "benchmarks/support/workload.hpp"
#include "gbio/matmul.hpp"

namespace gbio::bench {

// The operands have the order of c. For a syrk, cuBLAS computes both triangles.
void add_cublas_gemm(Workload& work, detail::NumberType type, Op op_a, Op op_b,
                     const detail::AnyMatrix& a, const detail::AnyMatrix& b, double beta,
                     const detail::AnyMatrix& c);

// Packed column-major matrices of float, double or half, with each entry a group of its own.
void add_cublas_grouped_gemm(Workload& work, detail::NumberType type, const std::vector<int>& m,
                             const std::vector<int>& n, const std::vector<int>& k,
                             const void* a_pointers, const void* b_pointers,
                             const void* c_pointers);

// With a lower, stored triangle.
void add_cublas_trsm(Workload& work, detail::NumberType type, Side side, const detail::AnyMatrix& a,
                     const detail::AnyMatrix& b);

}  // namespace gbio::bench
