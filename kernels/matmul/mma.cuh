// The tensor cores' warp-wide instructions.
//
// In all of them lane 4 * g + t holds elements (g, 2t) and (g, 2t + 1) of the 16 x 8 sums in
// `upper`, and those of row g + 8 in `lower`.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/matmul/copy.cuh"

namespace gbio::detail::level3 {

// Elements (g, 2t) and (g, 2t + 1) of an 8 x 8 block, by (outer, depth).
template <class T>
using Fragment = std::conditional_t<sizeof(T) == 2, std::uint32_t, Pack<T, 2>>;

template <class T>
GBIO_DEVICE Fragment<T> fragment_of(T first, T second) {
  if constexpr (sizeof(T) == 2) {
    return first.bits | std::uint32_t{second.bits} << 16;
  } else {
    return {{first, second}};
  }
}

// Sets all but the first `count` elements to 0.
GBIO_DEVICE std::uint32_t keep_first(int count, std::uint32_t fragment) {
  return fragment & (count > 1 ? ~0U : count > 0 ? 0xFFFFU : 0U);
}
GBIO_DEVICE Fragment<double> keep_first(int count, Fragment<double> fragment) {
  return {{count > 0 ? fragment[0] : 0, count > 1 ? fragment[1] : 0}};
}

// The lane gives a(g, t), a(g + 8, t) and b(g, t).
GBIO_DEVICE void mma_16x8x4(double* upper, double* lower, double a_upper, double a_lower,
                            double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
      " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
      : "d"(a_upper), "d"(a_lower), "d"(b));
#elif __CUDA_ARCH__ >= 800
  const auto mma_8x8x4 = [b](double* sums, double a) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[0]), "+d"(sums[1])
        : "d"(a), "d"(b));
  };
  mma_8x8x4(upper, a_upper);
  mma_8x8x4(lower, a_lower);
#else
  // The planner goes by the GPU, which may be newer than the architecture of this code.
#pragma unroll 1
  for (int t = 0; t < 4; ++t) {
    const double above = warp::from(a_upper, warp::lane() / 4 * 4 + t);
    const double below = warp::from(a_lower, warp::lane() / 4 * 4 + t);
    for (int j = 0; j < 2; ++j) {
      const double column = warp::from(b, 4 * (warp::lane() % 4 * 2 + j) + t);
      upper[j] = multiply_add(above, column, upper[j]);
      lower[j] = multiply_add(below, column, lower[j]);
    }
  }
#endif
}

// What mma_16x8x8 does on a GPU whose tensor cores lack the type.
template <class T>
GBIO_DEVICE void mma_by_shuffles(Wide<T>* upper, Wide<T>* lower, Fragment<T> a_upper,
                                 Fragment<T> a_lower, Fragment<T> b) {
  const auto pair_of = [](Fragment<T> fragment, int outer, int t) {
    const int lane = 4 * outer + t;
    if constexpr (sizeof(T) == 2) {
      return bit_cast<Pack<T, 2>>(warp::from(fragment, lane));
    } else {
      return fragment_of(warp::from(fragment[0], lane), warp::from(fragment[1], lane));
    }
  };
#pragma unroll 1
  for (int t = 0; t < 4; ++t) {
    const Pack<T, 2> above = pair_of(a_upper, warp::lane() / 4, t);
    const Pack<T, 2> below = pair_of(a_lower, warp::lane() / 4, t);
    for (int j = 0; j < 2; ++j) {
      const Pack<T, 2> column = pair_of(b, warp::lane() % 4 * 2 + j, t);
      for (int d = 0; d < 2; ++d) {
        upper[j] = multiply_add(widen(above[d]), widen(column[d]), upper[j]);
        lower[j] = multiply_add(widen(below[d]), widen(column[d]), lower[j]);
      }
    }
  }
}

#define GBIO_MMA_16X8X8(type)                                          \
  asm("mma.sync.aligned.m16n8k8.row.col.f32." type "." type            \
      ".f32"                                                           \
      " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"           \
      : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1]) \
      : "r"(a_upper), "r"(a_lower), "r"(b))

template <class T>
GBIO_DEVICE void mma_16x8x8(Wide<T>* upper, Wide<T>* lower, Fragment<T> a_upper,
                            Fragment<T> a_lower, Fragment<T> b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, half>) {
    GBIO_MMA_16X8X8("f16");
  } else if constexpr (__CUDA_ARCH__ < 800) {
    mma_by_shuffles<T>(upper, lower, a_upper, a_lower, b);
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    GBIO_MMA_16X8X8("bf16");
  } else {
    mma_16x8x4(upper, lower, a_upper[0], a_lower[0], b[0]);
    mma_16x8x4(upper, lower, a_upper[1], a_lower[1], b[1]);
  }
#else
  mma_by_shuffles<T>(upper, lower, a_upper, a_lower, b);
#endif
}

#undef GBIO_MMA_16X8X8

#ifdef __CUDA_ARCH__
constexpr bool kHasFragmentLoads = true;
#else
constexpr bool kHasFragmentLoads = false;
#endif

#define GBIO_LDMATRIX(form, operands, ...)                                           \
  asm volatile("ldmatrix.sync.aligned.m8n8" form ".shared.b16 " operands:__VA_ARGS__ \
               : "r"(shared_address(line))                                           \
               : "memory")

// Reads kCount blocks of 16-bit numbers, for which lane 8 * i + r gives the aligned address of line
// r of block i.
template <bool kAlongDepth, int kCount>
GBIO_DEVICE void load_fragments([[maybe_unused]] std::uint32_t (&to)[kCount],
                                [[maybe_unused]] const void* line) {
#ifdef __CUDA_ARCH__
  if constexpr (kCount == 2 && kAlongDepth) {
    GBIO_LDMATRIX(".x2", "{%0, %1}, [%2];", "=r"(to[0]), "=r"(to[1]));
  } else if constexpr (kCount == 2) {
    GBIO_LDMATRIX(".x2.trans", "{%0, %1}, [%2];", "=r"(to[0]), "=r"(to[1]));
  } else if constexpr (kAlongDepth) {
    GBIO_LDMATRIX(".x4", "{%0, %1, %2, %3}, [%4];", "=r"(to[0]), "=r"(to[1]), "=r"(to[2]),
                  "=r"(to[3]));
  } else {
    GBIO_LDMATRIX(".x4.trans", "{%0, %1, %2, %3}, [%4];", "=r"(to[0]), "=r"(to[1]), "=r"(to[2]),
                  "=r"(to[3]));
  }
#endif
}

#undef GBIO_LDMATRIX

}  // namespace gbio::detail::level3
