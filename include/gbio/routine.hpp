/// @file
/// The base class of every routine, gbio's and your own.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "gbio/context.hpp"
#include "gbio/params.hpp"
#include "gbio/plan.hpp"

namespace gbio {

namespace detail {
struct Fingerprint;
}

/// One call of a routine. An object holds the call's arguments, and can run any number of times.
///
/// The base class owns the way of a call: validate the arguments, classify them into a key, look
/// up launch parameters for that key and the device, plan, and run. A subclass supplies the steps.
class Routine {
 public:
  virtual ~Routine() = default;

  /// On a GPU context, enqueues the call on its stream and returns. On a CPU context, returns once
  /// the results are complete.
  /// @throws InvalidArgument before anything is launched or written.
  void run(const Context& ctx) const;
  /// The same with these parameters, which outrank all others. A CPU context ignores them.
  void run(const Context& ctx, const Params& params) const;

  /// The parameters that `run` would use, their origin, and why earlier candidates lost.
  Choice choose(const Context& ctx) const;

  /// The scratch memory that `run` would need under capture; see `Context::reserve_scratch`.
  std::size_t scratch_bytes(const Context& ctx) const;

  /// Checks the arguments. The other steps may assume that it has passed.
  /// @throws InvalidArgument naming the routine, the argument and its value.
  virtual void validate() const = 0;

  /// The key under which this call's parameters are kept.
  virtual TuningKey classify() const = 0;

  /// Parameters that always work for this call on `device`.
  virtual Params default_params(const DeviceInfo& device) const = 0;

  /// The parameters worth trying for this call on `device`. All of them must be usable.
  virtual std::vector<Params> variants(const DeviceInfo& device) const = 0;

  /// Why `params`, which may hold any names and values, cannot serve this call on `device`.
  /// Unless overridden, the default and the variants are usable and nothing else is.
  virtual std::optional<std::string> why_unusable(const Params& params,
                                                  const DeviceInfo& device) const;

  /// Appends the call's GPU work to `plan`, given usable parameters. It may run more than once.
  virtual void plan(const Params& params, Plan& plan) const = 0;

  /// Does the call's work on the host.
  virtual void run_cpu(const Context& ctx) const = 0;

 protected:
  Routine() = default;
  Routine(const Routine&) = default;
  Routine& operator=(const Routine&) = default;

 private:
  friend class Plan;

  // `choose` for a call that is known to be valid, on a GPU context.
  Choice look_up(const Context& ctx) const;

  // Internal: a routine that fills `call` in has its parameters looked up once for each shape.
  virtual bool take_fingerprint(detail::Fingerprint& /*call*/) const { return false; }
};

}  // namespace gbio
