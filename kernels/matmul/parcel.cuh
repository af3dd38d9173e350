// Moving a box between global memory and its Slots.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/matmul/copy.cuh"
#include "kernels/matmul/tensor.hpp"

namespace gbio::detail::level3 {

// Starts to copy the bytes of an aligned chunk from `begin` to `end`, either of which may lie
// outside it. The GPU reads those before `begin` too, which are in the same allocation.
template <bool kIsReread>
GBIO_DEVICE void start_partial_copy(int shared, const char* global, [[maybe_unused]] int begin,
                                    int end) {
  const int bytes = min(end, kChunkBytes);
#if __CUDA_ARCH__ >= 800
  if constexpr (kIsReread) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(global),
                 "r"(bytes));
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(global),
                 "r"(bytes));
  }
#else
  if (begin <= 0 && bytes == kChunkBytes)
    return copy_now<kChunkBytes>(at_shared_address<char>(shared), global);
  for (int at = max(begin, 0); at < bytes; at += 2)
    copy_now<2>(at_shared_address<char>(shared + at), global + at);
#endif
}

// A part of an operand, and its place in shared memory. It moves as evenly spaced runs of bytes,
// and adjacent threads take adjacent chunks of those. Its moves are for the whole block.
template <class T, bool kIsBanded = false>
class Parcel {
 public:
  // `shared` is the address of the place of `first`.
  GBIO_DEVICE Parcel(const Lines& matrix, const Slots& slots, int shared, T* first, int entries,
                     int lines, int length, Band band = {})
      : matrix_(matrix),
        slots_(slots),
        first_(reinterpret_cast<char*>(first)),
        shared_(shared),
        entries_(slots.entry_pitch == 0 ? 1 : entries),
        runs_(lines),
        run_bytes_(length * kSize),
        band_(band) {
    if (slots.is_one_run) {
      run_bytes_ += (entries_ - 1) * slots.entry_pitch + (lines - 1) * slots.line_pitch;
    } else if (slots.joins_entries) {
      runs_ *= entries_;
      entries_ = 1;
    }
  }

  GBIO_DEVICE void start_load() const {
    if (slots_.is_reread || reaches_last_chunk()) return start_load<true>();
    start_load<false>();
  }

  // Writes the elements of the box, and no others.
  GBIO_DEVICE void store() const {
    if (!band_.is_all() && ((slots_.alignment | run_bytes_) & (kChunkBytes - 1)) == 0)
      return store_triangle();
    for_each_chunk([](const Chunk& chunk) { return chunk.begin <= 0 && chunk.end >= kChunkBytes; },
                   [](const Chunk& chunk) { store<kChunkBytes>(chunk); });
    if constexpr (kSize < kChunkBytes) {
      if (slots_.is_one_run) {
        const Chunk element = end_element(whole().aligned(), threadIdx.x);
        if (threadIdx.x < 2 * kPerChunk && element.end > 0) store<kSize>(element);
      } else if (((slots_.alignment | run_bytes_) & (kChunkBytes - 1)) != 0 || !band_.is_all()) {
        store_ends();
      }
    }
  }

 private:
  static constexpr int kSize = sizeof(T);
  static constexpr int kPerChunk = kChunkBytes / kSize;

  // A place in both memories, and the bytes from there on that belong to its run.
  struct Chunk {
    char* global;
    int shared, begin, end;

    GBIO_DEVICE Chunk after(int bytes) const {
      return {global + bytes, shared + bytes, begin - bytes, end - bytes};
    }
    GBIO_DEVICE Chunk aligned() const { return after(-(shared & (kChunkBytes - 1))); }
  };

  // The threads that move an entry. Entries that are not joined go to a warp each.
  struct Team {
    int member, size;
  };

  GBIO_DEVICE bool reaches_last_chunk() const {
    const std::int64_t to_last_run =
        slots_.is_one_run ? 0
                          : max(std::int64_t{0}, (entries_ - 1) * matrix_.stride * kSize) +
                                (runs_ - 1) * std::int64_t{slots_.line_step};
    return reinterpret_cast<std::uintptr_t>(first_) + to_last_run + run_bytes_ > slots_.last_chunk;
  }

