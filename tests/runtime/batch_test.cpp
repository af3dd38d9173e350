#include "host/runtime/batch.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <numeric>

#include "host/runtime/in_order.hpp"
#include "tests/support/backends.hpp"
#include "tests/unattended/watched_allocator.hpp"

namespace gbio::test {
namespace {

using detail::BatchCounts;

// Copies bytes by way of as much scratch memory.
class Relay final : public Routine {
 public:
  Relay(const Context& ctx, Span<const char> from, Span<char> to)
      : ctx_(ctx), from_(from), to_(to) {}

  void validate() const override {}
  TuningKey classify() const override { return TuningKey{"relay", 1}; }
  Params default_params(const DeviceInfo&) const override { return {}; }
  std::vector<Params> variants(const DeviceInfo&) const override { return {}; }
  void plan(const Params&, Plan& plan) const override {
    plan.enqueue([this, between = plan.scratch<char>(from_.size())](Stream) {
      ctx_.copy_bytes(between, from_.data(), from_.size());
      ctx_.copy_bytes(to_.data(), between, from_.size());
    });
  }
  void run_cpu(const Context&) const override { std::ranges::copy(from_, to_.data()); }

 private:
  Context ctx_;
  Span<const char> from_;
  Span<char> to_;
};

// Sends texts through the device in two stages, of which `measure` foresees only the first. One
// that starts with R needs a second attempt, and one with C the CPU.
struct Echo final : detail::BatchJob {
  explicit Echo(std::vector<std::string> given) : texts(std::move(given)) {}

  detail::EntrySize measure(std::int64_t i) override {
    return {detail::kWorkPerThread / 2, texts[i].size(), 0, static_cast<int>(i % 3),
            takes_turns ? texts[i].size() : 0};
  }

  void run(detail::Chunk& chunk) override {
    detail::Lane& lane = chunk.lane;
    std::string joined;
    for (const std::int64_t i : chunk.entries) {
      EXPECT_EQ(i % 3, chunk.size_class);
      joined += texts[i];
    }
    const auto input = lane.input<char>(std::ssize(joined));
    chunk.turn.wait();
    std::ranges::copy(joined, input.host.data());
    if (on_turn) on_turn(chunk.entries);
    chunk.turn.pass();
    const Span<char> middle = lane.temporary<char>(input.host.size());
    lane.run(Relay{lane.context(), input.device, middle});
    {
      const detail::Lane::Scope scope{lane};
      EXPECT_TRUE(std::ranges::equal(lane.download(middle), joined));
    }
    const auto output = lane.output<char>(middle.size());
    lane.run(Relay{lane.context(), middle, output.device});
    for (const char* at = output.host.data(); const std::int64_t i : chunk.entries) {
      if (texts[i][0] == 'R' && ++attempts[i] == 1) {
        chunk.again.push_back(i);
      } else if (texts[i][0] == 'C' && lane.on_gpu()) {
        chunk.for_cpu.push_back(i);
      } else {
        echoes[i].append(at, texts[i].size());
      }
      at += texts[i].size();
    }
  }

