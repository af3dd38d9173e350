// The ways to a ragged product whose entries all have one shape that the host knows.
#pragma once

#include "gbio/ragged.hpp"
#include "host/matmul/product_kernels.hpp"
#include "host/ragged/policy.hpp"
#include "kernels/ragged/uniform.hpp"

namespace gbio::detail::ragged {

// Nothing unless all entries have one shape that the host knows, and the operands agree.
std::optional<UniformProduct> shared_shape(const Problem& problem);
// The same for the vectors of a level 1 routine, which must also have no gaps.
std::optional<UniformProduct> shared_length(const Problem& problem);

// The most elements that an entry or a line of any operand spans.
std::int64_t largest_extent(const UniformProduct& shape);

class Uniform {
 public:
  // Nothing unless the call is a gemv, gemm or syrk with something to multiply, and its shapes
  // agree.
  static std::optional<Uniform> of(const Problem& problem, const RaggedCall& call);

  // These go by the estimates for the same product on a strided batch.
  bool suits_cublas(const DeviceInfo& device) const;
  std::optional<RaggedPolicy> fastest_staged(const DeviceInfo& device) const;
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
  bool serves(RaggedMethod method, const DeviceInfo& device) const;
  std::optional<RaggedMethod> best_staged(const DeviceInfo& device) const;
  std::optional<level3::BlockSize> measured_block(RaggedMethod method) const;

  UniformProduct product_;
  bool is_gemv_;
  level3::ProductCall strided_;  // With packed entries, at no real address.
};

}  // namespace gbio::detail::ragged
