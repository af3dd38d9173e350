// A warp's sums of up to 32 x 32 results, from slices in shared memory whose lines start anywhere.
//
// Lane 4g + t holds the results in columns g + 8i of rows 2t + 8j and 2t + 8j + 1. That is the
// layout of the tensor cores, turned so that adjacent lanes have adjacent results.
// Rows and columns past the end repeat the last, and depths past the end count as 0.
#pragma once

#include "kernels/matmul/mma.cuh"
#include "kernels/ragged/product.hpp"

namespace gbio::detail::ragged {

// These GPUs multiply doubles on their tensor cores as fast as floats without them, and in a
// fraction of the instructions. So floats are widened, which loses nothing.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr bool kWidensFloats = true;
#else
constexpr bool kWidensFloats = false;
#endif

// The rows of an input that one warp needs. `first` is an address in shared memory.
struct WarpSlice {
  int first, outer_step, depth_step, outers;
  bool conjugate;

  GBIO_DEVICE int address(int outer) const { return first + min(outer, outers - 1) * outer_step; }
};

template <class T>
class WarpSums {
  static constexpr bool kWidens = std::is_same_v<Real<T>, float> && kWidensFloats;
  static constexpr bool kOnTensorCores = sizeof(Real<T>) != 4 || kWidens;
  using Sum = std::conditional_t<kWidens, double, Real<Wide<T>>>;

 public:
  // Slices have room for a multiple of this many depths, which fill whole chunks.
  static constexpr int kDepthStep = sizeof(T) == 2 ? 8 : 4;

  static GBIO_DEVICE int row(int r) { return r / 2 * 8 + warp::lane() % 4 * 2 + r % 2; }
  static GBIO_DEVICE int col(int i) { return i * 8 + warp::lane() / 4; }

  // That of row(r) and col(i).
  GBIO_DEVICE Wide<T> at(int r, int i) const {
    if constexpr (kIsComplex<T>) {
      return {static_cast<Real<T>>(sums_[0][i][r]), static_cast<Real<T>>(sums_[1][i][r])};
    } else {
      return static_cast<Wide<T>>(sums_[0][i][r]);
    }
  }

  GBIO_DEVICE void accumulate(const WarpSlice& a, const WarpSlice& b, int depths) {
    if (a.outers > 16) {
      b.outers > 16 ? add<4, 4>(a, b, depths) : add<4, 2>(a, b, depths);
    } else {
      b.outers > 16 ? add<2, 4>(a, b, depths) : add<2, 2>(a, b, depths);
    }
  }

 private:
  // For so many blocks of 8 rows and of 8 columns.
  template <int kDown, int kAcross>
  GBIO_DEVICE void add(const WarpSlice& a, const WarpSlice& b, int depths) {
    if constexpr (kOnTensorCores) {
      const int own = warp::lane() % 4;
      int at_a[kDown], at_b[kAcross];
#pragma unroll
      for (int j = 0; j < kDown; ++j) at_a[j] = a.address(col(j)) + own * a.depth_step;
#pragma unroll
      for (int i = 0; i < kAcross; ++i) at_b[i] = b.address(col(i)) + own * b.depth_step;
#pragma unroll 1
      for (; depths > 0; depths -= kDepthStep) {
        Fragment from_a[kDown], from_b[kAcross];
#pragma unroll
        for (int j = 0; j < kDown; ++j) from_a[j] = read(a, at_a[j], depths - own);
#pragma unroll
        for (int i = 0; i < kAcross; ++i) from_b[i] = read(b, at_b[i], depths - own);
#pragma unroll
        for (int j = 0; j < kDown; ++j) {
#pragma unroll
          for (int i = 0; i < kAcross; i += 2) multiply(j, i, from_a[j], from_b[i], from_b[i + 1]);
        }
      }
    } else {
      add_fused<2 * kDown, kAcross>(a, b, depths);
    }
  }

  using Fragment = std::conditional_t<sizeof(T) == 2, std::uint32_t,
                                      std::conditional_t<kIsComplex<T>, Complex<double>, double>>;

  // Lane 4g + t reads depth t of a step, and of 16-bit numbers t + 4 too. `left` counts from t on.
  static GBIO_DEVICE Fragment read(const WarpSlice& slice, int& at, int left) {
    const int own = at;
    at += kDepthStep * slice.depth_step;
    if constexpr (sizeof(T) == 2) {
      return __byte_perm(*at_shared_address<std::uint16_t>(own),
                         *at_shared_address<std::uint16_t>(own + 4 * slice.depth_step),
                         left > 4   ? 0x5410
                         : left > 0 ? 0x3210
                                    : 0x3232);
    } else {
      const T value = conjugate_if(slice.conjugate, left > 0 ? *at_shared_address<T>(own) : T{});
      if constexpr (kIsComplex<T>) {
        return {value.re, value.im};
      } else {
        return value;
      }
    }
  }

  GBIO_DEVICE void multiply(int j, int i, Fragment a, Fragment left, Fragment right) {
    const auto upper = [&](int part) { return &sums_[part][i][2 * j]; };
    const auto lower = [&](int part) { return &sums_[part][i + 1][2 * j]; };
    if constexpr (sizeof(T) == 2) {
      level3::mma_16x8x8<T>(upper(0), lower(0), left, right, a);
    } else if constexpr (kIsComplex<T>) {
      level3::mma_16x8x4(upper(0), lower(0), left.re, right.re, a.re);
      level3::mma_16x8x4(upper(1), lower(1), left.re, right.re, a.im);
      level3::mma_16x8x4(upper(0), lower(0), left.im, right.im, -a.im);
      level3::mma_16x8x4(upper(1), lower(1), left.im, right.im, a.re);
    } else {
      level3::mma_16x8x4(upper(0), lower(0), left, right, a);
    }
  }

  template <int kRows, int kCols>
  GBIO_DEVICE void add_fused(const WarpSlice& a, const WarpSlice& b, int depths) {
#pragma unroll 1
    for (int depth = 0; depth < depths; ++depth) {
      const auto element = [depth](const WarpSlice& slice, int outer) {
        return conjugate_if(slice.conjugate,
                            *at_shared_address<T>(slice.address(outer) + depth * slice.depth_step));
      };
      T from_b[kCols];
#pragma unroll
      for (int i = 0; i < kCols; ++i) from_b[i] = element(b, col(i));
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const T from_a = element(a, row(r));
#pragma unroll
        for (int i = 0; i < kCols; ++i) {
          const T sum = multiply_add(from_a, from_b[i], at(r, i));
          if constexpr (kIsComplex<T>) {
            sums_[0][i][r] = sum.re;
            sums_[1][i][r] = sum.im;
          } else {
            sums_[0][i][r] = sum;
          }
        }
      }
    }
  }

  Sum sums_[kIsComplex<T> ? 2 : 1][4][8] = {};
};

}  // namespace gbio::detail::ragged
