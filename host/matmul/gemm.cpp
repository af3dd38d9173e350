// gemm, matmul, syrk and herk: their checks, and their reduction to one Product.
#include "host/matmul/cpu.hpp"
#include "host/matmul/operands.hpp"
#include "host/matmul/variants.hpp"
#include "host/runtime/description.hpp"
#include "host/runtime/operands.hpp"

namespace gbio {
namespace detail {

using namespace level3;

namespace {

MatrixLayout applied(Op op, const AnyMatrix& matrix) {
  return op == Op::none ? matrix.layout : matrix.layout.transposed();
}

}  // namespace

ProductRoutine::ProductRoutine(const Arguments& arguments) : args_(arguments) {
  args_.a.broadcast_single(args_.c.layout.batch_count);
  args_.b.broadcast_single(args_.c.layout.batch_count);
}

void ProductRoutine::validate_shared() const {
  const Check check = Check{args_.routine}.taking_interleaved();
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

void ProductRoutine::validate_symmetric() const {
  const Check check{args_.routine};
  check_either(args_.routine, "triangle", *args_.triangle, "Triangle");
  check.op("op", args_.op_a);
  if (args_.is_hermitian && args_.op_a == Op::transpose) {
    refuse(args_.routine, "op is transpose, but a Hermitian product is conjugated");
  }
  if (!args_.is_hermitian && args_.op_a == Op::conjugate_transpose && is_complex(args_.type)) {
    refuse(args_.routine, "op is conjugate_transpose, but syrk does not conjugate; herk does");
  }
  validate_shared();
  check.equal("c.cols", args_.c.layout.cols, "c.rows", args_.c.layout.rows);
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
                    .part = Part::all,
                    .is_hermitian = args_.is_hermitian,
                    .keeps_wide = args_.c.element_bytes > size_of(args_.type)},
                   args_.alpha,
                   args_.beta,
                   {args_.a.layout.inc, args_.b.layout.inc, c.inc}};
  Product& product = call.product;
  // A column-major c is the row-major product of the transposes, in the other sequence.
  const bool is_row_major = c.order == Order::row_major;
  if (!is_row_major) {
    std::swap(product.m, product.n);
    std::swap(product.a, product.b);
    std::swap(call.inc.a, call.inc.b);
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

void ProductRoutine::describe(Description& description) const {
  const ProductCall problem = call();
  const Product& p = problem.product;
  const ProductOptions& options = args_.options;
  const int a_alignment = alignment_of(p.a, size_of(args_.type));
  const int b_alignment = alignment_of(p.b, size_of(args_.type));
  const int c_alignment = alignment_of(p.c, args_.c.element_bytes);
  description.kernel(p.is_hermitian   ? "herk"
                     : args_.triangle ? "syrk"
                                      : "gemm",
                     1)
      .add("type", name_of(args_.type))
      .add("math", options.reproducible ? "reproducible"
                   : options.allow_tf32 ? "tf32"
                                        : "default")
      .add("ops", directions_of(p.a, p.b))
      .add_bucket("m", p.m)
      .add_bucket("n", p.n)
      .add_bucket("k", p.k)
      .add_bucket("batch", p.batch_count)
      .add("reads_c", args_.beta.is(0) ? "no" : "yes")
      .add("alignment", std::min({a_alignment, b_alignment, c_alignment}))
      .add("layout", layout_class(args_.c.layout))
      // These cost cuBLAS more, so tuning one must not replace a record that chooses it.
      .add_if(args_.alpha.in_memory || args_.beta.in_memory, "scalars", "memory")
      .add_if(p.keeps_wide, "result", "float")
      .add_if(problem.inc.are_interleaved(), "interleaved", "yes")
      .add_exact(Fingerprint::bytes(p.part, p.a.conjugate, p.b.conjugate, has_one_input(p),
                                    problem.alpha.in_memory, problem.beta.in_memory,
                                    has_scalars_by_entry(problem)),
                 Fingerprint::bytes(a_alignment, b_alignment, c_alignment), p.a.ld, p.a.stride,
                 p.b.ld, p.b.stride, p.c.ld, p.c.stride);
}

Params ProductRoutine::default_params(const DeviceInfo& device) const {
  return to_params(Variants{{call(), args_.options, device}}.preferred().policy);
}

std::optional<Params> ProductRoutine::single_launch_params(const DeviceInfo& device) const {
  return to_params(Variants{{call(), args_.options, device}}.fastest_single_launch().policy);
}

std::vector<Params> ProductRoutine::variants(const DeviceInfo& device) const {
  return to_params(Variants{{call(), args_.options, device}}.worth_trying());
}

std::optional<std::string> ProductRoutine::why_unusable(const Params& params,
                                                        const DeviceInfo& device) const {
  const auto kernel = params.find("kernel").value_or(-1);
  if (kernel < 0 || kernel >= kMethods) return concat("kernel must be from 0 to ", kMethods - 1);
  if (auto reason = why_malformed<ProductPolicy>(params)) return reason;
  return Variants{{call(), args_.options, device}}.why_unusable(from_params<ProductPolicy>(params));
}

void ProductRoutine::plan(const Params& params, Plan& plan) const {
  Variants{{call(), args_.options, plan.device()}}.plan(from_params<ProductPolicy>(params), plan);
}

void ProductRoutine::run_cpu(const Context& ctx) const {
  multiply_on_cpu(call(), ctx.device().threads());
}

}  // namespace detail

void Gemm::validate() const {
  const Arguments& given = args();
  const detail::Check check = detail::Check{given.routine}.taking_interleaved();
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

}  // namespace gbio
