// A routine made of the steps that a test names.
#pragma once

#include <functional>
#include <utility>

#include "gbio/error.hpp"
#include "gbio/routine.hpp"

namespace gbio::test {

class Steps final : public Routine {
 public:
  explicit Steps(std::function<void(Plan&)> append) : append_(std::move(append)) {}

  void validate() const override {}
  TuningKey classify() const override { return {"steps", 1}; }
  Params default_params(const DeviceInfo&) const override { return {}; }
  std::vector<Params> variants(const DeviceInfo&) const override { return {}; }
  void plan(const Params&, Plan& plan) const override { append_(plan); }
  void run_cpu(const Context&) const override { throw Error("steps need a GPU context"); }

 private:
  std::function<void(Plan&)> append_;
};

}  // namespace gbio::test
