// A warp's sums of up to 32 x 32 results, from slices in shared memory whose lines start anywhere.
//
// Lane 4g + t holds the results in columns g + 8i of rows 2t + 8j and 2t + 8j + 1. That is the
// layout of the tensor cores, turned so that adjacent lanes have adjacent results.
// Rows and columns past the end sum whatever they find, and depths past the end count as 0.
#pragma once

#include "kernels/common/permute.cuh"
#include "kernels/matmul/mma.cuh"
#include "kernels/matmul/result.cuh"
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

// Reads kBlocks blocks of 8 rows of 16-bit numbers, of which lane 4g + t takes depths t and t + 4
// of row g. Those along a line lie at constant distances, which saves half of the arithmetic.
template <int kBlocks, bool kAlongDepth>
class PairReader {
 public:
  GBIO_DEVICE explicit PairReader(const WarpSlice& slice)
      : step_(kAlongDepth ? 2 : slice.depth_step) {
    const int g = warp::lane() / 4, t = warp::lane() % 4;
#pragma unroll
    for (int i = 0; i < kLines; ++i)
      lines_[i] = kAlongDepth ? slice.address(g + 8 * i) + 2 * t
                              : slice.first + 2 * g + (t + 4 * i) * step_;
  }

  GBIO_DEVICE void advance(int depths) {
#pragma unroll
    for (int& line : lines_) line += depths * step_;
  }

  GBIO_DEVICE void read(unsigned selector, std::uint32_t (&to)[kBlocks]) const {
    const auto element = [&](int block, int second) {
      return *at_shared_address<std::uint16_t>(kAlongDepth ? lines_[block % kLines] + 8 * second
                                                           : lines_[second] + 16 * block);
    };
#pragma unroll
    for (int i = 0; i < kBlocks; ++i)
      to[i] = permute_with_signs(element(i, 0), element(i, 1), selector);
  }

 private:
  static constexpr int kLines = kAlongDepth ? kBlocks : 2;

  int lines_[kLines], step_;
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
    if constexpr (sizeof(T) == 2) {
      level3::with_directions(a.depth_step == 2, b.depth_step == 2, [&]<class A, class B>(A, B) {
        add_needed<A::value, B::value>(a, b, depths);
      });
    } else {
      add_needed<false, false>(a, b, depths);
    }
  }

 private:
  // Only 16-bit numbers have a loop for each direction of their lines.
  template <bool kAlongA, bool kAlongB>
  GBIO_DEVICE void add_needed(const WarpSlice& a, const WarpSlice& b, int depths) {
    if (a.outers > 16) {
      b.outers > 16 ? add<4, 4, kAlongA, kAlongB>(a, b, depths)
                    : add<4, 2, kAlongA, kAlongB>(a, b, depths);
    } else {
      b.outers > 16 ? add<2, 4, kAlongA, kAlongB>(a, b, depths)
                    : add<2, 2, kAlongA, kAlongB>(a, b, depths);
    }
  }

  // For so many blocks of 8 rows and of 8 columns.
  template <int kDown, int kAcross, bool kAlongA, bool kAlongB>
  GBIO_DEVICE void add(const WarpSlice& a, const WarpSlice& b, int depths) {
    if constexpr (sizeof(T) == 2) {
      add_pairs<kDown, kAcross, kAlongA, kAlongB>(a, b, depths);
    } else if constexpr (kOnTensorCores) {
      add_doubles<kDown, kAcross>(a, b, depths);
    } else {
      add_fused<2 * kDown, kAcross>(a, b, depths);
    }
  }

  template <int kDown, int kAcross, bool kAlongA, bool kAlongB>
  GBIO_DEVICE void add_pairs(const WarpSlice& a, const WarpSlice& b, int depths) {
    PairReader<kDown, kAlongA> of_a{a};
    PairReader<kAcross, kAlongB> of_b{b};
    const int last = (depths - 1) & -kDepthStep, left = depths - last - warp::lane() % 4;
    // The depths that do not fill a step are the only ones to mask, and come first.
    unsigned selector = left > 4 ? 0x5410 : left > 0 ? 0x3210 : 0x3232;
    of_a.advance(last);
    of_b.advance(last);
#pragma unroll 1
    for (int depth = last; depth >= 0; depth -= kDepthStep, selector = 0x5410) {
      std::uint32_t from_a[kDown], from_b[kAcross];
      of_a.read(selector, from_a);
      of_b.read(selector, from_b);
#pragma unroll
      for (int j = 0; j < kDown; ++j) {
#pragma unroll
        for (int i = 0; i < kAcross; i += 2) multiply(j, i, from_a[j], from_b[i], from_b[i + 1]);
      }
      of_a.advance(-kDepthStep);
      of_b.advance(-kDepthStep);
    }
  }

  template <int kDown, int kAcross>
  GBIO_DEVICE void add_doubles(const WarpSlice& a, const WarpSlice& b, int depths) {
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
  }

  using Fragment = std::conditional_t<sizeof(T) == 2, std::uint32_t,
                                      std::conditional_t<kIsComplex<T>, Complex<double>, double>>;

  // Lane 4g + t reads depth t of a step. `left` counts from t on.
  static GBIO_DEVICE Fragment read(const WarpSlice& slice, int& at, int left) {
    const int own = at;
    at += kDepthStep * slice.depth_step;
    const T value = conjugate_if(slice.conjugate, left > 0 ? *at_shared_address<T>(own) : T{});
    if constexpr (kIsComplex<T>) {
      return {value.re, value.im};
    } else {
      return value;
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
