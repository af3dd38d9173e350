// Tells whether two arrays agree within a tolerance.
//
// Work split: a grid-stride loop over pieces of 16 bytes.
// Memory: whole, aligned pieces are compared by wide loads first, and decoded only if they differ.
// Invariants: equal bits always agree, and so do two NaNs. Every writer of the flag writes 1.
#include <cmath>
#include <cstring>

#include "kernels/common/device.cuh"
#include "kernels/tuner/compare.hpp"

namespace gbio::detail {
namespace {

constexpr int kPieceBytes = 16;

template <class T>
GBIO_DEVICE T load(const unsigned char* address) {
  return *reinterpret_cast<const T*>(address);
}

GBIO_DEVICE float float_from_bits(std::uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

GBIO_DEVICE float decode_half(std::uint32_t bits) {
  const std::uint32_t moved = (bits & 0x8000) << 16 | (bits & 0x7FFF) << 13;
  if ((bits & 0x7C00) == 0x7C00) return float_from_bits(moved | 0x7F800000);
  return float_from_bits(moved) * 0x1p112F;  // The difference of the exponent biases.
}

GBIO_DEVICE double decode(const unsigned char* address, NumberFormat format) {
  if (format == NumberFormat::float64) return load<double>(address);
  if (format == NumberFormat::float32) return load<float>(address);
  if (format == NumberFormat::bytes) return *address;
  const std::uint32_t bits = load<std::uint16_t>(address);
  return format == NumberFormat::half ? decode_half(bits) : float_from_bits(bits << 16);
}

GBIO_DEVICE int bytes_of(NumberFormat format) {
  if (format == NumberFormat::float64) return 8;
  if (format == NumberFormat::float32) return 4;
  return format == NumberFormat::bytes ? 1 : 2;
}

GBIO_DEVICE bool element_agrees(const CompareArgs& args, std::int64_t at) {
  const double actual = decode(args.actual + at, args.format);
  const double expected = decode(args.expected + at, args.format);
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
  return args.format != NumberFormat::bytes && std::isfinite(expected) &&
         std::fabs(actual - expected) <=
             args.tolerance.absolute + args.tolerance.relative * std::fabs(expected);
}

GBIO_DEVICE bool piece_is_identical(const CompareArgs& args, std::int64_t at) {
  const auto address_bits = reinterpret_cast<std::uintptr_t>(args.actual) |
                            reinterpret_cast<std::uintptr_t>(args.expected);
  if (address_bits % kPieceBytes != 0 || at + kPieceBytes > args.bytes) return false;
  const uint4 a = load<uint4>(args.actual + at);
  const uint4 b = load<uint4>(args.expected + at);
  return ((a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w)) == 0;
}

__global__ void compare(CompareArgs args) {
  const std::int64_t thread = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x * kPieceBytes;
  for (std::int64_t piece = thread * kPieceBytes; piece < args.bytes; piece += step) {
    if (piece_is_identical(args, piece)) continue;
    const std::int64_t end = min(piece + kPieceBytes, args.bytes);
    for (std::int64_t at = piece; at < end; at += bytes_of(args.format)) {
      if (element_agrees(args, at)) continue;
      *args.differs = 1;
      return;
    }
  }
}

}  // namespace

Kernel<CompareArgs> compare_kernel() { return kernel_handle<compare>(); }

}  // namespace gbio::detail
