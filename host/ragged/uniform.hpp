// The ways to a ragged product whose entries all have one shape that the host knows.
#pragma once

#include "gbio/ragged.hpp"
#include "host/matmul/product_kernels.hpp"
#include "host/ragged/policy.hpp"
#include "kernels/ragged/uniform.hpp"

namespace gbio::detail::ragged {

// Nothing unless all entries have one shape that the host knows, and the operands agree.
std::optional<UniformProduct> shared_shape(const Problem& problem);

class Uniform {
 public:
  // Nothing unless the call is a gemv, gemm or syrk with something to multiply, and its shapes
  // agree.
  static std::optional<Uniform> of(const Problem& problem, const RaggedCall& call);

  const UniformProduct& product() const { return product_; }

  // Whether staging is likely to beat the kernels for any sizes.
  bool suits_staging() const;
  // These go by the estimates for the same product on a strided batch.
  bool suits_cublas(const DeviceInfo& device) const;
  RaggedPolicy fastest_staged(const DeviceInfo& device) const;
  std::vector<RaggedPolicy> worth_trying(const DeviceInfo& device) const;
  std::optional<std::string> why_unusable(const RaggedPolicy& policy,
                                          const DeviceInfo& device) const;

  void plan_staged(const RaggedPolicy& policy, Plan& plan) const;

  // Whether an entry can be good, and yet less aligned than cuBLAS needs.
  bool may_leave_entries() const;
  // Such entries go on `list`. The program must have cuBLAS.
  void plan_on_cublas(const TaskList& list, Plan& plan) const;

 private:
  Uniform(const UniformProduct& product, const RaggedCall& call);

  std::int64_t largest_entry_bytes() const;
  const char* obstacle(RaggedMethod method, const DeviceInfo& device) const;

  UniformProduct product_;
  bool is_gemv_;
  level3::ProductCall strided_;  // With entries that start on chunks, at no real address.
};

}  // namespace gbio::detail::ragged
