// trsm: its checks, its reduction to one System, and its launch parameters.
#include "host/matmul/cost.hpp"
#include "host/matmul/cpu.hpp"
#include "host/matmul/operands.hpp"
#include "host/matmul/staging.hpp"
#include "host/runtime/operands.hpp"

namespace gbio {

using namespace detail;
using namespace detail::level3;

namespace {

Params params_of(BlockSize size) { return {{"threads", size.threads}, {"kib", size.kib}}; }

}  // namespace

void Trsm::validate() const {
  const Check check{"trsm"};
  check_either("trsm", "side", side_, "Side");
  check_either("trsm", "triangle", triangle_, "Triangle");
  check.op("op", op_);
  check_either("trsm", "diagonal", diagonal_, "Diagonal");
  const MatrixLayout& b = b_.layout;
  check.input("a", a_, !b.empty());
  check.output("b", b_);
  check.equal("a.cols", a_.layout.cols, "a.rows", a_.layout.rows);
  const bool is_left = side_ == Side::left;
  check.equal("a.rows", a_.layout.rows, is_left ? "b.rows" : "b.cols", is_left ? b.rows : b.cols);
  check.equal("a.batch_count", a_.layout.batch_count, "b.batch_count", b.batch_count);
  check.scalar("alpha", alpha_, b.batch_count, !b.empty());
  check.apart("b", b_, "a", a_);
}

SystemCall Trsm::call() const {
  const MatrixLayout& b = b_.layout;
  System system{.order = b.rows,
                .sides = b.cols,
                .batch_count = b.empty() ? 0 : b.batch_count,
                .a = input_of(a_, op_),
                .b = input_of(b_, Op::transpose),
                .lower = (triangle_ == Triangle::lower) == (op_ == Op::none),
                .unit_diagonal = diagonal_ == Diagonal::unit};
  // x * a = b is the transpose of a system on the left.
  if (side_ == Side::right) {
    std::swap(system.order, system.sides);
    system.a = transposed(system.a);
    system.b = transposed(system.b);
    system.lower = !system.lower;
  }
  return {type_, system, alpha_};
}

TuningKey Trsm::classify() const {
  const System system = call().system;
  const int size = size_of(type_);
  const char directions[] = {system.a.along_depth ? 'n' : 't', system.b.along_depth ? 't' : 'n',
                             '\0'};
  TuningKey key{"trsm", 1};
  key.add("type", name_of(type_))
      .add("ops", directions)
      .add_bucket("order", system.order)
      .add_bucket("sides", system.sides)
      .add_bucket("batch", system.batch_count)
      .add("alignment", std::min(alignment_of(system.a, size), alignment_of(system.b, size)))
      .add("layout", layout_class(b_.layout));
  return key;
}

Params Trsm::default_params(const DeviceInfo& device) const {
  const SystemCall problem = call();
  if (problem.system.batch_count == 0) return params_of(kBlockSizes[0]);
  return params_of(cheapest_block(device, [&](BlockSize size) {
                     return solve_cycles(problem, size, device);
                   }).size);
}

std::vector<Params> Trsm::variants(const DeviceInfo& device) const {
  std::vector<Params> all;
  for (const BlockSize size : kBlockSizes) {
    if (size.fits(device)) all.push_back(params_of(size));
  }
  return all;
}

std::optional<std::string> Trsm::why_unusable(const Params& params,
                                              const DeviceInfo& device) const {
  if (params.entries().size() != 2) return "the parameters are threads and kib";
  return BlockSize::why_unusable(params, device);
}

void Trsm::plan(const Params& params, Plan& plan) const {
  const SystemCall problem = call();
  const BlockSize size = BlockSize::of(params);
  launch_solve(problem, stage_system(problem, size, plan.device()), size.threads, plan);
}

void Trsm::run_cpu(const Context& ctx) const { solve_on_cpu(call(), ctx.device().threads()); }

}  // namespace gbio
