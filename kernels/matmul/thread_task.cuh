// A 4 x 4 square of a product, computed by one thread from shared memory with fused multiply-adds.
// Each sum runs over depth in ascending order, as on the CPU.
#pragma once

#include "kernels/matmul/result.cuh"

namespace gbio::detail::level3 {

template <class T>
class ThreadTask {
  static constexpr int kSide = 4;
  static constexpr int kPack = kIsComplex<T> ? 1 : sizeof(T) <= 4 ? 4 : 2;
  static constexpr int kSize = sizeof(T);
  static constexpr int kPackBytes = kPack * kSize;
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
      // A row past the end reads the last pack or line, and its sums are dropped.
      const int last = (extent - 1) & -group;
#pragma unroll
      for (int r = 0; r < kSide; ++r) {
        const int within_pack = is_packed() ? r % kPack : 0;
        offsets_[r] = min(position(r), last + within_pack) * layout.outer_step * kSize;
      }
    }

    GBIO_DEVICE bool along_depth() const { return layout_.along_depth; }
    GBIO_DEVICE bool is_aligned() const { return layout_.alignment >= kPackBytes; }
    GBIO_DEVICE bool is_packed() const { return is_aligned() && !along_depth(); }
    GBIO_DEVICE int position(int r) const {
      return first_ + r / kPack * next_pack_ + r % kPack * next_;
    }
    GBIO_DEVICE bool has(int r) const { return position(r) < extent_; }

    // Both set values[d][r], or values[r], to the element of row r that lies d depths after
    // `at`, and move past what they have read.
    template <bool kAlongDepth>
    GBIO_DEVICE void read_packs(const char*& at, W (&values)[kPack][kSide]) const {
      const int step = kAlongDepth ? kSize : layout_.depth_step * kSize;
#pragma unroll
      for (int i = 0; i < kSide; ++i) {
        const int d = kAlongDepth ? 0 : i * kPack / kSide;
        const int r = kAlongDepth ? i : i * kPack % kSide;
        const auto pack = load_pack<kPack>(reinterpret_cast<const T*>(at + d * step + offsets_[r]));
#pragma unroll
        for (int e = 0; e < kPack; ++e)
          (kAlongDepth ? values[e][r] : values[d][r + e]) = widen(pack[e]);
      }
      at += kPack * step;
    }

    GBIO_DEVICE void read_elements(const char*& at, W (&values)[kSide]) const {
#pragma unroll
      for (int r = 0; r < kSide; ++r) {
        const T element = *reinterpret_cast<const T*>(at + offsets_[r]);
        values[r] = conjugate_if(layout_.conjugate, widen(element));
      }
      at += layout_.depth_step * kSize;
    }

   private:
    SharedLayout layout_;
    int first_, next_, next_pack_, extent_;
    int offsets_[kSide];  // In bytes.
  };

  GBIO_DEVICE void accumulate(const Side& rows, const T* first_a, const Side& cols,
                              const T* first_b, int depths) {
    const auto* a = reinterpret_cast<const char*>(first_a);
    const auto* b = reinterpret_cast<const char*>(first_b);
    if (kPack > 1 && rows.is_aligned() && cols.is_aligned()) {
      with_directions(rows.along_depth(), cols.along_depth(), [&]<class A, class B>(A, B) {
#pragma unroll 1
        for (; depths >= kPack; depths -= kPack) {
          W from_a[kPack][kSide];
          W from_b[kPack][kSide];
          rows.template read_packs<A::value>(a, from_a);
          cols.template read_packs<B::value>(b, from_b);
#pragma unroll
          for (int d = 0; d < kPack; ++d) add_outer_product(from_a[d], from_b[d]);
        }
      });
    }
#pragma unroll 1
    for (; depths > 0; --depths) {
      W from_a[kSide];
      W from_b[kSide];
      rows.read_elements(a, from_a);
      cols.read_elements(b, from_b);
      add_outer_product(from_a, from_b);
    }
  }

  // A last pack may spill into the padding of its line, which is never stored.
  template <class Out>
  GBIO_DEVICE void finish(const Side& rows, const Side& cols, Out* c, const Stage& stage,
                          const Blend<Out>& blend) {
    if (kPack > 1 && cols.is_packed() && stage.alignment >= static_cast<int>(kPack * sizeof(Out))) {
      write<kPack>(rows, cols, c, stage.line_pitch, blend);
    } else {
      write<1>(rows, cols, c, stage.line_pitch, blend);
    }
  }

 private:
  GBIO_DEVICE void add_outer_product(const W (&a)[kSide], const W (&b)[kSide]) {
#pragma unroll
    for (int i = 0; i < kSide * kSide; ++i) {
      W& sum = sums_[i / kSide][i % kSide];
      sum = multiply_add(a[i / kSide], b[i % kSide], sum);
    }
  }

  template <int kCount, class Out>
  GBIO_DEVICE void write(const Side& rows, const Side& cols, Out* c, int pitch,
                         const Blend<Out>& blend) {
    update_share<kCount>(sums_, blend, [&](const auto& body) {
#pragma unroll
      for (int i = 0; i < kSide; ++i) {
        Out* line = c + rows.position(i) * pitch;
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
