/// @file
/// Internal: the base of gbio's routines that describe a call once.
#pragma once

#include <optional>

#include "gbio/routine.hpp"

namespace gbio::detail {

class Description;

/// A routine whose one description of a call gives its tuning key, and also the fingerprint by
/// which a context remembers the parameters that it chose.
class DescribedRoutine : public Routine {
 public:
  TuningKey classify() const final;

  /// Parameters whose plan is a single launch without scratch memory, if the routine has any. They
  /// serve where a capture has no scratch memory, or a graph must keep its nodes.
  virtual std::optional<Params> single_launch_params(const DeviceInfo& /*device*/) const {
    return std::nullopt;
  }

 private:
  virtual void describe(Description& call) const = 0;
  bool take_fingerprint(Fingerprint& print) const final;
};

}  // namespace gbio::detail