  std::vector<std::string> texts;
  std::vector<std::string> echoes{texts.size()};
  std::vector<int> attempts = std::vector<int>(texts.size());
  bool takes_turns = false;
  std::function<void(detail::Entries)> on_turn = {};
};

class BatchEngine : public BackendTest {
 protected:
  BatchEngine() {
    for (int i = 0; i < 60; ++i) texts_.emplace_back(1 + i * 7919 % 9000, 'D' + i % 20);
    texts_.emplace_back(100'000, 'A');  // Needs four times that, with its scratch memory.
    texts_.emplace_back("C");
  }

  // Returns how many entries went to the CPU.
  std::int64_t run(std::size_t budget, bool takes_turns = false) {
    const Context own{ctx().device().with_threads(4), {.allocator = allocator_}};
    Echo job{texts_};
    job.takes_turns = takes_turns;
    const BatchCounts counts = detail::run_batch("echo", own, job, std::ssize(texts_), budget);
    EXPECT_TRUE(job.echoes == texts_);
    EXPECT_EQ(counts.gpu + counts.cpu, std::ssize(texts_));
    return counts.cpu;
  }

  std::shared_ptr<WatchedAllocator> allocator_ = std::make_shared<WatchedAllocator>(GetParam());
  std::vector<std::string> texts_;
};
GBIO_TEST_ON_ALL_BACKENDS(BatchEngine);

TEST_P(BatchEngine, FinishesEachEntryOnceWithinAnyBudget) {
  for (const auto& [budget, on_cpu] :
       {std::pair{1, 62}, {50'000, 2}, {390'000, 2}, {420'000, 1}, {1 << 24, 1}}) {
    EXPECT_EQ(run(budget), on_gpu() ? on_cpu : 62) << budget;
    EXPECT_EQ(run(budget, true), on_gpu() ? on_cpu : 62) << budget;
    EXPECT_LE(allocator_->peak_device_bytes, static_cast<std::size_t>(budget));
    EXPECT_EQ(allocator_->all_bytes, 0U);
  }
}

TEST_P(BatchEngine, MakesDoWithWhatTheAllocatorGrants) {
  for (const auto& [room, on_cpu] : {std::pair{0U, 62}, {50'000U, 2}, {420'000U, 1}}) {
    allocator_->refuses = [room = room](const WatchedAllocator::Request& request) {
      return request.memory == Memory::device && request.device_bytes > room;
    };
    EXPECT_EQ(run(0), on_gpu() ? on_cpu : 62) << room;
  }
}

TEST_P(BatchEngine, PacksChunksInTurn) {
  Echo job{std::vector<std::string>(90, "ECHO")};
  job.takes_turns = true;
  std::vector<std::int64_t> packed, expected;
  job.on_turn = [&](detail::Entries entries) {
    // The next chunk would overtake this one now, if it could.
    std::this_thread::sleep_for(std::chrono::milliseconds(packed.empty() ? 20 : 0));
    packed.insert(packed.end(), entries.begin(), entries.end());
  };
  detail::run_batch("echo", Context{ctx().device().with_threads(4)}, job, 90);
  for (const int size_class : {2, 1, 0}) {
    for (int index = size_class; index < 90; index += 3) expected.push_back(index);
  }
  EXPECT_EQ(packed, expected);
}

TEST(InOrder, EmitsOnTheCallingThreadAndReadsOnlyALittleAhead) {
  std::atomic<int> read = 0;
  std::vector<int> emitted, batches_of_worker(3);
  detail::run_in_order(
      3, [&] { return read < 200 ? std::optional{read++} : std::nullopt; },
      [&](int worker, int batch) {
        ++batches_of_worker[worker];
        std::this_thread::sleep_for(std::chrono::microseconds(batch % 7 * 100));
        return batch;
      },
      [&, caller = std::this_thread::get_id()](int batch) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        EXPECT_LE(read, batch + 7);
        emitted.push_back(batch);
      });
  std::vector<int> expected(200);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(emitted, expected);
  EXPECT_THAT(batches_of_worker, testing::Each(testing::Gt(0)));
}

TEST(InOrder, AnExceptionInAnyStepEndsAnEndlessStream) {
  for (const std::string failing : {"read", "work", "emit"}) {
    int read = 0;
    const auto pass = [&](const char* step, int batch) {
      if (step == failing && batch == 9) throw Error(step);
      return batch;
    };
    const auto run = [&] {
      detail::run_in_order(
          3, [&] { return std::optional{pass("read", read++)}; },
          [&](int, int batch) { return pass("work", batch); },
          [&](int batch) { pass("emit", batch); });
    };
    EXPECT_EQ(message_of<Error>(run), failing);
  }
}

}  // namespace
}  // namespace gbio::test
