// What happens when memory cannot be had.

#include "gbio/buffer.hpp"
#include "gbio/poa.hpp"
#include "host/runtime/driver.hpp"
#include "host/simulate/windows.hpp"
#include "tests/support/backends.hpp"
#include "tests/unattended/jobs.hpp"
#include "tests/unattended/watched_allocator.hpp"

namespace gbio::test {
namespace {

using Request = WatchedAllocator::Request;

class Allocations : public BackendTest {
 protected:
  // Refuses allocation `first`, and with `lasting` every later one. Returns false if the job makes
  // too few to notice.
  bool survives_refusal(const Job& job, int first, bool lasting) {
    SCOPED_TRACE(testing::Message() << job.name << ", allocation " << first << ", " << lasting);
    const auto allocator = std::make_shared<WatchedAllocator>(GetParam());
    allocator->refuses = [=](const Request& request) {
      return lasting ? request.number >= first : request.number == first;
    };
    {
      const Context own{ctx().device(), {.allocator = allocator}};
      try {
        job.run(own, 0, 1);
      } catch (const OutOfMemory&) {
        EXPECT_GT(allocator->refusals, 0);
      }
      allocator->grant_all();
      job.run(own, 0, 1);
    }
    EXPECT_EQ(allocator->all_bytes, 0U);
    return allocator->refusals > 0;
  }
};
GBIO_TEST_ON_ALL_BACKENDS(Allocations);

TEST_P(Allocations, MayEachFailAndLeaveTheContextUsable) {
  for (const Job& job : all_jobs()) {
    for (const bool lasting : {false, true}) {
      int first = 0;
      while (survives_refusal(job, first, lasting) && !HasFailure()) ++first;
      // The CPU's POA keeps to the heap.
      if (on_gpu()) {
        EXPECT_GT(first, 0) << job.name;
      }
    }
  }
}

TEST_P(Allocations, ThatReturnNullHaveFailed) {
  struct Null final : Allocator {
    void* allocate(std::size_t, Memory, Stream) override { return nullptr; }
    void deallocate(void*, std::size_t, Memory, Stream) noexcept override { ADD_FAILURE(); }
  };
  const Context own{ctx().device(), {.allocator = std::make_shared<Null>()}};
  EXPECT_THROW(Buffer<int>(own, 3), OutOfMemory);
}

class ScarceMemory : public BackendTest {
 protected:
  void add(int length, int depth, double error = 0.1) {
    const simulate::WindowModel model{.length = length, .depth = depth, .error = error};
    owned_.push_back(simulate::make_window(model, std::ssize(owned_)).window);
    windows_.push_back(owned_.back().view());
  }

  std::vector<PoaResult> solve(std::size_t budget = 0) {
    const Context own{ctx().device(), {.allocator = allocator_}};
    return poa_consensus(own, windows_, {}, budget);
  }

  std::size_t bytes_needed(int index) {
    return poa_consensus(ctx(), {&windows_.at(index), 1}, {}, 1).at(0).bytes_needed;
  }

  // All but the last `failures` windows must be finished, by the GPU.
  void expect_finished(const std::vector<PoaResult>& results, std::size_t failures = 0) {
    const std::size_t finished = windows_.size() - failures;
    const auto expected =
        poa_consensus(Context{Device::cpu()}, {windows_.data(), static_cast<int>(finished)});
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      ASSERT_EQ(results.at(i).status, i < finished ? PoaStatus::ok : PoaStatus::out_of_memory) << i;
      if (i >= finished) continue;
      ASSERT_NE(results[i].route, PoaRoute::cpu) << i;
      ASSERT_EQ(results[i].consensus, expected[i].consensus) << i;
    }
  }

  std::shared_ptr<WatchedAllocator> allocator_ = std::make_shared<WatchedAllocator>(Backend::gpu);
  std::vector<io::Window> owned_;
  std::vector<PoaWindow> windows_;
};
GBIO_TEST_ON_GPU(ScarceMemory);

TEST_P(ScarceMemory, OneRefusalCostsNoWindow) {
  add(30, 3);
  add(300, 3);
  allocator_->refuses = [&](const Request& request) {
    return request.memory == Memory::device && allocator_->refusals == 0;
  };
  expect_finished(solve(bytes_needed(1) * 3 / 2));
  EXPECT_EQ(allocator_->refusals, 1);
}

TEST_P(ScarceMemory, OnlyAWindowThatCannotFitFails) {
  for (int i = 0; i < 12; ++i) add(20 + 10 * i, 3);
  add(300, 3);
  add(4000, 30);
  const std::size_t room = bytes_needed(12) * 3 / 2;
  allocator_->refuses = [=](const Request& request) { return request.device_bytes > room; };
  expect_finished(solve(), 1);
}

// A short, deep window can need more than one with the batch's greatest length and graph.
TEST_P(ScarceMemory, ABudgetHoldsForWindowsOfUnlikeShapes) {
  add(170, 0, 0);
  add(30, 2000, 0);
  const std::size_t budget = bytes_needed(1) - 1;
  expect_finished(solve(budget), 1);
  EXPECT_LE(allocator_->peak_device_bytes, budget);
}

TEST_P(ScarceMemory, AGpuThatFillsUpBetweenCallsStillFinishes) {
  if (is_emulated()) GTEST_SKIP() << "the emulator's memory never fills";
  for (int i = 0; i < 4000; ++i) add(500, 10);
  const Context own{ctx().device()};
  const std::size_t plenty = detail::driver().free_memory() / 2;
  const auto taken = static_cast<std::int64_t>(2 * plenty - (std::size_t{256} << 20));
  const Buffer<char> other_user{ctx(), taken};
  expect_finished(poa_consensus(own, windows_, {}, plenty));
  expect_finished(poa_consensus(own, windows_));
  EXPECT_THROW(Buffer<char>(own, taken), OutOfMemory);
  for (const Job& job : all_jobs()) job.run(own, 0, 1);
}

}  // namespace
}  // namespace gbio::test
