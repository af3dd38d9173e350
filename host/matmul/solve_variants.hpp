// The ways to solve a triangular system on a GPU, and the choice among them.
#pragma once

#include "host/matmul/variants.hpp"

namespace gbio::detail::level3 {

// The parameter "kernel". Tuning records hold these numbers. All but the last give the same bits.
enum class SolveMethod { staged, by_warps, interleaved, chains };
constexpr int kSolveMethods = 4;

struct SolvePolicy {
  SolveMethod method = SolveMethod::staged;
  BlockSize block = {};
  // If not 0, the kernel solves diagonal blocks up to this order, and products do the rest.
  int leaf = 0;

  void fields(auto&& field) {
    field("kernel", method, SolveMethod::staged);
    if (method <= SolveMethod::by_warps) field("threads", block.threads);
    if (method == SolveMethod::staged) field("kib", block.kib);
    field("leaf", leaf, 0);
  }
  friend bool operator==(const SolvePolicy&, const SolvePolicy&) = default;
};

struct SolveRequest {
  SystemCall call;
  ProductOptions options;
  const DeviceInfo& device;
  const Weights& weights = weights_for(device);
};

class SolveVariants {
 public:
  explicit SolveVariants(const SolveRequest& request) : request_(request) {}

  SolvePolicy preferred() const;
  SolvePolicy fastest_single_launch() const;
  std::vector<SolvePolicy> worth_trying() const;
  std::optional<std::string> why_unusable(const SolvePolicy& policy) const;

  // Of a usable policy's kernel for the whole system, or for one diagonal block. It is not empty.
  double leaf_cycles(const SolvePolicy& policy) const;

  void plan(const SolvePolicy& policy, Plan& plan) const;

 private:
  // The request for a first diagonal block of `leaf` rows, or for all if that is 0.
  SolveRequest leaf_request(int leaf) const;
  std::vector<int> leaves() const;
  std::vector<SolvePolicy> policies(int leaf) const;
  SolvePolicy fastest(int leaf) const;
  double blocked_cycles(const SolvePolicy& policy) const;
  void plan_blocks(const SystemCall& call, const SolvePolicy& policy, Plan& plan) const;

  SolveRequest request_;
};

}  // namespace gbio::detail::level3
