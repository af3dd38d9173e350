// The rule of `auto`, on described machines.
#include "host/choice/chooser.hpp"

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using detail::DeviceChooser;
using detail::JobCost;
using testing::ElementsAre;
using testing::IsEmpty;

// Each GPU is "good", "old" or "held".
class Machine final : public detail::Gpus {
 public:
  explicit Machine(std::vector<std::string> gpus) : gpus_(std::move(gpus)) {}

  int device_count() override {
    if (gpus_.empty()) throw DeviceError("no driver");
    return static_cast<int>(gpus_.size());
  }
  void check_supported(int ordinal) override { refuse_if("old", ordinal); }
  void start(int ordinal, std::size_t least_free_bytes) override {
    starts.push_back(ordinal);
    refuse_if("held", ordinal);
    if (least_free_bytes > free_bytes) throw OutOfMemory("full", least_free_bytes);
  }

  std::vector<int> starts;
  std::size_t free_bytes = 500 << 20;

 private:
  void refuse_if(const std::string& state, int ordinal) const {
    if (gpus_.at(ordinal) == state) throw DeviceError(std::to_string(ordinal) + " is " + state);
  }

  std::vector<std::string> gpus_;
};

constexpr JobCost kLarge{.cpu_seconds = 100, .gpu_seconds = 0.1};

// One base in `spacing` differs from read to read.
JobCost cost_of_groups(int count, int reads, int length, const PoaOptions& options = {},
                       int spacing = 8) {
  std::mt19937 random{1};
  std::array<std::string, 2> bases;
  for (int at = 0; at < length; ++at) {
    const auto code = random();
    bases[0] += "ACGT"[code % 4];
    bases[1] += "ACGT"[(code + (at % spacing == 0 ? 1 : 0)) % 4];
  }
  PoaWindow group;
  for (int read = 0; read < reads; ++read) group.push_back({bases[read % 2]});
  return detail::poa_cost(std::vector<PoaWindow>(count, group), options);
}

TEST(Gpus, TheFirstThatPassesIsTaken) {
  Machine machine{{"good", "old", "held", "good"}};
  EXPECT_EQ(detail::first_supported_gpu(machine, 1), 2);
  EXPECT_THAT(machine.starts, IsEmpty());
  EXPECT_EQ(detail::start_usable_gpu(machine, 1), 3);
  EXPECT_EQ(detail::start_usable_gpu(machine, 4), 0);
  EXPECT_THAT(machine.starts, ElementsAre(2, 3, 0));
}

TEST(Gpus, MachineCodeServesLaterMinorVersionsAndPtxAllLaterGpus) {
  using detail::may_have_code;
  EXPECT_TRUE(may_have_code("75-real 80-real", 86));
  EXPECT_TRUE(may_have_code("90", 120));
  EXPECT_TRUE(may_have_code("75-virtual", 90));
  EXPECT_TRUE(may_have_code("100-real", 103));
  EXPECT_TRUE(may_have_code("native", 75));
  EXPECT_FALSE(may_have_code("75-real 80-real", 90));
  EXPECT_FALSE(may_have_code("89-real 90a-real", 86));
  EXPECT_FALSE(may_have_code("90-real", 100));
  EXPECT_FALSE(may_have_code("90", 89));
}

