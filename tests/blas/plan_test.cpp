// The plans of the level 1 and 2 routines, on a GPU that is only described.
#include <gtest/gtest.h>

#include "gbio/blas.hpp"

namespace gbio::test {
namespace {

using Grids = std::vector<std::int64_t>;

const DeviceInfo kDescribedGpu{.name = "described", .multiprocessors = 100};

// The grids of a plan's launches, in blocks.
Grids blocks_of(const Routine& routine) {
  routine.validate();
  Plan plan{kDescribedGpu};
  routine.plan(routine.default_params(kDescribedGpu), plan);
  Grids blocks;
  for (const Plan::Step& step : plan.steps()) {
    const Extent grid = std::get<Plan::Launch>(step).shape.grid;
    EXPECT_TRUE(grid.x <= INT32_MAX && grid.y <= 65535);
    blocks.push_back(std::int64_t{grid.x} * grid.y);
  }
  return blocks;
}

TEST(BlasPlan, HasTheSameLaunchesAtEverySize) {
  alignas(16) float never_touched[8];
  for (const std::int64_t n : {0L, 1L, 1L << 20, 1L << 45}) {
    const VectorBatch x{never_touched, VectorLayout::packed(n)};
    const Grids scaling = blocks_of(Scal(2, x));
    const Grids summing = blocks_of(Asum(x, {never_touched + 4, 1}));
    ASSERT_EQ(scaling.size(), 1U);
    ASSERT_EQ(summing.size(), 2U);
    EXPECT_EQ(scaling[0] == 0, n == 0);
    EXPECT_EQ(summing[1] == 0, n <= 1);
  }
}

TEST(BlasPlan, RefusesParametersOutOfRange) {
  float never_touched[2];
  const Asum sparse(VectorBatch{never_touched, {1000, 1000}}, {never_touched + 1, 1});
  const auto why = [&](const Params& params) {
    return sparse.why_unusable(params, kDescribedGpu).value_or("");
  };
  EXPECT_EQ(why({{"threads", 64}, {"lanes", 64}, {"tile_kib", 0}}), "");
  EXPECT_EQ(why({{"threads", 64}, {"tile_kib", 0}}), "lanes is missing");
  EXPECT_EQ(why({{"threads", 64}, {"lanes", 128}, {"tile_kib", 0}}),
            "lanes is 128, but must be a power of two from 1 to 64");
  EXPECT_EQ(why({{"threads", 64}, {"lanes", 1}, {"tile_kib", 8}}),
            "the operands would not fill a tile of 8 KiB");
}

}  // namespace
}  // namespace gbio::test
