#include "host/factor/call.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "gbio/factor.hpp"
#include "host/matmul/operands.hpp"
#include "host/runtime/operands.hpp"

namespace gbio::detail::factor {
namespace {

constexpr Steps kFactorAndSolve{.factor = true, .solve = true};

// In the order of FactorOp.
constexpr std::array<Signature, 13> kSignatures{{
    {"getrf", Method::lu, {.factor = true}, "pivots", nullptr, true, false},
    {"getrs", Method::lu, {.solve = true}, "pivots", "b", false, true},
    {"gesv", Method::lu, kFactorAndSolve, "pivots", "b", true, true},
    {"getri", Method::lu, {.invert = true, .solve = true}, "pivots", "inverse", true, true},
    {"logdet", Method::lu, {}, "pivots", nullptr, false, true},
    {"potrf", Method::cholesky, {.factor = true}, nullptr, nullptr, true, true},
    {"potrs", Method::cholesky, {.solve = true}, nullptr, "b", false, true},
    {"posv", Method::cholesky, kFactorAndSolve, nullptr, "b", true, true},
    {"geqrf", Method::qr, {.factor = true}, "tau", nullptr, false, false},
    {"orgqr", Method::qr, {.form_q = true}, "tau", nullptr, false, false},
    {"ormqr", Method::qr, {.apply_q = true}, "tau", "c", false, false},
    {"gels", Method::qr, kFactorAndSolve, nullptr, "b", true, false},
    {"syev", Method::eigen, {.factor = true}, "values", nullptr, true, true},
}};

class CallCheck {
 public:
  explicit CallCheck(const FactorCall& call)
      : call_(call),
        signature_(signature_of(call.routine)),
        check_(Check{signature_.name}.taking_interleaved()) {}

  void run() const {
    level3::check_either(signature_.name, "triangle", call_.triangle, "Triangle");
    level3::check_either(signature_.name, "side", call_.side, "Side");
    check_.op("op", call_.op);
    check_a();
    const bool lacks_pivots = call_.routine == FactorOp::logdet && call_.list.layout.n == 0;
    if (signature_.list != nullptr && !lacks_pivots) check_list();
    if (signature_.b != nullptr) check_b();
    if (signature_.has_info) check_results("info", call_.info);
    if (call_.routine == FactorOp::logdet) {
      check_results("sign", call_.sign);
      check_results("log_modulus", call_.log_modulus);
      check_.apart("sign", call_.sign, "log_modulus", call_.log_modulus);
    }
  }

 private:
  const MatrixLayout& a() const { return call_.a.layout; }

  void at_most(const char* name, const char* field, std::int64_t value, const char* bound_name,
               std::int64_t bound) const {
    if (value > bound) {
      refuse(signature_.name, name, field, " is ", value, ", but ", bound_name, " is ", bound);
    }
  }

  void equal(const char* name, const char* field, std::int64_t value, const char* other_name,
             std::int64_t other) const {
    if (value != other) check_.equal(concat(name, field), value, other_name, other);
  }

  void check_extents(const char* name, const MatrixLayout& layout) const {
    const std::int64_t limit = call_.routine == FactorOp::syev ? kMaxEigenOrder : kMaxExtent;
    at_most(name, ".rows", layout.rows, "the limit", limit);
    at_most(name, ".cols", layout.cols, "the limit", limit);
  }

  void check_a() const {
    if (signature_.steps.factor || signature_.steps.form_q) {
      check_.output("a", call_.a);
    } else {
      check_.input("a", call_.a);
    }
    check_extents("a", a());
    if (signature_.is_square) check_.equal("a.cols", a().cols, "a.rows", a().rows);
    if (signature_.steps.form_q) at_most("a", ".cols", a().cols, "a.rows", a().rows);
  }

  void check_list() const {
    const char* name = signature_.list;
    const VectorLayout& list = call_.list.layout;
    if (signature_.steps.factor) {
      check_.output(name, call_.list);
    } else {
      check_.input(name, call_.list);
    }
    const char* bound = a().rows <= a().cols ? "a.rows" : "a.cols";
    if (signature_.steps.form_q || signature_.steps.apply_q) {
      at_most(name, ".n", list.n, bound, std::min(a().rows, a().cols));
    } else {
      equal(name, ".n", list.n, bound, std::min(a().rows, a().cols));
    }
    equal(name, ".batch_count", list.batch_count, "a.batch_count", a().batch_count);
    check_.apart(name, call_.list, "a", call_.a);
  }

  void check_b() const {
    const char* name = signature_.b;
    const MatrixLayout& b = call_.b.layout;
    check_.output(name, call_.b);
    check_extents(name, b);
    if (call_.side == Side::right) {
      equal(name, ".cols", b.cols, "a.rows", a().rows);
    } else if (call_.routine == FactorOp::gels && a().cols > a().rows) {
      equal(name, ".rows", b.rows, "a.cols", a().cols);
    } else {
      equal(name, ".rows", b.rows, "a.rows", a().rows);
    }
    if (signature_.steps.invert) equal(name, ".cols", b.cols, "a.cols", a().cols);
    equal(name, ".batch_count", b.batch_count, "a.batch_count", a().batch_count);
    check_.apart(name, call_.b, "a", call_.a);
    if (signature_.list != nullptr) check_.apart(name, call_.b, signature_.list, call_.list);
  }

