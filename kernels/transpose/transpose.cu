// Batched transposition of any shape: tiny, skinny and large matrices differ only in their tile.
//
// Work split: a block moves one tile, which is several whole matrices, whole lines of one side, or
//   a rectangle. A thread moves 16-byte chunks that are aligned in global memory, whatever the
//   alignment of the lines.
// Memory: input chunks go to shared memory as they are. The steps there equal the global ones
//   modulo 16, so an element's place stays a linear function of its indices. Each output chunk is
//   gathered from there element by element.
// Invariants:
//   - Each output element has one writer, and no gap is written. A chunk may read from a gap.
//   - Every thread reaches every barrier. Global offsets are 64-bit.
#include <bit>

#include "kernels/common/async_copy.cuh"
#include "kernels/common/pack.cuh"
#include "kernels/transpose/tiling.hpp"

namespace gbio::detail::transposition {
namespace {

constexpr int kNoLimit = 1 << 30;

// How the places of an output chunk's parts are found.
enum class Walk { by_lines, across_lines, by_bytes };

// One block's share of the output.
struct Tile {
  Axes<unsigned> index;
  Axes<int> size;
  int halo;
};

GBIO_DEVICE Tile find_tile(const Tiling& t, unsigned number) {
  const unsigned row = number / t.tiles.element;
  const unsigned entry = row / t.tiles.line;
  const Axes<unsigned> index{entry, row - entry * t.tiles.line, number - row * t.tiles.element};
  const int lacking = index.element + 2 == t.tiles.element ? min(t.last_tile.element, 0) : 0;
  return {index,
          {index.entry + 1 < t.tiles.entry ? t.tile.entry : t.last_tile.entry,
           index.line + 1 < t.tiles.line ? t.tile.line : t.last_tile.line,
           index.element + 1 < t.tiles.element ? t.tile.element + lacking : t.last_tile.element},
          index.element > 0 ? t.halo : 0};
}

GBIO_DEVICE int run_bytes(const Operand& side, const Axes<int>& size, int element_shift) {
  const int lines = side.run == Run::line ? 1 : size.line;
  return (side.run == Run::tile ? size.entry : 1) * lines * size.element * (1 << element_shift);
}

// Calls visit(run's address, run's place in shared memory, offset) for this thread's chunks, which
// lie at multiples of kAlignment: a run's first chunk may begin before it. The last ends before
// `limit` bytes from that multiple, and begins before `bytes`.
template <int kAlignment, class Visit>
GBIO_DEVICE void for_each_chunk(const Operand& side, const Axes<int>& size, unsigned char* corner,
                                int staged_corner, const Axes<int>& staged_steps, int bytes,
                                int limit, const Visit& visit) {
  const unsigned group = side.width.quotient(threadIdx.x);
  const int first = (threadIdx.x - group * side.width.value) * kChunkBytes;
  const unsigned runs =
      side.run == Run::tile ? 1 : size.entry * (side.run == Run::line ? size.line : 1);
  if (group >= side.groups) return;
#pragma unroll 1
  for (unsigned run = group; run < runs; run += side.groups) {
    const unsigned entry = side.runs_per_entry.quotient(run);
    const Axes<unsigned> place{entry, run - entry * side.runs_per_entry.value, 0};
    unsigned char* const address = corner + side.steps.offset(place);
    const int staged = staged_corner + staged_steps.offset(place);
    const int skew = reinterpret_cast<std::uintptr_t>(address) % kAlignment;
    const int end = min(bytes, limit - skew);
#pragma unroll 1
    for (int offset = first - skew; offset < end; offset += side.width.value * kChunkBytes) {
      visit(address, staged, offset);
    }
  }
}

// Starts copying the tile and its halo to shared memory, and returns the place of its corner there.
GBIO_DEVICE int stage(const Tiling& t, Tile tile, unsigned char* shared) {
  tile.size.element += tile.halo;
  const Axes<int> size = tile.size.swapped(t.swap);
  unsigned char* const corner = t.in.origin + t.in.tile_steps.offset(tile.index) -
                                tile.halo * t.in.steps.swapped(t.swap).element;
  const int skew = reinterpret_cast<std::uintptr_t>(corner) % kChunkBytes;
  const auto copy = [&](const unsigned char* run, int staged, int offset) {
    const unsigned char* from = run + offset;
    unsigned char* to = shared + t.swizzle(staged + offset);
    if (from >= t.lowest && from <= t.end - kChunkBytes) return start_wide_copy(to, from);
#pragma unroll 1
    for (int i = 0; i < kChunkBytes; ++i) {
      if (from + i >= t.lowest && from + i < t.end) to[i] = from[i];
    }
  };
  for_each_chunk<kChunkBytes>(t.in, size, corner, skew, t.staged_steps,
                              run_bytes(t.in, size, t.element_shift), kNoLimit, copy);
  return skew + tile.halo * t.staged_steps.swapped(t.swap).element;
}

// Reads the staged tile in the order of the output, in parts of type Part.
template <class Part, Walk kWalk>
struct Gather {
  const Tiling& t;
  const unsigned char* shared;
  Axes<int> steps;

