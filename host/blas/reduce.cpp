// dot, nrm2, asum, iamax and gemv: their checks, their parameters and their CPU back end.
#include <algorithm>

#include "host/blas/call.hpp"
#include "host/blas/reduce_plan.hpp"
#include "host/runtime/message.hpp"

namespace gbio::detail {

using namespace blas;

namespace {

bool is_dot(const BlasCall& call) {
  return call.routine == BlasOp::dot || call.routine == BlasOp::dotc;
}

void validate_vectors(const BlasCall& call, const AnyVector& result) {
  const Check check{name_of(call.routine)};
  const VectorLayout& x = call.x.layout;
  check.input("x", call.x);
  if (is_dot(call)) {
    check.input("y", call.y);
    check.equal("x.n", x.n, "y.n", call.y.layout.n);
    check.equal("x.batch_count", x.batch_count, "y.batch_count", call.y.layout.batch_count);
    check.apart("result", result, "y", call.y);
  }
  check.equal("result.size", result.layout.batch_count, "x.batch_count", x.batch_count);
  check.output("result", result);
  check.apart("result", result, "x", call.x);
}

void validate_gemv(const BlasCall& call) {
  const Check check = Check{"gemv"}.taking_interleaved();
  const auto& [routine, type, x, y, alpha, a, beta, op, z, keep_zeros] = call;
  const bool writes = !y.layout.empty();
  const bool plain = op == Op::none;
  const MatrixLayout applied = plain ? a.layout : a.layout.transposed();
  check.op("op", op);
  check.input("a", a, writes && !alpha.is(0));
  check.input("x", x, writes && !alpha.is(0));
  check.output("y", y);
  check.equal("x.n", x.layout.n, plain ? "a.cols" : "a.rows", applied.cols);
  check.equal("y.n", y.layout.n, plain ? "a.rows" : "a.cols", applied.rows);
  check.equal("x.batch_count", x.layout.batch_count, "a.batch_count", applied.batch_count);
  check.equal("y.batch_count", y.layout.batch_count, "a.batch_count", applied.batch_count);
  check.scalar("alpha", alpha, applied.batch_count, writes);
  check.scalar("beta", beta, applied.batch_count, writes);
  check.apart("y", y, "a", a);
  check.apart("y", y, "x", x);
}

ReduceProblem gemv_problem(const BlasCall& call) {
  const VectorLayout& y = call.y.layout;
  if (y.empty()) return {.op = ReduceOp::gemv};
  const bool reads = !call.alpha.is(0);
  ReduceProblem problem{.op = ReduceOp::gemv,
                        .conjugate = call.op == Op::conjugate_transpose,
                        .extent = {y.batch_count, y.n, reads ? call.x.layout.n : 0},
                        .a = reads ? as_stored(call.a) : Strided{},
                        .x = reads ? along_items(call.x) : Strided{},
                        .y = along_rows(call.y),
                        .alpha = coefficient_of(call.alpha, y.batch_count),
                        .beta = coefficient_of(call.beta, y.batch_count)};
  if ((call.op == Op::none) != (call.a.layout.order == Order::row_major)) {
    std::swap(problem.a.step.row, problem.a.step.item);
  }
  // Adjacent results then read adjacent elements.
  if (call.a.layout.inc != 1) {
    for (Index* axes : {&problem.extent, &problem.a.step, &problem.x.step, &problem.y.step,
                        &problem.alpha.memory.step, &problem.beta.memory.step}) {
      std::swap(axes->entry, axes->row);
    }
  }
  return problem;
}

ReduceProblem problem_of(const BlasCall& call, const AnyVector& result) {
  if (call.routine == BlasOp::gemv) return gemv_problem(call);
  return {.op = is_dot(call)                   ? ReduceOp::dot
                : call.routine == BlasOp::nrm2 ? ReduceOp::nrm2
                : call.routine == BlasOp::asum ? ReduceOp::asum
                                               : ReduceOp::iamax,
          .conjugate = call.routine == BlasOp::dotc,
          .keeps_wide = result.element_bytes > call.x.element_bytes,
          .extent = {call.x.layout.batch_count, 1, call.x.layout.n},
          .a = along_items(call.x),
          .x = along_items(call.y),
          .y = along_rows(result)};
}

ReducePlanner planner_of(const BlasCall& call, const AnyVector& result) {
  return {problem_of(call, result), call.type, call.x.element_bytes};
}

// Folds `count` items from `index` on, by halves, so that rounding errors grow slowly.
template <class Fold>
Fold fold_items(const ReduceProblem& problem, Index index, std::int64_t count) {
  using T = typename Fold::Element;
  constexpr std::int64_t kLongestRun = 256;
  if (count > kLongestRun) {
    Fold fold = fold_items<Fold>(problem, index, count / 2);
    index.item += count / 2;
    fold.merge(fold_items<Fold>(problem, index, count - count / 2));
    return fold;
  }
  Fold fold{};
  for (std::uint32_t i = 0; i < count; ++i) {
    const Index at{index.entry, index.row, index.item + i};
    const T a = *problem.a.at<T>(at);
    add_term(fold, a, Fold::kProduct ? *problem.x.at<T>(at) : a, problem.conjugate, i);
  }
  fold.rebase(index.item);
  return fold;
}

}  // namespace

ReduceRoutine::ReduceRoutine(const BlasCall& call, bool reproducible, const AnyVector& result)
    : call_(call), result_(result), reproducible_(reproducible) {
  if (call.routine == BlasOp::gemv) {
    call_.a.broadcast_single(call.y.layout.batch_count);
    call_.x.broadcast_single(call.y.layout.batch_count);
  } else if (is_dot(call)) {
    call_.x.broadcast_single(call.y.layout.batch_count);
    call_.y.broadcast_single(call.x.layout.batch_count);
  }
}

void ReduceRoutine::validate() const {
  call_.routine == BlasOp::gemv ? validate_gemv(call_) : validate_vectors(call_, result_);
}

void ReduceRoutine::describe(Description& call) const {
  describe_operands(call_, call);
  if (call_.routine == BlasOp::gemv) call.add("op", call_.op == Op::none ? "n" : "t");
  call.add("aligned", planner_of(call_, result_).is_aligned() ? "yes" : "no")
      .add_if(reproducible_, "reproducible", "yes")
      .ignore_target();
}

Params ReduceRoutine::default_params(const DeviceInfo&) const {
  return to_params(planner_of(call_, result_).defaults());
}

std::vector<Params> ReduceRoutine::variants(const DeviceInfo&) const {
  const ReducePlanner planner = planner_of(call_, result_);
  std::vector<ReducePolicy> all{planner.defaults()};
  if (reproducible_) return to_params(all);
  for (const int tile_kib : {0, 8, 16, kMaxTileKib}) {
    if (tile_kib > 0 && !planner.can_stage(tile_kib)) continue;
    for (const int threads : {64, 128, 256}) {
      const int fitted = planner.fitted(threads, tile_kib).lanes;
      for (const int lanes : {fitted / 2, fitted, fitted * 2}) {
        const ReducePolicy policy{threads, std::clamp(lanes, 1, threads), tile_kib};
        if (std::ranges::find(all, policy) == all.end()) all.push_back(policy);
      }
    }
  }
  return to_params(all);
}

std::optional<std::string> ReduceRoutine::why_unusable(const Params& params,
                                                       const DeviceInfo&) const {
  if (auto reason = why_malformed<ReducePolicy>(params)) return reason;
  const auto [threads, lanes, tile_kib] = from_params<ReducePolicy>(params);
  if (auto reason = why_out_of_range("threads", threads, 32, kMaxReduceThreads)) return reason;
  if (auto reason = why_out_of_range("lanes", lanes, 1, threads)) return reason;
  if (auto reason = why_out_of_range("tile_kib", tile_kib, 0, kMaxTileKib)) return reason;
  if (tile_kib > 0 && !planner_of(call_, result_).can_stage(tile_kib)) {
    return concat("the operands would not fill a tile of ", tile_kib, " KiB");
  }
  return std::nullopt;
}

void ReduceRoutine::plan(const Params& params, Plan& plan) const {
  const ReducePlanner planner = planner_of(call_, result_);
  reproducible_ ? planner.plan_reproducibly(plan)
                : planner.plan(from_params<ReducePolicy>(params), plan);
}

void ReduceRoutine::run_cpu(const Context&) const {
  const ReduceProblem problem = problem_of(call_, result_);
  with_fold(problem.op, call_.type, [&]<class Fold>(Fold) {
    for (std::int64_t entry = 0; entry < problem.extent.entry; ++entry) {
      for (std::int64_t row = 0; row < problem.extent.row; ++row) {
        const Index index{entry, row, 0};
        fold_items<Fold>(problem, index, problem.extent.item).emit(problem, index);
      }
    }
  });
}

}  // namespace gbio::detail
