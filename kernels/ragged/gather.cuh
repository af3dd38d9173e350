// Moving the same part of several entries, each at an address of its own, between global and shared
// memory.
#pragma once

#include "kernels/common/bulk_copy.cuh"
#include "kernels/matmul/tensor.hpp"
#include "kernels/ragged/chunks.cuh"
#include "kernels/ragged/gathered.hpp"

namespace gbio::detail::ragged {

// What holds for the addresses of all operands of a unit.
struct Alignment {
  bool is_planned;  // No entry is bad, and all have the alignment of their Placement.
  bool is_on_chunks;
};

// The two sources of addresses. That of a bad entry is 0.
struct OneOrigin {
  static constexpr bool kIsSingle = true;
  static constexpr int count = 1;
  std::uintptr_t address;

  GBIO_DEVICE std::uintptr_t operator[](int) const { return address; }
};

struct Origins {
  static constexpr bool kIsSingle = false;
  int count, table;  // The table lies in shared memory.
  BlockBulkLoads bulk_loads;

  GBIO_DEVICE std::uintptr_t operator[](int entry) const {
    return *at_shared_address<std::uintptr_t>(table + entry * int{sizeof(std::uintptr_t)});
  }
};

// Its moves are for the whole block. Loads take whole chunks, but nothing past the end of an entry.
// Stores touch no element outside the box or the band.
template <class T, class From, bool kIsBanded = false>
class GatheredBox {
  static constexpr int kSize = sizeof(T);
  static constexpr int kPerChunk = kChunk / kSize;
  // Lines up to this long that do not fill their chunks are stored faster element by element.
  static constexpr int kShortLine = 16 * kSize;
  // A triangle of more lines is stored faster line by line.
  static constexpr int kSmallTriangle = 64;

 public:
  // `shared` is the address in shared memory that belongs to placement.offset.
  GBIO_DEVICE GatheredBox(const UniformOperand& operand, const Placement& placement, int shared,
                          const From& origins, Alignment alignment, int line, int position)
      : operand_(operand),
        placement_(placement),
        origins_(origins),
        alignment_(alignment),
        shared_(shared),
        mask_(alignment.is_planned ? placement.phase_mask : 0),
        corner_(line * placement.line_step + position * kSize),
        offset_(corner_) {}

  GBIO_DEVICE void resize(int lines, int length, level3::Band band = {}) {
    lines_ = lines;
    length_ = length;
    band_ = band;
  }
  // Moves on in global memory by a multiple of a chunk, and keeps its place in shared memory.
  GBIO_DEVICE void advance(int bytes) { offset_ += bytes; }

  // The address of an entry's first element.
  GBIO_DEVICE int shared(int entry) const { return place_of(entry, origins_[entry]); }

  // `stage` is added to the addresses in shared memory. load_ends() must follow, and may have to
  // wait, so it comes after the starts of all operands.
  GBIO_DEVICE void start_load(int stage = 0) const {
    if (!alignment_.is_planned) {
      return for_each_element([&](T* global, int shared) {
        level3::start_element_copy(at_shared_address<T>(shared + stage), global);
      });
    }
    if constexpr (!From::kIsSingle) {
      if (is_bulk()) return start_bulk_loads();
    }
    if (is_tiny()) return for_each_tiny_chunk([&](const Spot& spot) { start_chunk_load(spot); });
    placement_.is_one_run() ? start_run_loads(stage) : start_line_loads(stage);
  }

  // Loads what is left of the chunk within which each entry ends.
  GBIO_DEVICE void load_ends(int stage = 0) const {
    if (!alignment_.is_planned || (alignment_.is_on_chunks && operand_.span * kSize % kChunk == 0))
      return;
#pragma unroll 1
    for (int entry = threadIdx.x; entry < origins_.count; entry += blockDim.x) {
#pragma unroll 1
      for (int line = placement_.is_one_run() ? 0 : lines_ - 1; line >= 0; --line) {
        const Spot end = below(start_of(entry), line).after(run_bytes());
        const int left = end.shared & (kChunk - 1);
        if (line * placement_.line_step + run_bytes() - left + kChunk <= room()) break;
        start_short_load<T>(turned(end.shared - left, line) + stage, end.global - left, left);
      }
    }
  }

