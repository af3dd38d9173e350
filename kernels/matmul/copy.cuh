// Moving operands between global and shared memory.
#pragma once

#include "kernels/common/pack.cuh"
#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {

#ifdef __CUDACC__
GBIO_DEVICE unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}
#endif

template <int kBytes>
GBIO_DEVICE void copy_now(void* to, const void* from) {
  *static_cast<Word<kBytes>*>(to) = *static_cast<const Word<kBytes>*>(from);
}

// Starts a copy from global to shared memory, which bypasses the registers where the GPU can.
template <int kBytes>
GBIO_DEVICE void start_copy(void* to, const void* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
  } else if constexpr (kBytes >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(to)), "l"(from),
                 "n"(kBytes));
  } else {
    copy_now<kBytes>(to, from);
  }
#else
  copy_now<kBytes>(to, from);
#endif
}

// Makes one group of the copies that this thread has started since the last.
GBIO_DEVICE void close_copy_group() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// A barrier for the block, after which all but the latest kPending groups have arrived.
template <int kPending>
GBIO_DEVICE void await_copy_groups() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
  __syncthreads();
}

GBIO_DEVICE void await_copies() {
  close_copy_group();
  await_copy_groups<0>();
}

// Keeps the positions p of line l for which begin <= p - l < end.
struct Band {
  static constexpr int kFar = 1 << 24;
  int begin = -kFar;
  int end = kFar;

  GBIO_DEVICE bool is_all() const { return begin == -kFar && end == kFar; }
  GBIO_DEVICE bool has(int line, int position) const {
    return position - line >= begin && position - line < end;
  }
};

// A part of an operand, and its place in shared memory.
template <class T>
class Box {
 public:
  GBIO_DEVICE Box(const Lines& matrix, const Stage& stage, T* first, int entries, int lines,
                  int length, Band band = {})
      : matrix_(matrix),
        stage_(stage),
        first_(first),
        entries_(stage.entry_pitch == 0 ? 1 : entries),
        lines_(lines),
        length_(length),
        band_(band) {}

  // The first element of an entry in shared memory.
  GBIO_DEVICE T* shared(int entry) const {
    return reinterpret_cast<T*>(dynamic_shared<char>() + stage_.offset + phase(first_)) +
           entry * stage_.entry_pitch;
  }

  // These two are for the whole block. Neither touches an element outside the box or the band.
  GBIO_DEVICE void start_load() const { move_chunks<true>(); }
  GBIO_DEVICE void store() const { band_.is_all() ? move_chunks<false>() : store_band(); }

 private:
  static constexpr int kSize = sizeof(T);
  static constexpr int kGrain = alignof(T);

  // The addresses of a piece, and its number within its run.
  struct Piece {
    char* global;
    char* shared;
    int line, number;
  };

