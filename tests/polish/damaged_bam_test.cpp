// htslib decompresses on threads of its own, so a fault in their use shows only now and then.

#include <gtest/gtest.h>
#include <htslib/bgzf.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "host/io/overlaps.hpp"

namespace gbio::test {
namespace {

TEST(DamagedBam, IsRefusedEveryTimeOnSeveralThreads) {
  const std::string path = testing::TempDir() + "damaged" + std::to_string(getpid()) + ".bam";
  const std::string header = "BAM\1" + std::string(8, '\0');
  BGZF* file = bgzf_open(path.c_str(), "w");
  ASSERT_NE(file, nullptr);
  for (int block = 0; block < 2; ++block) {
    ASSERT_EQ(bgzf_write(file, header.data(), header.size()), std::ssize(header));
    ASSERT_EQ(bgzf_flush(file), 0);
  }
  ASSERT_EQ(bgzf_close(file), 0);
  // The marker of the end takes 28 bytes, so this cuts into the second block.
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 32);

  const auto read = [&] {
    io::OverlapReader reader(io::Input{path, 4});
    io::OverlapRecord record;
    reader.next(record);
  };
  alarm(120);  // Turns a hang into a failure.
  for (int round = 0; round < 3000 && !HasFailure(); ++round) EXPECT_THROW(read(), FileError);
  alarm(0);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace gbio::test
