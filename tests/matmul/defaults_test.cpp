// The kernels that products and solves choose on GPUs that are only described.
#include <gmock/gmock.h>

#include "host/matmul/variants.hpp"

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

// In each case the expected kernel is the fastest on an H100.
TEST(Defaults, TakeTheKernelThatSuitsTheShape) {
  EXPECT_EQ(default_method<float>(8, 8, 8, 1), Method::unstaged);
  EXPECT_EQ(default_method<float>(13, 13, 13, 500'000), Method::thread_4x4);
  EXPECT_EQ(default_method<float>(29, 149, 137, 2673), Method::cublas);
  EXPECT_EQ(default_method<double>(4096, 4096, 4096, 1), Method::cublas);
  EXPECT_EQ(default_method<half>(61, 61, 61, 48'000, true), Method::warp_32x32);
  EXPECT_EQ(default_method<float>(1, 4, 429, 7598, true), Method::thin);
  EXPECT_EQ(default_method<std::complex<double>>(128, 128, 128, 500, true), Method::warp_16x16);
  EXPECT_EQ(default_method<double>(1024, 1024, 1024, 40, true), Method::pipelined);
  EXPECT_EQ(default_method<float>(1024, 1024, 1024, 80, true), Method::pipelined);
  EXPECT_EQ(default_method<half>(1024, 1024, 1024, 160, true), Method::hopper);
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
    EXPECT_EQ(solve.default_params(h100).find("leaf").has_value(), !reproducible);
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
