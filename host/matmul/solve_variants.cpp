#include "host/matmul/solve_variants.hpp"

#include "host/matmul/cost.hpp"
#include "host/matmul/operands.hpp"

namespace gbio::detail::level3 {
namespace {

// Up to this order a system is never cut into blocks, so its results are always reproducible.
constexpr int kLargestUnblocked = 128;

struct SolveKernel {
  SolveMethod method;
  const char* name;
  Span<const BlockSize> block_sizes;  // Those that are worth trying.
  const char* (*obstacle)(const SolveRequest&);
  double (*cycles)(const SolveRequest&, BlockSize);
  void (*plan)(const SystemCall&, BlockSize, Plan&);
};

constexpr const char* kTakesNoInterleaved = "it takes no interleaved matrices";
constexpr BlockSize kWarpBlockSizes[] = {{64}, {128}, {256}};
constexpr BlockSize kNoBlockSize[] = {{}};

const char* obstacle_to_warp_solve(const SolveRequest& request) {
  const std::int64_t order = request.call.system.order;
  if (request.call.inc.are_interleaved()) return kTakesNoInterleaved;
  if (order > kMaxWarpSolveOrder) return "it solves blocks up to order 128";
  const std::size_t bytes = warp_solve_bytes(static_cast<int>(order), size_of(request.call.type));
  return bytes > request.device.shared_bytes_per_block ? "shared memory is short" : nullptr;
}

const char* obstacle_to_chains(const SolveRequest& request) {
  constexpr std::int64_t kMostUnknowns = 1 << 21;
  const System& system = request.call.system;
  if (request.call.inc.are_interleaved()) return kTakesNoInterleaved;
  if (request.options.reproducible) return "it is not reproducible";
  if (system.order <= kLargestUnblocked || system.batch_count == 0)
    return "it is for orders above 128";
  if (system.batch_count * system.sides > kMostUnknowns / system.order)
    return "there are too many right-hand sides";
  const std::size_t bytes = chain_bytes(size_of(request.call.type));
  return bytes > request.device.shared_bytes_per_block ? "shared memory is short" : nullptr;
}

constexpr std::array<SolveKernel, kSolveMethods> kSolveKernels{{
    {.method = SolveMethod::staged,
     .name = "a thread for each right-hand side",
     .block_sizes = {kBlockSizes, std::size(kBlockSizes)},
     .obstacle =
         [](const SolveRequest& r) {
           return r.call.inc.are_interleaved() ? kTakesNoInterleaved : nullptr;
         },
     .cycles =
         [](const SolveRequest& r, BlockSize size) {
           return CostModel{r.device, r.weights}.solve_staged(r.call, size);
         },
     .plan =
         [](const SystemCall& call, BlockSize size, Plan& plan) {
           launch_solve(call, stage_system(call, size, plan.device()), size.threads, plan);
         }},
    {.method = SolveMethod::by_warps,
     .name = "a warp for each right-hand side",
     .block_sizes = {kWarpBlockSizes, std::size(kWarpBlockSizes)},
     .obstacle = obstacle_to_warp_solve,
     .cycles =
         [](const SolveRequest& r, BlockSize size) {
           return CostModel{r.device, r.weights}.solve_by_warps(r.call, size.threads);
         },
     .plan =
         [](const SystemCall& call, BlockSize size, Plan& plan) {
           launch_solve_by_warps(call, split_among_warps(call.system, size.threads, plan.device()),
                                 size.threads, plan);
         }},
    {.method = SolveMethod::interleaved,
     .name = "interleaved",
     .block_sizes = {kNoBlockSize, 1},
     .obstacle =
         [](const SolveRequest& r) {
           return r.call.inc.are_interleaved() ? nullptr : "it is for interleaved matrices";
         },
     .cycles = [](const SolveRequest&, BlockSize) { return 0.0; },
     .plan = [](const SystemCall& call, BlockSize, Plan& plan) { launch_interleaved(call, plan); }},
    {.method = SolveMethod::chains,
     .name = "a chain of blocks for each right-hand side",
     .block_sizes = {kNoBlockSize, 1},
     .obstacle = obstacle_to_chains,
     .cycles =
         [](const SolveRequest& r, BlockSize) {
           return CostModel{r.device, r.weights}.solve_in_chains(r.call);
         },
     .plan = [](const SystemCall& call, BlockSize,
                Plan& plan) { launch_solve_in_chains(call, plan); }},
}};

const SolveKernel& solve_kernel_of(SolveMethod method) {
  return kSolveKernels.at(static_cast<std::size_t>(method));
}

struct Range {
  std::int64_t first, count;
};

// The part of `input` from (outer, depth) on.
Input shifted(Input input, std::int64_t outer, std::int64_t depth, int element_bytes) {
  const std::int64_t offset =
      input.along_depth ? outer * input.ld + depth : depth * input.ld + outer;
  input.first = static_cast<char*>(input.first) + offset * element_bytes;
  return input;
}

SystemCall diagonal_block(SystemCall call, Range rows) {
  const int bytes = size_of(call.type);
  call.system.order = rows.count;
  call.system.a = shifted(call.system.a, rows.first, rows.first, bytes);
  call.system.b = shifted(call.system.b, 0, rows.first, bytes);
  return call;
}

// Scales the right-hand sides of the rows `later`, and subtracts the share of the rows `solved`.
class Subtraction final : public ProductRoutine {
 public:
  Subtraction(const SystemCall& call, Range solved, Range later, const ProductOptions& options)
      : ProductRoutine(arguments_of(call, solved, later, options)) {}