  // It begins with a barrier of the block, and must be the last step of a kernel.
  GBIO_DEVICE void store() const {
    if (is_bulk()) BulkStores::publish();
    __syncthreads();
    if (is_bulk() && alignment_.is_planned) return store_in_bulk();
    if (is_tiny())
      return for_each_tiny_chunk([](const Spot& spot) { spot.template store<kChunk>(); });
    const bool is_whole = band_.end >= length_ && band_.begin + lines_ <= 1;
    const int steps = offset_ | run_bytes() | (placement_.is_one_run() ? 0 : placement_.line_step);
    const bool has_ends =
        kSize < kChunk && (!alignment_.is_on_chunks || steps % kChunk != 0 || !is_whole);
    if (!alignment_.is_planned || (has_ends && run_bytes() <= kShortLine)) {
      for_each_element([](T* global, int shared) { *global = *at_shared_address<T>(shared); });
    } else if (placement_.is_one_run()) {
      for_each_entry([&](const Spot& start, int lane) { store_run(start, lane); });
    } else if (!is_whole && lines_ <= kSmallTriangle && alignment_.is_on_chunks &&
               steps % kChunk == 0) {
      store_triangle();
    } else {
      is_whole ? store_lines<false>(has_ends) : store_lines<true>(true);
    }
  }

 private:
  // A place in both memories.
  struct Spot {
    std::uintptr_t global;
    int shared;

    GBIO_DEVICE Spot after(int bytes) const { return {global + bytes, shared + bytes}; }
    template <int kBytes>
    GBIO_DEVICE void store() const {
      copy_now<kBytes>(at_global_address<char>(global), at_shared_address<char>(shared));
    }
  };

  GBIO_DEVICE int place_of(int entry, std::uintptr_t origin) const {
    return shared_ + entry * placement_.entry_pitch + (static_cast<int>(origin + corner_) & mask_);
  }
  GBIO_DEVICE Spot start_of(int entry) const {
    const std::uintptr_t origin = origins_[entry];
    return {origin + static_cast<unsigned>(offset_), place_of(entry, origin)};
  }
  GBIO_DEVICE Spot below(const Spot& spot, int lines) const {
    return {spot.global + std::uint64_t{static_cast<unsigned>(lines)} *
                              static_cast<unsigned>(placement_.line_step),
            spot.shared + lines * placement_.line_pitch};
  }
  GBIO_DEVICE int turned(int shared, int line) const {
    if constexpr (!From::kIsSingle || kIsBanded) return shared;
    return shared ^ (line * placement_.swizzle & (level3::kCacheLineBytes - 1));
  }
  GBIO_DEVICE int run_bytes() const {
    return length_ * kSize + (placement_.is_one_run() ? (lines_ - 1) * placement_.line_pitch : 0);
  }
  // The bytes from the start of the box to the end of its entry.
  GBIO_DEVICE int room() const { return operand_.span * kSize - offset_; }
  // A run is loaded in the whole chunks that end so many bytes into it, or sooner.
  GBIO_DEVICE int load_end() const { return min(room(), run_bytes() + kChunk - 1); }
  GBIO_DEVICE int team() const { return placement_.team.value; }

  GBIO_DEVICE bool is_bulk() const {
    return kHasBulkCopies && placement_.way == Placement::Way::bulk_run;
  }

  // Entries of a few whole chunks would not repay what a team does for each.
  GBIO_DEVICE bool is_tiny() const {
    return !From::kIsSingle && placement_.way == Placement::Way::tiny_run &&
           alignment_.is_on_chunks;
  }
  template <class Move>
  GBIO_DEVICE void for_each_tiny_chunk(const Move& move) const {
    const Divisor& chunks = placement_.chunks;
#pragma unroll 2
    for (int chunk = threadIdx.x; chunk < origins_.count * chunks.value; chunk += blockDim.x) {
      const int entry = chunks.quotient(chunk);
      move(Spot{origins_[entry], shared_ + entry * placement_.entry_pitch}.after(
          (chunk - entry * chunks.value) * kChunk));
    }
  }

  // Calls body(start, lane) for the entries of this thread's team.
  template <class Body>
  GBIO_DEVICE void for_each_entry(const Body& body) const {
    if constexpr (From::kIsSingle) {
      body(start_of(0), static_cast<int>(threadIdx.x));
    } else {
      const int first = placement_.team.quotient(threadIdx.x);
      const int lane = static_cast<int>(threadIdx.x) - first * team();
#pragma unroll 1
      for (int entry = first; entry < origins_.count; entry += placement_.teams)
        body(start_of(entry), lane);
    }
  }

