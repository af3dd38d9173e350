#include "host/matmul/product_kernels.hpp"

#include <climits>
#include <cmath>

#include "host/matmul/as_gemv.hpp"
#include "host/matmul/cost.hpp"
#include "host/matmul/operands.hpp"
#include "host/matmul/tensor_tiling.hpp"
#include "host/matmul/toolkit.hpp"
#include "kernels/matmul/hopper.hpp"

namespace gbio::detail::level3 {
namespace {

using Request = ProductRequest;

constexpr const char* kNotReproducible = "it is not reproducible";
constexpr const char* kTooLarge = "a size is too large, or a stride negative";
// A pipeline needs a few steps to fill.
constexpr int kLeastPipelinedDepth = 32;
// The limit of a grid's third axis.
constexpr int kMostPieces = 65535;

// Whether sizes and steps suit an interface that counts in int and only walks forwards.
bool fits_int(const Product& p) {
  return std::max({p.m, p.n, whole_depth(p), p.batch_count, p.a.ld, p.b.ld}) <= INT_MAX / 2 &&
         p.a.stride >= 0 && p.b.stride >= 0;
}

// The share of tiles of this size that the result fills.
double fill(const Request& request, int rows, int cols) {
  const auto share = [](std::int64_t extent, int tile) {
    return extent == 0 ? 1
                       : static_cast<double>(extent) / static_cast<double>(round_up(extent, tile));
  };
  return share(request.call.product.m, rows) * share(request.call.product.n, cols);
}

bool has_warp_tasks(const Request& request) {
  return request.call.type != NumberType::f32 && request.call.type != NumberType::c32;
}

bool has_tensor_cores(const Request& request) {
  return size_of(request.call.type) == 2 ||
         (has_warp_tasks(request) && request.device.compute_capability >= 80);
}

// Whether reproducible results are those of the warps' tasks, which sum in an order of their own.
// It depends on the type, the shape and the GPU model alone.
bool reproduces_by_warps(const Request& request) {
  const Product& p = request.call.product;
  const bool is_too_shallow =
      p.k <= 4 && !(size_of(request.call.type) == 2 && std::min(p.m, p.n) >= 32);
  return has_tensor_cores(request) && !is_complex(request.call.type) &&
         fill(request, 16, 16) >= 0.3 * fill(request, 4, 4) && !is_too_shallow;
}

const char* obstacle_to_threads(const Request& request) {
  return request.options.reproducible && reproduces_by_warps(request) ? kNotReproducible : nullptr;
}

const char* obstacle_to_warps(const Request& request) {
  if (!has_warp_tasks(request)) return "it is not for float or its complex type";
  return request.options.reproducible && !reproduces_by_warps(request) ? kNotReproducible : nullptr;
}

const char* obstacle_to_wide_warps(const Request& request) {
  return is_complex(request.call.type) ? "it is for real types" : obstacle_to_warps(request);
}

const char* obstacle_to_unstaged(const Request& request) {
  if (results_of(request.call.product) > kMaxUnstagedResults) return "the result is too large";
  return obstacle_to_threads(request);
}

const char* obstacle_to_pipelined(const Request& request) {
  const bool is_float = request.call.type == NumberType::f32;
  if (!is_float) {
    if (request.options.reproducible) return kNotReproducible;
    if (request.call.type != NumberType::f64) return "it is for float and double";
    if (request.device.compute_capability < 80) return "double needs compute capability 8.0";
  }
  const std::size_t bytes =
      is_float ? Pipeline<float>::kSharedBytes : Pipeline<double>::kSharedBytes;
  return request.device.shared_bytes_per_block < bytes ? "shared memory is short" : nullptr;
}

const char* obstacle_to_hopper(const Request& request) {
  const Product& p = request.call.product;
  if (request.options.reproducible) return kNotReproducible;
  if (size_of(request.call.type) != 2) return "it is for half and bfloat16";
  if (request.device.compute_capability != 90) return "it is for compute capability 9.0";
  if (std::min(alignment_of(p.a, 2), alignment_of(p.b, 2)) < kChunkBytes) {
    return "the lines of a and b must be aligned to 16 bytes";
  }
  return fits_int(p) ? nullptr : kTooLarge;
}

const char* why_misaligned(const ProductCall& call) {
  const Product& p = call.product;
  const int size = size_of(call.type);
  const int least =
      std::min({alignment_of(p.a, size), alignment_of(p.b, size), alignment_of(p.c, size)});
  return least < size ? "complex elements must be aligned to their size" : nullptr;
}

const char* obstacle_to_tensor(const Request& request) {
  const Product& p = request.call.product;
  if (request.options.reproducible) return kNotReproducible;
  if (std::max({p.k, p.a.ld, p.b.ld, p.c.ld}) > INT_MAX / kChunkBytes) return kTooLarge;
  return why_misaligned(request.call);
}

// It sums float in double, which only some GPUs do as fast.
bool suits_tensor(const Request& request) {
  const int capability = request.device.compute_capability;
  const bool is_float = !has_warp_tasks(request);
  return (is_float ? capability == 80 || capability == 90 : has_tensor_cores(request)) &&
         fill(request, 16, 8) >= 0.04;
}

const char* obstacle_to_cublas(const Request& request) {
  const ProductCall& call = request.call;
  const Product& p = call.product;
  if (request.options.reproducible) return kNotReproducible;
  if (p.part != Part::all) return "cuBLAS has no batched syrk";
  if (has_scalars_in_memory(call)) {
    if (has_scalars_by_entry(call)) return "all entries must share their scalars";
    if (p.keeps_wide) return "a wide result needs scalars from the host";
    if (!call.beta.is(0) && results_of(p) * size_of(call.type) > kMostScratchBytes)
      return "a copy of c would take too much scratch memory";
  }
  if (!fits_int(p) || p.c.ld > INT_MAX || p.c.stride < 0) return kTooLarge;
  if (call.type == NumberType::bf16 && request.device.compute_capability < 80) {
    return "cuBLAS needs compute capability 8.0 for bfloat16";
  }
  if (result_size_of(call) == 2 && !call.beta.is(0))
    return "it may round 16-bit sums before it adds beta * c";
  if (const char* reason = why_misaligned(call)) return reason;
  if (is_complex(call.type) &&
      ((p.a.conjugate && p.a.along_depth) || (p.b.conjugate && !p.b.along_depth))) {
    return "a conjugated input must have the order of c";
  }
  return nullptr;
}

int pipelined_cols(const Request& request) {
  return request.call.type == NumberType::f32 ? Pipeline<float>::kCols : Pipeline<double>::kCols;
}

template <Worker kWorker>
double estimate_staged(const Request& request, BlockSize size) {
  if (kWorker != Worker::thread_4x4 && !has_tensor_cores(request)) return INFINITY;
  return CostModel{request.device, request.weights}.staged(request.call, kWorker, size);
}

template <Worker kWorker>
bool plan_staged(const Request& request, BlockSize size, Plan& plan) {
  launch_staged(request.call, stage_product(request.call, kWorker, size, request.device), kWorker,
                plan);
  return true;
}

template <int kCols>
constexpr ProductKernel on_hopper(Method method, const char* name) {
  return {.method = method,
          .name = name,
          .needs_terms = true,
          .most_pieces = kMostPieces,
          .obstacle = obstacle_to_hopper,
          .suits =
              [](const Request& r) {
                // Wider tiles are for results that need several of the next narrower.
                if (kCols == Hopper::kSmall) return fill(r, kCols, kCols) >= 0.05;
                return fill(r, HopperShape::of(kCols).rows, kCols) >= 0.1 &&
                       r.call.product.n > (kCols == Hopper::kWide ? Hopper::kNarrow : 32);
              },
          .cycles =
              [](const Request& r, BlockSize) {
                return CostModel{r.device, r.weights}.hopper(r.call, kCols);
              },
          .plan = [](const Request& r, BlockSize,
                     Plan& plan) { return plan_on_hopper(r.call, kCols, plan); }};
}

bool plan_cublas(const Request& request, Plan& plan) {
  ProductCall call = request.call;
  if (!has_scalars_in_memory(call)) return plan_on_cublas(call, request.options.allow_tf32, plan);
  if (!has_cublas()) return false;
  const Product& p = call.product;
  const int scalar_bytes = sum_bytes_of(call.type);
  const std::int64_t saved = call.beta.is(0) ? 0 : p.batch_count * p.m * p.n;
  const Guard guard{plan.scratch<char>(2 * scalar_bytes),
                    plan.scratch<char>(saved * size_of(call.type))};
  // Without a beta there is no c to save, and cuBLAS reads alpha where it lies, if that is aligned.
  if (saved > 0 || reinterpret_cast<std::uintptr_t>(call.alpha.pointer) % scalar_bytes != 0) {
    launch_guard(request.call, guard, false, plan);
    call.alpha.in_memory = call.beta.in_memory = true;
    call.alpha.pointer = guard.scalars;
    call.beta.pointer =
        reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(guard.scalars) + scalar_bytes);
  }
  plan_on_cublas(call, request.options.allow_tf32, plan);
  launch_guard(request.call, guard, true, plan);
  return true;
}

constexpr std::array<ProductKernel, kMethods> kProductKernels{{
    {.method = Method::thread_4x4,
     .name = "staged, 4 x 4 a thread",
     .takes_block_size = true,
     .most_pieces = kMostPieces,
     .obstacle = obstacle_to_threads,
     .suits = [](const Request&) { return true; },
     .cycles = estimate_staged<Worker::thread_4x4>,
     .plan = plan_staged<Worker::thread_4x4>},
    {.method = Method::warp_16x16,
     .name = "staged, 16 x 16 a warp",
     .takes_block_size = true,
     .most_pieces = kMostPieces,
     .obstacle = obstacle_to_warps,
     .suits = [](const Request& r) { return r.options.reproducible || fill(r, 16, 16) >= 0.2; },
     .cycles = estimate_staged<Worker::warp_16x16>,
     .plan = plan_staged<Worker::warp_16x16>},
    {.method = Method::warp_32x32,
     .name = "staged, 32 x 32 a warp",
     .takes_block_size = true,
     .most_pieces = kMostPieces,
     .obstacle = obstacle_to_wide_warps,
     .suits = [](const Request& r) { return fill(r, 32, 32) >= 0.2; },
     .cycles = estimate_staged<Worker::warp_32x32>,
     .plan = plan_staged<Worker::warp_32x32>},
    {.method = Method::unstaged,
     .name = "unstaged",
     .obstacle = obstacle_to_unstaged,
     .suits = [](const Request& r) { return r.call.product.k <= 64; },
     .cycles = [](const Request& r, BlockSize) -> double {
       return r.call.product.k <= 16 && results_of(r.call.product) <= 16384 ? 0 : INFINITY;
     },
     .plan =
         [](const Request& r, BlockSize, Plan& plan) {
           launch_unstaged(r.call, plan);
           return true;
         }},
    {.method = Method::pipelined,
     .name = "pipelined",
     .needs_terms = true,
     .most_pieces = kMostPieces,
     .obstacle = obstacle_to_pipelined,
     .suits =
         [](const Request& r) { return fill(r, Pipeline<float>::kRows, pipelined_cols(r)) >= 0.2; },
     .cycles = [](const Request& r, BlockSize) -> double {
       if (r.call.product.k < kLeastPipelinedDepth) return INFINITY;
       return CostModel{r.device, r.weights}.pipelined(r.call);
     },
     .plan =
         [](const Request& r, BlockSize, Plan& plan) {
           launch_pipelined(r.call, tile_product(r.call, Pipeline<float>::kRows, pipelined_cols(r)),
                            plan);
           return true;
         }},
    on_hopper<Hopper::kWide>(Method::hopper, "TMA and wgmma"),
    {.method = Method::cublas,
     .name = "cuBLAS",
     .needs_terms = true,
     .most_pieces = 1,
     .obstacle = obstacle_to_cublas,
     .suits =
         [](const Request& r) {
           const Product& p = r.call.product;
           const int longest = std::min(p.m, p.n) == 1 ? 8 : 48;
           return fill(r, 32, 32) >= 0.1 || std::max({p.m, p.n, p.k}) >= longest;
         },
     .cycles =
         [](const Request& r, BlockSize) {
           return CostModel{r.device, r.weights}.cublas(r.call);
         },
     .plan =
         [](const Request& r, BlockSize, Plan& plan) {
           return plan.target() == Plan::Target::stream && plan_cublas(r, plan);
         }},
    {.method = Method::interleaved,
     .name = "interleaved",
     .obstacle =
         [](const Request& r) {
           return r.call.inc.are_interleaved() ? nullptr : "it is for interleaved matrices";
         },
     .suits = [](const Request&) { return true; },
     .cycles = [](const Request&, BlockSize) { return 0.0; },
     .plan =
         [](const Request& r, BlockSize, Plan& plan) {
           launch_interleaved(r.call, plan);
           return true;
         }},
    {.method = Method::thin,
     .name = "thin",
     .needs_terms = true,
     .most_pieces = kMostPieces,
     .obstacle =
         [](const Request& r) { return r.options.reproducible ? kNotReproducible : nullptr; },
     .suits =
         [](const Request& r) {
           const Product& p = r.call.product;
           return std::min(p.m, p.n) <= 2 * kThinSide && p.k >= 16;
         },
     .cycles =
         [](const Request& r, BlockSize) {
           return CostModel{r.device, r.weights}.thin(r.call);
         },
     .plan =
         [](const Request& r, BlockSize, Plan& plan) {
           launch_thin(r.call, split_thin(r.call.product, r.device), plan);
           return true;
         }},
    {.method = Method::tensor,
     .name = "tensor cores",
     .takes_block_size = true,
     .needs_terms = true,
     .most_pieces = kMostPieces,
     .obstacle = obstacle_to_tensor,
     .suits = suits_tensor,
     .cycles =
         [](const Request& r, BlockSize size) {
           return CostModel{r.device, r.weights}.tensor(r.call, size);
         },
     .plan =
         [](const Request& r, BlockSize size, Plan& plan) {
           launch_tensor(r.call, tile_for_tensor_cores(r.call, size, r.device), plan);
           return true;
         }},
    on_hopper<Hopper::kNarrow>(Method::hopper_narrow, "TMA and wgmma, narrow"),
    on_hopper<Hopper::kSmall>(Method::hopper_small, "TMA and wgmma, small"),
    {.method = Method::gemv,
     .name = "gemv",
     .needs_terms = true,
     .obstacle =
         [](const Request& r) {
           return r.options.reproducible ? kNotReproducible : obstacle_to_gemv(r.call);
         },
     .suits = [](const Request&) { return true; },
     .cycles =
         [](const Request& r, BlockSize) {
           return CostModel{r.device, r.weights}.gemv(r.call);
         },
     .plan =
         [](const Request& r, BlockSize, Plan& plan) {
           plan_as_gemv(r.call, plan);
           return true;
         }},
}};

}  // namespace

const std::array<ProductKernel, kMethods>& product_kernels() { return kProductKernels; }

const char* obstacle_to(const ProductKernel& kernel, const ProductRequest& request) {
  if (request.call.inc.are_interleaved() && kernel.method != Method::interleaved) {
    return "it takes no interleaved matrices";
  }
  if (kernel.needs_terms && has_no_terms(request.call.product))
    return "there is nothing to multiply";
  return kernel.obstacle(request);
}

}  // namespace gbio::detail::level3
