// A square of kBlocks x kBlocks blocks of 8 x 8 of a product of 16-bit numbers, computed by one
// warp from shared memory on the tensor cores.
#pragma once

#include "kernels/matmul/mma.cuh"
#include "kernels/matmul/result.cuh"

namespace gbio::detail::level3 {

template <class T, int kBlocks>
class WarpTask {
  static constexpr int kBlock = 8;
  static constexpr int kPairBytes = sizeof(Fragment);

 public:
  static constexpr int kThreads = warp::kLanes;

  // The rows, or columns, of task `index`. One past the end reads the last, and its sums are
  // dropped.
  class Side {
   public:
    GBIO_DEVICE Side(const SharedLayout& layout, int index, int /*tasks*/, int extent)
        : layout_(layout), first_(index * kBlocks * kBlock), extent_(extent) {}

    GBIO_DEVICE int first() const { return first_; }
    GBIO_DEVICE int extent() const { return extent_; }

    // Reads kBlock depths from `at` on, as widely as the alignment allows, and moves past them.
    GBIO_DEVICE void read(const T*& at, Fragment (&to)[kBlocks]) const {
      const int step = layout_.depth_step;
      if (kHasFragmentLoads && layout_.alignment == kChunkBytes) {
        load_fragments(to, at + line_offset(), layout_.along_depth);
      } else if (layout_.along_depth && layout_.alignment >= kPairBytes) {
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) to[i] = bit_cast<Fragment>(load_pack<2>(at + offset(i)));
      } else {
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) {
          to[i] = at[offset(i)].bits | Fragment{(at + step)[offset(i)].bits} << 16;
        }
      }
      at += kBlock * step;
    }

    // For the last step, in which what lies `depths` after `at` and beyond counts as 0.
    GBIO_DEVICE void read_rest(const T* at, int depths, Fragment (&to)[kBlocks]) const {
      const int left = depths - warp::lane() % 4 * 2;
#pragma unroll
      for (int i = 0; i < kBlocks; ++i) {
        const Fragment low = left > 0 ? at[offset(i)].bits : 0;
        const Fragment high = left > 1 ? (at + layout_.depth_step)[offset(i)].bits : 0;
        to[i] = low | high << 16;
      }
    }

   private:
    // Of this lane's first element of block i.
    GBIO_DEVICE int offset(int i) const {
      const int outer = min(first_ + i * kBlock + warp::lane() / 4, extent_ - 1);
      return outer * layout_.outer_step + warp::lane() % 4 * 2 * layout_.depth_step;
    }

    // Of the line that this lane names to load_fragments.
    GBIO_DEVICE int line_offset() const {
      const int block = first_ + warp::lane() / kBlock % kBlocks * kBlock;
      const int line = warp::lane() % kBlock;
      return layout_.along_depth ? min(block + line, extent_ - 1) * layout_.outer_step
                                 : min(block, (extent_ - 1) & -kBlock) + line * layout_.depth_step;
    }

    SharedLayout layout_;
    int first_, extent_;
  };

  GBIO_DEVICE void accumulate(const Side& rows, const T* a, const Side& cols, const T* b,
                              int depths) {
    Fragment from_a[kBlocks];
    Fragment from_b[kBlocks];
#pragma unroll 1
    for (; depths >= kBlock; depths -= kBlock) {
      rows.read(a, from_a);
      cols.read(b, from_b);
      multiply(from_a, from_b);
    }
    if (depths > 0) {
      rows.read_rest(a, depths, from_a);
      cols.read_rest(b, depths, from_b);
      multiply(from_a, from_b);
    }
  }

  // A last pair may spill into the padding of its line, which is never stored.
  GBIO_DEVICE void finish(const Side& rows, const Side& cols, T* c, const Stage& stage,
                          const Blend<T>& blend) {
    if (stage.alignment >= kPairBytes) {
      write<2>(rows, cols, c, stage.line_pitch, blend);
    } else {
      write<1>(rows, cols, c, stage.line_pitch, blend);
    }
  }

 private:
  GBIO_DEVICE void multiply(const Fragment (&a)[kBlocks], const Fragment (&b)[kBlocks]) {
#pragma unroll
    for (int i = 0; i < kBlocks; i += 2) {
#pragma unroll
      for (int j = 0; j < kBlocks; ++j) {
        mma_16x8x8<T>(&sums_[i][2 * j], &sums_[i + 1][2 * j], a[i], a[i + 1], b[j]);
      }
    }
  }

  template <int kCount>
  GBIO_DEVICE void write(const Side& rows, const Side& cols, T* c, int pitch,
                         const Blend<T>& blend) {
    const int row = rows.first() + warp::lane() / 4;
    const int col = cols.first() + warp::lane() % 4 * 2;
    const int rows_left = rows.extent() - row;
    const int cols_left = cols.extent() - col;
    update_share<kCount>(sums_, blend, [&](const auto& body) {
#pragma unroll
      for (int i = 0; i < kBlocks; ++i) {
        T* line = c + (row + i * kBlock) * pitch + col;
#pragma unroll
        for (int j = 0; j < 2 * kBlocks; j += kCount) {
          const int offset = j / 2 * kBlock + j % 2;
          if (i * kBlock < rows_left && offset < cols_left) body(line + offset, &sums_[i][j]);
        }
      }
    });
  }

  float sums_[kBlocks][2 * kBlocks] = {};
};

}  // namespace gbio::detail::level3