  static GBIO_DEVICE int phase(const void* address) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % kChunkBytes);
  }

  template <bool kLoad, int kBytes>
  static GBIO_DEVICE void move_bytes(const Piece& piece, int at) {
    if constexpr (kLoad) {
      start_copy<kBytes>(piece.shared + at, piece.global + at);
    } else {
      copy_now<kBytes>(piece.global + at, piece.shared + at);
    }
  }

  // Adjacent threads take adjacent pieces. A piece lies where it would in a dense box, plus a gap
  // for each run and each entry before it.
  template <int kBytes, class Body>
  GBIO_DEVICE void for_each_piece(int entries, const Divisor& per_run, const Body& body) const {
    const int runs = stage_.runs_per_entry.value;
    const std::int64_t global_run_gap = matrix_.ld * kSize - per_run.value * kBytes;
    const std::int64_t global_entry_gap = (matrix_.stride - runs * matrix_.ld) * kSize;
    const int shared_run_gap = stage_.line_pitch * kSize - per_run.value * kBytes;
    const int shared_entry_gap = (stage_.entry_pitch - runs * stage_.line_pitch) * kSize;
    const int pieces = entries * runs * per_run.value;
#pragma unroll 1
    for (int piece = threadIdx.x; piece < pieces; piece += blockDim.x) {
      const unsigned run = per_run.quotient(piece);
      const unsigned entry = stage_.runs_per_entry.quotient(run);
      const unsigned dense = piece * kBytes;
      body(Piece{
          reinterpret_cast<char*>(first_) + dense + run * global_run_gap + entry * global_entry_gap,
          reinterpret_cast<char*>(shared(0)) +
              static_cast<int>(dense + run * shared_run_gap + entry * shared_entry_gap),
          static_cast<int>(run - entry * runs), static_cast<int>(piece - run * per_run.value)});
    }
  }

  template <bool kLoad>
  GBIO_DEVICE void move_chunks() const {
    int entries = entries_;
    int lines = lines_;
    int length = length_;
    if (length == 0 || lines == 0) return;
    if (stage_.run != Stage::Run::line) {
      length += (lines - 1) * stage_.line_pitch;
      lines = 1;
    }
    if (stage_.run == Stage::Run::box) {
      length += (entries - 1) * stage_.entry_pitch;
      entries = 1;
    }
    // chunks_per_run allows for the phase, so only aligned runs can fill it.
    if (band_.is_all() && lines == stage_.runs_per_entry.value &&
        length * kSize == stage_.chunks_per_run.value * kChunkBytes) {
      for_each_piece<kChunkBytes>(entries, stage_.chunks_per_run, [](const Piece& piece) {
        move_bytes<kLoad, kChunkBytes>(piece, 0);
      });
    } else {
      for_each_piece<kChunkBytes>(entries, stage_.chunks_per_run, [&](const Piece& piece) {
        if (piece.line < lines) move_ragged<kLoad>(piece, length);
      });
    }
  }

  // A chunk that the run, or the band, fills in part moves in grains.
  template <bool kLoad>
  GBIO_DEVICE void move_ragged(const Piece& piece, int length) const {
    const int start = piece.number * kChunkBytes;
    const int at = -phase(piece.global);
    const int begin = max(0, piece.line + band_.begin) * kSize - start - at;
    const int end = min(length, piece.line + band_.end) * kSize - start - at;
    if (begin <= 0 && end >= kChunkBytes) return move_bytes<kLoad, kChunkBytes>(piece, at);
#pragma unroll
    for (int grain = 0; grain < kChunkBytes; grain += kGrain) {
      if (grain >= begin && grain < end) move_bytes<kLoad, kGrain>(piece, at + grain);
    }
  }

  // By elements, so that a sector which the band cuts reaches the cache in one write.
  GBIO_DEVICE void store_band() const {
    for_each_piece<kSize>(entries_, stage_.elements_per_line, [&](const Piece& piece) {
      if (piece.line >= lines_ || piece.number >= length_) return;
      if (!band_.has(piece.line, piece.number)) return;
      *reinterpret_cast<T*>(piece.global) = *reinterpret_cast<const T*>(piece.shared);
    });
  }

  const Lines& matrix_;
  const Stage& stage_;
  T* first_;
  int entries_, lines_, length_;
  Band band_;
};

// The number of this block's unit, in a grid of Split::shape.
GBIO_DEVICE std::int64_t unit_of_block() {
  return std::int64_t{blockIdx.y} * gridDim.x + blockIdx.x;
}

// The part of a batch that a block works on.
struct Unit {
  std::int64_t entry, row, col;
  int entries, rows, cols;

  // Unit `index` of a batch of m x n results. Columns count fastest, and entries slowest.
  GBIO_DEVICE Unit(const Split& split, std::int64_t index, std::int64_t batch_count, std::int64_t m,
                   std::int64_t n)
      : row(0), col(0) {
    if (split.col_tiles > 1) {
      col = index % split.col_tiles * split.cols;
      index /= split.col_tiles;
    }
    if (split.row_tiles > 1) {
      row = index % split.row_tiles * split.rows;
      index /= split.row_tiles;
    }
    entry = index * split.entries;
    entries = up_to(split.entries, batch_count - entry);
    rows = up_to(split.rows, m - row);
    cols = up_to(split.cols, n - col);
  }

  static GBIO_DEVICE int up_to(int limit, std::int64_t left) {
    return left < limit ? static_cast<int>(left) : limit;
  }

  // Whether `factor` is other than 0 for any of the entries. It is for the whole block.
  template <class W>
  GBIO_DEVICE bool any_nonzero(const Factor<W>& factor) const {
    if (factor.pointer == nullptr) return !is_zero(factor.value);
    bool found = false;
#pragma unroll 1
    for (int e = threadIdx.x; e < entries; e += blockDim.x) found |= !is_zero(factor[entry + e]);
    return __syncthreads_or(found) != 0;
  }

  // The box of `input` that starts at (outer, depth) in each of the entries.
  template <class T>
  GBIO_DEVICE Box<T> box(const Input& input, const Stage& stage, std::int64_t outer, int outers,
                         std::int64_t depth, int depths, Band band = {}) const {
    const int lines = input.along_depth ? outers : depths;
    const int length = input.along_depth ? depths : outers;
    return {input, stage, input.element<T>(entry, outer, depth), entries, lines, length, band};
  }
};

// How each entry of an Input lies in shared memory.
struct SharedLayout {
  int outer_step, depth_step;
  int alignment;
  bool along_depth, conjugate;

  GBIO_DEVICE SharedLayout(const Input& input, const Stage& stage)
      : outer_step(input.along_depth ? stage.line_pitch : 1),
        depth_step(input.along_depth ? 1 : stage.line_pitch),
        alignment(stage.alignment),
        along_depth(input.along_depth),
        conjugate(input.conjugate) {}
};

}  // namespace gbio::detail::level3