  // Calls move(spot) for this lane's aligned chunks of a run that lie from `begin` to `end`. Teams
  // part where lines of the cache do, as far as the placement keeps them.
  template <class Move>
  GBIO_DEVICE void walk_run(const Spot& start, int lane, int begin, int end,
                            const Move& move) const {
    const int step = team() * kChunk;
    int at = lane * kChunk - (start.shared & mask_);
    if (at < begin) at += step;
    Spot spot = start.after(at);
    const int last = start.shared + end - kChunk;
#pragma unroll 1
    for (; spot.shared <= last; spot = spot.after(2 * step)) {
      move(spot);
      if (spot.shared + step <= last) move(spot.after(step));
    }
  }

  // Calls body(spot, line, part) for each of the `parts` of the first `period` lines.
  template <class Body>
  GBIO_DEVICE void for_each_part(const Divisor& parts, int period, const Body& body) const {
    for_each_entry([&](const Spot& start, int lane) {
#pragma unroll 1
      for (int index = lane; index < min(period, lines_) * parts.value; index += team()) {
        const int line = parts.quotient(index);
        body(below(start, line), line, index - line * parts.value);
      }
    });
  }

  GBIO_DEVICE void start_chunk_load(const Spot& spot) const {
    level3::start_chunk_copy(at_shared_address<char>(spot.shared),
                             at_global_address<char>(spot.global), operand_.step == 0);
  }

  GBIO_DEVICE void start_bulk_loads() const {
    const int end = load_end();
    for_each_entry([&](const Spot& start, int lane) {
      const int before = start.shared & (kChunk - 1), bytes = (before + end) & -kChunk;
      if (lane == 0 && bytes > 0)
        origins_.bulk_loads.start(start.shared - before,
                                  at_global_address<char>(start.global - before), bytes);
    });
  }

  GBIO_DEVICE void start_run_loads(int stage) const {
    const int end = load_end();
    for_each_entry([&](Spot start, int lane) {
      start.shared += stage;
      walk_run(start, lane, 1 - kChunk, end, [&](const Spot& spot) { start_chunk_load(spot); });
    });
  }

  GBIO_DEVICE void start_line_loads(int stage) const {
    const int period = min(int{placement_.period}, lines_);
    for_each_part(placement_.chunks, period, [&](Spot spot, int line, int chunk) {
      const int at = chunk * kChunk - (spot.shared & (kChunk - 1));
      if (at >= length_ * kSize) return;
      spot = spot.after(at);
      spot.shared = turned(spot.shared, line) + stage;
      // Lines that start later are not in the box, or have this chunk reach past the entry.
      const int last = min((lines_ - 1) * placement_.line_step, room() - kChunk - at);
#pragma unroll 1
      for (int from = line * placement_.line_step; from <= last; spot = below(spot, period)) {
        start_chunk_load(spot);
        from += period * placement_.line_step;
      }
    });
  }

  // The bytes from `begin` to `end` after a spot, as whole chunks between a head and a tail.
  struct Parts {
    int begin, head_end, tail, end;

    GBIO_DEVICE Parts(const Spot& spot, int from, int to)
        : begin(from),
          head_end(min(to, from + (-(spot.shared + from) & (kChunk - 1)))),
          tail(head_end + ((to - head_end) & -kChunk)),
          end(to) {}

    // Of an element of the head, and then of the tail. It exists if it is before `end`.
    GBIO_DEVICE int end_element(int index) const {
      const int at = begin + index * kSize;
      return at < head_end ? at : at - head_end + tail;
    }
  };

  GBIO_DEVICE void store_run(const Spot& start, int lane) const {
    const Parts parts{start, 0, run_bytes()};
    walk_run(start, lane, 0, parts.end, [](const Spot& spot) { spot.template store<kChunk>(); });
    store_ends(start, lane, parts);
  }

  GBIO_DEVICE void store_in_bulk() const {
    for_each_entry([&](const Spot& start, int lane) {
      const Parts parts{start, 0, run_bytes()};
      const Spot first = start.after(parts.head_end);
      if (lane == 0 && parts.tail > parts.head_end)
        BulkStores::start(at_shared_address<char>(first.shared),
                          at_global_address<char>(first.global), parts.tail - parts.head_end);
      store_ends(start, lane, parts);
    });
    BulkStores::await();
  }

  GBIO_DEVICE void store_ends(const Spot& start, int lane, const Parts& parts) const {
#pragma unroll 1
    for (int index = lane; parts.end_element(index) < parts.end; index += team())
      start.after(parts.end_element(index)).template store<kSize>();
  }

