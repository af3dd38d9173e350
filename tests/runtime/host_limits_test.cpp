#include "host/runtime/host_limits.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "tests/tuning/scratch_directory.hpp"

namespace gbio::test {
namespace {

using detail::CgroupCaps;

class Cgroups : public testing::Test {
 protected:
  void write(const std::string& name, const char* text) const {
    const std::filesystem::path path = folder_.path() / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream{path} << text << '\n';
  }

  CgroupCaps caps() const {
    return detail::read_cgroup_caps(folder_.path() / "membership", folder_.path());
  }

 private:
  ScratchDirectory folder_;
};

TEST_F(Cgroups, OfVersion2CapThroughTheirAncestors) {
  write("membership", "0::/jobs/job:7/step");
  write("jobs/job:7/step/memory.max", "max");
  write("jobs/job:7/step/cpu.max", "max 100000");
  write("jobs/other/memory.max", "1");
  EXPECT_EQ(caps().bytes, CgroupCaps::kNone);
  EXPECT_EQ(caps().cores, CgroupCaps::kNone);

  write("jobs/job:7/memory.max", "8589934592");
  write("jobs/memory.max", "68719476736");
  write("jobs/cpu.max", "250000 100000");
  EXPECT_EQ(caps().bytes, 8589934592);
  EXPECT_EQ(caps().cores, 3);
  write("jobs/job:7/step/memory.high", "4096");
  EXPECT_EQ(caps().bytes, 4096);
}

TEST_F(Cgroups, OfVersion1CapAContainerThatSeesOnlyItsOwn) {
  EXPECT_EQ(caps().bytes, CgroupCaps::kNone);
  write("membership", "5:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/");
  write("memory/memory.limit_in_bytes", "1073741824");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000");
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(caps().bytes, 1073741824);
  EXPECT_EQ(caps().cores, CgroupCaps::kNone);
  write("cpu,cpuacct/cpu.cfs_quota_us", "200000");
  EXPECT_EQ(caps().cores, 2);
}

}  // namespace
}  // namespace gbio::test
