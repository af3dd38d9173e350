// CUDA's built-ins for a host compiler. Warp collectives ignore their mask: the whole warp must
// take part.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "tests/support/emulator/emulator.hpp"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __grid_constant__
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

inline const gbio::Extent& threadIdx = gbio::emulator::position.thread;
inline const gbio::Extent& blockIdx = gbio::emulator::position.block;
inline const gbio::Extent& blockDim = gbio::emulator::position.block_extent;
inline const gbio::Extent& gridDim = gbio::emulator::position.grid_extent;

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

template <class A, class B>
constexpr std::common_type_t<A, B> min(A a, B b) {
  return std::min<std::common_type_t<A, B>>(a, b);
}
template <class A, class B>
constexpr std::common_type_t<A, B> max(A a, B b) {
  return std::max<std::common_type_t<A, B>>(a, b);
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __popcll(std::uint64_t bits) { return std::popcount(bits); }
inline int __clz(int bits) { return std::countl_zero(static_cast<unsigned>(bits)); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

inline unsigned __brev(unsigned bits) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (bits >> bit & 1) << (31 - bit);
  return reversed;
}
inline float __fdividef(float a, float b) { return a / b; }
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }

namespace gbio::emulator {

// PTX's prmt in its default mode.
inline unsigned permute(unsigned low, unsigned high, unsigned selectors) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int place = 0; place < 4; ++place, selectors >>= 4) {
    const auto byte = static_cast<std::int8_t>(bytes >> 8 * (selectors & 7));
    result |= (((selectors & 8) != 0 ? byte >> 7 : byte) & 0xFFU) << 8 * place;
  }
  return result;
}

inline int sum_of(int a, int b) { return a + b; }
inline int greater_of(int a, int b) { return a > b ? a : b; }

// No object has its address taken, which would make this slow under AddressSanitizer.
template <int (*combine)(int, int)>
unsigned on_halves(unsigned a, unsigned b) {
  const int low = combine(static_cast<std::int16_t>(a), static_cast<std::int16_t>(b));
  const int high = combine(static_cast<std::int16_t>(a >> 16), static_cast<std::int16_t>(b >> 16));
  return (low & 0xFFFFU) | (high & 0xFFFFU) << 16;
}

}  // namespace gbio::emulator

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  return gbio::emulator::permute(low, high, selectors & 0x7777);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) << std::min(shift, 32U) >> 32);
}
inline unsigned __vadd2(unsigned a, unsigned b) {
  return gbio::emulator::on_halves<gbio::emulator::sum_of>(a, b);
}
inline unsigned __vmaxs2(unsigned a, unsigned b) {
  return gbio::emulator::on_halves<gbio::emulator::greater_of>(a, b);
}
inline unsigned __viaddmax_s16x2(unsigned a, unsigned b, unsigned c) {
  return __vmaxs2(__vadd2(a, b), c);
}
inline unsigned __vimax3_s16x2(unsigned a, unsigned b, unsigned c) {
  return __vmaxs2(__vmaxs2(a, b), c);
}
inline unsigned __vimax3_s16x2_relu(unsigned a, unsigned b, unsigned c) {
  return __vmaxs2(__vimax3_s16x2(a, b, c), 0);
}
inline int __viaddmax_s32(int a, int b, int c) {
  return std::max(static_cast<int>(static_cast<unsigned>(a) + b), c);
}

inline void __syncwarp(unsigned = 0) { gbio::emulator::exchange(0); }
inline void __syncthreads() { gbio::emulator::synchronize_block(false); }
inline int __syncthreads_count(int vote) { return gbio::emulator::synchronize_block(vote != 0); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) > 0 ? 1 : 0; }
inline void __threadfence() {}

namespace gbio::emulator {

inline int lane() {
  return static_cast<int>((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) %
                          32);
}

template <class T>
T shuffle(T value, int source) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(std::uint64_t));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  std::memcpy(&value, exchange(bits) + source, sizeof value);
  return value;
}

}  // namespace gbio::emulator

template <class T>
T __shfl_sync(unsigned, T value, int source, int width = 32) {
  return gbio::emulator::shuffle(value, (gbio::emulator::lane() & -width) | (source & (width - 1)));
}
template <class T>
T __shfl_up_sync(unsigned, T value, int distance, int width = 32) {
  const int lane = gbio::emulator::lane();
  return gbio::emulator::shuffle(value, lane % width >= distance ? lane - distance : lane);
}
template <class T>
T __shfl_down_sync(unsigned, T value, int distance, int width = 32) {
  const int lane = gbio::emulator::lane();
  return gbio::emulator::shuffle(value, lane % width + distance < width ? lane + distance : lane);
}
template <class T>
T __shfl_xor_sync(unsigned, T value, int lane_mask, int = 32) {
  return gbio::emulator::shuffle(value, gbio::emulator::lane() ^ lane_mask);
}

inline unsigned __ballot_sync(unsigned, int vote) {
  const std::uint64_t* votes = gbio::emulator::exchange(vote != 0 ? 1 : 0);
  unsigned mask = 0;
  for (int lane = 0; lane < 32; ++lane) mask |= static_cast<unsigned>(votes[lane] & 1) << lane;
  return mask;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0 ? 1 : 0; }
inline int __all_sync(unsigned mask, int vote) { return 1 - __any_sync(mask, vote == 0 ? 1 : 0); }

template <class T>
T atomicAdd(T* word, std::type_identity_t<T> amount) {
  return std::exchange(*word, *word + amount);
}
template <class T>
T atomicOr(T* word, std::type_identity_t<T> bits) {
  return std::exchange(*word, *word | bits);
}
template <class T>
T atomicMin(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, min(*word, value));
}
template <class T>
T atomicMax(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, max(*word, value));
}

namespace gbio::detail {

template <class Args>
Args argument_of(void (*)(Args));

// The emulator calls every kernel through one signature.
template <auto kernel>
Kernel<decltype(argument_of(kernel))> kernel_handle() {
  using Args = decltype(argument_of(kernel));
  return {reinterpret_cast<const void*>(
      +[](const void* args) { kernel(*static_cast<const Args*>(args)); })};
}

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(emulator::dynamic_shared_memory());
}

inline int shared_address(const void* pointer) {
  return static_cast<int>(static_cast<const char*>(pointer) - dynamic_shared<char>());
}
template <class T>
T* at_shared_address(int address) {
  return reinterpret_cast<T*>(dynamic_shared<char>() + address);
}

}  // namespace gbio::detail