  static GBIO_DEVICE void start_load_by_elements(const Chunk& chunk) {
#pragma unroll 1
    for (int at = max(chunk.begin, 0); at < min(chunk.end, kChunkBytes); at += kSize)
      start_copy<kSize>(at_shared_address<char>(chunk.shared + at), chunk.global + at);
  }

  // The rare boxes, which are reread or end their operand, share a way. compute-sanitizer takes a
  // partial copy for a whole one, so the operand's last chunk goes by elements.
  template <bool kIsRare>
  GBIO_DEVICE void start_load() const {
    for_each_chunk(
        [](const Chunk& chunk) {
          return chunk.end > 0 && (!kIsBanded || chunk.begin < kChunkBytes);
        },
        [&](const Chunk& chunk) {
          if constexpr (kIsRare) {
            if (reinterpret_cast<std::uintptr_t>(chunk.global) == slots_.last_chunk)
              return start_load_by_elements(chunk);
          }
          start_partial_copy<kIsRare>(chunk.shared, chunk.global, chunk.begin, chunk.end);
        });
  }

  template <int kBytes>
  static GBIO_DEVICE void store(const Chunk& chunk) {
    copy_now<kBytes>(chunk.global, at_shared_address<char>(chunk.shared));
  }

  // Calls body(team, first run) for each entry.
  template <class Body>
  GBIO_DEVICE void for_each_entry(const Body& body) const {
    const bool by_warps = entries_ > 1;
    const int thread = threadIdx.x, threads = blockDim.x;
    const Team team = by_warps ? Team{warp::lane(), warp::kLanes} : Team{thread, threads};
#pragma unroll 1
    for (int entry = by_warps ? thread / warp::kLanes : 0; entry < entries_;
         entry += by_warps ? threads / warp::kLanes : 1) {
      body(team, Chunk{first_ + entry * matrix_.stride * kSize,
                       shared_ + entry * slots_.entry_pitch, 0, run_bytes_});
    }
  }

  // Runs that are `period` apart lie alike in their chunks, unless a band cuts them. So a thread
  // finds its part of one run by part_of(run, index), and then moves the same part of those others.
  template <class PartOf, class IsMoved, class Move>
  GBIO_DEVICE void walk_runs(Team team, const Chunk& first, const Divisor& parts, int period,
                             const PartOf& part_of, const IsMoved& is_moved,
                             const Move& move) const {
    if (kIsBanded && !band_.is_all()) period = runs_;
    const std::uint64_t global_step =
        std::uint64_t{slots_.line_step} * static_cast<unsigned>(period);
#pragma unroll 1
    for (int index = team.member; index < min(period, runs_) * parts.value; index += team.size) {
      int number = parts.quotient(index);
      Chunk run{first.global + std::uint64_t{slots_.line_step} * static_cast<unsigned>(number),
                first.shared + number * slots_.line_pitch, 0, run_bytes_};
      if constexpr (kIsBanded) {
        const int line = line_of(number);
        run.begin = max(0, line + band_.begin) * kSize;
        run.end = min(run_bytes_, (line + band_.end) * kSize);
      }
      Chunk part = part_of(run.aligned(), index - number * parts.value);
      if (!is_moved(part)) continue;
      if constexpr (!kIsBanded) part.shared ^= slots_.turn_of(number);
#pragma unroll 1
      for (; number < runs_; number += period) {
        move(part);
        part.global += global_step;
        part.shared += period * slots_.line_pitch;
      }
    }
  }

  GBIO_DEVICE Chunk whole() const { return {first_, shared_, 0, run_bytes_}; }

  template <class IsMoved, class Move>
  GBIO_DEVICE void for_each_chunk(const IsMoved& is_moved, const Move& move) const {
    if (!slots_.is_one_run) {
      const auto chunk_of = [](const Chunk& run, int index) {
        return run.after(index * kChunkBytes);
      };
      return for_each_entry([&](Team team, const Chunk& first) {
        walk_runs(team, first, slots_.chunks, slots_.period, chunk_of, is_moved, move);
      });
    }
    // A warp takes whole lines of the cache. Only the first chunk and the last may be partial.
    const int step = blockDim.x * kChunkBytes;
    Chunk chunk = whole().after(threadIdx.x * kChunkBytes - (shared_ & (kCacheLineBytes - 1)));
    if (chunk.begin > 0) {
      if (chunk.begin < kChunkBytes && is_moved(chunk)) move(chunk);
      chunk = chunk.after(step);
    }
#pragma unroll 1
    for (; chunk.end >= step + kChunkBytes; chunk = chunk.after(2 * step)) {
      move(Chunk{chunk.global, chunk.shared, 0, kChunkBytes});
      move(Chunk{chunk.global + step, chunk.shared + step, 0, kChunkBytes});
    }
    if (is_moved(chunk)) move(chunk);
    if (chunk = chunk.after(step); is_moved(chunk)) move(chunk);
  }