TEST(Auto, StartsNoGpuForAJobThatEndsSoonerOnTheCpu) {
  Machine machine{{"good"}};
  // Tiny, shorter than the start of CUDA, and one group, which cannot fill a GPU however deep.
  for (const JobCost& cost : {cost_of_groups(1, 12, 100), cost_of_groups(1, 200, 5),
                              cost_of_groups(10, 30, 500), cost_of_groups(1, 10'000, 500)}) {
    DeviceChooser chooser{0, &machine};
    EXPECT_TRUE(chooser.prepare(cost, 1));
    const detail::Chosen chosen = chooser.choose(cost, 1);
    EXPECT_EQ(chosen.device.backend(), Backend::cpu);
    EXPECT_EQ(chosen.no_gpu, "");
  }
  EXPECT_THAT(machine.starts, IsEmpty());
}

TEST(Auto, TakesTheCpuWithTheReasonForEachGpu) {
  Machine machine{{"old", "held", "good"}};
  machine.free_bytes = 170 << 20;
  DeviceChooser chooser{0, &machine};
  for (int batch = 0; batch < 2; ++batch) {
    const detail::Chosen chosen = chooser.choose(kLarge, 3);
    EXPECT_EQ(chosen.device.backend(), Backend::cpu);
    EXPECT_EQ(chosen.device.threads(), 3);
    EXPECT_EQ(chosen.no_gpu, "0 is old; 1 is held; full");
    EXPECT_TRUE(chosen.is_gpu_unusable);
  }
  EXPECT_FALSE(chooser.prepare(kLarge, 3));
  EXPECT_THAT(machine.starts, ElementsAre(1, 2));
}

TEST(Auto, AMachineWithoutAGpuIsNoCauseForAWarning) {
  Machine machine{{}};
  const detail::Chosen chosen = DeviceChooser{0, &machine}.choose(kLarge, 1);
  EXPECT_EQ(chosen.no_gpu, "no driver");
  EXPECT_FALSE(chosen.is_gpu_unusable);
}

TEST(Costs, CountOnlyTheWorkThatIsDone) {
  EXPECT_EQ(cost_of_groups(1, 0, 0).cpu_seconds, 0);
  EXPECT_EQ(cost_of_groups(1, 2, 500).cpu_seconds, 0);  // The backbone is the consensus.
  EXPECT_GT(cost_of_groups(1, 2, 500, {.plain = true}).cpu_seconds, 0);
  EXPECT_EQ(cost_of_groups(1, 900, 500, {.max_depth = 9}).cpu_seconds,
            cost_of_groups(1, 10, 500).cpu_seconds);
  const JobCost exact = cost_of_groups(1, 9, 9000);
  const JobCost banded = cost_of_groups(1, 9, 9000, {.banded = true});
  EXPECT_EQ(banded.cpu_seconds, exact.cpu_seconds);
  EXPECT_LT(banded.gpu_longest, exact.gpu_longest / 2);
}

TEST(Costs, AccurateReadsAreCheaperAndLongNoisyOnesFavourTheGpu) {
  EXPECT_LT(cost_of_groups(1, 30, 500, {}, 500).cpu_seconds,
            cost_of_groups(1, 30, 500).cpu_seconds / 5);
  const JobCost noisy = cost_of_groups(1, 10, 10'000);
  EXPECT_GT(noisy.cpu_longest, 2 * noisy.gpu_longest);
  EXPECT_LT(cost_of_groups(1, 10, 10'000, {}, 200).cpu_longest, noisy.cpu_longest / 20);
}

using AutoWithAGpu = BackendTest;
GBIO_TEST_ON_GPU(AutoWithAGpu);

TEST_P(AutoWithAGpu, TakesItForALargeJobAndThenForSmallerOnesToo) {
  Machine machine{{"good"}};
  DeviceChooser chooser{0, &machine};
  const JobCost large = cost_of_groups(2000, 30, 500);
  EXPECT_TRUE(chooser.prepare(large, 1));
  EXPECT_EQ(chooser.choose(large, 1).device.backend(), Backend::gpu);
  EXPECT_EQ(chooser.choose(cost_of_groups(30, 30, 500), 1).device.backend(), Backend::gpu);
  EXPECT_EQ(chooser.choose(cost_of_groups(1, 12, 100), 1).device.backend(), Backend::cpu);
  EXPECT_THAT(machine.starts, ElementsAre(0));
}

TEST_P(AutoWithAGpu, SmallPiecesMoveThereOnceTheyWouldHavePaidForTheStart) {
  DeviceChooser chooser;
  const JobCost piece{.cpu_seconds = 0.3 * DeviceChooser::kStartSeconds};
  std::vector<int> ordinals(5);
  for (int& ordinal : ordinals) ordinal = chooser.choose(piece, 1).device.ordinal();
  EXPECT_THAT(ordinals, ElementsAre(-1, -1, -1, 0, 0));
}

}  // namespace
}  // namespace gbio::test
