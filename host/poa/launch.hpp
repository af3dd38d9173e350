// Launches of the POA kernel: their parameters, scratch memory and shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gbio/poa_routine.hpp"
#include "kernels/poa/job.hpp"

namespace gbio::detail::poa {

// Windows of sequences up to this length are so quick that the host must hurry to keep up.
constexpr int kShortLength = 256;

// The largest graph that a window of sequences up to this length can have on the GPU.
std::int64_t greatest_nodes(std::int64_t max_length);

// Scales the lengths past kShortLength, so that a further strip begins after each power of two.
std::int64_t class_length(std::int64_t length);

// The launch parameters.
struct PoaPolicy {
  int warps;       // In a team.
  int teams;       // In a block. Only teams of one warp share theirs.
  int ring_bytes;  // Shared memory for each warp's latest rows.
  int band_lanes;  // How many lanes' cells of a row are stored at the first attempt.

  void fields(auto&& field) {
    field("warps", warps);
    field("teams", teams);
    field("ring_bytes", ring_bytes);
    field("band_lanes", band_lanes);
  }
  bool operator==(const PoaPolicy&) const = default;
};

// A number of windows within some limits. Nothing here depends on where they are.
class Launcher {
 public:
  Launcher(const PoaOptions& options, const PoaLimits& limits, std::int64_t windows);

  TuningKey key() const;
  Params default_params(const DeviceInfo& device) const;
  std::vector<Params> variants(const DeviceInfo& device) const;
  std::optional<std::string> why_unusable(const Params& params, const DeviceInfo& device) const;

  // The scratch memory with which one window runs at a time.
  std::size_t least_scratch_bytes(const Params& params) const;
  // How many windows the device works on at once, given enough memory.
  std::int64_t resident_windows(const Params& params, const DeviceInfo& device) const;

  void plan(const PoaInput& input, const PoaOutput& output, const TraceOutput& trace,
            bool has_packed_bases, const Params& params, Plan& plan) const;

 private:
  PoaPolicy default_policy(const DeviceInfo& device) const;
  std::optional<std::string> why_unusable(const PoaPolicy& policy, const DeviceInfo& device) const;
  // Gives a member of the policy the greatest usable value up to `most`, and at least 1.
  PoaPolicy raised(PoaPolicy policy, int PoaPolicy::*member, std::int64_t most,
                   const DeviceInfo& device) const;
  PoaPolicy with_fewest_waves(PoaPolicy policy, const DeviceInfo& device) const;

  // Places the first team's arrays, and returns their bytes.
  std::size_t lay_out(const PoaPolicy& policy, Job& job) const;
  std::size_t team_bytes(const PoaPolicy& policy) const;
  std::size_t least_scratch_bytes(const PoaPolicy& policy) const;
  std::int64_t resident_windows(const PoaPolicy& policy, const DeviceInfo& device) const;
  std::int64_t teams(const PoaPolicy& policy, const DeviceInfo& device) const;
  bool has_convoys(const PoaPolicy& policy, int team_count, const DeviceInfo& device) const;
  Settings settings(const PoaPolicy& policy) const;
  int useful_warps() const;

  PoaOptions options_;
  Recurrence recurrence_;
  Capacity capacity_;
  std::size_t max_scratch_bytes_;
  std::int64_t windows_;
};

}  // namespace gbio::detail::poa
