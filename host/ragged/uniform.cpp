#include "host/ragged/uniform.hpp"

#include <cmath>

#include "host/matmul/operands.hpp"
#include "host/matmul/toolkit.hpp"
#include "host/matmul/variants.hpp"

namespace gbio::detail::ragged {
namespace {

using level3::kChunkBytes;
using level3::Method;

constexpr RaggedMethod kStagedMethods[] = {RaggedMethod::thread_4x4, RaggedMethod::warp_16x16,
                                           RaggedMethod::warp_32x32};
// cuBLAS cannot skip an entry, so it does the bad ones in scratch memory.
constexpr std::int64_t kMostSpareBytes = 256 << 20;

const level3::ProductKernel& strided_kernel_of(RaggedMethod method) {
  return level3::kernel_of(method == RaggedMethod::cublas
                               ? Method::cublas
                               : static_cast<Method>(static_cast<int>(method) - 1));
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
  return Shaped{{.base = view.base,
                 .table = view.table,
                 .extent = view.extent,
                 .span = (lines - 1) * ld + length,
                 .ld = static_cast<int>(ld),
                 .place = view.place,
                 .alignment = view.alignment,
                 .is_single = view.batch_count == 1,
                 .along_depth = by_rows != operand.is_turned,
                 .conjugate = operand.conjugate},
                operand.is_turned ? cols : rows,
                operand.is_turned ? rows : cols};
}

// The gap keeps the planner from joining the entries.
level3::Input as_strided(const UniformOperand& operand, std::uintptr_t address) {
  return {{reinterpret_cast<void*>(address), operand.ld,
           round_up(operand.span + 2 * operand.ld, kChunkBytes) + kChunkBytes},
          operand.along_depth,
          operand.conjugate};
}

// Adds what a unit needs beyond a strided one, and returns the offset of its addresses.
int make_room(level3::Staging& staging, int element_bytes) {
  const int entries = staging.split.entries;
  int added = 0;
  const auto widen_entries = [&](level3::Stage& stage) {
    stage.offset += added;
    if (stage.alignment == kChunkBytes) return;
    stage.entry_pitch += kChunkBytes / element_bytes;
    added += entries * kChunkBytes;
  };
  widen_entries(staging.a);
  if (staging.b_is_a) {
    staging.b = staging.a;
  } else {
    widen_entries(staging.b);
  }
  widen_entries(staging.c);
  const int offset = staging.shared_bytes + added;
  staging.shared_bytes = offset + 3 * entries * static_cast<int>(sizeof(std::uintptr_t));
  return offset;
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

std::optional<Uniform> Uniform::of(const Problem& problem, const RaggedCall& call) {
  if ((problem.kind != Kind::product && problem.kind != Kind::gemv) || problem.is_hermitian ||
      call.alpha.is(0)) {
    return std::nullopt;
  }
  const std::optional<UniformProduct> shape = shared_shape(problem);
  if (!shape) return std::nullopt;
  UniformProduct product = *shape;
  // A real syrk may have been given Op::conjugate_transpose.
  if (!level3::is_complex(call.type)) product.a.conjugate = product.b.conjugate = false;
  return Uniform{product, call};
}

std::int64_t Uniform::largest_entry_bytes() const {
  const std::int64_t span = std::max({product_.a.span, product_.b.span, product_.c.span});
  return std::min(span, kMostSpareBytes) * level3::size_of(strided_.type);
}

const char* Uniform::obstacle(RaggedMethod method, const DeviceInfo& device) const {
  if (method == RaggedMethod::cublas) {
    const level3::Product& p = strided_.product;
    if (is_gemv_) return "it is for gemm";
    if (level3::has_scalars_in_memory(strided_)) return "the scalars must be host values";
    if (largest_entry_bytes() > kMostSpareBytes) return "an entry is too large";
    if (level3::size_of(strided_.type) == 2 && (p.a.ld | p.b.ld | p.c.ld) % 8 != 0)
      return "lines of 16-bit numbers must be aligned to 16 bytes";
  }
  return level3::obstacle_to(strided_kernel_of(method), {strided_, {}, device});
}

RaggedPolicy Uniform::fastest_staged(const DeviceInfo& device) const {
  const level3::ProductRequest request{strided_, {}, device};
  RaggedPolicy best;
  double least = INFINITY;
  for (const RaggedPolicy& policy : worth_trying(device)) {
    // The estimates know nothing of the wait for the addresses, which small blocks hide badly.
    const bool is_narrow = level3::size_of(strided_.type) == 2 && !is_gemv_;
    const auto [threads, kib] = policy.block;
    if (!policy.is_staged() || (is_narrow ? threads != 128 || kib != 36 : kib < 13)) continue;
    const double cycles = strided_kernel_of(policy.method).cycles(request, policy.block);
    if (cycles < least) {
      best = policy;
      least = cycles;
    }
  }
  return best;
}

bool Uniform::suits_staging() const {
  // No block shares a long sum with others.
  if (product_.k > 4 * kUnitDepth) return false;
  // In a gemv of wider elements, the tasks of a product waste too much on their single column.
  if (is_gemv_) return level3::size_of(strided_.type) <= 4;
  return std::min(product_.m, product_.n) <= (level3::size_of(strided_.type) == 2 ? 64 : 48);
}

bool Uniform::suits_cublas(const DeviceInfo& device) const {
  const bool is_large = level3::Variants{{strided_, {}, device}}.suits_large_tiles();
  // Nor does cuBLAS share a long sum, if it is given pointers.
  const bool is_deep =
      product_.k > 4 * kUnitDepth && product_.k / 16 > std::max(product_.m, product_.n);
  return is_large && !is_deep && obstacle(RaggedMethod::cublas, device) == nullptr;
}

std::vector<RaggedPolicy> Uniform::worth_trying(const DeviceInfo& device) const {
  const auto serves = [&](RaggedMethod method) {
    return obstacle(method, device) == nullptr &&
           strided_kernel_of(method).suits({strided_, {}, device});
  };
  std::vector<RaggedPolicy> all;
  for (const RaggedMethod method : kStagedMethods) {
    if (!serves(method)) continue;
    for (const level3::BlockSize size : level3::kBlockSizes) {
      if (size.fits(device)) all.push_back({method, size});
    }
  }
  if (serves(RaggedMethod::cublas)) all.push_back({RaggedMethod::cublas});
  return all;
}

std::optional<std::string> Uniform::why_unusable(const RaggedPolicy& policy,
                                                 const DeviceInfo& device) const {
  if (const char* reason = obstacle(policy.method, device))
    return concat("kernel ", static_cast<int>(policy.method), " cannot serve: ", reason);
  return policy.is_staged() ? policy.block.why_unusable(device) : std::nullopt;
}

void Uniform::plan_staged(const RaggedPolicy& policy, Plan& plan) const {
  const auto worker = static_cast<level3::Worker>(strided_kernel_of(policy.method).method);
  const int budget = policy.block.kib * 1024;
  // The planner does not know of the room, so it is given less until both fit.
  constexpr int kRoomOfOneEntry = 3 * (kChunkBytes + sizeof(std::uintptr_t));
  const DeviceInfo smaller{
      .multiprocessors = plan.device().multiprocessors,
      .shared_bytes_per_block = plan.device().shared_bytes_per_block - kRoomOfOneEntry};
  for (level3::BlockSize size = policy.block;;) {
    level3::Staging staging = level3::stage_product(strided_, worker, size, smaller);
    const int planned = staging.shared_bytes;
    const int offset = make_room(staging, level3::size_of(strided_.type));
    if (staging.shared_bytes <= budget || size.kib == 1 || planned > size.kib * 1024)
      return launch_uniform(product_, strided_, staging, offset, worker, plan);
    size.kib = std::clamp(policy.block.kib * planned / staging.shared_bytes, 1, size.kib - 1);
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
  launch_addresses(args, strided_.type, plan);
  level3::plan_on_cublas(strided_, false, plan, args.tables);
}

}  // namespace gbio::detail::ragged
