#include "host/primitives/primitives.hpp"

#include <map>
#include <random>

#include "gbio/buffer.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/steps.hpp"

namespace gbio::test {
namespace {

class Primitives : public BackendTest {
 protected:
  // CUB has one kernel for a single tile, and others for more.
  static std::vector<std::int64_t> counts() { return {0, 1, 1000, is_emulated() ? 5000 : 300'007}; }

  template <class T>
  std::vector<T> draw(std::int64_t count, std::uint64_t mask) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(random_() & mask);
    return values;
  }

  template <class T>
  void expect_stable_sort(std::int64_t count, detail::BitRange bits, T bits_in_range) {
    const std::vector<T> keys = draw<T>(count, ~0ULL), values = draw<T>(count, ~0ULL);
    std::multimap<T, std::int64_t> order;  // Equal keys stay in the order of insertion.
    for (std::int64_t i = 0; i < count; ++i) order.emplace(keys[i] & bits_in_range, i);
    std::vector<T> expected_keys, expected_values;
    for (const auto& [key, i] : order) {
      expected_keys.push_back(keys[i]);
      expected_values.push_back(values[i]);
    }
    const Buffer<T> keys_in{ctx(), keys}, values_in{ctx(), values};
    Buffer<T> keys_out{ctx(), count}, values_out{ctx(), count};
    Steps{[&](Plan& plan) {
      detail::plan_sort_pairs<T, T>(plan, {keys_in.data(), values_in.data()},
                                    {keys_out.data(), values_out.data()}, count, bits);
    }}.run(ctx());
    EXPECT_EQ(keys_out.to_host(), expected_keys) << count;
    EXPECT_EQ(values_out.to_host(), expected_values) << count;
    EXPECT_EQ(keys_in.to_host(), keys) << count;
  }

 private:
  std::mt19937_64 random_{5};
};
GBIO_TEST_ON_GPU(Primitives);

TEST_P(Primitives, SumInPlaceBeyondThirtyTwoBits) {
  for (const std::int64_t count : counts()) {
    const auto values = draw<std::int64_t>(count, (1ULL << 40) - 1);
    std::vector<std::int64_t> expected(count);
    for (std::int64_t i = 1; i < count; ++i) expected[i] = expected[i - 1] + values[i - 1];
    Buffer<std::int64_t> sums{ctx(), values};
    Steps{[&](Plan& plan) {
      detail::plan_exclusive_sum(plan, sums.data(), sums.data(), count);
    }}.run(ctx());
    EXPECT_EQ(sums.to_host(), expected) << count;
  }
}

TEST_P(Primitives, SelectEveryFlagThatIsNotZero) {
  for (const std::int64_t count : counts()) {
    const auto flags = draw<std::uint8_t>(count, 0x81);
    std::vector<std::int64_t> expected;
    for (std::int64_t i = 0; i < count; ++i) {
      if (flags[i] > 0) expected.push_back(i);
    }
    const Buffer<std::uint8_t> on_device{ctx(), flags};
    Buffer<std::int64_t> indices{ctx(), std::vector<std::int64_t>(count)};
    Buffer<std::int64_t> selected{ctx(), std::vector<std::int64_t>{-1}};
    Steps{[&](Plan& plan) {
      detail::plan_select_flagged(plan, on_device.data(), count, indices.data(), selected.data());
    }}.run(ctx());
    EXPECT_EQ(selected.to_host().front(), std::ssize(expected));
    expected.resize(count);
    EXPECT_EQ(indices.to_host(), expected) << count;
  }
}

TEST_P(Primitives, SortStablyByTheGivenBits) {
  for (const std::int64_t count : counts()) {
    expect_stable_sort<std::uint32_t>(count, {3, 9}, 0x1F8);
    expect_stable_sort<std::uint64_t>(count, {0, 64}, ~0ULL);
  }
}

}  // namespace
}  // namespace gbio::test
