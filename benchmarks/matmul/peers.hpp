// The calls that a user of cuBLAS would make.
#pragma once

#include "benchmarks/support/workload.hpp"
#include "gbio/matmul.hpp"

namespace gbio::bench {

// The operands have the order of c. For a syrk, cuBLAS computes both triangles.
void add_cublas_gemm(Workload& work, detail::NumberType type, Op op_a, Op op_b,
                     const detail::AnyMatrix& a, const detail::AnyMatrix& b, double beta,
                     const detail::AnyMatrix& c);

// With a lower, stored triangle.
void add_cublas_trsm(Workload& work, detail::NumberType type, Side side, const detail::AnyMatrix& a,
                     const detail::AnyMatrix& b);

}  // namespace gbio::bench