  // The part with this index, of the run that is staged at `run`.
  GBIO_DEVICE Part part(int run, int index) const { return read(place(run, index), index); }

  template <int kParts>
  GBIO_DEVICE Pack<Part, kParts> chunk(int run, int first) const {
    Pack<Part, kParts> parts;
    if (kWalk == Walk::across_lines && kParts > 4 && t.tile.element >= kParts) {
      // At most one line ends in the chunk, which saves the divisions for each of its many parts.
      const int left = (t.line_length.quotient(first) + 1) * t.tile.element - first;
      const int here = place(run, first);
      const int next = place(run, first + left) - left * steps.element;
#pragma unroll
      for (int i = 0; i < kParts; ++i) {
        parts[i] = read((i < left ? here : next) + i * steps.element, first + i);
      }
    } else {
#pragma unroll
      for (int i = 0; i < kParts; ++i) parts[i] = part(run, first + i);
    }
    return parts;
  }

 private:
  GBIO_DEVICE int last_byte() const {
    return kWalk == Walk::by_bytes ? (1 << t.element_shift) - 1 : 0;
  }

  GBIO_DEVICE int place(int run, int index) const {
    const int element = kWalk == Walk::by_bytes ? index >> t.element_shift : index;
    int at = run + (index & last_byte()) + element * steps.element;
    if (kWalk != Walk::by_lines && t.out.run != Run::line) {
      const int line = t.line_length.quotient(element);
      at += line * (steps.line - t.tile.element * steps.element) +
            t.entry_lines.quotient(line) * (steps.entry - t.tile.line * steps.line);
    }
    return at;
  }

