// How a job is run on a GPU: the choices, and the launches that follow from them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/factor/launch.hpp"

namespace gbio::detail::factor {

// Where an entry is while it is worked on. The values are those of stored tuning records.
// `each` is for ragged batches alone: the kernel chooses for each entry.
enum class Scheme {
  registers = 0,
  shared = 1,
  global = 2,
  blocked = 3,
  each = 4,
  panels = 5,
  direct = 6
};

struct Policy {
  Scheme scheme = Scheme::global;
  int team = 0;
  int threads = 0;
  int panel = 0;   // The most columns that a blocked algorithm factors with one kernel.
  int rounds = 1;  // The entries that a team of one thread takes in turn.
  int kib = 0;     // The shared memory that a block has for entries of unequal sizes.

  bool uses_tiles() const {
    return scheme == Scheme::registers || scheme == Scheme::shared || scheme == Scheme::panels;
  }

  void fields(auto&& field) {
    field("scheme", scheme);
    if (scheme == Scheme::shared) field("team", team);
    if (uses_tiles()) field("threads", threads);
    if (scheme == Scheme::registers) field("rounds", rounds, 1);
    if (scheme == Scheme::blocked) field("panel", panel);
    if (scheme == Scheme::each) field("kib", kib);
  }
};

bool fits_shared_memory(const Job& job, const DeviceInfo& device);

// The best policy of those that need one launch.
Policy single_launch_policy(const Job& job, const DeviceInfo& device);
Policy default_policy(const Job& job, const DeviceInfo& device);
std::vector<Policy> policies_for(const Job& job, const DeviceInfo& device);
std::optional<std::string> why_unusable(const Policy& policy, const Job& job,
                                        const DeviceInfo& device);

void plan_job(Job job, const Policy& policy, Plan& plan);
void plan_chore(Chore chore, const Job& job, Plan& plan, void* extra = nullptr);

}  // namespace gbio::detail::factor
