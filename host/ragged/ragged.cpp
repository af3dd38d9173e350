// The ragged routines: their checks, and their reduction to one Problem.
#include "gbio/ragged.hpp"

#include <algorithm>

#include "host/matmul/operands.hpp"
#include "host/ragged/any_sizes.hpp"
#include "host/ragged/cpu.hpp"
#include "host/ragged/planners.hpp"
#include "host/runtime/description.hpp"
#include "host/runtime/operands.hpp"
#include "host/runtime/policy.hpp"

namespace gbio {

using namespace detail;
using namespace detail::ragged;

namespace {

using blas::MapOp;
using blas::ReduceOp;

// A routine, and the names of the operands in RaggedCall. Those that it lacks have none.
struct RaggedRow {
  const char* name;
  Kind kind;
  const char *a, *b, *c;
  MapOp map = {};
  ReduceOp reduce = {};
};

// In the order of RaggedOp.
constexpr RaggedRow kRaggedRows[] = {
    {"copy", Kind::map, "x", nullptr, "y", MapOp::copy},
    {"swap", Kind::map, "x", nullptr, "y", MapOp::swap},
    {"scal", Kind::map, nullptr, nullptr, "x", MapOp::scal},
    {"axpy", Kind::map, "x", nullptr, "y", MapOp::axpy},
    {"axpby", Kind::map, "x", nullptr, "y", MapOp::axpby},
    {"multiply", Kind::map, "x", "y", "z", MapOp::multiply},
    {"divide", Kind::map, "x", "y", "z", MapOp::divide},
    {"dot", Kind::reduce, "x", "y", "result", {}, ReduceOp::dot},
    {"dotc", Kind::reduce, "x", "y", "result", {}, ReduceOp::dot},
    {"nrm2", Kind::reduce, "x", nullptr, "result", {}, ReduceOp::nrm2},
    {"asum", Kind::reduce, "x", nullptr, "result", {}, ReduceOp::asum},
    {"iamax", Kind::reduce, "x", nullptr, "result", {}, ReduceOp::iamax},
    {"gemv", Kind::gemv, "a", "x", "y"},
    {"ger", Kind::product, "x", "y", "a"},
    {"gerc", Kind::product, "x", "y", "a"},
    {"gemm", Kind::product, "a", "b", "c"},
    {"syrk", Kind::product, "a", nullptr, "c"},
    {"herk", Kind::product, "a", nullptr, "c"},
    {"trsm", Kind::solve, "a", nullptr, "b"},
    {"transpose", Kind::transpose, "a", nullptr, "b"}};

const RaggedRow& row_of(const RaggedCall& call) {
  return kRaggedRows[static_cast<int>(call.routine)];
}

bool is_symmetric(const RaggedCall& call) {
  return call.routine == RaggedOp::syrk || call.routine == RaggedOp::herk;
}

Operand applied(const AnyRagged& view, Op op) {
  return {view, true, op != Op::none, op == Op::conjugate_transpose};
}

void turn(Operand& operand) { operand.is_turned = !operand.is_turned; }

level3::Part part_of(bool is_lower) { return is_lower ? level3::Part::lower : level3::Part::upper; }

Problem problem_of(const RaggedCall& call) {
  const RaggedRow& row = row_of(call);
  const bool is_complex = level3::is_complex(call.type);
  const std::int64_t count = call.c.batch_count;
  Problem problem{.a = applied(row.a != nullptr ? call.a : call.c, call.op_a),
                  .b = row.b != nullptr ? applied(call.b, call.op_b) : Operand{},
                  .c = applied(call.c, Op::none),
                  .alpha = Multiplier::of(call.alpha),
                  .beta = Multiplier::of(call.beta),
                  .batch_count = count,
                  .status = call.status.empty() ? nullptr : call.status.data(),
                  .kind = row.kind,
                  .map = call.keep_zeros ? MapOp::divide_keeping_zeros : row.map,
                  .reduce = row.reduce,
                  .is_hermitian = call.routine == RaggedOp::herk && is_complex,
                  .unit_diagonal = call.diagonal == Diagonal::unit};
  const bool is_lower = call.triangle == Triangle::lower;
  switch (row.kind) {
    case Kind::map:
      if (row.b == nullptr && row.map != MapOp::copy && row.map != MapOp::scal)
        problem.b = problem.c;
      break;
    case Kind::reduce:
      problem.a.conjugate = call.routine == RaggedOp::dotc;
      problem.results = call.c.base;
      problem.c = {};
      break;
    case Kind::gemv:
    case Kind::product:
      // Two columns make a product of depth 1.
      if (call.routine == RaggedOp::ger || call.routine == RaggedOp::gerc) {
        problem.b.conjugate = call.routine == RaggedOp::gerc;
        break;
      }
      turn(problem.b);
      if (!is_symmetric(call)) break;
      problem.b = problem.a;
      problem.b.conjugate = problem.is_hermitian && !problem.a.conjugate;
      problem.part = part_of(is_lower);
      break;
    case Kind::solve:
      // x * a = b is the transpose of a system on the left.
      if (call.side == Side::right) {
        turn(problem.a);
        turn(problem.c);
      }
      problem.part = part_of(is_lower != problem.a.is_turned);
      break;
    case Kind::transpose:
      problem.a.conjugate = problem.a.conjugate && is_complex;
      // A tile is written row after row.
      if (call.c.form == AnyRagged::Form::column_major) {
        turn(problem.a);
        turn(problem.c);
      }
  }
  // The lanes that write a tile should find its sums side by side.
  if (row.kind == Kind::product && call.c.form == AnyRagged::Form::column_major) {
    std::swap(problem.a, problem.b);
    turn(problem.c);
    if (is_symmetric(call)) problem.part = part_of(!is_lower);
  }
  return problem;
}

}  // namespace

void Ragged::validate() const {
  const RaggedRow& row = row_of(call_);
  const Check check = Check{row.name}.taking_interleaved();
  check.op(row.b != nullptr && row.kind == Kind::product ? "op_a" : "op", call_.op_a);
  check.op("op_b", call_.op_b);
  level3::check_either(row.name, "side", call_.side, "Side");
  level3::check_either(row.name, "triangle", call_.triangle, "Triangle");
  level3::check_either(row.name, "diagonal", call_.diagonal, "Diagonal");
  if (row.kind == Kind::transpose && call_.op_a == Op::none)
    refuse(row.name, "op is none, but must be a kind of transpose");
  const Op wrong = call_.routine == RaggedOp::herk ? Op::transpose : Op::conjugate_transpose;
  if (is_symmetric(call_) && level3::is_complex(call_.type) && call_.op_a == wrong) {
    refuse(row.name, "op has the wrong kind of transpose: herk conjugates, and syrk does not");
  }
  const std::int64_t count = call_.c.batch_count;
  check.output(row.c, call_.c);
  if (count > kMostEntries)
    refuse(row.name, row.c, " has ", count, " entries, but the most is ", kMostEntries);
  for (const auto& [name, view] : {std::pair{row.a, &call_.a}, {row.b, &call_.b}}) {
    if (name == nullptr) continue;
    const bool is_written = call_.routine == RaggedOp::swap;
    is_written ? check.output(name, *view) : check.input(name, *view);
    if (view->batch_count != count && (view->batch_count != 1 || is_written)) {
      refuse(row.name, name, " has ", view->batch_count, " entries, but ", row.c, " has ", count);
    }
  }
  check.scalar("alpha", call_.alpha, count);
  check.scalar("beta", call_.beta, count);
  check.array("status", call_.status, count, true);
}

void Ragged::describe(Description& description) const {
  const Problem problem = problem_of(call_);
  description.kernel("ragged", 3)
      .add("routine", row_of(call_).name)
      .add("type", problem.kind == Kind::transpose ? "any" : name_of(call_.type))
      .add("bytes", problem.a.view.element_bytes)
      .add_bucket("elements", mean_elements(problem))
      .add_bucket("batch", problem.batch_count);
  if (problem.kind != Kind::product && problem.kind != Kind::gemv) description.ignore_target();
  Planners{problem, call_}.describe(description);
  description.add_exact(
      Fingerprint::bytes(call_.alpha.in_memory, call_.beta.in_memory, call_.beta.is(0)));
}

Params Ragged::default_params(const DeviceInfo& device) const {
  return to_params(Planners{problem_of(call_), call_}.preferred(device));
}

std::vector<Params> Ragged::variants(const DeviceInfo& device) const {
  return to_params(Planners{problem_of(call_), call_}.worth_trying(device));
}

std::optional<std::string> Ragged::why_unusable(const Params& params,
                                                const DeviceInfo& device) const {
  const auto kernel = params.find("kernel").value_or(-1);
  if (kernel < 0 || kernel >= kRaggedMethods)
    return concat("kernel must be from 0 to ", kRaggedMethods - 1);
  if (auto reason = why_malformed<RaggedPolicy>(params)) return reason;
  return Planners{problem_of(call_), call_}.why_unusable(from_params<RaggedPolicy>(params), device);
}

void Ragged::plan(const Params& params, Plan& plan) const {
  Planners{problem_of(call_), call_}.plan(from_params<RaggedPolicy>(params), plan);
}

void Ragged::run_cpu(const Context& ctx) const {
  run_on_cpu(problem_of(call_), call_.type, ctx.device().threads());
}

}  // namespace gbio
