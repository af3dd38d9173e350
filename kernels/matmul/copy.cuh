// Moving operands between global and shared memory.
#pragma once

#include "kernels/common/async_copy.cuh"
#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {

// Starts to copy an element that has no more than the alignment of its type.
template <class T>
GBIO_DEVICE void start_element_copy(T* shared, const T* global) {
#pragma unroll
  for (int grain = 0; grain < static_cast<int>(sizeof(T)); grain += alignof(T)) {
    start_copy<alignof(T)>(reinterpret_cast<char*>(shared) + grain,
                           reinterpret_cast<const char*>(global) + grain);
  }
}

// A chunk that other blocks will read too stays in the multiprocessor's own cache. Without that,
// all blocks queue at one slice of the L2 cache.
GBIO_DEVICE void start_chunk_copy(void* shared, const void* global,
                                  [[maybe_unused]] bool is_reread) {
#if __CUDA_ARCH__ >= 800
  if (is_reread) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
                 "l"(global));
    return;
  }
#endif
  start_wide_copy(shared, global);
}

// Keeps the positions p of line l for which begin <= p - l < end.
struct Band {
  static constexpr int kFar = 1 << 24;
  int begin = -kFar;
  int end = kFar;

  GBIO_DEVICE bool is_all() const { return begin == -kFar && end == kFar; }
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
  GBIO_DEVICE void store() const {
    if (band_.is_all()) return move_chunks<false>();
    // By elements, so that a sector which the band cuts reaches the cache in one write.
    move_elements(shared(0), stage_.line_pitch, 1, [](T* global, T* shared) { *global = *shared; });
  }

  // Like start_load, but to any place: the first element goes to `first`, and steps may be
  // negative.
  GBIO_DEVICE void start_load_to(T* first, int line_step, int position_step) const {
    move_elements(first, line_step, position_step,
                  [](T* global, T* shared) { start_element_copy(shared, global); });
  }

 private:
  static constexpr int kSize = sizeof(T);
  static constexpr int kGrain = alignof(T);

  // A multiple of kChunkBytes into a run, in both memories.
  struct Chunk {
    char* global;
    char* shared;
    int line, number;
  };

