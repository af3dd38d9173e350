// The way to a transpose whose entries all have one shape that the host knows.
#pragma once

#include "host/ragged/policy.hpp"
#include "kernels/ragged/uniform.hpp"

namespace gbio::detail::ragged {

class EqualTransposes {
 public:
  // Nothing unless the elements have 2, 4 or 8 bytes and as much alignment, and keep their bits.
  static std::optional<EqualTransposes> of(const Problem& problem);

  // Whether it is ahead of the kernel for small entries.
  bool suits() const { return entry_bytes() > 256; }
  RaggedPolicy preferred(const DeviceInfo& device) const;
  static std::vector<RaggedPolicy> worth_trying(const DeviceInfo& device);

  void plan(const RaggedPolicy& policy, Plan& plan) const;

 private:
  EqualTransposes(const UniformProduct& shape, int element_bytes)
      : shape_(shape), element_bytes_(element_bytes) {}

  int entry_bytes() const { return shape_.m * shape_.n * element_bytes_; }

  UniformProduct shape_;
  int element_bytes_;
};

}  // namespace gbio::detail::ragged