  // kIsCut tells that the band leaves out some elements.
  template <bool kIsCut>
  GBIO_DEVICE void store_lines(bool has_ends) const {
    const auto begin_of = [&](int line) { return kIsCut ? max(0, line + band_.begin) * kSize : 0; };
    const auto end_of = [&](int line) {
      return (kIsCut ? min(length_, line + band_.end) : length_) * kSize;
    };
    const int period = placement_.period;
    for_each_part(placement_.chunks, period, [&](Spot spot, int line, int chunk) {
      const int at = chunk * kChunk - (spot.shared & (kChunk - 1));
      spot = spot.after(at);
#pragma unroll 1
      for (; line < lines_; line += period, spot = below(spot, period)) {
        if (at >= begin_of(line) && at + kChunk <= end_of(line)) spot.template store<kChunk>();
      }
    });
    if (!has_ends) return;
    // Aligned lines are cut at one end alone.
    constexpr Divisor kOneEnd = Divisor::of(kPerChunk), kBothEnds = Divisor::of(2 * kPerChunk);
    const bool has_one_end =
        placement_.alignment == kChunk && (band_.begin + lines_ <= 1 || length_ % kPerChunk == 0);
    const Divisor ends = has_one_end ? kOneEnd : kBothEnds;
    const int at_once = round_up(max(1, ends.quotient(team())), kPerChunk);
    for_each_part(ends, at_once, [&](Spot spot, int line, int index) {
      const Spot first = spot;
#pragma unroll 1
      for (; line < lines_; line += at_once, spot = below(spot, at_once)) {
        const int at = Parts{first, begin_of(line), end_of(line)}.end_element(index);
        if (at < end_of(line)) spot.after(at).template store<kSize>();
      }
    });
  }

  // Aligned lines, of which the diagonal cuts one end. The sector that it cuts goes by elements,
  // and so reaches the cache in one write.
  GBIO_DEVICE void store_triangle() const {
    constexpr int kSector = level3::kSectorBytes;
    const bool is_lower = band_.end < length_;
    const int diagonal = is_lower ? band_.end : band_.begin;
    for_each_place(
        placement_.chunks,
        [&](int line, int chunk) {
          const int byte = chunk * kChunk, cut = (line + diagonal) * kSize;
          return (is_lower ? (byte | (kSector - 1)) < cut : (byte & -kSector) >= cut) ? byte : -1;
        },
        [](const Spot& spot) { spot.template store<kChunk>(); });
    for_each_place(
        Divisor::of(kSector / kSize),
        [&](int line, int element) {
          const int cut = (line + diagonal) * kSize, byte = (cut & -kSector) + element * kSize;
          return (is_lower ? byte < cut : byte >= cut && cut % kSector != 0) ? byte : -1;
        },
        [](const Spot& spot) { spot.template store<kSize>(); });
  }

  // Calls move(global, shared).
  template <class Move>
  GBIO_DEVICE void for_each_element(const Move& move) const {
    for_each_place(
        placement_.length,
        [&](int line, int position) {
          const int diagonal = position - line;
          return !kIsBanded || (diagonal >= band_.begin && diagonal < band_.end) ? position * kSize
                                                                                 : -1;
        },
        [&](const Spot& spot) { move(at_global_address<T>(spot.global), spot.shared); });
  }

  // Calls move(spot) for each of the `parts` of each line, unless byte_of(line, part) lies outside
  // the line. A thread keeps its place in the box from entry to entry.
  template <class ByteOf, class Move>
  GBIO_DEVICE void for_each_place(const Divisor& parts, const ByteOf& byte_of,
                                  const Move& move) const {
    const Divisor& lines = placement_.lines;
    const int at_once =
        From::kIsSingle ? 1 : max(1, lines.quotient(parts.quotient(2 * blockDim.x)));
#pragma unroll 1
    for (int index = threadIdx.x; index < at_once * lines.value * parts.value;
         index += blockDim.x) {
      const int number = parts.quotient(index);
      const int first = From::kIsSingle ? 0 : lines.quotient(number);
      const int line = number - first * lines.value;
      const int byte = byte_of(line, index - number * parts.value);
      if (line >= lines_ || byte < 0 || byte >= length_ * kSize) continue;
      const unsigned global = offset_ + line * placement_.line_step + byte;
      const int shared = line * placement_.line_pitch + byte;
#pragma unroll 2
      for (int entry = first; entry < origins_.count; entry += at_once) {
        if (const std::uintptr_t origin = origins_[entry]; origin != 0)
          move(Spot{origin + global, turned(place_of(entry, origin) + shared, line)});
      }
    }
  }

  const UniformOperand& operand_;
  const Placement& placement_;
  From origins_;
  Alignment alignment_;
  int shared_, mask_;
  int corner_, offset_;  // In bytes from the start of an entry: of the first box, and of this one.
  int lines_ = 0, length_ = 0;
  level3::Band band_;
};

}  // namespace gbio::detail::ragged
