#include "host/matmul/as_gemv.hpp"

#include "host/blas/call.hpp"
#include "host/blas/reduce_plan.hpp"
#include "host/matmul/operands.hpp"

namespace gbio::detail::level3 {
namespace {

// Of a single result, a conjugated input counts as the matrix.
bool b_is_matrix(const Product& p) { return p.n > p.m || (p.n == p.m && p.b.conjugate); }

blas::ReducePlanner planner_as_gemv(const ProductCall& call) {
  const Product& p = call.product;
  const bool by_b = b_is_matrix(p);
  const std::int64_t rows = std::max(p.m, p.n);
  const auto strided = [&](const Input& input, std::int64_t outers) {
    const Elements elements = Elements::of(input, 1);
    return blas::Strided{
        input.first,
        {input.stride, outers > 1 ? elements.outer_step : 0, p.k > 1 ? elements.depth_step : 0}};
  };
  return {{.op = blas::ReduceOp::gemv,
           .conjugate = (by_b ? p.b : p.a).conjugate,
           .extent = {p.batch_count, rows, p.k},
           .a = strided(by_b ? p.b : p.a, rows),
           .x = strided(by_b ? p.a : p.b, 1),
           .y = {p.c.first,
                 {p.c.stride,
                  rows == 1 ? 0
                  : by_b    ? 1
                            : p.c.ld,
                  0}},
           .alpha = blas::coefficient_of(call.alpha, p.batch_count),
           .beta = blas::coefficient_of(call.beta, p.batch_count)},
          call.type,
          size_of(call.type)};
}

}  // namespace

const char* obstacle_to_gemv(const ProductCall& call) {
  const Product& p = call.product;
  if (std::min(p.m, p.n) != 1 || p.is_hermitian) return "it is for results of one row or column";
  if (p.keeps_wide) return "the result must have the type of the inputs";
  const bool conjugates_vector = is_complex(call.type) && (b_is_matrix(p) ? p.a : p.b).conjugate;
  return conjugates_vector ? "the vector must not be conjugated" : nullptr;
}

void plan_as_gemv(const ProductCall& call, Plan& plan) {
  const blas::ReducePlanner planner = planner_as_gemv(call);
  planner.plan(planner.defaults(), plan);
}

GemvWay way_as_gemv(const ProductCall& call, const DeviceInfo& device) {
  const blas::ReducePlanner planner = planner_as_gemv(call);
  const blas::ReducePolicy policy = planner.defaults();
  return {policy.tile_kib > 0, planner.cuts_results(policy, device)};
}

}  // namespace gbio::detail::level3
