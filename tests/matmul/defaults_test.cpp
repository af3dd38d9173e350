// The kernels that products and solves choose on GPUs that are only described.
#include <gmock/gmock.h>

#include "host/matmul/variants.hpp"
#include "tests/matmul/matrices.hpp"

namespace gbio::test {
namespace {

using detail::level3::Method;
using testing::HasSubstr;

MatrixLayout packed(std::int64_t rows, std::int64_t cols, std::int64_t batch_count = 1) {
  return MatrixLayout::packed(rows, cols, Order::row_major, batch_count);
}

// Of a direct call, or of a single launch, which rules out cuBLAS.
template <class T>
Method default_method(std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t count,
                      bool is_one_launch = false) {
  const DeviceInfo h100{"H100", 90, 132, 2048, 227 << 10, 228 << 10, 50 << 20};
  const auto operand = [&](std::int64_t rows, std::int64_t cols, std::uintptr_t address) {
    return MatrixBatch<T>{reinterpret_cast<T*>(address), packed(rows, cols, count)};
  };
  const Matmul call{operand(m, k, 256), operand(k, n, 512), operand(m, n, 768)};
  const Params params = is_one_launch ? call.single_launch_params(h100).value_or(Params{})
                                      : call.default_params(h100);
  return static_cast<Method>(params.at("kernel"));
}

// In each case the expected kernel is the fastest on Hopper.
TEST(Defaults, TakeTheKernelThatSuitsTheShape) {
  EXPECT_EQ(default_method<float>(8, 8, 8, 1), Method::unstaged);
  EXPECT_EQ(default_method<float>(4, 4, 4, 5'000'000), Method::thread_4x4);
  EXPECT_EQ(default_method<float>(43, 41, 44, 50'000), Method::tensor);
  EXPECT_EQ(default_method<half>(96, 96, 96, 19'000), Method::cublas);
  EXPECT_EQ(default_method<half>(120, 948, 71'116, 1), Method::cublas);
  EXPECT_EQ(default_method<double>(4096, 4096, 4096, 1), Method::cublas);
  EXPECT_EQ(default_method<half>(61, 61, 61, 48'000, true), Method::warp_32x32);
  EXPECT_EQ(default_method<float>(1, 4, 429, 7598, true), Method::thin);
  EXPECT_EQ(default_method<std::complex<double>>(128, 128, 128, 500, true), Method::tensor);
  EXPECT_EQ(default_method<double>(1024, 1024, 1024, 40, true), Method::pipelined);
  EXPECT_EQ(default_method<half>(672, 120, 320, 184, true), Method::hopper_narrow);
  EXPECT_EQ(default_method<half>(1024, 1024, 1024, 160, true), Method::hopper);
}

TEST(Defaults, KeepSmallGramMatricesFromCublas) {
  const DeviceInfo h100{"H100", 90, 132, 2048, 227 << 10, 228 << 10, 50 << 20};
  for (const int n : {8, 16, 17, 32, 33, 40, 48, 56}) {
    const MatrixBatch<double> a{reinterpret_cast<double*>(256), packed(1'000'000, n)};
    const MatrixBatch<double> c{reinterpret_cast<double*>(512), packed(n, n)};
    EXPECT_EQ(Gemm(Op::transpose, Op::none, 1, a, a, 0, c).default_params(h100).at("kernel"), 9)
        << n;
    EXPECT_EQ(Syrk(Triangle::lower, Op::transpose, 1, a, 0, c).default_params(h100).at("kernel"), 9)
        << n;
  }
}

TEST(Defaults, KeepBfloat16FromCublasBeforeAmpere) {
  const MatrixBatch<bfloat16> square{reinterpret_cast<bfloat16*>(256), packed(4096, 4096)};
  const DeviceInfo t4{"T4", 75, 40, 1024, 64 << 10, 64 << 10, 4 << 20};
  EXPECT_THAT(Matmul(square, square, square).why_unusable(params_of(Method::cublas), t4),
              testing::Optional(HasSubstr("8.0 for bfloat16")));
}

TEST(Defaults, CutLongSumsAndLargeSystemsUnlessTheyAreReproducible) {
  const DeviceInfo h100{"H100", 90, 132, 2048, 227 << 10, 228 << 10, 50 << 20};
  const auto operand = [](std::int64_t rows, std::int64_t cols) {
    return MatrixBatch<double>{reinterpret_cast<double*>(256), packed(rows, cols)};
  };
  for (const bool reproducible : {false, true}) {
    const Syrk gram{Triangle::lower, Op::transpose, 1, operand(1'000'000, 8), 0,
                    operand(8, 8),   {reproducible}};
    EXPECT_EQ(gram.default_params(h100).find("pieces").value_or(0) > 100, !reproducible);
    const Trsm solve{Side::left, Triangle::lower,     Op::none,         Diagonal::stored,
                     1,          operand(8192, 8192), operand(8192, 1), {reproducible}};
    EXPECT_EQ(solve.default_params(h100).find("kernel") == 3, !reproducible);
    const Trsm wide{Side::left,          Triangle::lower,     Op::none,      Diagonal::stored, 1,
                    operand(4096, 4096), operand(4096, 4096), {reproducible}};
    EXPECT_EQ(wide.default_params(h100).find("leaf").has_value(), !reproducible);
  }
}

TEST(Defaults, OfAnUnknownGpuLeaveMiddleSizesToCublas) {
  const DeviceInfo unknown{"Later", 150, 200, 2048, 227 << 10, 228 << 10, 50 << 20};
  const auto method = [&](int side) {
    const MatrixBatch<float> matrix{reinterpret_cast<float*>(256), packed(side, side, 100'000)};
    return static_cast<Method>(Matmul{matrix, matrix, matrix}.default_params(unknown).at("kernel"));
  };
  EXPECT_EQ(method(8), Method::thread_4x4);
  EXPECT_EQ(method(33), Method::cublas);
}

// Nothing is launched, so the operands need not exist.
template <class T>
void expect_launches_that_fit(const DeviceInfo& device, Random& random) {
  const auto size = [&] { return draw(random, 0, 1 << draw(random, 1, 17)); };
  const std::int64_t m = size(), n = size(), k = size(), count = size() + 1;
  const auto operand = [&](std::int64_t rows, std::int64_t cols) {
    const MatrixLayout layout =
        draw_layout(random, rows, cols, count, Spacing{draw(random, 0, 2)}, false);
    return MatrixBatch<T>{reinterpret_cast<T*>(sizeof(T) * draw(random, 1, 1 << 20)), layout};
  };
  const auto check = [&](const detail::DescribedRoutine& routine) {
    SCOPED_TRACE(routine.classify().text());
    const Params single = routine.single_launch_params(device).value();
    std::vector<Params> all = routine.variants(device);
    all.insert(all.end(), {routine.default_params(device), single});
    for (const Params& params : all) {
      ASSERT_EQ(routine.why_unusable(params, device), std::nullopt);
      // A plan of thousands of blocks takes long to make, and holds nothing new.
      if (params.find("leaf") && m > 512) continue;
      Plan plan{device, nullptr, Plan::Target::graph};
      routine.plan(params, plan);
      for (const Plan::Step& step : plan.steps()) {
        const LaunchShape& shape = std::get<Plan::Launch>(step).shape;
        ASSERT_LE(shape.shared_bytes, device.shared_bytes_per_block);
        const bool may_be_empty = std::min(m, n) == 1 && &step != plan.steps().data();
        ASSERT_TRUE(may_be_empty || (shape.grid.x == 0) == (m == 0 || n == 0));
      }
      if (&params != &all.back()) continue;
      ASSERT_EQ(plan.steps().size(), 1);
      ASSERT_EQ(plan.scratch_bytes(), 0);
    }
  };
  check(Matmul{operand(m, k), operand(k, n), operand(m, n), {.reproducible = count % 4 == 0}});
  if constexpr (sizeof(T) > 2)
    check(Trsm{Side::left, Triangle::upper, Op::none, Diagonal::unit, 1, operand(m, m),
               operand(m, n)});
}

// A plan names its kernels, which a build without CUDA lacks.
class Plans : public BackendTest {};
GBIO_TEST_ON_GPU(Plans);

TEST_P(Plans, EveryVariantOfAnyShapeFitsAndOneIsASingleLaunch) {
  Random random{11};
  for (const auto& [capability, kib] : {std::pair{75, 64}, {86, 99}, {90, 227}}) {
    const DeviceInfo device{.compute_capability = capability,
                            .multiprocessors = 40,
                            .shared_bytes_per_block = std::size_t{1024} * kib};
    for (int round = 0; round < 100 && !HasFailure(); ++round) {
      expect_launches_that_fit<half>(device, random);
      expect_launches_that_fit<float>(device, random);
      expect_launches_that_fit<double>(device, random);
      expect_launches_that_fit<std::complex<double>>(device, random);
    }
  }
}

// Records from earlier releases are found by these keys, and hold these parameters.
TEST(Records, KeepTheirKeysAndParameters) {
  const DeviceInfo h100{"H100", 90, 132, 2048, 227 << 10, 228 << 10, 50 << 20};
  const MatrixBatch<double> matrix{reinterpret_cast<double*>(256), packed(32, 32, 100'000)};
  const Matmul product{matrix, matrix, matrix};
  EXPECT_EQ(product.classify().text(),
            "gemm version=1 type=double math=default ops=nn m=32 n=32 k=32 batch=131072 reads_c=no "
            "alignment=16 layout=packed");
  EXPECT_EQ(product.why_unusable({{"kernel", 1}, {"threads", 128}, {"kib", 36}}, h100),
            std::nullopt);
  const Trsm solve{Side::left, Triangle::lower, Op::none, Diagonal::stored, 1, matrix, matrix};
  EXPECT_EQ(solve.classify().text(),
            "trsm version=1 type=double ops=nn order=32 sides=32 batch=131072 alignment=16 "
            "layout=packed");
  EXPECT_EQ(solve.why_unusable({{"threads", 128}, {"kib", 36}}, h100), std::nullopt);
}

}  // namespace
}  // namespace gbio::test
