// trsm: its checks, its reduction to one System and its key.
#include "host/matmul/cpu.hpp"
#include "host/matmul/operands.hpp"
#include "host/matmul/solve_variants.hpp"
#include "host/runtime/description.hpp"
#include "host/runtime/operands.hpp"

namespace gbio {

using namespace detail;
using namespace detail::level3;

void Trsm::validate() const {
  const Check check = Check{"trsm"}.taking_interleaved();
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
  return {type_, system, alpha_, {a_.layout.inc, b.inc}};
}

void Trsm::describe(Description& description) const {
  const SystemCall problem = call();
  const System& system = problem.system;
  const int a_alignment = alignment_of(system.a, size_of(type_));
  const int b_alignment = alignment_of(system.b, size_of(type_));
  description.kernel("trsm", 1)
      .add("type", name_of(type_))
      .add("ops", directions_of(system.a, system.b))
      .add_bucket("order", system.order)
      .add_bucket("sides", system.sides)
      .add_bucket("batch", system.batch_count)
      .add("alignment", std::min(a_alignment, b_alignment))
      .add("layout", layout_class(b_.layout))
      .add_if(options_.reproducible, "math", "reproducible")
      .add_if(problem.inc.are_interleaved(), "interleaved", "yes")
      .add_exact(Fingerprint::bytes(a_alignment, b_alignment, system.a.conjugate, alpha_.in_memory,
                                    alpha_.is(0)),
                 system.a.ld, system.a.stride, system.b.ld, system.b.stride);
}

Params Trsm::default_params(const DeviceInfo& device) const {
  return to_params(SolveVariants{{call(), options_, device}}.preferred());
}

std::optional<Params> Trsm::single_launch_params(const DeviceInfo& device) const {
  return to_params(SolveVariants{{call(), options_, device}}.fastest_single_launch());
}

std::vector<Params> Trsm::variants(const DeviceInfo& device) const {
  return to_params(SolveVariants{{call(), options_, device}}.worth_trying());
}

std::optional<std::string> Trsm::why_unusable(const Params& params,
                                              const DeviceInfo& device) const {
  const auto kernel = params.find("kernel").value_or(0);
  if (kernel < 0 || kernel >= kSolveMethods)
    return concat("kernel must be from 0 to ", kSolveMethods - 1);
  if (auto reason = why_malformed<SolvePolicy>(params)) return reason;
  return SolveVariants{{call(), options_, device}}.why_unusable(from_params<SolvePolicy>(params));
}

void Trsm::plan(const Params& params, Plan& plan) const {
  SolveVariants{{call(), options_, plan.device()}}.plan(from_params<SolvePolicy>(params), plan);
}

void Trsm::run_cpu(const Context& ctx) const { solve_on_cpu(call(), ctx.device().threads()); }

}  // namespace gbio
