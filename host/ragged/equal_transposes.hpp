// The way to a transpose whose entries all have one shape that the host knows.
#pragma once

#include "host/ragged/policy.hpp"
#include "kernels/ragged/uniform.hpp"

namespace gbio::detail::ragged {

class EqualTransposes {
 public:
  // Nothing unless the elements have 2, 4 or 8 bytes and as much alignment, and keep their bits.
  static std::optional<EqualTransposes> of(const Problem& problem);

  RaggedPolicy preferred() const;
  static std::vector<RaggedPolicy> worth_trying();
  static std::optional<std::string> why_unusable(const RaggedPolicy& policy);

  void plan(const RaggedPolicy& policy, Plan& plan) const;

 private:
  EqualTransposes(const UniformProduct& shape, int element_bytes)
      : shape_(shape), element_bytes_(element_bytes) {}

  UniformProduct shape_;
  int element_bytes_;
};

}  // namespace gbio::detail::ragged
