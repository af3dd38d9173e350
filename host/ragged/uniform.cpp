#include "host/ragged/uniform.hpp"

#include <bit>
#include <cmath>

#include "host/matmul/operands.hpp"
#include "host/matmul/toolkit.hpp"
#include "host/matmul/variants.hpp"
#include "host/ragged/gathering.hpp"

namespace gbio::detail::ragged {
namespace {

using level3::kChunkBytes;
using level3::Method;

// cuBLAS cannot skip an entry, so it does the bad ones in scratch memory.
constexpr std::int64_t kMostSpareBytes = 256 << 20;

const level3::ProductKernel& strided_kernel_of(RaggedMethod method) {
  return level3::kernel_of(method == RaggedMethod::threads  ? Method::thread_4x4
                           : method == RaggedMethod::tensor ? Method::tensor
                                                            : Method::cublas);
}

// An operand whose rows are outers, and its columns depths.
struct Shaped {
  UniformOperand operand;
  std::int64_t rows, cols;
};

std::optional<Shaped> shaped(const Operand& operand) {
  const AnyRagged& view = operand.view;
  if (view.rows.array() != nullptr || view.cols.array() != nullptr || view.ld.array() != nullptr)
    return std::nullopt;
  const std::int64_t rows = view.rows.value(), cols = view.cols.value();
  // A vector is a column, whose increment is its ld.
  const bool is_vector = view.form == AnyRagged::Form::vector;
  const bool by_rows = view.form != AnyRagged::Form::column_major;
  const std::int64_t length = by_rows ? cols : rows, lines = by_rows ? rows : cols;
  const std::int64_t ld = view.ld.value() == 0 && !is_vector ? length : view.ld.value();
  if (rows == 0 || cols == 0 || ld < length || ld > INT_MAX || view.inc != 1) return std::nullopt;
  const std::int64_t span = (lines - 1) * ld + length;
  const bool has_offsets = view.place == AnyRagged::Place::offsets;
  if (span > INT_MAX || (has_offsets && span > view.extent)) return std::nullopt;
  const bool has_table = view.place != AnyRagged::Place::stride;
  const bool has_pointers = view.place == AnyRagged::Place::pointers;
  const std::int64_t first = has_table ? 0 : axis_offset(0, view.batch_count, view.extent);
  return Shaped{
      {.base = has_pointers
                   ? 0
                   : reinterpret_cast<std::uintptr_t>(view.base) + first * view.element_bytes,
       .table = static_cast<const std::uint64_t*>(view.table),
       .step = view.batch_count == 1 ? 0
               : has_table           ? 1
                                     : view.extent,
       .last_word = has_offsets ? view.extent - span : UINT64_MAX,
       .span = static_cast<int>(span),
       .ld = static_cast<int>(ld),
       .shift = static_cast<std::uint8_t>(has_pointers ? 0 : std::countr_zero(view.element_bytes)),
       .alignment = view.alignment,
       .along_depth = by_rows != operand.is_turned,
       .conjugate = operand.conjugate},
      operand.is_turned ? cols : rows,
      operand.is_turned ? rows : cols};
}

level3::Input as_strided(const UniformOperand& operand, std::uintptr_t address) {
  return {{reinterpret_cast<void*>(address), operand.ld,
           round_up(std::int64_t{operand.span}, operand.ld)},
          operand.along_depth,
          operand.conjugate};
}

}  // namespace

Uniform::Uniform(const UniformProduct& product, const RaggedCall& call)
    : product_(product),
      is_gemv_(call.routine == RaggedOp::gemv),
      strided_{call.type,
               {.m = product.m,
                .n = product.n,
                .k = product.k,
                .batch_count = product.batch_count,
                .a = as_strided(product.a, 256),
                .b = as_strided(product.b, product.part == level3::Part::all ? 512 : 256),
                .c = as_strided(product.c, 768),
                .part = product.part},
               call.alpha,
               // cuBLAS reads c when beta is -0.
               call.beta.is(0) ? AnyScalar{} : call.beta} {}

std::optional<UniformProduct> shared_shape(const Problem& problem) {
  const std::optional<Shaped> a = shaped(problem.a), c = shaped(problem.c);
  const std::optional<Shaped> b = problem.b.is_used ? shaped(problem.b) : a;
  if (problem.batch_count == 0 || !a || !b || !c || a->rows != c->rows) return std::nullopt;
  const bool agrees = problem.b.is_used
                          ? b->rows == c->cols && a->cols == b->cols
                          : a->cols == (problem.kind == Kind::solve ? c->rows : c->cols);
  if (!agrees) return std::nullopt;
  return UniformProduct{a->operand,
                        b->operand,
                        c->operand,
                        problem.batch_count,
                        problem.status,
                        static_cast<int>(c->rows),
                        static_cast<int>(c->cols),
                        static_cast<int>(a->cols),
                        problem.part};
}

std::optional<UniformProduct> shared_length(const Problem& problem) {
  const std::optional<Shaped> a = shaped(problem.a);
  const std::optional<Shaped> b = problem.b.is_used ? shaped(problem.b) : a;
  const std::optional<Shaped> c = problem.c.is_used ? shaped(problem.c) : a;
  if (problem.batch_count == 0 || !a || !b || !c || a->rows != b->rows || a->rows != c->rows ||
      std::max({a->operand.ld, b->operand.ld, c->operand.ld}) != 1) {
    return std::nullopt;
  }
  return UniformProduct{a->operand,          b->operand,     c->operand,
                        problem.batch_count, problem.status, static_cast<int>(a->rows)};
}

std::int64_t largest_extent(const UniformProduct& shape) {
  return std::max({shape.a.span, shape.b.span, shape.c.span, shape.a.ld, shape.b.ld, shape.c.ld});
}

std::optional<Uniform> Uniform::of(const Problem& problem, const RaggedCall& call) {
  if ((problem.kind != Kind::product && problem.kind != Kind::gemv) || problem.is_hermitian ||
      call.alpha.is(0)) {
    return std::nullopt;
  }
  const std::optional<UniformProduct> shape = shared_shape(problem);
  if (!shape) return std::nullopt;
  UniformProduct product = *shape;
  // A vector without gaps is one line.
  if (product.n == 1 && product.b.ld == 1 && product.part == level3::Part::all) {
    product.b.along_depth = true;
    product.b.ld = product.k;
  }
  // A real syrk may have been given Op::conjugate_transpose.
  if (!level3::is_complex(call.type)) product.a.conjugate = product.b.conjugate = false;
  return Uniform{product, call};
}

std::int64_t Uniform::largest_entry_bytes() const {
  return std::min(largest_extent(product_), kMostGatheredBytes) * level3::size_of(strided_.type);
}

const char* Uniform::obstacle(RaggedMethod method, const DeviceInfo& device) const {
  if (method == RaggedMethod::cublas) {
    const level3::Product& p = strided_.product;
    if (is_gemv_) return "it is for gemm";
    if (level3::has_scalars_in_memory(strided_)) return "the scalars must be host values";
    if (largest_entry_bytes() > kMostSpareBytes) return "an entry is too large";
    if (level3::size_of(strided_.type) == 2 && (p.a.ld | p.b.ld | p.c.ld) % 8 != 0)
      return "lines of 16-bit numbers must be aligned to 16 bytes";
  } else if (largest_entry_bytes() > kMostGatheredBytes) {
    return "an entry is too large";
  } else if (method == RaggedMethod::threads && !suits_threads(strided_, device)) {
    return "an entry does not fit in shared memory";
  }
  return level3::obstacle_to(strided_kernel_of(method), {strided_, {}, device});
}

bool Uniform::serves(RaggedMethod method, const DeviceInfo& device) const {
  return obstacle(method, device) == nullptr &&
         strided_kernel_of(method).suits({strided_, {}, device});
}

// The bounds here and in suits_cublas were measured on Hopper.
std::optional<RaggedMethod> Uniform::best_staged(const DeviceInfo& device) const {
  const int bytes = level3::size_of(strided_.type), m = product_.m, n = product_.n, k = product_.k;
  // No block shares a long sum with others.
  if (k > 4 * kUnitDepth) return std::nullopt;
  // A gemv of wide elements needs no staging to keep up with memory.
  if (is_gemv_ && bytes > 4 && (level3::is_complex(strided_.type) || m > 24576 / k))
    return std::nullopt;
  const bool is_tiny = is_gemv_
                           ? k <= (bytes == 2 || m <= 16 ? 128 : 64)
                           : (std::max(m, n) <= 8 && k <= 32) || std::int64_t{m} * n * k <= 900;
  const bool has_tensor_cores = serves(RaggedMethod::tensor, device);
  if ((is_tiny || !has_tensor_cores) && serves(RaggedMethod::threads, device))
    return RaggedMethod::threads;
  // The kernel for any sizes is ahead on these.
  const bool is_ragged_triangle = !level3::is_complex(strided_.type) &&
                                  product_.part != level3::Part::all && m > 16 && m < kTile &&
                                  k <= kTile;
  const bool is_large =
      (bytes == 4 || strided_.type == NumberType::f64) && std::min({m, n, k}) >= 96;
  if (!has_tensor_cores || is_ragged_triangle || is_large) return std::nullopt;
  return RaggedMethod::tensor;
}

// For small entries, blocks of one or two warps beat those that the estimates choose, since they
// wait least at their barriers. This was measured on Hopper.
std::optional<level3::BlockSize> Uniform::measured_block(RaggedMethod method) const {
  using level3::BlockSize;
  if (level3::is_complex(strided_.type) || product_.part != level3::Part::all) return std::nullopt;
  const bool is_narrow = level3::size_of(strided_.type) == 2;
  if (method == RaggedMethod::threads)
    return is_gemv_ ? std::optional{BlockSize{32, is_narrow ? 13 : 21}} : std::nullopt;
  const std::int64_t elements = std::int64_t{product_.a.span} + product_.b.span + product_.c.span;
  const std::int64_t kib = elements * level3::size_of(strided_.type) / 1024;
  if (kib < 2 || kib >= (is_narrow ? 18 : 27)) return std::nullopt;
  if (is_narrow) return kib < 6 ? BlockSize{32, 13} : BlockSize{64, 27};
  return kib < 4 ? BlockSize{64, 27} : kib < 18 ? BlockSize{32, 21} : BlockSize{64, 44};
}

std::optional<RaggedPolicy> Uniform::fastest_staged(const DeviceInfo& device) const {
  const std::optional<RaggedMethod> method = best_staged(device);
  if (!method) return std::nullopt;
  if (const auto block = measured_block(*method)) return RaggedPolicy{*method, *block};
  // The estimates know nothing of the addresses, which a warp with little to do cannot make up for.
  const int least_warp_kib =
      level3::size_of(strided_.type) == 2 || method == RaggedMethod::threads ? 8 : 13;
  RaggedPolicy best{*method, level3::kBlockSizes[0]};
  double least = INFINITY;
  for (const level3::BlockSize size : level3::kBlockSizes) {
    if (!size.fits(device) || size.kib * 32 < least_warp_kib * size.threads) continue;
    const double cycles = strided_kernel_of(*method).cycles({strided_, {}, device}, size);
    if (cycles < least) {
      best.block = size;
      least = cycles;
    }
  }
  return best;
}

bool Uniform::suits_cublas(const DeviceInfo& device) const {
  if (obstacle(RaggedMethod::cublas, device) != nullptr) return false;
  const int shorter = std::min(product_.m, product_.n), longer = std::max(product_.m, product_.n);
  // Given pointers, cuBLAS does not share a long sum either, and is slow on middling entries.
  const bool is_long = product_.k > 4 * kUnitDepth;
  const bool is_middling = shorter <= (level3::size_of(strided_.type) == 2 ? 64 : 160);
  if (is_long ? product_.k / 16 > longer : is_middling && serves(RaggedMethod::tensor, device))
    return false;
  const Method strided = level3::Variants{{strided_, {}, device}}.preferred().policy.method;
  return strided == Method::cublas || strided == Method::pipelined || strided == Method::hopper ||
         strided == Method::hopper_narrow || strided == Method::hopper_small;
}

std::vector<RaggedPolicy> Uniform::worth_trying(const DeviceInfo& device) const {
  std::vector<RaggedPolicy> all;
  for (const RaggedMethod method : {RaggedMethod::threads, RaggedMethod::tensor}) {
    if (!serves(method, device)) continue;
    for (const level3::BlockSize size : level3::kBlockSizes) {
      if (size.fits(device)) all.push_back({method, size});
    }
  }
  if (serves(RaggedMethod::cublas, device)) all.push_back({RaggedMethod::cublas});
  return all;
}

std::optional<std::string> Uniform::why_unusable(const RaggedPolicy& policy,
                                                 const DeviceInfo& device) const {
  if (const char* reason = obstacle(policy.method, device))
    return concat("kernel ", static_cast<int>(policy.method), " cannot serve: ", reason);
  return policy.is_staged() ? policy.block.why_unusable(device) : std::nullopt;
}

void Uniform::plan_staged(const RaggedPolicy& policy, Plan& plan) const {
  if (policy.method == RaggedMethod::threads) {
    launch_on_threads(product_, strided_, gather_for_threads(strided_, policy.block, plan.device()),
                      plan);
  } else {
    launch_on_tensor_cores(product_, strided_,
                           gather_for_tensor_cores(strided_, policy.block, plan.device()), plan);
  }
}

bool Uniform::may_leave_entries() const {
  return strided_.type != NumberType::f32 && strided_.type != NumberType::f64;
}

void Uniform::plan_on_cublas(const TaskList& list, Plan& plan) const {
  const int element_bytes = level3::size_of(strided_.type);
  const std::int64_t count = product_.batch_count;
  const AddressArgs args{.product = product_,
                         .tables = plan.scratch<void*>(3 * count),
                         .spare = plan.scratch<char>(largest_entry_bytes()),
                         .list = list,
                         .alignment = element_bytes == 2 ? kChunkBytes : element_bytes};
  launch_addresses(args, plan);
  level3::plan_on_cublas(strided_, false, plan, args.tables);
}

}  // namespace gbio::detail::ragged
