#include "host/rescore/differences.hpp"

#include <gtest/gtest.h>

#include "gbio/align.hpp"
#include "host/simulate/noise.hpp"

namespace gbio::test {
namespace {

TEST(Differences, TurnTheTargetIntoTheReadWithTheLeastEdits) {
  constexpr int kOrigin = 1000;
  simulate::Random random{6, 0};
  for (int round = 0; round < 500; ++round) {
    std::string target = simulate::random_bases(random, random.below(300));
    std::string read = simulate::add_noise(random, target, 0.1 * (round % 3)).bases;
    std::string& longer = round % 2 == 0 ? read : target;
    longer.insert(random.below(std::ssize(longer) + 1), random.below(100), 'N');
    const std::vector<TextRange> reads{{0, std::ssize(read)}}, targets{{0, std::ssize(target)}};
    const EditAlignments paths =
        edit_align(Context{Device::cpu(1)}, {read, reads}, {target, targets});
    std::vector<detail::rescore::Difference> differences;
    append_differences(read, target, paths.path(0).data(), kOrigin, differences);

    int edits = 0;
    for (const auto& difference : differences) {
      const std::int64_t growth = std::ssize(target) - targets[0].length;
      ASSERT_EQ(difference.target - kOrigin + growth, difference.read) << "round " << round;
      target.replace(difference.read, difference.target_length, read, difference.read,
                     difference.read_length);
      edits += std::max(difference.read_length, difference.target_length);
    }
    ASSERT_EQ(target, read) << "round " << round;
    ASSERT_EQ(edits, paths.distances[0]) << "round " << round;
  }
}

}  // namespace
}  // namespace gbio::test
