// The plan of the kernel that multiplies entries of any sizes.
#pragma once

#include <vector>

#include "host/ragged/policy.hpp"
#include "kernels/ragged/product.hpp"

namespace gbio::detail::ragged {

class Tiled {
 public:
  Tiled(const Problem& problem, NumberType type) : problem_(problem), type_(type) {}

  RaggedPolicy preferred(const DeviceInfo& device) const;
  std::vector<RaggedPolicy> worth_trying(const DeviceInfo& device) const;
  std::optional<std::string> why_unusable(const RaggedPolicy& policy,
                                          const DeviceInfo& device) const;

  void plan(const RaggedPolicy& policy, Plan& plan) const;
  // Only the entries that another kernel has put on `list`.
  void plan_listed(const TaskList& list, Plan& plan) const;

 private:
  Residency residency() const;
  int least_kib(int entries) const;
  int kib_for(int resident, int entries, const DeviceInfo& device) const;
  int block_bytes(const DeviceInfo& device) const;
  void launch_blocks(ProductArgs args, Plan& plan) const;

  const Problem& problem_;
  NumberType type_;
};

}  // namespace gbio::detail::ragged
