// Moving the same part of several entries, each at an address of its own, between global and shared
// memory.
#pragma once

#include "kernels/matmul/copy.cuh"

namespace gbio::detail::ragged {

// An entry starts at the same place in a chunk in both memories, so that whole chunks move at once.
// If that would leave its lines less aligned than the Stage promises, it starts on a chunk in
// shared memory, and moves in grains.
template <class T>
class GatheredBox {
  static constexpr int kChunk = level3::kChunkBytes;
  static constexpr int kSize = sizeof(T);
  static constexpr int kGrain = alignof(T);

 public:
  // `addresses` lie in shared memory. Entries whose address is 0 are left out.
  GBIO_DEVICE GatheredBox(const std::uintptr_t* addresses, int entries, int ld,
                          const level3::Stage& stage, std::int64_t line, std::int64_t position,
                          int lines, int length, level3::Band band = {})
      : addresses_(addresses),
        stage_(stage),
        offset_((line * ld + position) * kSize),
        ld_(ld),
        entries_(entries),
        lines_(lines),
        length_(length),
        band_(band) {}

  GBIO_DEVICE T* shared(int entry) const {
    const int phase = stage_.alignment == kChunk ? 0 : phase_of(addresses_[entry]);
    return reinterpret_cast<T*>(dynamic_shared<char>() + shared_offset(entry, phase));
  }

  // These two are for the whole block. Neither touches an element outside the box or the band.
  // `on_chunks` tells that every entry starts on a chunk.
  GBIO_DEVICE void start_load(bool on_chunks) const { move<true>(on_chunks); }
  GBIO_DEVICE void store(bool on_chunks) const { move<false>(on_chunks); }

 private:
  // What is contiguous in both memories: a line, or all lines of an entry.
  struct Run {
    char* global;
    int shared;
    bool exists;

    // The bytes before its first whole chunk.
    GBIO_DEVICE int head() const { return -shared & (kChunk - 1); }
  };

  GBIO_DEVICE int phase_of(std::uintptr_t address) const {
    const int phase = static_cast<int>(address + offset_) & (kChunk - 1);
    return (phase & (stage_.alignment - 1)) == 0 ? phase : 0;
  }
  GBIO_DEVICE int shared_offset(int entry, int phase) const {
    return stage_.offset + entry * stage_.entry_pitch * kSize + phase;
  }

  GBIO_DEVICE Run run_of(int entry, int line) const {
    const std::uintptr_t address = addresses_[entry];
    return {reinterpret_cast<char*>(address + offset_ + std::int64_t{line} * ld_ * kSize),
            shared_offset(entry, phase_of(address)) + line * stage_.line_pitch * kSize,
            address != 0 && line < lines_};
  }
  GBIO_DEVICE Run run_of(int number) const {
    const int entry = stage_.runs_per_entry.quotient(number);
    return run_of(entry, number - entry * stage_.runs_per_entry.value);
  }

  template <bool kLoad, int kBytes>
  static GBIO_DEVICE void move_bytes(const Run& run, int at) {
    char* shared = dynamic_shared<char>() + run.shared + at;
    kLoad ? start_copy<kBytes>(shared, run.global + at) : copy_now<kBytes>(run.global + at, shared);
  }

  // Up to a chunk.
  template <bool kLoad>
  static GBIO_DEVICE void move_grains(const Run& run, int at, int bytes) {
    constexpr int kGrains = kChunk / kGrain;
    if constexpr (kLoad && kGrain == 2) {
      // No copy of 2 bytes is asynchronous, so all loads start before the first is waited for.
      std::uint16_t grains[kGrains] = {};
      const auto* from = reinterpret_cast<const std::uint16_t*>(run.global + at);
      auto* to = reinterpret_cast<std::uint16_t*>(dynamic_shared<char>() + run.shared + at);
#pragma unroll
      for (int i = 0; i < kGrains; ++i) {
        if (i * kGrain < bytes) grains[i] = from[i];
      }
#pragma unroll
      for (int i = 0; i < kGrains; ++i) {
        if (i * kGrain < bytes) to[i] = grains[i];
      }
    } else {
#pragma unroll
      for (int i = 0; i < kGrains; ++i) {
        if (i * kGrain < bytes) move_bytes<kLoad, kGrain>(run, at + i * kGrain);
      }
    }
  }

