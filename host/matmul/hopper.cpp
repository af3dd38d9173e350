#include "kernels/matmul/hopper.hpp"

#include <cuda.h>

#include "host/matmul/operands.hpp"
#include "host/matmul/staging.hpp"
#include "host/matmul/toolkit.hpp"
#include "host/runtime/cuda_launch.hpp"

namespace gbio::detail::level3 {
namespace {

std::optional<TensorMap> map_of(const Input& input, std::int64_t outer, const Product& product) {
  static const auto encode =
      driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  if (encode == nullptr) return std::nullopt;
  const std::int64_t k = whole_depth(product);
  const cuuint64_t length = input.along_depth ? k : outer;
  const cuuint64_t lines = input.along_depth ? outer : k;
  const cuuint64_t entries = input.stride == 0 ? 1 : product.batch_count;
  const cuuint64_t line_bytes = input.ld * 2;
  const cuuint64_t entry_bytes = input.stride == 0 ? lines * line_bytes : input.stride * 2;
  const std::array<cuuint64_t, 3> extents{length, lines, entries};
  const std::array<cuuint64_t, 2> steps{line_bytes, entry_bytes};
  const std::array<cuuint32_t, 3> box{Hopper::kSquare, Hopper::kSquare, 1};
  const std::array<cuuint32_t, 3> every_element{1, 1, 1};
  CUtensorMap map;
  const CUresult code = encode(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 3, input.first, extents.data(), steps.data(),
      box.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (code != CUDA_SUCCESS) return std::nullopt;
  return bit_cast<TensorMap>(map);
}

}  // namespace

bool plan_on_hopper(const ProductCall& call, int cols, Plan& plan) {
  const Product& product = call.product;
  const auto a = map_of(product.a, product.m, product);
  const auto b = map_of(product.b, product.n, product);
  if (!a || !b) return false;
  const int rows = HopperShape::of(cols).rows;
  launch_on_hopper(call, tile_product(call, rows, cols), *a, *b,
                   rows == cols && has_one_input(product), plan);
  return true;
}

}  // namespace gbio::detail::level3
