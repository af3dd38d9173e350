// gemm, matmul and syrk: their checks, and their reduction to one Product.
#include "host/matmul/cpu.hpp"
#include "host/matmul/operands.hpp"
#include "host/matmul/variants.hpp"
#include "host/runtime/choice_memo.hpp"
#include "host/runtime/operands.hpp"

namespace gbio {
namespace detail {

using namespace level3;

namespace {

MatrixLayout applied(Op op, const AnyMatrix& matrix) {
  return op == Op::none ? matrix.layout : matrix.layout.transposed();
}

}  // namespace

void ProductRoutine::validate_shared() const {
  const Check check{args_.routine};
  const bool writes = !args_.c.layout.empty();
  check.input("a", args_.a, writes);
  check.output("c", args_.c);
  check.equal("a.batch_count", args_.a.layout.batch_count, "c.batch_count",
              args_.c.layout.batch_count);
  check.equal(args_.op_a == Op::none ? "a.rows" : "a.cols", applied(args_.op_a, args_.a).rows,
              "c.rows", args_.c.layout.rows);
  check.scalar("alpha", args_.alpha, args_.c.layout.batch_count, writes);
  check.scalar("beta", args_.beta, args_.c.layout.batch_count, writes);
  check.apart("c", args_.c, "a", args_.a);
}

ProductCall ProductRoutine::call() const {
  const MatrixLayout& c = args_.c.layout;
  ProductCall call{args_.type,
                   {.m = c.rows,
                    .n = c.cols,
                    .k = applied(args_.op_a, args_.a).cols,
                    .batch_count = c.batch_count,
                    .a = input_of(args_.a, args_.op_a),
                    .b = transposed(input_of(args_.b, args_.op_b)),
                    .c = lines_of(args_.c),
                    .part = Part::all},
                   args_.alpha,
                   args_.beta};
  Product& product = call.product;
  // A column-major c is the row-major product of the transposes, in the other sequence.
  const bool is_row_major = c.order == Order::row_major;
  if (!is_row_major) {
    std::swap(product.m, product.n);
    std::swap(product.a, product.b);
  }
  if (args_.triangle) {
    product.part = (*args_.triangle == Triangle::lower) == is_row_major ? Part::lower : Part::upper;
  }
  if (product.k == 0 || call.alpha.is(0)) {
    product.k = 0;
    call.alpha = {};
  }
  // cuBLAS reads c when beta is -0.
  if (call.beta.is(0)) call.beta = {};
  if (c.empty() || (product.k == 0 && call.beta.is(1))) product.batch_count = 0;
  return call;
}

TuningKey ProductRoutine::classify() const {
  const ProductCall problem = call();
  const Product& p = problem.product;
  const int size = size_of(args_.type);
  const ProductOptions& options = args_.options;
  const char directions[] = {p.a.along_depth ? 'n' : 't', p.b.along_depth ? 't' : 'n', '\0'};
  TuningKey key{args_.triangle ? "syrk" : "gemm", 1};
  key.add("type", name_of(args_.type))
      .add("math", options.reproducible ? "reproducible"
                   : options.allow_tf32 ? "tf32"
                                        : "default")
      .add("ops", directions)
      .add_bucket("m", p.m)
      .add_bucket("n", p.n)
      .add_bucket("k", p.k)
      .add_bucket("batch", p.batch_count)
      .add("reads_c", args_.beta.is(0) ? "no" : "yes")
      .add("alignment",
           std::min({alignment_of(p.a, size), alignment_of(p.b, size), alignment_of(p.c, size)}))
      .add("layout", layout_class(args_.c.layout));
  // cuBLAS cannot serve these, so tuning one must not replace a record that chooses it.
  if (args_.alpha.in_memory || args_.beta.in_memory) key.add("scalars", "memory");
  return key;
}

bool ProductRoutine::take_fingerprint(Fingerprint& print) const {
  const ProductCall problem = call();
  const Product& p = problem.product;
  const MatrixLayout& c = args_.c.layout;
  const auto alignment = [&](const Lines& lines) {
    return alignment_of(lines, args_.c.element_bytes);
  };
  print = {
      .words = {Fingerprint::bytes(args_.type, p.part, c.order, args_.options.reproducible,
                                   args_.options.allow_tf32),
                Fingerprint::bytes(problem.alpha.in_memory, problem.beta.in_memory,
                                   problem.beta.is(0)),
                Fingerprint::bytes(p.a.along_depth, p.a.conjugate, p.b.along_depth, p.b.conjugate),
                Fingerprint::bytes(alignment(p.a), alignment(p.b), alignment(p.c)), p.m, p.n, p.k,
                p.batch_count, p.a.ld, p.a.stride, p.b.ld, p.b.stride, c.ld, c.stride},
      .heeds_target = true};
  return true;
}

Params ProductRoutine::default_params(const DeviceInfo& device) const {
  return Variants{call(), args_.options, device}.preferred();
}

std::vector<Params> ProductRoutine::variants(const DeviceInfo& device) const {
  return Variants{call(), args_.options, device}.worth_trying();
}

std::optional<std::string> ProductRoutine::why_unusable(const Params& params,
                                                        const DeviceInfo& device) const {
  return Variants{call(), args_.options, device}.why_unusable(params);
}

void ProductRoutine::plan(const Params& params, Plan& plan) const {
  Variants{call(), args_.options, plan.device()}.plan(params, plan);
}

void ProductRoutine::run_cpu(const Context& ctx) const {
  multiply_on_cpu(call(), ctx.device().threads());
}

}  // namespace detail

void Gemm::validate() const {
  const Arguments& given = args();
  const detail::Check check{given.routine};
  check.op("op_a", given.op_a);
  check.op("op_b", given.op_b);
  validate_shared();
  check.input("b", given.b, !given.c.layout.empty());
  const MatrixLayout b = detail::applied(given.op_b, given.b);
  const bool is_plain = given.op_b == Op::none;
  check.equal("b.batch_count", b.batch_count, "c.batch_count", given.c.layout.batch_count);
  check.equal(is_plain ? "b.cols" : "b.rows", b.cols, "c.cols", given.c.layout.cols);
  check.equal(is_plain ? "b.rows" : "b.cols", b.rows, given.op_a == Op::none ? "a.cols" : "a.rows",
              detail::applied(given.op_a, given.a).cols);
  check.apart("c", given.c, "b", given.b);
}

void Syrk::validate() const {
  const Arguments& given = args();
  const detail::Check check{given.routine};
  detail::check_either(given.routine, "triangle", *given.triangle, "Triangle");
  check.op("op", given.op_a);
  if (given.op_a == Op::conjugate_transpose && detail::is_complex(given.type)) {
    detail::refuse(given.routine,
                   "op is conjugate_transpose, but a complex product is not conjugated");
  }
  validate_shared();
  check.equal("c.cols", given.c.layout.cols, "c.rows", given.c.layout.rows);
}

}  // namespace gbio
