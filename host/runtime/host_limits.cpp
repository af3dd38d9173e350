#include "host/runtime/host_limits.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "host/runtime/message.hpp"

namespace gbio::detail {
namespace {

// A file that is absent, or says "max" or -1, caps nothing.
void tighten(CgroupCaps& caps, const std::string& group) {
  for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
    std::int64_t bytes = 0;
    std::ifstream{group + name} >> bytes;
    if (bytes > 0) caps.bytes = std::min(caps.bytes, bytes);
  }
  std::int64_t quota = 0;
  std::int64_t period = 0;
  std::ifstream{group + "/cpu.max"} >> quota >> period;
  std::ifstream{group + "/cpu.cfs_quota_us"} >> quota;
  std::ifstream{group + "/cpu.cfs_period_us"} >> period;
  if (quota > 0 && period > 0) caps.cores = std::min(caps.cores, (quota - 1) / period + 1);
}

const CgroupCaps& own_caps() {
  static const CgroupCaps caps = read_cgroup_caps("/proc/self/cgroup", "/sys/fs/cgroup");
  return caps;
}

// What `ulimit -v` or `-d` still allows. `field` is the place in statm of the pages that it counts.
std::int64_t room_under(int resource, int field) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= CgroupCaps::kNone) {
    return CgroupCaps::kNone;
  }
  std::ifstream statm{"/proc/self/statm"};
  std::int64_t pages = 0;
  for (int at = 0; at <= field; ++at) statm >> pages;
  return std::max<std::int64_t>(limit.rlim_cur - pages * sysconf(_SC_PAGESIZE), 1 << 20);
}

}  // namespace

CgroupCaps read_cgroup_caps(const std::string& membership, const std::string& mount) {
  CgroupCaps caps;
  std::ifstream lines{membership};
  // Each line is ID:CONTROLLERS:PATH. The controllers name the hierarchy's folder, and version 2
  // has none.
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    // A container may have its own group mounted as the root, where the path leads nowhere.
    for (std::size_t end = path.size(); end != path.npos; end = path.rfind('/')) {
      path.resize(end);
      tighten(caps, concat(mount, '/', controllers, path));
    }
  }
  return caps;
}

std::int64_t usable_host_bytes() {
  return std::min<std::int64_t>({sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), own_caps().bytes,
                                 room_under(RLIMIT_AS, 0), room_under(RLIMIT_DATA, 5)});
}

int usable_host_threads() {
  cpu_set_t allowed;
  const std::int64_t threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                   ? CPU_COUNT(&allowed)
                                   : std::thread::hardware_concurrency();
  return static_cast<int>(std::clamp<std::int64_t>(threads, 1, own_caps().cores));
}

}  // namespace gbio::detail