  static GBIO_DEVICE int phase(const void* address) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % kChunkBytes);
  }

  template <bool kLoad, int kBytes>
  GBIO_DEVICE void move_bytes(const Chunk& chunk, int at) const {
    if constexpr (kLoad && kBytes == kChunkBytes) {
      start_chunk_copy(chunk.shared + at, chunk.global + at, stage_.is_reread);
    } else if constexpr (kLoad) {
      start_copy<kBytes>(chunk.shared + at, chunk.global + at);
    } else {
      copy_now<kBytes>(chunk.global + at, chunk.shared + at);
    }
  }

  // Adjacent threads take adjacent chunks. A chunk lies where it would in a dense box, plus a gap
  // for each run and each entry before it.
  template <class Body>
  GBIO_DEVICE void for_each_chunk(int entries, const Body& body) const {
    const Divisor& per_run = stage_.chunks_per_run;
    const int runs = stage_.runs_per_entry.value;
    const std::int64_t global_run_gap = matrix_.ld * kSize - per_run.value * kChunkBytes;
    const std::int64_t global_entry_gap = (matrix_.stride - runs * matrix_.ld) * kSize;
    const int shared_run_gap = stage_.line_pitch * kSize - per_run.value * kChunkBytes;
    const int shared_entry_gap = (stage_.entry_pitch - runs * stage_.line_pitch) * kSize;
    const int chunks = entries * runs * per_run.value;
#pragma unroll 1
    for (int chunk = threadIdx.x; chunk < chunks; chunk += blockDim.x) {
      const unsigned run = per_run.quotient(chunk);
      const unsigned entry = stage_.runs_per_entry.quotient(run);
      const unsigned dense = chunk * kChunkBytes;
      body(Chunk{
          reinterpret_cast<char*>(first_) + dense + run * global_run_gap + entry * global_entry_gap,
          reinterpret_cast<char*>(shared(0)) +
              static_cast<int>(dense + run * shared_run_gap + entry * shared_entry_gap),
          static_cast<int>(run - entry * runs), static_cast<int>(chunk - run * per_run.value)});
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
    if (entries == 1 && stage_.run != Stage::Run::line) return move_run<kLoad>(length * kSize);
    // chunks_per_run allows for the phase, so only aligned runs can fill it.
    if (band_.is_all() && lines == stage_.runs_per_entry.value &&
        length * kSize == stage_.chunks_per_run.value * kChunkBytes) {
      for_each_chunk(entries,
                     [&](const Chunk& chunk) { move_bytes<kLoad, kChunkBytes>(chunk, 0); });
    } else {
      for_each_chunk(entries, [&](const Chunk& chunk) {
        if (chunk.line < lines) move_ragged<kLoad>(chunk, length);
      });
    }
  }

  // A box that is one run: whole chunks, and the grains before and after them.
  template <bool kLoad>
  GBIO_DEVICE void move_run(int bytes) const {
    const Chunk run{reinterpret_cast<char*>(first_), reinterpret_cast<char*>(shared(0))};
    const int begin = min(bytes, -phase(first_) & (kChunkBytes - 1));
    const int end = begin + ((bytes - begin) & -kChunkBytes);
#pragma unroll 1
    for (int at = begin + threadIdx.x * kChunkBytes; at < end; at += blockDim.x * kChunkBytes) {
      move_bytes<kLoad, kChunkBytes>(run, at);
    }
    const int grain = threadIdx.x * kGrain;
    if (grain < begin) move_bytes<kLoad, kGrain>(run, grain);
    if (end + grain < bytes) move_bytes<kLoad, kGrain>(run, end + grain);
  }

  // A chunk that the run, or the band, fills in part moves in grains.
  template <bool kLoad>
  GBIO_DEVICE void move_ragged(const Chunk& chunk, int length) const {
    const int start = chunk.number * kChunkBytes;
    const int at = -phase(chunk.global);
    const int begin = max(0, chunk.line + band_.begin) * kSize - start - at;
    const int end = min(length, chunk.line + band_.end) * kSize - start - at;
    if (begin <= 0 && end >= kChunkBytes) return move_bytes<kLoad, kChunkBytes>(chunk, at);
#pragma unroll
    for (int grain = 0; grain < kChunkBytes; grain += kGrain) {
      if (grain >= begin && grain < end) move_bytes<kLoad, kGrain>(chunk, at + grain);
    }
  }

  // A thread takes one position of one entry, and walks down the lines beside its neighbours.
  template <class Move>
  GBIO_DEVICE void move_elements(T* first, int line_step, int position_step,
                                 const Move& move) const {
    const Divisor& per_line = stage_.elements_per_line;
#pragma unroll 1
    for (int index = threadIdx.x; index < entries_ * per_line.value; index += blockDim.x) {
      const int entry = per_line.quotient(index);
      const int position = index - entry * per_line.value;
      if (position >= length_) continue;
      T* global = first_ + entry * matrix_.stride + position;
      T* shared = first + entry * stage_.entry_pitch + position * position_step;
      // Of the band's diagonals, counted from its first.
      unsigned diagonal = position - band_.begin;
      const unsigned diagonals = band_.end - band_.begin;
#pragma unroll 4
      for (int line = 0; line < lines_; ++line, --diagonal) {
        if (diagonal < diagonals) move(global, shared);
        global += matrix_.ld;
        shared += line_step;
      }
    }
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

  // Unit `index` of a batch of m x n results. Entries count slowest, and the axis with fewer tiles
  // fastest, so that blocks that run together share their tiles of the larger input.
  GBIO_DEVICE Unit(const Split& split, std::int64_t index, std::int64_t batch_count, std::int64_t m,
                   std::int64_t n)
      : row(0), col(0) {
    if (split.row_tiles > 1 || split.col_tiles > 1) {
      const bool rows_are_fewer = split.row_tiles < split.col_tiles;
      const std::int64_t fewer = rows_are_fewer ? split.row_tiles : split.col_tiles;
      const std::int64_t more = rows_are_fewer ? split.col_tiles : split.row_tiles;
      const std::int64_t line = fewer == 1 ? index : index / fewer, fast = index - line * fewer;
      index = line < more ? 0 : line / more;
      const std::int64_t slow = line - index * more;
      row = (rows_are_fewer ? fast : slow) * split.rows;
      col = (rows_are_fewer ? slow : fast) * split.cols;
    }
    entry = index * split.entries;
    entries = up_to(split.entries, batch_count - entry);
    rows = up_to(split.rows, m - row);
    cols = up_to(split.cols, n - col);
  }

  static GBIO_DEVICE int up_to(int limit, std::int64_t left) {
    return left < limit ? static_cast<int>(left) : limit;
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
  int line_pitch, outer_step, depth_step;
  int alignment;
  bool along_depth, conjugate;

  GBIO_DEVICE SharedLayout(const Input& input, const Stage& stage)
      : line_pitch(stage.line_pitch),
        outer_step(input.along_depth ? stage.line_pitch : 1),
        depth_step(input.along_depth ? 1 : stage.line_pitch),
        alignment(stage.alignment),
        along_depth(input.along_depth),
        conjugate(input.conjugate) {}
};

}  // namespace gbio::detail::level3
