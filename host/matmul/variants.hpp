// The ways to compute a product on a GPU, and the choice among them.
#pragma once

#include "gbio/matmul.hpp"
#include "host/matmul/staging.hpp"

namespace gbio::detail::level3 {

// The parameter "kernel". The first three are the Workers of the staged kernel, and also take the
// parameters of a BlockSize.
enum class Method { thread_4x4, warp_16x16, warp_32x32, unstaged, pipelined, hopper, cublas };

inline Params params_of(Method method) { return {{"kernel", static_cast<int>(method)}}; }

class Variants {
 public:
  Variants(const ProductCall& call, const ProductOptions& options, const DeviceInfo& device)
      : call_(call), options_(options), device_(device) {}

  Params preferred() const;
  std::vector<Params> worth_trying() const;
  std::optional<std::string> why_unusable(const Params& params) const;

  // Where a method turns out to be unavailable, the best of the rest takes its place.
  void plan(const Params& params, Plan& plan) const;

 private:
  // Why `method` cannot serve, or null.
  const char* obstacle(Method method) const;
  const char* obstacle_to_hopper() const;
  const char* obstacle_to_cublas() const;

  struct Estimate {
    Params params;
    double cycles;
  };

  bool serves(Method method) const { return obstacle(method) == nullptr; }
  bool has_warp_tasks() const;
  bool has_tensor_cores() const;
  // Whether reproducible results are those of the warps' tasks, which sum in an order of their own.
  bool reproduces_by_warps() const;
  // The share of tiles of this size that the result fills.
  double fill(int rows, int cols) const;
  // Whether the result fills enough of the method's tiles for it to stand a chance.
  bool suits(Method method) const;

  Estimate estimate(Method method) const;
  Estimate fastest_staged() const;
  Estimate fastest_own() const;

  ProductCall call_;
  ProductOptions options_;
  const DeviceInfo& device_;
};

}  // namespace gbio::detail::level3
