// The way of bases and weights from the host to the device.

#include "host/poa/gpu/packing.hpp"
#include "host/runtime/vector_dispatch.hpp"
#include "tests/poa/compare.hpp"
#include "tests/poa/random_windows.hpp"
#include "tests/unattended/watched_allocator.hpp"

namespace gbio::test {
namespace {

// Packs a sequence of this length, and then with each place spoilt in turn.
void expect_packing(std::size_t length) {
  std::string bases, qualities, expected, weighted;
  for (std::size_t at = 0; at < length; ++at) {
    const std::size_t code = at * at / 3 % 4;
    const std::size_t weight = (7 * at + length) % 64;
    bases += "ACTG"[code];
    qualities += static_cast<char>('!' + weight);
    expected += static_cast<char>(64 * code + weight);
    weighted += static_cast<char>(64 * code + 63);
  }
  std::string packed(length + 1, '#');
  EXPECT_TRUE(detail::poa::pack_bytes({bases, qualities}, packed.data()));
  EXPECT_EQ(packed, expected + '#');
  EXPECT_TRUE(detail::poa::pack_bytes({.bases = bases, .weight = 63}, packed.data()));
  EXPECT_EQ(packed, weighted + '#');
  EXPECT_FALSE(detail::poa::pack_bytes({.bases = bases, .weight = 256}, packed.data()));
  for (std::size_t at = 0; at < length; ++at) {
    std::string other = bases;
    other[at] = "NaU\xC1"[at % 4];
    EXPECT_FALSE(detail::poa::pack_bytes({other, qualities}, packed.data())) << at;
    other = qualities;
    other[at] = "a \xA1"[at % 3];
    EXPECT_FALSE(detail::poa::pack_bytes({bases, other}, packed.data())) << at;
  }
}

TEST(PoaPacking, TakesOnlyWhatFitsAByteWithEveryInstructionSet) {
  for (int set = 0; set <= static_cast<int>(detail::widest_vector_set()); ++set) {
    detail::vector_set_in_use() = static_cast<detail::VectorSet>(set);
    for (std::size_t length = 1; length < 140 && !HasFailure(); ++length) {
      SCOPED_TRACE(testing::Message() << "set " << set << ", length " << length);
      expect_packing(length);
    }
  }
}

class PoaUpload : public BackendTest {
 protected:
  // More windows than a GPU works on at once, all of which can be packed.
  static std::vector<PoaWindow> many_windows() {
    const PoaWindow window{{"GATTACA", "+++++++"}, {"GATCA", "55555"}, {"GATCA", "55555"}};
    return std::vector<PoaWindow>(is_emulated() ? 200 : 20000, window);
  }
};
GBIO_TEST_ON_GPU(PoaUpload);

// A large batch is planned from the first sequences of its windows, which mislead here.
TEST_P(PoaUpload, TakesWindowsThatAreLargerOrSmallerThanTheyBegin) {
  const std::string bases(100'000, 'A');
  const WindowSet set = noisy_group(1, 700, 3, 5);
  std::vector<PoaWindow> windows(5000, {{"ACGT"}});
  windows[7] = {{"A"}, {"C"}, {"A"}, set.windows[0][0], set.windows[0][1], set.windows[0][2]};
  windows[8] = PoaWindow(100'000, {""});
  windows[8][0] = {"ACGT"};
  windows[8][1] = {bases};  // A lone layer is not used.
  const std::vector<PoaResult> expected = poa_consensus(Context{Device::cpu(1)}, windows);
  const std::vector<PoaResult> results = poa_consensus(ctx(), windows, {}, 1 << 30);
  for (std::size_t index = 0; index < windows.size(); ++index) {
    ASSERT_EQ(results[index].route, PoaRoute::gpu) << index;
    ASSERT_TRUE(results[index].consensus == expected[index].consensus) << index;
  }
}

TEST_P(PoaUpload, PinsNoMemoryAfterTheFirstCall) {
  const auto allocator = std::make_shared<WatchedAllocator>(Backend::gpu);
  const Context own{ctx().device().with_threads(4), {.allocator = allocator}};
  const std::vector<PoaWindow> windows = many_windows();
  poa_consensus(own, windows);
  allocator->refuses = [](const auto& request) { return request.memory == Memory::pinned; };
  for (const PoaResult& result : poa_consensus(own, windows)) ASSERT_EQ(result.consensus, "GATCA");
  EXPECT_EQ(allocator->refusals, 0);
}

TEST_P(PoaUpload, NamesAWrongQualityInAPackedBatch) {
  std::vector<PoaWindow> windows = many_windows();
  windows[3].push_back({"GATCA", "55 55"});
  for (const int max_depth : {0, 2}) {
    EXPECT_THAT(message_of([&] { poa_consensus(ctx(), windows, {.max_depth = max_depth}); }),
                testing::HasSubstr("window 3, sequence 3 has the quality byte 32 at position 2"));
  }
  windows[3].back().qualities = "5";
  EXPECT_THAT(message_of([&] { poa_consensus(ctx(), windows); }),
              testing::HasSubstr("window 3, sequence 3 has 5 bases but 1 qualities"));
}

}  // namespace
}  // namespace gbio::test
