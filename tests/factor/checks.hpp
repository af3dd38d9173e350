// Runs all the routines of one factorisation on a batch, and judges them as LAPACK's tests do.
#pragma once

#include <optional>

#include "gbio/params.hpp"
#include "tests/factor/dense.hpp"

namespace gbio::test::factor {

struct Case {
  Type type;
  int rows, cols;
  int sides = 1;
  int batch = 3;
  Kind kind = Kind::random;
  unsigned seed = 0;             // It also chooses the layouts, triangles and transposes.
  std::optional<Params> params;  // For each routine that can use them.
};

void check_lu(const Context& ctx, const Case& given);
void check_qr(const Context& ctx, const Case& given);
// These take `rows` as the order.
void check_cholesky(const Context& ctx, const Case& given);
void check_eigen(const Context& ctx, const Case& given);

// LAPACK's scaled residuals, which must stay below kThreshold.
constexpr double kThreshold = 30;
double lu_residual(Type type, Dense a, const Dense& factors, const std::int32_t* pivots);
double solution_residual(Type type, const Dense& a, const Dense& x, const Dense& b);

}  // namespace gbio::test::factor
