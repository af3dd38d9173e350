// The kernels that compute a product, as the rows of a table.
#pragma once

#include "gbio/matmul.hpp"
#include "host/matmul/staging.hpp"
#include "host/matmul/weights.hpp"

namespace gbio::detail::level3 {

// The parameter "kernel". Tuning records hold these numbers, so a new kernel takes the next one.
enum class Method {
  thread_4x4,
  warp_16x16,
  warp_32x32,
  unstaged,
  pipelined,
  hopper,
  cublas,
  interleaved,
  thin,
  tensor,
  hopper_narrow,
  hopper_small,
  gemv
};
constexpr int kMethods = 13;

// Of the results that one call keeps there.
constexpr double kMostScratchBytes = 512 << 20;

// A product, and all else that the choice of its kernel depends on.
struct ProductRequest {
  ProductCall call;
  ProductOptions options;
  const DeviceInfo& device;
  const Weights& weights = weights_for(device);
};

struct ProductKernel {
  Method method;
  const char* name;
  bool takes_block_size;
  // It is refused a call without terms, unless that is by an override, which then runs on another.
  bool needs_terms;
  int most_pieces;  // 0 if it does not write pieces to scratch memory.

  // Why it cannot serve, or null.
  const char* (*obstacle)(const ProductRequest&);
  // Whether the result fills enough of its tiles for it to stand a chance.
  bool (*suits)(const ProductRequest&);
  // Its time for a product that is not empty, or infinity if it is never to be the default.
  double (*cycles)(const ProductRequest&, BlockSize);
  // Adds its step, or returns false if the program or the plan's target rules that out.
  bool (*plan)(const ProductRequest&, BlockSize, Plan&);
};

// In the order of their numbers.
const std::array<ProductKernel, kMethods>& product_kernels();

inline const ProductKernel& kernel_of(Method method) {
  return product_kernels().at(static_cast<std::size_t>(method));
}

// Why `kernel` cannot serve, by the rules of all kernels and by its own; or null.
const char* obstacle_to(const ProductKernel& kernel, const ProductRequest& request);

inline bool has_no_terms(const Product& p) { return p.batch_count == 0 || p.k == 0; }

}  // namespace gbio::detail::level3