  // One of the elements before a run's first whole chunk, or after its last. It may not exist.
  static GBIO_DEVICE Chunk end_element(Chunk run, int index) {
    const int head_end = min(run.end, (run.begin + kChunkBytes - 1) & -kChunkBytes);
    if (index >= kPerChunk)
      return run.after(max(head_end, run.end & -kChunkBytes) + (index - kPerChunk) * kSize);
    run.end = head_end;
    return run.after(run.begin + index * kSize);
  }

  GBIO_DEVICE void store_ends() const {
    constexpr Divisor kPerRun{2 * kPerChunk, (1U << 31) / (2 * kPerChunk)};
    for_each_entry([&](Team team, const Chunk& first) {
      walk_runs(
          team, first, kPerRun, round_up(team.size / kPerRun.value, 8),
          [](const Chunk& run, int index) { return end_element(run, index); },
          [](const Chunk& element) { return element.end > 0; },
          [](const Chunk& element) { store<kSize>(element); });
    });
  }

  // Each line has `parts` threads. One stores kBytes from byte_of(line, part) on, unless that is
  // negative.
  template <int kBytes, class ByteOf>
  GBIO_DEVICE void store_parts(const Divisor& parts, const ByteOf& byte_of) const {
    for_each_entry([&](Team team, const Chunk& first) {
      const int at_once = max(1, parts.quotient(team.size));
#pragma unroll 1
      for (int index = team.member; index < at_once * parts.value; index += team.size) {
        const int part = index - parts.quotient(index) * parts.value;
#pragma unroll 1
        for (int number = parts.quotient(index); number < runs_; number += at_once) {
          const int byte = byte_of(line_of(number), part);
          if (byte < 0) continue;
          store<kBytes>(
              {first.global + (std::uint64_t{slots_.line_step} * static_cast<unsigned>(number) +
                               static_cast<unsigned>(byte)),
               first.shared + number * slots_.line_pitch + byte});
        }
      }
    });
  }

  // Aligned lines, of which the diagonal cuts one end. The sector that it cuts goes by elements,
  // and so reaches the cache in one write.
  GBIO_DEVICE void store_triangle() const {
    constexpr int kSector = 32, kPerSector = kSector / kSize;
    const bool is_lower = band_.end != Band::kFar;
    const int diagonal = is_lower ? band_.end : band_.begin;
    store_parts<kChunkBytes>(slots_.chunks, [&](int line, int chunk) {
      const int byte = chunk * kChunkBytes, cut = (line + diagonal) * kSize;
      const bool is_kept = is_lower ? (byte | (kSector - 1)) < cut : (byte & -kSector) >= cut;
      return is_kept && byte < run_bytes_ ? byte : -1;
    });
    store_parts<kSize>({kPerSector, (1U << 31) / kPerSector}, [&](int line, int element) {
      const int cut = (line + diagonal) * kSize, byte = (cut & -kSector) + element * kSize;
      const bool is_kept = is_lower ? byte < cut : byte >= cut && cut % kSector != 0;
      return is_kept && byte < run_bytes_ ? byte : -1;
    });
  }

  GBIO_DEVICE int line_of(int run) const {
    return run - slots_.lines.quotient(run) * slots_.lines.value;
  }

  const Lines& matrix_;
  const Slots& slots_;
  char* first_;
  int shared_;
  int entries_, runs_, run_bytes_;
  Band band_;
};

// The address in shared memory of the first element of a box.
GBIO_DEVICE int place_of(const Slots& slots, const void* first) {
  return shared_address(dynamic_shared<char>()) + slots.offset +
         static_cast<int>(reinterpret_cast<std::uintptr_t>(first) & slots.phase_mask);
}

}  // namespace gbio::detail::level3
