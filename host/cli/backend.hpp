// Where a subcommand computes: the options --backend, --threads and --devices, and what follows
// from them.
#pragma once

#include <future>
#include <map>
#include <string>
#include <vector>

#include "gbio/context.hpp"
#include "host/choice/chooser.hpp"
#include "host/cli/command.hpp"

namespace gbio::cli {

using detail::JobCost;

struct DeviceChoice {
  std::string backend = "auto";
  int threads = 0;
  std::vector<int> gpus;

  void declare(Command command);
  // Adds --devices, for a subcommand that can use several.
  void declare_gpus(Command command);
};

// A process's place among the ranks on its machine, which share the GPUs and the cores.
struct LocalRank {
  int index = 0;
  int count = 1;
  int threads = 0;  // Its share of the cores; 0 means all.
};

// The devices of one run. With `auto`, CUDA does not start unless the work is worth it.
class Placement {
 public:
  // Throws with the reason if a GPU is required and there is none.
  explicit Placement(const DeviceChoice& choice, const LocalRank& rank = {});

  int threads() const { return threads_; }
  bool is_automatic() const { return fixed_.empty(); }

  // While input is still being read: starts CUDA in the background if what is known of the work so
  // far is worth it. Returns whether the work may go to a GPU. Any thread may call this.
  bool prepare(const JobCost& cost);

  // The devices for a whole job, or for one batch of it: one, unless --devices lists several. Warns
  // once if a GPU had to be passed over.
  std::vector<Device> devices_for(const JobCost& cost);
  // The first of them, as a context that is kept for later batches.
  const Context& context_for(const JobCost& cost);

  // Takes the CPU from now on, for a reason of the caller's.
  void rule_out_gpus(const std::string& reason);

  // As in "GPU 0 (NVIDIA H100)". For the CPU it says why, if a GPU was welcome.
  std::string describe(const Device& device) const;
  // The same for the GPU if any batch went there, else for the CPU.
  std::string describe() const { return describe(used_); }

 private:
  int threads_;
  std::vector<Device> fixed_;
  detail::DeviceChooser chooser_;
  Device used_;
  std::string why_cpu_;
  bool has_warned_ = false;
  std::map<int, Context> contexts_;  // By ordinal.
  std::future<Context> first_context_;
};

}  // namespace gbio::cli