  void validate() const override {}

 private:
  static Arguments arguments_of(const SystemCall& call, Range solved, Range later,
                                const ProductOptions& options) {
    const System& system = call.system;
    const int bytes = size_of(call.type);
    // Its rows are depths of `input`, and its columns outers.
    const auto matrix = [&](const Input& input, Range outers, Range depths) {
      AnyMatrix part;
      part.layout = {depths.count, outers.count,
                     input.ld,     input.along_depth ? Order::column_major : Order::row_major,
                     input.stride, system.batch_count};
      part.data = static_cast<char*>(shifted(input, outers.first, depths.first, bytes).first) -
                  part.layout.offset(0) * bytes;
      part.element_bytes = bytes;
      return part;
    };
    const Range sides{0, system.sides};
    return {.routine = "trsm",
            .type = call.type,
            .op_a = system.a.conjugate ? Op::conjugate_transpose : Op::transpose,
            .op_b = Op::none,
            .alpha = Scalar<double>{-1},
            .beta = system.is_scaled ? AnyScalar{Scalar<double>{1}} : call.alpha,
            .a = matrix(system.a, later, solved),
            .b = matrix(system.b, sides, solved),
            .c = matrix(system.b, sides, later),
            .triangle = std::nullopt,
            .options = options};
  }
};

// Where a system is cut in two: after a power of two of whole leaves.
std::int64_t cut_of(std::int64_t order, int leaf) {
  return leaf *
         static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>((order - 1) / leaf)));
}

}  // namespace

SolveRequest SolveVariants::leaf_request(int leaf) const {
  SolveRequest request = request_;
  if (leaf > 0) request.call.system.order = std::min<std::int64_t>(leaf, request.call.system.order);
  return request;
}

std::vector<int> SolveVariants::leaves() const {
  const SystemCall& call = request_.call;
  const bool may_block = call.system.order > kLargestUnblocked && call.system.batch_count > 0 &&
                         !request_.options.reproducible && !call.inc.are_interleaved();
  return may_block ? std::vector{32, 64, 128} : std::vector<int>{};
}

std::vector<SolvePolicy> SolveVariants::policies(int leaf) const {
  std::vector<SolvePolicy> all;
  for (const SolveKernel& kernel : kSolveKernels) {
    if (kernel.obstacle(leaf_request(leaf)) != nullptr) continue;
    for (const BlockSize size : kernel.block_sizes) {
      if (size.fits(request_.device)) all.push_back({kernel.method, size, leaf});
    }
  }
  return all;
}

double SolveVariants::leaf_cycles(const SolvePolicy& policy) const {
  return solve_kernel_of(policy.method).cycles(leaf_request(policy.leaf), policy.block);
}

SolvePolicy SolveVariants::fastest(int leaf) const {
  const std::vector<SolvePolicy> all = policies(leaf);
  if (request_.call.system.batch_count == 0) return all.front();
  return std::ranges::min(all, {},
                          [this](const SolvePolicy& policy) { return leaf_cycles(policy); });
}

