// The choice among the kernels that can serve a ragged call.
#pragma once

#include "host/ragged/equal_transposes.hpp"
#include "host/ragged/equal_vectors.hpp"
#include "host/ragged/small.hpp"
#include "host/ragged/uniform.hpp"
#include "host/runtime/description.hpp"

namespace gbio::detail::ragged {

class Planners {
 public:
  Planners(const Problem& problem, const RaggedCall& call);

  // Adds what the choice depends on if all entries have one shape.
  void describe(Description& description) const;

  RaggedPolicy preferred(const DeviceInfo& device) const;
  std::vector<RaggedPolicy> worth_trying(const DeviceInfo& device) const;
  std::optional<std::string> why_unusable(const RaggedPolicy& policy,
                                          const DeviceInfo& device) const;

  void plan(const RaggedPolicy& chosen, Plan& plan) const;

 private:
  bool is_product() const { return problem_.kind == Kind::product; }
  RaggedPolicy preferred_without_cublas(const DeviceInfo& device) const;

  Problem problem_;
  NumberType type_;
  std::optional<Uniform> uniform_;
  std::optional<Small> small_;
  std::optional<EqualVectors> vectors_;
  std::optional<EqualTransposes> transposes_;
};

}  // namespace gbio::detail::ragged
