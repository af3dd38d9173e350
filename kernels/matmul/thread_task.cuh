// A 4 x 4 square of a product, computed by one thread from shared memory with fused multiply-adds.
// Each sum runs over depth in ascending order, as on the CPU.
#pragma once

#include "kernels/matmul/result.cuh"

namespace gbio::detail::level3 {

template <class T>
class ThreadTask {
  static constexpr int kSide = 4;
  static constexpr int kPack = sizeof(T) <= 4 ? 4 : kChunkBytes / sizeof(T);
  static constexpr int kPackBytes = kPack * sizeof(T);
  using W = Wide<T>;

 public:
  static constexpr int kThreads = 1;

  // The four rows, or columns, of task `index` of `tasks`. Neighbouring tasks take neighbouring
  // packs or lines, which spreads a warp's reads over the banks.
  class Side {
   public:
    GBIO_DEVICE Side(const SharedLayout& layout, int index, int tasks, int extent)
        : layout_(layout), extent_(extent) {
      const int group = is_packed() ? kPack : 1;
      first_ = index * group;
      next_ = is_packed() ? 1 : tasks;
      next_pack_ = tasks * kPack;
      // A row past the end reads the last one, and its sums are dropped.
      const int last = (extent - 1) & -group;
#pragma unroll
      for (int r = 0; r < kSide; ++r) offsets_[r] = min(position(r), last) * layout.outer_step;
    }

    GBIO_DEVICE bool is_aligned() const { return layout_.alignment >= kPackBytes; }
    GBIO_DEVICE bool is_packed() const { return is_aligned() && !layout_.along_depth; }
    GBIO_DEVICE int position(int r) const {
      return first_ + r / kPack * next_pack_ + r % kPack * next_;
    }
    GBIO_DEVICE bool has(int r) const { return position(r) < extent_; }

    // Sets values[d][r] to the element of row r that lies d depths after `at`, and moves past them.
    template <int kDepths>
    GBIO_DEVICE void read(const T*& at, W (&values)[kDepths][kSide]) const {
      const int step = layout_.depth_step;
      if (kDepths == kPack && is_aligned() && layout_.along_depth) {
#pragma unroll
        for (int r = 0; r < kSide; ++r) {
          const Pack<T, kPack> pack = read_pack(at + offsets_[r]);
#pragma unroll
          for (int d = 0; d < kDepths; ++d) values[d][r] = value_of(pack[d]);
        }
      } else if (is_packed()) {
#pragma unroll
        for (int i = 0; i < kDepths * kSide; i += kPack) {
          const int d = i / kSide;
          const Pack<T, kPack> pack = read_pack(at + offsets_[i % kSide] + d * step);
#pragma unroll
          for (int e = 0; e < kPack; ++e) values[d][i % kSide + e] = value_of(pack[e]);
        }
      } else {
#pragma unroll
        for (int i = 0; i < kDepths * kSide; ++i) {
          const int d = i / kSide;
          values[d][i % kSide] = value_of((at + d * step)[offsets_[i % kSide]]);
        }
      }
      at += kDepths * step;
    }

   private:
    static GBIO_DEVICE Pack<T, kPack> read_pack(const T* from) {
      const auto word = *reinterpret_cast<const Word<kPackBytes>*>(from);
      return bit_cast<Pack<T, kPack>>(word);
    }
    GBIO_DEVICE W value_of(T element) const {
      return conjugate_if(layout_.conjugate, widen(element));
    }

    SharedLayout layout_;
    int first_, next_, next_pack_, extent_;
    int offsets_[kSide];
  };

  GBIO_DEVICE void accumulate(const Side& rows, const T* a, const Side& cols, const T* b,
                              int depths) {
#pragma unroll 1
    for (; depths >= kPack; depths -= kPack) step<kPack>(rows, a, cols, b);
    if constexpr (kPack > 1) {
#pragma unroll 1
      for (; depths > 0; --depths) step<1>(rows, a, cols, b);
    }
  }

  // A last pack may spill into the padding of its line, which is never stored.
  GBIO_DEVICE void finish(const Side& rows, const Side& cols, T* c, const Stage& stage,
                          const Blend<T>& blend) {
    if (kPack > 1 && cols.is_packed() && stage.alignment >= kPackBytes) {
      write<kPack>(rows, cols, c, stage.line_pitch, blend);
    } else {
      write<1>(rows, cols, c, stage.line_pitch, blend);
    }
  }

 private:
  template <int kDepths>
  GBIO_DEVICE void step(const Side& rows, const T*& a, const Side& cols, const T*& b) {
    W from_a[kDepths][kSide];
    W from_b[kDepths][kSide];
    rows.read(a, from_a);
    cols.read(b, from_b);
#pragma unroll
    for (int d = 0; d < kDepths; ++d) {
#pragma unroll
      for (int i = 0; i < kSide * kSide; ++i) {
        W& sum = sums_[i / kSide][i % kSide];
        sum = multiply_add(from_a[d][i / kSide], from_b[d][i % kSide], sum);
      }
    }
  }

  template <int kCount>
  GBIO_DEVICE void write(const Side& rows, const Side& cols, T* c, int pitch,
                         const Blend<T>& blend) {
    update_share<kCount>(sums_, blend, [&](const auto& body) {
#pragma unroll
      for (int i = 0; i < kSide; ++i) {
        T* line = c + rows.position(i) * pitch;
#pragma unroll
        for (int j = 0; j < kSide; j += kCount) {
          if (rows.has(i) && cols.has(j)) body(line + cols.position(j), &sums_[i][j]);
        }
      }
    });
  }

  W sums_[kSide][kSide] = {};
};

}  // namespace gbio::detail::level3
