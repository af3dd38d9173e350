// The way to a level 1 routine on real vectors without gaps that all have one length.
#pragma once

#include "gbio/ragged.hpp"
#include "host/ragged/policy.hpp"
#include "kernels/ragged/equal_vectors.hpp"

namespace gbio::detail::ragged {

class EqualVectors {
 public:
  // Nothing unless the host can see that the call is of this kind.
  static std::optional<EqualVectors> of(const Problem& problem, NumberType type);

  RaggedPolicy preferred() const;
  static std::vector<RaggedPolicy> worth_trying();
  static std::optional<std::string> why_unusable(const RaggedPolicy& policy);

  void plan(const RaggedPolicy& policy, Plan& plan) const;

 private:
  EqualVectors(const Problem& problem, NumberType type, const UniformProduct& shape);

  Kernel<EqualVectorArgs> kernel_;
  bool reduces_;
  int element_bytes_;
  EqualVectorArgs args_;
};

}  // namespace gbio::detail::ragged