  GBIO_DEVICE Part read(int at, int index) const {
    Part part = *reinterpret_cast<const Part*>(shared + t.swizzle(at));
    const unsigned sign = t.conjugate ? 0x80000000 : 0;
    if constexpr (sizeof(Part) == 16) part.w ^= sign;
    if constexpr (sizeof(Part) == 8) part.y ^= sign;
    if constexpr (kWalk == Walk::by_bytes) part ^= (~index & last_byte()) == 0 ? sign >> 24 : 0;
    return part;
  }
};

template <class Part, Walk kWalk>
GBIO_DEVICE void write(const Tiling& t, const Tile& tile, const unsigned char* shared, int corner) {
  constexpr int kPartBytes = sizeof(Part);
  constexpr int kPartShift = std::countr_zero(sizeof(Part));
  constexpr int kParts = kChunkBytes / kPartBytes;
  const Gather<Part, kWalk> gather{t, shared, t.staged_steps.swapped(t.swap)};
  const int begin = -(tile.halo << t.element_shift) / kPartBytes;
  const int bytes = run_bytes(t.out, tile.size, t.element_shift);
  const int end = bytes / kPartBytes;
  const auto store = [&](unsigned char* run, int staged, int offset) {
    const int first = offset >> kPartShift;
    if (first >= begin && first + kParts <= end) {
      const auto parts = gather.template chunk<kParts>(staged, first);
      return store_pack(reinterpret_cast<Part*>(run + offset), parts);
    }
#pragma unroll 1
    for (int i = max(first, begin); i < min(first + kParts, end); ++i) {
      reinterpret_cast<Part*>(run)[i] = gather.part(staged, i);
    }
  };
  // What is left of a line belongs to the halo of the next tile.
  const int limit = t.halo > 0 ? t.tile.element << t.element_shift : kNoLimit;
  for_each_chunk<kSectorBytes>(t.out, tile.size, t.out.origin + t.out.tile_steps.offset(tile.index),
                               corner, gather.steps, bytes, limit, store);
}

template <class Part, Walk kWalk>
__global__ void __launch_bounds__(kMostThreads) move_tiles(const __grid_constant__ Tiling t) {
  unsigned char* const shared = dynamic_shared<unsigned char>();
  const Tile tile = find_tile(t, blockIdx.x);
  const int corner = stage(t, tile, shared);
  finish_wide_copies();
  __syncthreads();
  write<Part, kWalk>(t, tile, shared, corner);
}

// Moves up to kCols elements of one row, in parts of their alignment.
template <class Part>
GBIO_DEVICE void move_row(const InterleavedArgs& args, std::int64_t entry, std::int64_t row,
                          std::int64_t first) {
  constexpr int kCols = InterleavedArgs::kCols;
  const int parts = args.element_bytes / static_cast<int>(sizeof(Part));
  const auto* from =
      reinterpret_cast<const Part*>(args.in.data()) + args.in.offset(entry, row, first) * parts;
  auto* to = reinterpret_cast<Part*>(args.out.data()) + args.out.offset(entry, row, first) * parts;
  const std::int64_t count = args.out.cols() - first;
  for (int part = 0; part < parts; ++part) {
    // The highest bit of the last part is the sign of the imaginary part.
    const auto flip =
        static_cast<Part>(Part{args.conjugate && part + 1 == parts} << (8 * sizeof(Part) - 1));
    Part values[kCols] = {};
#pragma unroll
    for (int i = 0; i < kCols; ++i) {
      if (i < count) values[i] = from[i * args.in.layout().col_step() * parts + part];
    }
#pragma unroll
    for (int i = 0; i < kCols; ++i) {
      if (i < count) to[i * args.out.layout().col_step() * parts + part] = values[i] ^ flip;
    }
  }
}

// An interleaved batch needs no tiles: the lanes of a warp take the same elements of 32 entries.
__global__ void __launch_bounds__(InterleavedArgs::kThreads)
    move_interleaved(const __grid_constant__ InterleavedArgs args) {
  constexpr int kLanes = 32;
  constexpr int kWarps = InterleavedArgs::kThreads / kLanes;
  const std::int64_t pieces = (args.out.cols() - 1) / InterleavedArgs::kCols + 1;
  for (std::int64_t warp = std::int64_t{blockIdx.x} * kWarps + threadIdx.x / kLanes;;
       warp += std::int64_t{gridDim.x} * kWarps) {
    const std::int64_t line = warp / pieces;
    const std::int64_t entry = line / args.out.rows() * kLanes + threadIdx.x % kLanes;
    if (entry >= args.out.batch_count()) return;
    const auto move = [&]<class Part>(Part) {
      move_row<Part>(args, entry, line % args.out.rows(), warp % pieces * InterleavedArgs::kCols);
    };
    if (args.alignment >= 8) move(std::uint64_t{});
    if (args.alignment == 4) move(std::uint32_t{});
    if (args.alignment == 2) move(std::uint16_t{});
    if (args.alignment == 1) move(std::uint8_t{});
  }
}

template <int kBytes>
ElementKernels element_kernels() {
  return {kernel_handle<move_tiles<Word<kBytes>, Walk::by_lines>>(),
          kernel_handle<move_tiles<Word<kBytes>, Walk::across_lines>>()};
}

}  // namespace

const Kernels& kernels() {
  static const Kernels table{{element_kernels<1>(), element_kernels<2>(), element_kernels<4>(),
                              element_kernels<8>(), element_kernels<16>()},
                             kernel_handle<move_tiles<std::uint8_t, Walk::by_bytes>>(),
                             kernel_handle<move_interleaved>()};
  return table;
}

}  // namespace gbio::detail::transposition
