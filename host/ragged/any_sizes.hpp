// The plan of the kernels that take entries of any sizes.
#pragma once

#include <vector>

#include "host/ragged/policy.hpp"
#include "kernels/ragged/launch.hpp"

namespace gbio::detail::ragged {

// The elements of an average entry of the largest operand, as far as the host can tell; or 0.
std::int64_t mean_elements(const Problem& problem);

TaskList plan_empty_list(Kind kind, std::int64_t entries, Plan& plan);

class AnySizes {
 public:
  AnySizes(const Problem& problem, NumberType type);

  RaggedPolicy preferred(const DeviceInfo& device) const;
  std::vector<RaggedPolicy> worth_trying(const DeviceInfo& device) const;
  std::optional<std::string> why_unusable(const RaggedPolicy& policy,
                                          const DeviceInfo& device) const;

  void plan(const RaggedPolicy& policy, Plan& plan) const;

 private:
  int most_threads(const DeviceInfo& device) const;
  std::size_t shared_bytes(int threads, int entries) const;
  void launch(Args args, Phase phase, int threads, Plan& plan) const;

  const Problem& problem_;
  NumberType type_;
  RaggedKernel kernel_;
};

}  // namespace gbio::detail::ragged
