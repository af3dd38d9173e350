#include "host/matmul/variants.hpp"

#include <climits>

#include "host/matmul/operands.hpp"
#include "host/matmul/toolkit.hpp"
#include "kernels/matmul/hopper.hpp"

namespace gbio::detail::level3 {
namespace {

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
    const bool reorders = is_by_warps(method) != is_by_warps(staged_method());
    return options_.reproducible && reorders ? "it is not reproducible" : nullptr;
  }
  if (call_.product.batch_count == 0 || call_.product.k == 0) return "there is nothing to multiply";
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
               : static_cast<double>(extent) / static_cast<double>(parts_of(extent, tile) * tile);
  };
  return share(call_.product.m, rows) * share(call_.product.n, cols);
}

// It depends on the type, the shape and the GPU model alone, as reproducible results require.
Method Variants::staged_method() const {
  const bool is_16_bit = size_of(call_.type) == 2;
  const bool has_tensor_cores = is_16_bit || (has_warp_tasks() && device_.compute_capability >= 80);
  const Product& p = call_.product;
  const bool is_too_shallow = p.k <= 4 && !(is_16_bit && std::min(p.m, p.n) >= 32);
  if (!has_tensor_cores || fill(16, 16) < 0.3 * fill(4, 4) || is_too_shallow) {
    return Method::thread_4x4;
  }
  return is_16_bit && fill(32, 32) > 0.45 * fill(16, 16) ? Method::warp_32x32 : Method::warp_16x16;
}

Method Variants::own_method() const {
  const Product& p = call_.product;
  const auto serves = [this](Method method) { return obstacle(method) == nullptr; };
  if (p.k <= 16 && results_of(p) <= 16384 && serves(Method::unstaged)) return Method::unstaged;
  if (p.k < 32) return staged_method();
  // A tile that is half empty pays only over a long sum.
  if (serves(Method::hopper) && fill(Hopper::kRows, Hopper::kCols) >= (p.k > 128 ? 0.45 : 0.6)) {
    return Method::hopper;
  }
  const int rows = Pipeline<float>::kRows;
  const int cols = pipelined_cols(call_.type);
  const bool occupies_device = results_of(p) >= 0.6 * rows * cols * device_.multiprocessors;
  if (serves(Method::pipelined) && fill(rows, cols) >= 0.6 && occupies_device) {
    return Method::pipelined;
  }
  return staged_method();
}

bool Variants::prefers_cublas() const {
  const Product& p = call_.product;
  if (obstacle(Method::cublas) != nullptr) return false;
  // No kernel of gbio's shares a sum among blocks.
  const bool has_few_long_sums = p.k >= 256 && results_of(p) < 256.0 * device_.multiprocessors;
  const double terms_per_element =
      1 / (1.0 / static_cast<double>(p.m) + 1.0 / static_cast<double>(p.n) +
           1.0 / static_cast<double>(p.k));
  // Where cuBLAS draws level on an H100, in the order of NumberType.
  constexpr std::array kBreakEven{17.0, 13.0, 10.0, 8.5, 15.0, 15.0};
  return has_few_long_sums || terms_per_element > kBreakEven[static_cast<int>(call_.type)];
}

Params Variants::default_for(Method method) const {
  if (!is_staged(method)) return params_of(method);
  return staged_params(method, BlockSize::for_product(call_, static_cast<Worker>(method), device_));
}

Params Variants::preferred() const {
  return default_for(prefers_cublas() ? Method::cublas : own_method());
}

std::vector<Params> Variants::worth_trying() const {
  std::vector<Params> all{preferred()};
  const auto add = [&](const Params& params) {
    if (!why_unusable(params) && std::find(all.begin(), all.end(), params) == all.end())
      all.push_back(params);
  };
  add(default_for(own_method()));
  const Product& p = call_.product;
  const bool is_large = std::min({p.m, p.n, p.k}) > 256;
  for (const Method method : {Method::thread_4x4, Method::warp_16x16, Method::warp_32x32}) {
    if (method == Method::warp_16x16 && fill(16, 16) < 0.2) continue;
    if (method == Method::warp_32x32 && fill(32, 32) < 0.2) continue;
    if (is_large && method != staged_method()) continue;
    add(default_for(method));
    if (is_large) continue;
    for (const BlockSize size : kBlockSizes) add(staged_params(method, size));
  }
  if (fill(Pipeline<float>::kRows, pipelined_cols(call_.type)) >= 0.2)
    add(default_for(Method::pipelined));
  if (fill(Hopper::kRows, Hopper::kCols) >= 0.1) add(default_for(Method::hopper));
  if (fill(32, 32) >= 0.2) add(default_for(Method::cublas));
  if (p.k <= 64) add(default_for(Method::unstaged));
  return all;
}

std::optional<std::string> Variants::why_unusable(const Params& params) const {
  const std::int64_t kernel = params.find("kernel").value_or(-1);
  constexpr int kLast = static_cast<int>(Method::cublas);
  if (kernel < 0 || kernel > kLast) return concat("kernel must be from 0 to ", kLast);
  const auto method = static_cast<Method>(kernel);
  if (const char* reason = obstacle(method))
    return concat("kernel ", kernel, " cannot serve: ", reason);
  if (params.entries().size() != (is_staged(method) ? 3 : 1)) {
    return concat("kernel ", kernel, " takes ",
                  is_staged(method) ? "threads and kib" : "no other parameter");
  }
  return is_staged(method) ? BlockSize::why_unusable(params, device_) : std::nullopt;
}

void Variants::plan(const Params& params, Plan& plan) const {
  const auto method = static_cast<Method>(params.at("kernel"));
  if (method == Method::cublas) {
    if (plan.target() == Plan::Target::graph || !plan_on_cublas(call_, options_.allow_tf32, plan)) {
      this->plan(default_for(own_method()), plan);
    }
  } else if (method == Method::hopper) {
    if (!plan_on_hopper(call_, plan)) this->plan(default_for(staged_method()), plan);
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
