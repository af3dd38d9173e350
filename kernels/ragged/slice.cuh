// Moving a part of one entry between global and shared memory, in aligned chunks of 16 bytes.
//
// Lines may start anywhere, so each lies at the same place in a chunk in both memories, and is
// loaded from the start of its first chunk. Those few bytes before it belong to the same
// allocation, and are never used. Nothing is read past the end of an entry.
#pragma once

#include <climits>

#include "kernels/common/async_copy.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/ragged/product.hpp"

namespace gbio::detail::ragged {

constexpr int kChunk = kWidestAccess;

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

 public:
  GBIO_DEVICE SlicePlanner(const Matrix& matrix, int outers, int k)
      : along_depth_(matrix.col_step == 1 && (matrix.row_step != 1 || k >= outers)),
        outers_(outers),
        phase_(phase_of(matrix.first)) {
    const std::int64_t ld = (along_depth_ ? matrix.row_step : matrix.col_step) * kSize;
    skew_ = static_cast<int>(ld & (kChunk - 1));
    // Lines that are a multiple of 64 bytes apart would share their banks.
    const bool may_keep_ld = (along_depth_ || matrix.row_step == 1) && ld > 0 && ld % 64 != 0;
    kept_pitch_ = may_keep_ld && ld < INT_MAX ? static_cast<int>(ld) : INT_MAX;
  }

  // bytes(depth) is at most fixed_bytes() + depth * bytes_per_depth().
  GBIO_DEVICE int fixed_bytes() const { return 2 * kChunk + (along_depth_ ? outers_ * 46 : 0); }
  GBIO_DEVICE int bytes_per_depth() const {
    return along_depth_ ? outers_ * kSize : max(pitch(outers_), outers_ * kSize);
  }
  GBIO_DEVICE int bytes(int depth) const {
    const int lines = along_depth_ ? outers_ : depth, length = along_depth_ ? depth : outers_;
    return (phase_ + (lines - 1) * pitch(length) + length * kSize + kChunk - 1) & -kChunk;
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

// No copy of 2 bytes is asynchronous, so a last 16-bit number waits here while other copies start.
struct Straggler {
  int shared = -1;
  std::uint16_t value = 0;

  GBIO_DEVICE void start(int to, std::uintptr_t from) {
    finish();
    shared = to;
    value = *reinterpret_cast<const std::uint16_t*>(from);
  }
  GBIO_DEVICE void finish() const {
    if (shared >= 0) *at_shared_address<std::uint16_t>(shared) = value;
  }
};

template <int kBytes>
GBIO_DEVICE void start_copy_at(int shared, std::uintptr_t global) {
  start_copy<kBytes>(at_shared_address<char>(shared), reinterpret_cast<const char*>(global));
}

// Some lines in both memories. All is in bytes.
struct Lines {
  std::uintptr_t global;
  std::int64_t ld;
  int shared, pitch, count, length;
};

template <class T, class Team>
GBIO_DEVICE Straggler start_run_load(const Lines& lines) {
  constexpr int kGrain = alignof(T);
  const int phase = lines.shared & (kChunk - 1);
  const int end = phase + (lines.count - 1) * lines.pitch + lines.length, whole = end & -kChunk;
  const std::uintptr_t global = lines.global - phase;
  const int shared = lines.shared - phase;
#pragma unroll 1
  for (int at = Team::thread() * kChunk; at < whole; at += 2 * Team::kThreads * kChunk) {
    constexpr int kNext = Team::kThreads * kChunk;
    start_copy_at<kChunk>(shared + at, global + at);
    if (at + kNext < whole) start_copy_at<kChunk>(shared + at + kNext, global + at + kNext);
  }
  Straggler straggler;
  if (const int at = whole + Team::thread() * kGrain; at < end)
    kGrain == 2 ? straggler.start(shared + at, global + at)
                : start_copy_at<kGrain>(shared + at, global + at);
  return straggler;
}

template <class T, class Team>
GBIO_DEVICE Straggler start_line_loads(const Lines& lines) {
  // A thread's lines are so far apart that all start at the same place in a chunk.
  constexpr int kAlong = (sizeof(T) == 2 ? 4 : 8) * (Team::kIsWarp ? 1 : 2);
  constexpr int kAcross = Team::kThreads / kAlong;
  const int first_line = Team::thread() / kAlong;
  const int start = lines.shared + first_line * lines.pitch;
#pragma unroll 1
  for (int at = Team::thread() % kAlong * kChunk - (start & (kChunk - 1));
       at + kChunk <= lines.length; at += kAlong * kChunk) {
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
  constexpr int kWord = alignof(T) < 4 ? 4 : alignof(T);
  Straggler straggler;
#pragma unroll 1
  for (int line = Team::thread(); line < lines.count; line += Team::kThreads) {
    const int end = lines.shared + line * lines.pitch + lines.length, left = end & (kChunk - 1);
    const std::uintptr_t global = lines.global + line * lines.ld + (lines.length - left);
#pragma unroll
    for (int at = 0; at + kWord < kChunk; at += kWord) {
      if (at + kWord <= left) start_copy_at<kWord>(end - left + at, global + at);
    }
    if (sizeof(T) == 2 && left % kWord != 0) straggler.start(end - 2, global + left - 2);
  }
  return straggler;
}

// Starts to load `outers` x `depths` elements from (outer, depth) on. Both are multiples of a
// chunk.
template <class T, class Team>
GBIO_DEVICE Straggler start_slice_load(const Matrix& matrix, const SliceLayout& layout, int memory,
                                       int outer, int outers, int depth, int depths) {
  constexpr int kSize = sizeof(T);
  const bool along_depth = layout.depth_step == kSize;
  const T* corner = matrix.at<T>(outer, depth);
  const Lines lines{reinterpret_cast<std::uintptr_t>(corner),
                    (along_depth ? matrix.row_step : matrix.col_step) * kSize,
                    memory + layout.offset,
                    along_depth ? layout.outer_step : layout.depth_step,
                    along_depth ? outers : depths,
                    (along_depth ? depths : outers) * kSize};
  if (along_depth || matrix.row_step == 1) {
    return lines.pitch == lines.ld || lines.count == 1 ? start_run_load<T, Team>(lines)
                                                       : start_line_loads<T, Team>(lines);
  }
  // An interleaved matrix has no lines.
#pragma unroll 1
  for (int i = Team::thread(); i < outers * depths; i += Team::kThreads) {
    *at_shared_address<T>(lines.shared + i / outers * lines.pitch + i % outers * kSize) =
        corner[i % outers * matrix.row_step + i / outers * matrix.col_step];
  }
  return {};
}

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
