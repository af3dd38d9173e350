// The plan of gemv, trsm and transpose on small entries that all have one shape.
#pragma once

#include <vector>

#include "host/ragged/policy.hpp"
#include "kernels/ragged/small.hpp"

namespace gbio::detail::ragged {

class Small {
 public:
  // Nothing unless the call is such a one.
  static std::optional<Small> of(const Problem& problem, NumberType type);

  // Whether it is likely to beat the other kernels.
  bool suits() const;
  RaggedPolicy preferred() const;
  static std::vector<RaggedPolicy> worth_trying();
  static std::optional<std::string> why_unusable(const RaggedPolicy& policy);

  void plan(const RaggedPolicy& policy, Plan& plan) const;

 private:
  Small(const Problem& problem, NumberType type, const UniformProduct& shape);

  int entry_bytes() const;

  Kind kind_;
  NumberType type_;
  int element_bytes_;
  SmallArgs args_;  // With images that each start at 0.
};

}  // namespace gbio::detail::ragged
