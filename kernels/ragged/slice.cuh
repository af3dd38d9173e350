// Moving a part of one entry between global and shared memory, in aligned chunks of 16 bytes.
//
// Lines may start anywhere, so each lies at the same place in a chunk in both memories, and is
// loaded from the start of its first chunk. Those few bytes before it belong to the same
// allocation, and are never used. Nothing is read past the end of an entry.
#pragma once

#include <climits>

#include "kernels/common/warp.cuh"
#include "kernels/ragged/chunks.cuh"
#include "kernels/ragged/product.hpp"

namespace gbio::detail::ragged {

// A warp or a whole block, which works on one tile.
template <int kWarps>
struct Team {
  static constexpr bool kIsWarp = kWarps == 1;
  static constexpr int kThreads = kWarps * warp::kLanes;

  static GBIO_DEVICE int thread() { return static_cast<int>(threadIdx.x % kThreads); }
  static GBIO_DEVICE void sync() { kIsWarp ? warp::sync() : __syncthreads(); }
};

GBIO_DEVICE int phase_of(const void* address) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % kChunk);
}

GBIO_DEVICE void prefetch_to_l2([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// The shared memory that slices of `outers` rows of an input take.
template <class T>
class SlicePlanner {
  static constexpr int kSize = sizeof(T);
  static constexpr int kLine = level3::kCacheLineBytes;
  static constexpr int kOverrun = kSize == 2 ? 16 * kSize : 0;  // That is read past the last line.

 public:
  GBIO_DEVICE SlicePlanner(const Matrix& matrix, int outers, int k)
      : along_depth_(matrix.col_step == 1 && (matrix.row_step != 1 || k >= outers)),
        outers_(outers),
        phase_(static_cast<int>(reinterpret_cast<std::uintptr_t>(matrix.first) % kLine)) {
    const std::int64_t ld = (along_depth_ ? matrix.row_step : matrix.col_step) * kSize;
    skew_ = static_cast<int>(ld & (kChunk - 1));
    // Lines that are a multiple of 64 bytes apart would share their banks.
    const bool may_keep_ld = (along_depth_ || matrix.row_step == 1) && ld > 0 && ld % 64 != 0;
    kept_pitch_ = may_keep_ld && ld < INT_MAX ? static_cast<int>(ld) : INT_MAX;
  }

  // bytes(depth) is at most fixed_bytes() + depth * bytes_per_depth().
  GBIO_DEVICE int fixed_bytes() const {
    return 2 * kLine + kOverrun + (along_depth_ ? outers_ * 46 : 0);
  }
  GBIO_DEVICE int bytes_per_depth() const {
    return along_depth_ ? outers_ * kSize : max(pitch(outers_), outers_ * kSize);
  }
  GBIO_DEVICE int bytes(int depth) const {
    const int lines = along_depth_ ? outers_ : depth, length = along_depth_ ? depth : outers_;
    return ((lines - 1) * pitch(length) + length * kSize + kOverrun + 2 * (kLine - 1)) & -kLine;
  }

  GBIO_DEVICE SliceLayout layout(int offset, int depth) const {
    return along_depth_ ? SliceLayout{offset + phase_, pitch(depth), kSize}
                        : SliceLayout{offset + phase_, kSize, pitch(outers_)};
  }

 private:
  // Lines that are close keep their distance, and so move as one run. Otherwise no two share a
  // chunk, and an odd number of chunks spreads them over the banks.
  GBIO_DEVICE int pitch(int length) const {
    const int least = length * kSize + kChunk - static_cast<int>(alignof(T));
    return min(kept_pitch_, ((least - skew_ + kChunk - 1) >> 4 | 1) * kChunk + skew_);
  }

  bool along_depth_;
  int outers_, phase_, skew_, kept_pitch_;
};

// Some lines in both memories. All is in bytes.
struct Lines {
  std::uintptr_t global;
  std::int64_t ld;
  int shared, pitch, count, length;
};

// These two are for kThreads adjacent threads. No copy of 2 bytes is asynchronous, so those come
// last.
template <class T, int kThreads>
GBIO_DEVICE void start_run_load(const Lines& lines) {
  constexpr int kGrain = alignof(T), kNext = kThreads * kChunk;
  const int thread = static_cast<int>(threadIdx.x % kThreads);
  const int phase = lines.shared & (level3::kCacheLineBytes - 1);
  const int end = phase + (lines.count - 1) * lines.pitch + lines.length, whole = end & -kChunk;
  const std::uintptr_t global = lines.global - phase;
  const int shared = lines.shared - phase;
  int at = thread * kChunk;
  if (at + kChunk <= phase) at += kNext;
#pragma unroll 1
  for (; at + 3 * kNext < whole; at += 4 * kNext) {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      start_copy_at<kChunk>(shared + at + i * kNext, global + at + i * kNext);
  }
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    if (at + i * kNext < whole)
      start_copy_at<kChunk>(shared + at + i * kNext, global + at + i * kNext);
  }
  at = whole + thread * kGrain;
  if (at < end) start_copy_at<kGrain>(shared + at, global + at);
}

template <class T, int kThreads>
GBIO_DEVICE void start_line_loads(const Lines& lines) {
  // A thread's lines are so far apart that all start at the same place in a chunk.
  constexpr int kAcross = sizeof(T) == 2 ? 8 : sizeof(T) == 4 || kThreads > warp::kLanes ? 4 : 2;
  constexpr int kAlong = kThreads / kAcross;
  const int thread = static_cast<int>(threadIdx.x % kThreads), first_line = thread / kAlong;
  const int start = lines.shared + first_line * lines.pitch;
#pragma unroll 1
  for (int at = thread % kAlong * kChunk - (start & (kChunk - 1)); at + kChunk <= lines.length;
       at += kAlong * kChunk) {
    std::uintptr_t global = lines.global + first_line * lines.ld + at;
    int shared = start + at;
#pragma unroll 1
    for (int line = first_line; line < lines.count; line += 2 * kAcross) {
      start_copy_at<kChunk>(shared, global);
      if (line + kAcross < lines.count)
        start_copy_at<kChunk>(shared + kAcross * lines.pitch, global + kAcross * lines.ld);
      global += 2 * kAcross * lines.ld;
      shared += 2 * kAcross * lines.pitch;
    }
  }
  // What each line has after its last whole chunk.
  if (((lines.shared | lines.pitch | lines.length) & (kChunk - 1)) == 0) return;
#pragma unroll 1
  for (int line = thread; line < lines.count; line += kThreads) {
    const int end = lines.shared + line * lines.pitch + lines.length, left = end & (kChunk - 1);
    start_short_load<T>(end - left, lines.global + line * lines.ld + (lines.length - left), left);
  }
}

// The slice of one input of a tile. Half of a team takes that of a, and the other half that of b.
template <class T, class Team>
class Slice {
  static constexpr int kSize = sizeof(T);
  static constexpr int kThreads = Team::kThreads / 2;

 public:
  // The tile starts on a multiple of a chunk along both axes, and so does `depth`.
  GBIO_DEVICE Slice(const TiledJob& tiled, const Rectangle& tile, int memory, int depth,
                    int depths) {
    const bool is_a = Team::thread() < kThreads;
    const Matrix matrix = *(is_a ? &tiled.job.a : &tiled.job.b);
    const int outer = is_a ? tile.row : tile.col;
    const SliceLayout layout = (is_a ? &tiled.a : &tiled.b)->at(outer, depth);
    const int outers = is_a ? tile.rows : tile.cols;
    const bool along_depth = layout.depth_step == kSize;
    lines_ = {reinterpret_cast<std::uintptr_t>(matrix.at<T>(outer, depth)),
              (along_depth ? matrix.row_step : matrix.col_step) * kSize,
              memory + layout.offset,
              along_depth ? layout.outer_step : layout.depth_step,
              along_depth ? outers : depths,
              (along_depth ? depths : outers) * kSize};
    step_ = along_depth ? 1 : matrix.row_step;
  }

  GBIO_DEVICE void start_load() const {
    if (step_ != 1) return load_elements();
    is_run() ? start_run_load<T, kThreads>(lines_) : start_line_loads<T, kThreads>(lines_);
  }

 private:
  GBIO_DEVICE bool is_run() const { return lines_.pitch == lines_.ld || lines_.count == 1; }

  // Those of an interleaved matrix are not adjacent along either axis.
  GBIO_DEVICE void load_elements() const {
#pragma unroll 1
    for (int line = 0; line < lines_.count; ++line) {
#pragma unroll 1
      for (int at = static_cast<int>(threadIdx.x % kThreads) * kSize; at < lines_.length;
           at += kThreads * kSize) {
        level3::start_element_copy(
            at_shared_address<T>(lines_.shared + line * lines_.pitch + at),
            reinterpret_cast<const T*>(lines_.global + line * lines_.ld + at * step_));
      }
    }
  }

  Lines lines_;
  std::int64_t step_;  // Along a line, in elements.
};

// Stores `count` adjacent elements, which lie at the same place in a chunk in both memories. A
// sector that is written in parts is first read from memory, so the warps part where the sectors
// do.
template <class T, class Team>
GBIO_DEVICE void store_run(T* global, int shared, int count) {
  constexpr int kSize = sizeof(T), kPerChunk = kChunk / kSize;
  const int head = min(count, (-shared & (kChunk - 1)) / kSize);
  const int tail = head + ((count - head) & -kPerChunk);
  const int before = static_cast<int>(reinterpret_cast<std::uintptr_t>(global) % 128) / kSize;
#pragma unroll 1
  for (int i = Team::thread() * kPerChunk - before; i + kPerChunk <= tail;
       i += Team::kThreads * kPerChunk) {
    if (i >= head) copy_now<kChunk>(global + i, at_shared_address<T>(shared + i * kSize));
  }
  const int i = Team::thread() < head ? Team::thread() : Team::thread() - head + tail;
  if (i < count) global[i] = *at_shared_address<T>(shared + i * kSize);
}

}  // namespace gbio::detail::ragged
