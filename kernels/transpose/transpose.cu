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
#include "kernels/common/async_copy.cuh"
#include "kernels/common/pack.cuh"
#include "kernels/transpose/tiling.hpp"

namespace gbio::detail::transposition {
namespace {

// How the places of an output chunk's parts are found.
enum class Walk { by_lines, across_lines, by_bytes };

// One block's share of the output.
struct Tile {
  Axes<std::int64_t> first;
  Axes<int> size;  // `element` is not positive in a last tile that has nothing but its halo.
  int halo;
};

GBIO_DEVICE int clip(int size, std::int64_t left) { return left < size ? left : size; }

GBIO_DEVICE Tile find_tile(const Tiling& t, std::uint64_t index) {
  const std::uint64_t within = index & ((1 << t.band_shift) - 1);
  index >>= t.band_shift;
  const std::uint64_t row = index / t.tiles.element;
  const std::uint64_t entry = row / t.tiles.line;
  const std::uint64_t line = ((row - entry * t.tiles.line) << t.band_shift) + within;
  const Axes<std::int64_t> first{
      static_cast<std::int64_t>(entry * t.tile.entry),
      static_cast<std::int64_t>(line * t.tile.line),
      static_cast<std::int64_t>((index - row * t.tiles.element) * t.tile.element)};
  return {
      first,
      {clip(t.tile.entry, t.size.entry - first.entry), clip(t.tile.line, t.size.line - first.line),
       clip(t.tile.element, t.size.element - first.element)},
      clip(t.halo, first.element)};
}

GBIO_DEVICE int run_bytes(const Operand& side, const Axes<int>& size, int element_shift) {
  const int lines = side.run == Run::line ? 1 : size.line;
  return (side.run == Run::tile ? size.entry : 1) * lines * size.element * (1 << element_shift);
}

struct Chunk {
  Axes<int> run;  // Where in the tile its run begins.
  unsigned char* run_address;
  int offset;  // In bytes from there. A run's first chunk may begin before it.
};

// Calls visit(chunk) for this thread's chunks of the runs that lie within `size`.
template <int kAlignment, class Visit>
GBIO_DEVICE void for_each_chunk(const Operand& side, const Axes<std::int64_t>& first,
                                const Axes<int>& size, const Visit& visit) {
  unsigned char* const corner = side.origin + side.steps.offset(first);
#pragma unroll 1
  for (unsigned index = threadIdx.x; index < side.chunks; index += blockDim.x) {
    const unsigned group = side.group.into(index);
    const unsigned pass = side.runs.into(group);
    const unsigned run = group - pass * side.runs.value;
    const unsigned entry = side.runs_per_entry.into(run);
    const unsigned line = run - entry * side.runs_per_entry.value;
    if (entry >= static_cast<unsigned>(size.entry) || line >= static_cast<unsigned>(size.line)) {
      continue;
    }
    unsigned char* const address = corner + entry * side.steps.entry + line * side.steps.line;
    const int skew = reinterpret_cast<std::uintptr_t>(address) % kAlignment;
    const int chunk = index + (pass - group) * side.group.value;
    visit(Chunk{
        {static_cast<int>(entry), static_cast<int>(line), 0}, address, chunk * kChunkBytes - skew});
  }
}

// Starts copying the tile and its halo to shared memory, and returns the place of its corner there.
GBIO_DEVICE int stage(const Tiling& t, Tile tile, unsigned char* shared) {
  tile.first.element -= tile.halo;
  tile.size.element += tile.halo;
  const Axes<std::int64_t> first = tile.first.swapped(t.swap);
  const Axes<int> size = tile.size.swapped(t.swap);
  const int skew =
      reinterpret_cast<std::uintptr_t>(t.in.origin + t.in.steps.offset(first)) % kChunkBytes;
  const int bytes = run_bytes(t.in, size, t.element_shift);
  for_each_chunk<kChunkBytes>(t.in, first, size, [&](const Chunk& chunk) {
    if (chunk.offset >= bytes) return;
    const unsigned char* from = chunk.run_address + chunk.offset;
    unsigned char* to = shared + t.swizzle(skew + t.staged_steps.offset(chunk.run) + chunk.offset);
    if (from >= t.lowest && from + kChunkBytes <= t.end) return start_wide_copy(to, from);
#pragma unroll 1
    for (int i = 0; i < kChunkBytes; ++i) {
      if (from + i >= t.lowest && from + i < t.end) to[i] = from[i];
    }
  });
  return skew + tile.halo * t.staged_steps.swapped(t.swap).element;
}

// Reads the staged tile in the order of the output, in parts of type Part.
template <class Part, Walk kWalk>
struct Gather {
  const Tiling& t;
  const unsigned char* shared;
  Axes<int> steps;

