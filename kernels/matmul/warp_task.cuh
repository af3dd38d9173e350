// A square of kBlocks x kBlocks blocks of 8 x 8 of a product of 16-bit numbers or doubles, computed
// by one warp from shared memory on the tensor cores.
//
// Blocks are read whole, also where they reach past an operand, for which the planner leaves room.
// What lies past the last depth is replaced by 0, and the sums of other rows are dropped.
#pragma once

#include "kernels/matmul/mma.cuh"
#include "kernels/matmul/result.cuh"

namespace gbio::detail::level3 {

template <class T, int kBlocks>
class WarpTask {
  static constexpr int kBlock = 8;
  static constexpr int kSize = sizeof(T);
  static constexpr int kPairBytes = 2 * kSize;
  static constexpr bool kLoadsFragments = kHasFragmentLoads && kSize == 2;
  using Fragments = Fragment<T>[kBlocks];

 public:
  static constexpr int kThreads = warp::kLanes;

  // The rows, or columns, of task `index`.
  class Side {
   public:
    GBIO_DEVICE Side(const SharedLayout& layout, int index, int /*tasks*/, int extent)
        : layout_(layout), first_(index * kBlocks * kBlock), extent_(extent) {
      if (loads_fragments()) {
        const int block = warp::lane() / kBlock % kBlocks * kBlock;
        const int line = warp::lane() % kBlock;
        offsets_[0] = along_depth() ? offset<true>(block + line, 0) : offset<false>(block, line);
      } else if (along_depth()) {
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) {
          offsets_[i] = offset<true>(i * kBlock + warp::lane() / 4, warp::lane() % 4 * 2);
        }
      } else {
        offsets_[0] = offset<false>(warp::lane() / 4, warp::lane() % 4 * 2);
      }
    }

    GBIO_DEVICE bool along_depth() const { return layout_.along_depth; }
    GBIO_DEVICE int first() const { return first_; }
    GBIO_DEVICE int extent() const { return extent_; }

    // Reads kBlock depths from `at` on, as widely as the alignment allows, and moves past them.
    template <bool kAlongDepth>
    GBIO_DEVICE void read(const char*& at, Fragments& to) const {
      const int step = kAlongDepth ? kSize : layout_.line_pitch * kSize;
      if (loads_fragments()) {
        if constexpr (kLoadsFragments) load_fragments<kAlongDepth>(to, at + offsets_[0]);
      } else if (kAlongDepth && layout_.alignment >= kPairBytes) {
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) {
          to[i] = bit_cast<Fragment<T>>(load_pack<2>(element(at + offsets_[i])));
        }
      } else {
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) {
          const char* low = kAlongDepth ? at + offsets_[i] : at + offsets_[0] + i * kBlock * kSize;
          to[i] = fragment_of(*element(low), *element(low + step));
        }
      }
      at += kBlock * step;
    }

   private:
    static GBIO_DEVICE const T* element(const char* at) { return reinterpret_cast<const T*>(at); }

    GBIO_DEVICE bool loads_fragments() const {
      return kLoadsFragments && layout_.alignment == kChunkBytes;
    }

    // A line past the end is replaced by the last.
    template <bool kAlongDepth>
    GBIO_DEVICE int offset(int outer, int depth) const {
      const int line = kAlongDepth ? min(first_ + outer, extent_ - 1) : depth;
      return (line * layout_.line_pitch + (kAlongDepth ? depth : first_ + outer)) * kSize;
    }

    SharedLayout layout_;
    int first_, extent_;
    // In bytes: of this lane's first element of each block, or of the line that it names to
    // load_fragments. Blocks that follow each other along a line need only the first.
    int offsets_[kBlocks] = {};
  };

  GBIO_DEVICE void accumulate(const Side& rows, const T* first_a, const Side& cols,
                              const T* first_b, int depths) {
    const auto* a = reinterpret_cast<const char*>(first_a);
    const auto* b = reinterpret_cast<const char*>(first_b);
    with_directions(rows.along_depth(), cols.along_depth(), [&]<class A, class B>(A, B) {
#pragma unroll 1
      for (; depths > 0; depths -= kBlock) {
        Fragments from_a;
        Fragments from_b;
        rows.template read<A::value>(a, from_a);
        cols.template read<B::value>(b, from_b);
        if (depths < kBlock) {
          clear_from(depths, from_a);
          clear_from(depths, from_b);
        }
        multiply(from_a, from_b);
      }
    });
  }

  // A last pair may spill into the padding of its line, which is never stored.
  template <class Out>
  GBIO_DEVICE void finish(const Side& rows, const Side& cols, Out* c, const Stage& stage,
                          const Blend<Out>& blend) {
    if (stage.alignment >= static_cast<int>(2 * sizeof(Out))) {
      write<2>(rows, cols, c, stage.line_pitch, blend);
    } else {
      write<1>(rows, cols, c, stage.line_pitch, blend);
    }
  }

 private:
  static GBIO_DEVICE void clear_from(int depth, Fragments& fragments) {
#pragma unroll
    for (Fragment<T>& fragment : fragments) {
      fragment = keep_first(depth - warp::lane() % 4 * 2, fragment);
    }
  }

  GBIO_DEVICE void multiply(const Fragments& a, const Fragments& b) {
#pragma unroll
    for (int i = 0; i < kBlocks; i += 2) {
#pragma unroll
      for (int j = 0; j < kBlocks; ++j) {
        mma_16x8x8<T>(&sums_[i][2 * j], &sums_[i + 1][2 * j], a[i], a[i + 1], b[j]);
      }
    }
  }

  template <int kCount, class Out>
  GBIO_DEVICE void write(const Side& rows, const Side& cols, Out* c, int pitch,
                         const Blend<Out>& blend) {
    const int row = rows.first() + warp::lane() / 4;
    const int col = cols.first() + warp::lane() % 4 * 2;
    const int rows_left = rows.extent() - row;
    const int cols_left = cols.extent() - col;
    Out* corner = c + row * pitch + col;
    update_share<kCount>(sums_, blend, [&](const auto& body) {
#pragma unroll
      for (int j = 0; j < 2 * kBlocks; j += kCount) {
        const int offset = j / 2 * kBlock + j % 2;
        if (offset >= cols_left) break;
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) {
          if (i * kBlock < rows_left) body(corner + i * kBlock * pitch + offset, &sums_[i][j]);
        }
      }
    });
  }

  Wide<T> sums_[kBlocks][2 * kBlocks] = {};
};

}  // namespace gbio::detail::level3
