// A build for compute capability 7.5 also runs on newer GPUs, for which the planner chooses kernels
// that it never would on 7.5. The emulator runs the code of that build.
#include <gmock/gmock.h>

#include <cmath>

#include "gbio/buffer.hpp"
#include "gbio/matmul.hpp"
#include "host/matmul/variants.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/emulator/emulator.hpp"

namespace gbio::test {
namespace {

class OlderCode : public BackendTest {};
GBIO_TEST_ON_GPU(OlderCode);

TEST_P(OlderCode, ThePipelinedKernelMultipliesDoublesWithoutTensorCores) {
  constexpr int kSide = 19;
  constexpr int kElements = kSide * kSide;
  std::vector<double> values(kElements);
  for (int i = 0; i < kElements; ++i) values[i] = i * i % 23;
  std::vector<double> expected(kElements);
  for (int i = 0; i < kElements; ++i) {
    for (int l = 0; l < kSide; ++l)
      expected[i] += values[i / kSide * kSide + l] * values[l * kSide + i % kSide];
  }
  const MatrixLayout layout = MatrixLayout::packed(kSide, kSide, Order::row_major);
  Buffer<double> a{ctx(), values};
  Buffer<double> c{ctx(), std::vector<double>(kElements, NAN)};
  const MatrixBatch<double> input{a, layout};
  Plan plan{ctx().info()};
  Matmul{input, input, MatrixBatch<double>{c, layout}}.plan(
      params_of(detail::level3::Method::pipelined), plan);
  // Not by way of the driver, which has the shared memory of 7.5.
  for (const Plan::Step& step : plan.steps()) emulator::run(std::get<Plan::Launch>(step));
  EXPECT_THAT(c.to_host(), testing::ElementsAreArray(expected));
}

}  // namespace
}  // namespace gbio::test
