#include "host/matmul/variants.hpp"

#include <climits>

#include "host/matmul/cost.hpp"
#include "host/matmul/operands.hpp"
#include "host/matmul/toolkit.hpp"
#include "kernels/matmul/hopper.hpp"

namespace gbio::detail::level3 {
namespace {

constexpr Method kStaged[] = {Method::thread_4x4, Method::warp_16x16, Method::warp_32x32};

bool is_staged(Method method) { return method <= Method::warp_32x32; }

// Those that share the answer sum in the same order.
bool is_by_warps(Method method) {
  return method == Method::warp_16x16 || method == Method::warp_32x32;
}

Params staged_params(Method method, BlockSize size) {
  return {{"kernel", static_cast<int>(method)}, {"threads", size.threads}, {"kib", size.kib}};
}

int pipelined_cols(NumberType type) {
  return type == NumberType::f32 ? Pipeline<float>::kCols : Pipeline<double>::kCols;
}

// Whether sizes and steps suit an interface that counts in int and only walks forwards.
bool is_modest(const Product& p) {
  return std::max({p.m, p.n, p.k, p.batch_count, p.a.ld, p.b.ld}) <= INT_MAX / 2 &&
         p.a.stride >= 0 && p.b.stride >= 0;
}

bool has_no_terms(const Product& p) { return p.batch_count == 0 || p.k == 0; }

// Such a call accepts the kernels for long sums, so that an override does not make it fail, and
// runs on another.
bool is_spared(Method method, const Product& p) {
  return method > Method::unstaged && has_no_terms(p);
}

double results_of(const Product& p) {
  return static_cast<double>(p.batch_count) * static_cast<double>(p.m) * static_cast<double>(p.n);
}

}  // namespace

const char* Variants::obstacle(Method method) const {
  if (is_by_warps(method) && !has_warp_tasks()) return "it is for half, bfloat16 and double";
  if (method == Method::unstaged && results_of(call_.product) > kMaxUnstagedResults) {
    return "the result is too large";
  }
  if (method <= Method::unstaged) {
    const bool reorders = is_by_warps(method) != reproduces_by_warps();
    return options_.reproducible && reorders ? "it is not reproducible" : nullptr;
  }
  if (has_no_terms(call_.product)) return "there is nothing to multiply";
  if (method == Method::pipelined && call_.type == NumberType::f32) {
    return device_.shared_bytes_per_block < Pipeline<float>::kSharedBytes ? "shared memory is short"
                                                                          : nullptr;
  }
  if (options_.reproducible) return "it is not reproducible";
  if (method == Method::hopper) return obstacle_to_hopper();
  if (method == Method::cublas) return obstacle_to_cublas();
  if (call_.type != NumberType::f64) return "it is for float and double";
  if (device_.compute_capability < 80) return "double needs compute capability 8.0";
  return device_.shared_bytes_per_block < Pipeline<double>::kSharedBytes ? "shared memory is short"
                                                                         : nullptr;
}

const char* Variants::obstacle_to_hopper() const {
  const Product& p = call_.product;
  if (size_of(call_.type) != 2) return "it is for half and bfloat16";
  if (device_.compute_capability != 90) return "it is for compute capability 9.0";
  if (std::min(alignment_of(p.a, 2), alignment_of(p.b, 2)) < kChunkBytes) {
    return "the lines of a and b must be aligned to 16 bytes";
  }
  return is_modest(p) ? nullptr : "a size is too large, or a stride negative";
}

const char* Variants::obstacle_to_cublas() const {
  const Product& p = call_.product;
  if (p.part != Part::all) return "cuBLAS has no batched syrk";
  if (call_.alpha.in_memory || call_.beta.in_memory) return "the scalars must be host values";
  if (!is_modest(p) || p.c.ld > INT_MAX || p.c.stride < 0)
    return "a size is too large, or a stride negative";
  if (call_.type == NumberType::bf16 && device_.compute_capability < 80) {
    return "cuBLAS needs compute capability 8.0 for bfloat16";
  }
  const int size = size_of(call_.type);
  if (size == 2 && !call_.beta.is(0)) return "it may round 16-bit sums before it adds beta * c";
  if (std::min({alignment_of(p.a, size), alignment_of(p.b, size), alignment_of(p.c, size)}) <
      size) {
    return "complex elements must be aligned to their size";
  }
  if (is_complex(call_.type) &&
      ((p.a.conjugate && p.a.along_depth) || (p.b.conjugate && !p.b.along_depth))) {
    return "a conjugated input must have the order of c";
  }
  return nullptr;
}

bool Variants::has_warp_tasks() const {
  return size_of(call_.type) == 2 || call_.type == NumberType::f64;
}

double Variants::fill(int rows, int cols) const {
  const auto share = [](std::int64_t extent, int tile) {
    return extent == 0
               ? 1
               : static_cast<double>(extent) / static_cast<double>(divide_up(extent, tile) * tile);
  };
  return share(call_.product.m, rows) * share(call_.product.n, cols);
}

bool Variants::has_tensor_cores() const {
  return size_of(call_.type) == 2 || (has_warp_tasks() && device_.compute_capability >= 80);
}

// It depends on the type, the shape and the GPU model alone, as reproducible results require.
bool Variants::reproduces_by_warps() const {
  const Product& p = call_.product;
  const bool is_too_shallow = p.k <= 4 && !(size_of(call_.type) == 2 && std::min(p.m, p.n) >= 32);
  return has_tensor_cores() && fill(16, 16) >= 0.3 * fill(4, 4) && !is_too_shallow;
}

bool Variants::suits(Method method) const {
  switch (method) {
    case Method::thread_4x4:
      return true;
    case Method::warp_16x16:
      return options_.reproducible || fill(16, 16) >= 0.2;
    case Method::unstaged:
      return call_.product.k <= 64;
    case Method::pipelined:
      return fill(Pipeline<float>::kRows, pipelined_cols(call_.type)) >= 0.2;
    case Method::hopper:
      return fill(Hopper::kRows, Hopper::kCols) >= 0.1;
    default:
      return fill(32, 32) >= 0.2;
  }
}

Variants::Estimate Variants::estimate(Method method) const {
  if (method == Method::pipelined) return {params_of(method), pipelined_cycles(call_, device_)};
  if (method == Method::hopper) return {params_of(method), hopper_cycles(call_, device_)};
  const CheapestBlock block = cheapest_block(device_, [&](BlockSize size) {
    return staged_cycles(call_, static_cast<Worker>(method), size, device_);
  });
  return {staged_params(method, block.size), block.cycles};
}

Variants::Estimate Variants::fastest_staged() const {
  Estimate best{staged_params(Method::thread_4x4, kBlockSizes[0]), INFINITY};
  for (const Method method : kStaged) {
    if (!serves(method) || !suits(method) || (is_by_warps(method) && !has_tensor_cores())) continue;
    if (Estimate next = estimate(method); next.cycles < best.cycles) best = std::move(next);
  }
  return best;
}

Variants::Estimate Variants::fastest_own() const {
  const Product& p = call_.product;
  if (p.batch_count == 0) {
    return {staged_params(reproduces_by_warps() ? Method::warp_16x16 : Method::thread_4x4,
                          kBlockSizes[0]),
            0};
  }
  const bool is_tiny = p.k <= 16 && results_of(p) <= 16384;
  if (is_tiny && serves(Method::unstaged)) return {params_of(Method::unstaged), 0};
  Estimate best = fastest_staged();
  for (const Method method : {Method::pipelined, Method::hopper}) {
    // A pipeline needs a few steps to fill.
    if (p.k < 32 || !serves(method) || !suits(method)) continue;
    if (Estimate next = estimate(method); next.cycles < best.cycles) best = std::move(next);
  }
  return best;
}

Params Variants::preferred() const {
  if (!serves(Method::cublas)) return fastest_own().params;
  const Product& p = call_.product;
  // No kernel of gbio's shares a sum among blocks.
  const bool has_few_long_sums = p.k >= 256 && results_of(p) < 256.0 * device_.multiprocessors;
  if (has_few_long_sums || std::min({p.m, p.n, p.k}) >= 256) return params_of(Method::cublas);
  Estimate own = fastest_own();
  const bool is_faster = suits(Method::cublas) && cublas_cycles(call_, device_) < own.cycles;
  return is_faster ? params_of(Method::cublas) : std::move(own.params);
}

std::vector<Params> Variants::worth_trying() const {
  std::vector<Params> all{preferred()};
  const auto add = [&](const Params& params) {
    if (!why_unusable(params) && std::find(all.begin(), all.end(), params) == all.end())
      all.push_back(params);
  };
  add(fastest_own().params);
  const Product& p = call_.product;
  if (std::min({p.m, p.n, p.k}) > 256 && p.batch_count > 0) {
    add(fastest_staged().params);
  } else {
    for (const Method method : kStaged) {
      if (!suits(method)) continue;
      for (const BlockSize size : kBlockSizes) add(staged_params(method, size));
    }
  }
  for (const Method method :
       {Method::pipelined, Method::hopper, Method::cublas, Method::unstaged}) {
    if (serves(method) && suits(method)) add(params_of(method));
  }
  return all;
}

std::optional<std::string> Variants::why_unusable(const Params& params) const {
  const std::int64_t kernel = params.find("kernel").value_or(-1);
  constexpr int kLast = static_cast<int>(Method::cublas);
  if (kernel < 0 || kernel > kLast) return concat("kernel must be from 0 to ", kLast);
  const auto method = static_cast<Method>(kernel);
  if (!serves(method) && !is_spared(method, call_.product))
    return concat("kernel ", kernel, " cannot serve: ", obstacle(method));
  if (params.entries().size() != (is_staged(method) ? 3 : 1)) {
    return concat("kernel ", kernel, " takes ",
                  is_staged(method) ? "threads and kib" : "no other parameter");
  }
  return is_staged(method) ? BlockSize::why_unusable(params, device_) : std::nullopt;
}

void Variants::plan(const Params& params, Plan& plan) const {
  const auto method = static_cast<Method>(params.at("kernel"));
  if (is_spared(method, call_.product)) {
    this->plan(fastest_own().params, plan);
  } else if (method == Method::cublas) {
    if (plan.target() == Plan::Target::graph || !plan_on_cublas(call_, options_.allow_tf32, plan)) {
      this->plan(fastest_own().params, plan);
    }
  } else if (method == Method::hopper) {
    if (!plan_on_hopper(call_, plan)) this->plan(fastest_staged().params, plan);
  } else if (method == Method::unstaged) {
    launch_unstaged(call_, plan);
  } else if (method == Method::pipelined) {
    launch_pipelined(call_, tile_product(call_, Pipeline<float>::kRows, pipelined_cols(call_.type)),
                     plan);
  } else {
    const auto worker = static_cast<Worker>(method);
    const BlockSize size = BlockSize::of(params);
    launch_staged(call_, stage_product(call_, worker, size, device_), worker, plan);
  }
}

}  // namespace gbio::detail::level3
