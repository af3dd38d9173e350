#include "host/runtime/parallel.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "gbio/error.hpp"

namespace gbio::test {
namespace {

// Whether that many threads are in the loop at the same time.
bool threads_meet(int threads) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  std::atomic<int> arrived = 0;
  std::atomic<bool> gave_up = false;
  detail::parallel_for(threads, threads, [&](int, std::int64_t) {
    for (++arrived; arrived < threads && !gave_up;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      if (std::chrono::steady_clock::now() > deadline) gave_up = true;
    }
  });
  return !gave_up;
}

TEST(ParallelFor, VisitsEachIndexOnceInNestedLoops) {
  std::vector<int> visits(1000);
  detail::parallel_for(4, 10, [&](int, std::int64_t outer) {
    detail::parallel_for(3, 100, [&](int worker, std::int64_t inner) {
      EXPECT_LT(worker, 3);
      ++visits[outer * 100 + inner];
    });
  });
  EXPECT_EQ(visits, std::vector<int>(1000, 1));
}

TEST(ParallelFor, PassesOnTheExceptionOfTheLowestIndex) {
  try {
    detail::parallel_for(4, 1000, [](int, std::int64_t index) {
      if (index == 500) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      if (index >= 500) throw Error(std::to_string(index));
    });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "500");
  }
}

TEST(ParallelFor, GivesMoreThreadsThanThereAreCores) {
  EXPECT_TRUE(threads_meet(static_cast<int>(std::thread::hardware_concurrency()) + 5));
}

TEST(ForkedChild, HasThreadsOfItsOwn) {
  ASSERT_TRUE(threads_meet(4));
  const pid_t child = fork();
  if (child == 0) _exit(threads_meet(4) ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace gbio::test