  void check_results(const char* name, const AnyVector& results) const {
    check_.output(name, results);
    equal(name, ".size", results.layout.batch_count, "a.batch_count", a().batch_count);
    check_.apart(name, results, "a", call_.a);
    if (signature_.list != nullptr) check_.apart(name, results, signature_.list, call_.list);
  }

  const FactorCall& call_;
  const Signature& signature_;
  Check check_;
};

// An empty operand has no steps, so that its null address stays null.
Operand operand_of(const AnyMatrix& matrix) {
  const MatrixLayout& layout = matrix.layout;
  Operand operand{.rows = static_cast<int>(layout.rows), .cols = static_cast<int>(layout.cols)};
  if (layout.empty()) return operand;
  operand.first = static_cast<char*>(matrix.data) + layout.offset(0) * matrix.element_bytes;
  operand.stride = layout.batch_count == 1 ? 0 : layout.stride;
  MatrixLayout steps = layout;
  if (layout.outer() == 1) steps.ld = layout.inner() * layout.inc;
  operand.row_step = steps.row_step();
  operand.col_step = steps.col_step();
  return operand;
}

Operand operand_of(const AnyVector& vector) {
  const VectorLayout& layout = vector.layout;
  Operand operand{.rows = static_cast<int>(layout.n), .cols = 1};
  if (layout.empty()) return operand;
  operand.first = static_cast<char*>(vector.data) + layout.offset(0, 0) * vector.element_bytes;
  operand.stride = layout.batch_count == 1 ? 0 : layout.stride;
  operand.row_step = layout.n == 1 ? 1 : layout.inc;
  return operand;
}

}  // namespace

const Signature& signature_of(FactorOp routine) { return kSignatures[static_cast<int>(routine)]; }

void check_call(const FactorCall& call) { CallCheck{call}.run(); }

Job job_of(const FactorCall& call) {
  const Signature& signature = signature_of(call.routine);
  Job job{.method = signature.method,
          .type = call.type,
          .steps = signature.steps,
          .batch_count = call.a.layout.batch_count,
          .a = operand_of(call.a),
          .b = call.routine == FactorOp::logdet ? operand_of(call.sign) : operand_of(call.b),
          .list = operand_of(call.list),
          .info = static_cast<std::int32_t*>(call.info.data)};
  Steps& steps = job.steps;
  // A plain transpose is the conjugate transpose, applied to conjugated numbers.
  steps.adjoint = call.op != Op::none;
  steps.conjugate = call.op == Op::transpose;
  const bool is_upper = call.triangle == Triangle::upper;
  if (job.method == Method::eigen) {
    steps.form_q = call.vectors;
    job.part = is_upper ? Part::upper : Part::lower;
  } else if (job.method == Method::cholesky) {
    // The transpose of a Hermitian matrix is its conjugate.
    job.part = Part::lower;
    if (is_upper) job.a = job.a.transposed();
    steps.conjugate = is_upper;
  } else if (call.routine == FactorOp::gels) {
    if (job.a.rows < job.a.cols) {
      job.a = job.a.transposed();
      steps.adjoint = steps.conjugate = true;
    }
    job.list.rows = job.a.cols;
  } else if (call.routine == FactorOp::ormqr) {
    job.a.cols = job.list.rows;
    if (call.side == Side::right) {
      job.b = job.b.transposed();
      steps.adjoint = !steps.adjoint;
      steps.conjugate = !steps.conjugate;
    }
  }
  steps.conjugate = steps.conjugate && level3::is_complex(job.type) && signature.b != nullptr;
  return job;
}

Description& describe_job(FactorOp routine, const Job& job, Description& description) {
  // Within this many columns, each panel more or less changes the best team.
  constexpr int kFineSizes = 128;
  const auto size_class = [](int size) -> std::int64_t {
    return size <= kFineSizes ? round_up(size, kPanel) : std::bit_ceil(static_cast<unsigned>(size));
  };
  description.kernel(signature_of(routine).name, 1)
      .add("type", name_of(job.type))
      .add("m", size_class(job.a.rows))
      .add("n", size_class(job.a.cols))
      .add_bucket("sides", job.b.cols)
      .add_bucket("batch", job.batch_count)
      .add("lines", job.a.by_columns() ? "columns" : "rows")
      .add_if(routine == FactorOp::syev && job.steps.form_q, "vectors", "yes")
      .add_exact(job.a.rows, job.a.cols, job.list.rows, job.steps.adjoint);
  // The layouts and alignments decide how much shared memory the tiles take.
  for (const Operand* operand : {&job.a, &job.b, &job.list}) {
    description.add_exact(operand->stride, operand->row_step, operand->col_step,
                          reinterpret_cast<std::uintptr_t>(operand->first) % 16);
  }
  return description;
}

}  // namespace gbio::detail::factor
