// Choosing among the versions of a function that Highway has compiled for each instruction set.
//
// HWY_DYNAMIC_DISPATCH would do this, but through libhwy, whose release 1.0.3 calibrates a timer
// when it is loaded. That takes 6 ms, as long as the rest of a small job. So gbio uses Highway's
// headers alone.
#pragma once

#include <atomic>
#include <type_traits>

// Vectors must have a fixed size, to be kept in arrays. The other sets would only add build time,
// most of all under a sanitizer, where AVX2 stands for the wide ones.
#define GBIO_UNUSED_VECTOR_SETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_AVX3_DL)
#ifndef HWY_DISABLED_TARGETS
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define HWY_DISABLED_TARGETS (GBIO_UNUSED_VECTOR_SETS | HWY_SSE4 | HWY_AVX3)
#else
#define HWY_DISABLED_TARGETS GBIO_UNUSED_VECTOR_SETS
#endif
#endif

namespace gbio::detail {

// Beyond x86-64 there is only the baseline, which is NEON on aarch64.
enum class VectorSet { baseline, sse4, avx2, avx512 };

inline VectorSet widest_vector_set() {
#ifdef __x86_64__
#define GBIO_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  __builtin_cpu_init();
  if (!(GBIO_HAS("sse4.2") && GBIO_HAS("aes") && GBIO_HAS("pclmul"))) return VectorSet::baseline;
  if (!(GBIO_HAS("avx2") && GBIO_HAS("bmi2") && GBIO_HAS("fma"))) return VectorSet::sse4;
  const bool has_avx512 = GBIO_HAS("avx512vl") && GBIO_HAS("avx512dq") && GBIO_HAS("avx512bw");
  return has_avx512 ? VectorSet::avx512 : VectorSet::avx2;
#undef GBIO_HAS
#else
  return VectorSet::baseline;
#endif
}

// Tests lower it, to run the narrower versions too.
inline std::atomic<VectorSet>& vector_set_in_use() {
  static std::atomic<VectorSet> set = widest_vector_set();
  return set;
}

// A version that was not compiled is null.
template <class Function>
Function version_in_use(Function baseline, std::type_identity_t<Function> sse4,
                        std::type_identity_t<Function> avx2,
                        std::type_identity_t<Function> avx512) {
  const VectorSet set = vector_set_in_use().load(std::memory_order_relaxed);
  if (set >= VectorSet::avx512 && avx512 != nullptr) return avx512;
  if (set >= VectorSet::avx2 && avx2 != nullptr) return avx2;
  return set >= VectorSet::sse4 && sse4 != nullptr ? sse4 : baseline;
}

}  // namespace gbio::detail

// In place of HWY_EXPORT and HWY_DYNAMIC_DISPATCH, as in GBIO_DISPATCH(fill_row)(row).
#define GBIO_DISPATCH(function)                                                             \
  ::gbio::detail::version_in_use(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_SSE4(function), \
                                 HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function))