// The products of one level of the recursion are taken to cost the same for each of their rows.
double SolveVariants::blocked_cycles(const SolvePolicy& policy) const {
  const std::int64_t order = request_.call.system.order;
  const double launch = request_.weights.launch;
  double cycles =
      static_cast<double>(divide_up(order, policy.leaf)) * (leaf_cycles(policy) + launch);
  for (std::int64_t size = policy.leaf; size < order; size *= 2) {
    const Subtraction product{
        request_.call, {0, size}, {size, std::min(size, order - size)}, request_.options};
    const Variants variants{{product.call(), request_.options, request_.device, request_.weights}};
    cycles += static_cast<double>(divide_up(order - size, 2 * size)) *
              (variants.preferred().cycles + launch);
  }
  return cycles;
}

SolvePolicy SolveVariants::fastest_single_launch() const {
  SolveRequest request = request_;
  request.options.reproducible = true;  // That rules out all that take several launches.
  return SolveVariants{request}.fastest(0);
}

SolvePolicy SolveVariants::preferred() const {
  SolvePolicy best = fastest(0);
  const std::vector<int> sizes = leaves();
  double least = sizes.empty() ? 0 : leaf_cycles(best) + request_.weights.launch;
  for (const int leaf : sizes) {
    const SolvePolicy policy = fastest(leaf);
    if (const double cycles = blocked_cycles(policy); cycles < least) {
      best = policy;
      least = cycles;
    }
  }
  return best;
}

std::vector<SolvePolicy> SolveVariants::worth_trying() const {
  // Where it is far behind, a system in one launch takes too long to try.
  const bool is_huge =
      request_.call.system.order > 4 * kLargestUnblocked && preferred() != fastest_single_launch();
  std::vector<SolvePolicy> all = policies(0);
  if (is_huge)
    std::erase_if(all,
                  [](const SolvePolicy& policy) { return policy.method != SolveMethod::chains; });
  for (const int leaf : leaves()) {
    for (const SolveKernel& kernel : kSolveKernels) {
      std::vector<SolvePolicy> own = policies(leaf);
      std::erase_if(own, [&](const SolvePolicy& policy) { return policy.method != kernel.method; });
      if (own.empty()) continue;
      all.push_back(std::ranges::min(
          own, {}, [this](const SolvePolicy& policy) { return leaf_cycles(policy); }));
    }
  }
  return all;
}

std::optional<std::string> SolveVariants::why_unusable(const SolvePolicy& policy) const {
  const SolveKernel& kernel = solve_kernel_of(policy.method);
  if (policy.leaf < 0 || policy.leaf % kSolveBlock != 0)
    return concat("leaf must be a multiple of ", kSolveBlock);
  if (policy.leaf > 0 && policy.leaf < request_.call.system.order &&
      request_.call.system.batch_count > 0 && leaves().empty()) {
    return "a system is not cut into blocks if it is reproducible, interleaved or of an order up "
           "to 128";
  }
  if (policy.leaf > 0 && policy.method == SolveMethod::chains) return "kernel 3 takes no leaf";
  if (const char* reason = kernel.obstacle(leaf_request(policy.leaf))) {
    return concat("kernel ", static_cast<int>(policy.method), " (", kernel.name,
                  ") cannot serve: ", reason);
  }
  if (policy.method == SolveMethod::staged) return policy.block.why_unusable(request_.device);
  return policy.method == SolveMethod::by_warps ? why_unusable_threads(policy.block.threads)
                                                : std::nullopt;
}

// The last step for every row is a kernel's, which sets it to 0 where alpha is.
void SolveVariants::plan_blocks(const SystemCall& call, const SolvePolicy& policy,
                                Plan& plan) const {
  const std::int64_t order = call.system.order;
  if (order <= policy.leaf) return solve_kernel_of(policy.method).plan(call, policy.block, plan);
  const std::int64_t cut = cut_of(order, policy.leaf);
  Range solved{0, cut};
  Range later{cut, order - cut};
  if (!call.system.lower) std::swap(solved, later);
  plan_blocks(diagonal_block(call, solved), policy, plan);
  plan.call(Subtraction{call, solved, later, request_.options});
  SystemCall rest = diagonal_block(call, later);
  rest.system.is_scaled = true;
  plan_blocks(rest, policy, plan);
}

void SolveVariants::plan(const SolvePolicy& policy, Plan& plan) const {
  if (policy.leaf > 0 && request_.call.system.batch_count > 0)
    return plan_blocks(request_.call, policy, plan);
  solve_kernel_of(policy.method).plan(leaf_request(policy.leaf).call, policy.block, plan);
}

}  // namespace gbio::detail::level3
