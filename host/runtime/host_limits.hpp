// How much of the machine this process may use. Containers and cluster schedulers grant part of it.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace gbio::detail {

struct CgroupCaps {
  static constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();

  std::int64_t bytes = kNone;
  std::int64_t cores = kNone;  // A quota of processor time, rounded up.
};

// The tightest caps of a process's control groups and their ancestors, in either version.
// `membership` is a file like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup.
CgroupCaps read_cgroup_caps(const std::string& membership, const std::string& mount);

std::int64_t usable_host_bytes();
int usable_host_threads();

}  // namespace gbio::detail
