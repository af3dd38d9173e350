// A square of 16 x 16 of a product of complex doubles, computed by one warp from shared memory as
// four real products on the tensor cores.
//
// A row past the end reads the last one, and its sums are dropped.
#pragma once

#include "kernels/matmul/mma.cuh"
#include "kernels/matmul/result.cuh"

namespace gbio::detail::level3 {

class ComplexTask {
  using T = Complex<double>;
  static constexpr int kBlock = 8;
  static constexpr int kDepth = 4;

 public:
  static constexpr int kThreads = warp::kLanes;

  // The rows, or columns, of task `index`.
  class Side {
   public:
    GBIO_DEVICE Side(const SharedLayout& layout, int index, int /*tasks*/, int extent)
        : layout_(layout), first_(index * 2 * kBlock), extent_(extent) {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        offsets_[i] =
            min(first_ + i * kBlock + warp::lane() / kDepth, extent - 1) * layout.outer_step +
            warp::lane() % kDepth * layout.depth_step;
      }
    }

    GBIO_DEVICE int first() const { return first_; }
    GBIO_DEVICE int extent() const { return extent_; }

    // Reads this lane's element of both blocks, or 0 past `depths`, and moves on by kDepth.
    GBIO_DEVICE void read(const T*& at, int depths, T (&to)[2]) const {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const auto* parts = reinterpret_cast<const double*>(at + offsets_[i]);
        Pack<double, 2> pair{};
        if (warp::lane() % kDepth < depths) {
          pair = layout_.alignment == kChunkBytes ? load_pack<2>(parts)
                                                  : Pack<double, 2>{{parts[0], parts[1]}};
        }
        to[i] = conjugate_if(layout_.conjugate, T{pair[0], pair[1]});
      }
      at += kDepth * layout_.depth_step;
    }

   private:
    SharedLayout layout_;
    int first_, extent_;
    int offsets_[2];
  };

  GBIO_DEVICE void accumulate(const Side& rows, const T* a, const Side& cols, const T* b,
                              int depths) {
#pragma unroll 1
    for (; depths > 0; depths -= kDepth) {
      T from_a[2], from_b[2];
      rows.read(a, depths, from_a);
      cols.read(b, depths, from_b);
      const auto add = [&](double(&sums)[2][4], double upper, double lower, double left,
                           double right) {
        mma_16x8x4(&sums[0][0], &sums[1][0], upper, lower, left);
        mma_16x8x4(&sums[0][2], &sums[1][2], upper, lower, right);
      };
      add(re_, from_a[0].im, from_a[1].im, -from_b[0].im, -from_b[1].im);
      add(im_, from_a[0].im, from_a[1].im, from_b[0].re, from_b[1].re);
      add(re_, from_a[0].re, from_a[1].re, from_b[0].re, from_b[1].re);
      add(im_, from_a[0].re, from_a[1].re, from_b[0].im, from_b[1].im);
    }
  }

  GBIO_DEVICE void finish(const Side& rows, const Side& cols, T* c, const Stage& stage,
                          const Blend<T>& blend) {
    T sums[2][4];
#pragma unroll
    for (int at = 0; at < 8; ++at)
      sums[at / 4][at % 4] = {re_[at / 4][at % 4], im_[at / 4][at % 4]};
    update_share<1>(sums, blend, [&](const auto& body) {
#pragma unroll
      for (int at = 0; at < 8; ++at) {
        const int row = rows.first() + at / 4 * kBlock + warp::lane() / 4;
        const int col = cols.first() + at % 4 / 2 * kBlock + warp::lane() % 4 * 2 + at % 2;
        if (row < rows.extent() && col < cols.extent())
          body(c + row * stage.line_pitch + col, &sums[at / 4][at % 4]);
      }
    });
  }

 private:
  double re_[2][4] = {}, im_[2][4] = {};
};

}  // namespace gbio::detail::level3
