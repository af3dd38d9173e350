// The choice among the ways to compute a product on a GPU.
#pragma once

#include <cmath>

#include "host/matmul/product_kernels.hpp"
#include "host/runtime/policy.hpp"

namespace gbio::detail::level3 {

struct ProductPolicy {
  Method method = Method::thread_4x4;
  BlockSize block = {};  // For the kernels that take one.
  // If not 0, each sum is cut into at most so many pieces. The kernel writes them to scratch
  // memory, and a second one adds them up and blends them into c.
  int pieces = 0;

  void fields(auto&& field) {
    field("kernel", method);
    if (kernel_of(method).takes_block_size) {
      field("threads", block.threads);
      field("kib", block.kib);
    }
    field("pieces", pieces, 0);
  }
  friend bool operator==(const ProductPolicy&, const ProductPolicy&) = default;
};

inline Params params_of(Method method) { return {{"kernel", static_cast<int>(method)}}; }

class Variants {
 public:
  struct Estimate {
    ProductPolicy policy;
    double cycles = INFINITY;
  };

  explicit Variants(const ProductRequest& request) : request_(request) {}

  Estimate preferred() const;
  // Without cuBLAS, as in a graph.
  Estimate fastest_own() const;
  Estimate fastest_single_launch() const;
  std::vector<ProductPolicy> worth_trying() const;
  std::optional<std::string> why_unusable(const ProductPolicy& policy) const;

  // Of a usable policy, for a product that is not empty.
  double cycles(const ProductPolicy& policy) const;

  // Where a kernel turns out to be unavailable, the best of the rest takes its place.
  void plan(const ProductPolicy& policy, Plan& plan) const;

 private:
  // The product that the kernel computes: the call itself, or its pieces with a packed c at null.
  ProductRequest inner_request(const ProductKernel& kernel, int pieces) const;
  bool is_left_to_cublas() const;
  const char* obstacle(const ProductKernel& kernel, int pieces) const;
  // 0, and the numbers of pieces that stand a chance.
  std::vector<int> piece_counts() const;
  // With the best block size. It takes infinite time if the kernel does not serve or suit.
  Estimate estimate(const ProductKernel& kernel, int pieces) const;
  template <class Admits>
  Estimate fastest(const std::vector<int>& pieces, const Admits& admits) const;
  bool try_plan(const ProductPolicy& policy, Plan& plan) const;

  ProductRequest request_;
};

}  // namespace gbio::detail::level3