  template <bool kLoad>
  GBIO_DEVICE void move(bool on_chunks) const {
    if (!band_.is_all()) return move_band<kLoad>();
    const int runs = entries_ * stage_.runs_per_entry.value;
    const int bytes = length_ * kSize * (stage_.run == level3::Stage::Run::line ? 1 : lines_);
    const bool starts_on_chunks =
        on_chunks && offset_ % kChunk == 0 &&
        (stage_.alignment == kChunk || stage_.run != level3::Stage::Run::line);
    starts_on_chunks ? move_aligned_chunks<kLoad>(runs, bytes)
                     : move_whole_chunks<kLoad>(runs, bytes);
    if (!starts_on_chunks || bytes % kChunk != 0) move_ends<kLoad>(runs, bytes);
  }

  // The same as move_whole_chunks in half of the instructions, for runs that start on chunks.
  template <bool kLoad>
  GBIO_DEVICE void move_aligned_chunks(int runs, int bytes) const {
    const Divisor& per_run = stage_.chunks_per_run;
#pragma unroll 2
    for (int chunk = threadIdx.x; chunk < runs * per_run.value; chunk += blockDim.x) {
      const int number = per_run.quotient(chunk);
      const int entry = stage_.runs_per_entry.quotient(number);
      const int line = number - entry * stage_.runs_per_entry.value;
      const int at = (chunk - number * per_run.value) * kChunk;
      const std::uintptr_t address = addresses_[entry];
      const Run run{reinterpret_cast<char*>(address + offset_ + std::int64_t{line * kSize} * ld_),
                    shared_offset(entry, 0) + line * stage_.line_pitch * kSize};
      if (address != 0 && line < lines_ && at + kChunk <= bytes) move_bytes<kLoad, kChunk>(run, at);
    }
  }

  // Adjacent threads take adjacent chunks.
  template <bool kLoad>
  GBIO_DEVICE void move_whole_chunks(int runs, int bytes) const {
    const Divisor& per_run = stage_.chunks_per_run;
#pragma unroll 1
    for (int chunk = threadIdx.x; chunk < runs * per_run.value; chunk += blockDim.x) {
      const int number = per_run.quotient(chunk);
      const Run run = run_of(number);
      const int at = run.head() + (chunk - number * per_run.value) * kChunk;
      if (!run.exists || at + kChunk > bytes) continue;
      if (reinterpret_cast<std::uintptr_t>(run.global + at) % kChunk == 0) {
        move_bytes<kLoad, kChunk>(run, at);
      } else {
        move_grains<kLoad>(run, at, kChunk);
      }
    }
  }

  // A thread takes what a run has before its whole chunks, or after them.
  template <bool kLoad>
  GBIO_DEVICE void move_ends(int runs, int bytes) const {
#pragma unroll 1
    for (int end = threadIdx.x; end < 2 * runs; end += blockDim.x) {
      const Run run = run_of(end / 2);
      const int head = min(bytes, run.head());
      const int tail = (bytes - head) % kChunk;
      const bool is_head = end % 2 == 0;
      if (run.exists) move_grains<kLoad>(run, is_head ? 0 : bytes - tail, is_head ? head : tail);
    }
  }

  // A thread takes one position of one entry, and walks down the lines beside its neighbours.
  template <bool kLoad>
  GBIO_DEVICE void move_band() const {
    const Divisor& per_line = stage_.elements_per_line;
#pragma unroll 1
    for (int index = threadIdx.x; index < entries_ * per_line.value; index += blockDim.x) {
      const int entry = per_line.quotient(index);
      const int position = index - entry * per_line.value;
      const Run run = run_of(entry, 0);
      if (!run.exists || position >= length_) continue;
      T* global = reinterpret_cast<T*>(run.global) + position;
      T* shared = reinterpret_cast<T*>(dynamic_shared<char>() + run.shared) + position;
#pragma unroll 4
      for (int line = 0; line < lines_; ++line, global += ld_, shared += stage_.line_pitch) {
        if (position - line < band_.begin || position - line >= band_.end) continue;
        if constexpr (kLoad) {
          level3::start_element_copy(shared, global);
        } else {
          *global = *shared;
        }
      }
    }
  }

  const std::uintptr_t* addresses_;
  const level3::Stage& stage_;
  std::int64_t offset_;  // In bytes, from the start of an entry.
  int ld_, entries_, lines_, length_;
  level3::Band band_;
};

}  // namespace gbio::detail::ragged