  // The part with this index, of the run that is staged at `run`.
  GBIO_DEVICE Part operator()(int run, int index) const {
    const int last_byte = kWalk == Walk::by_bytes ? (1 << t.element_shift) - 1 : 0;
    const int element = kWalk == Walk::by_bytes ? index >> t.element_shift : index;
    int at = run + (index & last_byte) + element * steps.element;
    if (kWalk != Walk::by_lines && t.out.run != Run::line) {
      const int line = t.line_length.into(element);
      at += line * (steps.line - t.tile.element * steps.element) +
            t.entry_lines.into(line) * (steps.entry - t.tile.line * steps.line);
    }
    Part part = *reinterpret_cast<const Part*>(shared + t.swizzle(at));
    const unsigned sign = t.conjugate ? 0x80000000 : 0;
    if constexpr (sizeof(Part) == 16) part.w ^= sign;
    if constexpr (sizeof(Part) == 8) part.y ^= sign;
    if constexpr (kWalk == Walk::by_bytes) part ^= (~index & last_byte) == 0 ? sign >> 24 : 0;
    return part;
  }
};

template <class Part, Walk kWalk>
GBIO_DEVICE void write(const Tiling& t, const Tile& tile, const unsigned char* shared, int corner) {
  constexpr int kPartBytes = sizeof(Part);
  constexpr int kParts = kChunkBytes / kPartBytes;
  const Gather<Part, kWalk> gather{t, shared, t.staged_steps.swapped(t.swap)};
  const int begin = -(tile.halo << t.element_shift) / kPartBytes;
  const int end = run_bytes(t.out, tile.size, t.element_shift) / kPartBytes;
  for_each_chunk<kSectorBytes>(t.out, tile.first, tile.size, [&](const Chunk& chunk) {
    const int run = corner + gather.steps.offset(chunk.run);
    const int first = chunk.offset / kPartBytes;
    Part* const to = reinterpret_cast<Part*>(chunk.run_address);
    if (first >= begin && first + kParts <= end) {
      Pack<Part, kParts> parts;
#pragma unroll
      for (int i = 0; i < kParts; ++i) parts[i] = gather(run, first + i);
      store_pack(to + first, parts);
    } else {
#pragma unroll 1
      for (int i = max(first, begin); i < min(first + kParts, end); ++i) to[i] = gather(run, i);
    }
  });
}

template <class Part, Walk kWalk>
__global__ void __launch_bounds__(kMostThreads) move_tiles(const __grid_constant__ Tiling t) {
  unsigned char* const shared = dynamic_shared<unsigned char>();
  const Tile tile = find_tile(t, std::uint64_t{blockIdx.y} * gridDim.x + blockIdx.x);
  if (tile.size.entry <= 0 || tile.size.line <= 0) return;
  const int corner = stage(t, tile, shared);
  finish_wide_copies();
  __syncthreads();
  write<Part, kWalk>(t, tile, shared, corner);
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
                             kernel_handle<move_tiles<std::uint8_t, Walk::by_bytes>>()};
  return table;
}

}  // namespace gbio::detail::transposition
