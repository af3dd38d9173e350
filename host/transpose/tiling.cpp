#include "host/transpose/tiling.hpp"

#include <algorithm>
#include <bit>

#include "host/runtime/message.hpp"
#include "kernels/common/rounding.hpp"

namespace gbio::detail::transposition {
namespace {

// All banks of shared memory once, and a line of the cache.
constexpr int kRowBytes = 128;
constexpr int kWarpThreads = 32;
// Every GPU has this much for a block, and it keeps each Divisor exact.
constexpr int kMostSharedBytes = 45 * 1024;
constexpr std::int64_t kMostBlocks = 0x7FFFFFFF;

using Size = Axes<std::int64_t>;

// The step of an axis of length 1 is made to look dense, whatever the caller gave.
Operand operand_of(const AnyMatrix& matrix) {
  const MatrixLayout& layout = matrix.layout;
  const std::int64_t bytes = matrix.element_bytes;
  const std::int64_t ld = layout.outer() > 1 ? layout.ld : layout.inner();
  const std::int64_t stride = layout.batch_count > 1 ? layout.stride : 0;
  return {static_cast<unsigned char*>(matrix.data) + layout.offset(0) * bytes,
          {stride * bytes, ld * bytes, bytes}};
}

// The most by which an address may pass a multiple of `alignment`, if it differs from `origin` by
// multiples of the numbers that are OR-ed in `steps`.
int most_skew(const unsigned char* origin, std::int64_t steps, int alignment) {
  const int common = 1 << std::countr_zero(static_cast<std::uint64_t>(steps | alignment));
  return alignment - common + static_cast<int>(reinterpret_cast<std::uintptr_t>(origin) % common);
}

// Whole matrices if they fit; else whole lines of one side, if that leaves the lines of the other
// side a row of the cache; else a rectangle.
Axes<int> choose_tile(const Tiling& t, const Size& size, int tile_bytes, int line_bytes) {
  const auto [entries, lines, length] = size;
  const int elements = tile_bytes >> t.element_shift;
  const int row = kRowBytes >> t.element_shift;
  const auto within = [](std::int64_t size, std::int64_t limit) {
    return static_cast<int>(std::clamp<std::int64_t>(size, 1, limit));
  };
  const auto rows_beside = [&](std::int64_t whole, std::int64_t limit) {
    return within(std::max<std::int64_t>((elements / whole + row / 2) / row, 1) * row, limit);
  };
  if (2 * lines * length <= 3 * elements) {
    const std::int64_t fit = elements / (lines * length);
    // Tiles of a multiple of this many entries are all aligned alike.
    const int even = kSectorBytes >> t.element_shift;
    return {within(fit >= 2 * even ? fit / even * even : fit, entries), within(lines, lines),
            within(length, length)};
  }
  if (2 * std::min(lines, length) * row <= 3 * elements) {
    if (lines <= length) return {1, within(lines, lines), rows_beside(lines, length)};
    return {1, rows_beside(length, lines), within(length, length)};
  }
  const int along = std::max(std::min(line_bytes >> t.element_shift, elements), row);
  return {1, within(elements / along, lines), within(along, length)};
}

// `whole` is the operand's size and `tile` the most of it that a tile holds, along its own axes.
Run longest_run(const Operand& side, const Axes<std::int64_t>& whole, const Axes<int>& tile) {
  const std::int64_t line_bytes = whole.element * side.steps.element;
  if (tile.element < whole.element || side.steps.line != line_bytes) return Run::line;
  return tile.entry > 1 && side.steps.entry == whole.line * line_bytes ? Run::tile : Run::entry;
}

// A group has up to `width` threads, or more if there are too few runs to keep the block busy.
void share_chunks(Operand& side, const Axes<int>& tile, int skew, int width, int threads) {
  const int runs_per_entry = side.run == Run::line ? tile.line : 1;
  const int runs = side.run == Run::tile ? 1 : tile.entry * runs_per_entry;
  const int run_bytes = tile.entry * tile.line * tile.element / runs * side.steps.element;
  const int chunks = divide_up(run_bytes + skew, kChunkBytes);
  width = chunks % width == 0 ? width : divide_up(chunks, divide_up(chunks, kWarpThreads));
  side.width = UnsignedDivisor::of(
      std::max(width, static_cast<int>(std::bit_floor<unsigned>(threads / runs))));
  side.groups = threads / side.width.value;
  side.runs_per_entry = UnsignedDivisor::of(runs_per_entry);
}

// Sets the steps in shared memory, and returns the bytes that a tile takes there.
std::int64_t lay_out_staging(Tiling& t, const Axes<int>& tile, int skew) {
  // Keeps runs from sharing a chunk, and steps equal to those in global memory modulo a chunk.
  const auto step_over = [&](std::int64_t bytes, std::int64_t global_step) {
    const std::int64_t least = bytes + (skew > 0 ? kChunkBytes - 1 : 0);
    return least + ((global_step - least) & (kChunkBytes - 1));
  };
  const Axes<std::int64_t>& global = t.in.steps;
  const std::int64_t line_bytes = tile.element * global.element;
  const std::int64_t line = t.in.run == Run::line ? step_over(line_bytes, global.line) : line_bytes;
  const std::int64_t entry_bytes = (tile.line - 1) * line + line_bytes;
  const std::int64_t entry =
      t.in.run == Run::tile ? entry_bytes : step_over(entry_bytes, global.entry);
  t.staged_steps = {static_cast<int>(entry), static_cast<int>(line), 1 << t.element_shift};
  return divide_up(skew + (tile.entry - 1) * entry + entry_bytes, kRowBytes) * kRowBytes;
}

// Adjacent threads read `distance` bytes apart, so the eight of a group differ in the three bits
// from its lowest one up. Those that lie above a row are folded into the chunk's place in the row.
Swizzle swizzle_for(unsigned distance) {
  const int spare = std::countr_zero(distance / kChunkBytes);
  return {static_cast<unsigned>(std::max(spare, 3)),
          ((1U << std::min(spare, 3)) - 1) * kChunkBytes};
}

// Completes `t` for its tile, and returns the shared memory that it needs.
std::int64_t lay_out(Tiling& t, const Size& size, int threads) {
  const bool cuts_lines = t.tile.element < size.element;
  const int out_skew = most_skew(t.out.origin, t.out.steps.entry | t.out.steps.line, kSectorBytes);
  t.halo = cuts_lines ? divide_up(out_skew, t.out.steps.element) : 0;
  t.out.run = longest_run(t.out, size, t.tile);
  share_chunks(t.out, t.tile, cuts_lines ? 0 : out_skew, kRowBytes / kChunkBytes, threads);

  const auto loaded = Axes<int>{t.tile.entry, t.tile.line, t.tile.element + t.halo}.swapped(t.swap);
  // Tiles begin within a line of the input at multiples of this, or of a row.
  const int along = !t.swap ? t.halo : t.tile.line < size.line ? t.tile.line : 0;
  const int in_skew = most_skew(
      t.in.origin, t.in.steps.entry | t.in.steps.line | along << t.element_shift, kChunkBytes);
  t.in.run = cuts_lines && !t.swap ? Run::line : longest_run(t.in, size.swapped(t.swap), loaded);
  share_chunks(t.in, loaded, in_skew, kWarpThreads, threads);
  return lay_out_staging(t, loaded, in_skew);
}

// Lays the grid of tiles over the output, and returns the number of blocks.
unsigned count_tiles(Tiling& t, const Size& size) {
  const Size tiles{divide_up(size.entry, t.tile.entry), divide_up(size.line, t.tile.line),
                   divide_up(size.element + t.halo, t.tile.element)};
  const std::int64_t blocks = tiles.entry * tiles.line * tiles.element;
  // That takes about a terabyte of output.
  if (blocks > kMostBlocks)
    refuse("transpose", "b has ", blocks, " tiles, too many for one launch");
  const auto last = [](std::int64_t whole, std::int64_t count, int each) {
    return static_cast<int>(whole - (count - 1) * each);
  };
  t.tiles = {static_cast<unsigned>(tiles.entry), static_cast<unsigned>(tiles.line),
             static_cast<unsigned>(tiles.element)};
  t.last_tile = {last(size.entry, tiles.entry, t.tile.entry),
                 last(size.line, tiles.line, t.tile.line),
                 last(size.element, tiles.element, t.tile.element)};
  const auto over_tile = [&](const Size& steps) {
    return Size{steps.entry * t.tile.entry, steps.line * t.tile.line,
                steps.element * t.tile.element};
  };
  t.in.tile_steps = over_tile(t.in.steps.swapped(t.swap));
  t.out.tile_steps = over_tile(t.out.steps);
  return static_cast<unsigned>(blocks);
}

Kernel<Tiling> kernel_for(const Tiling& t) {
  const std::uintptr_t addresses = reinterpret_cast<std::uintptr_t>(t.in.origin) |
                                   reinterpret_cast<std::uintptr_t>(t.out.origin);
  if (addresses % t.in.steps.element != 0) return kernels().unaligned;
  const ElementKernels& aligned = kernels().aligned[t.element_shift];
  return t.out.run == Run::line ? aligned.by_lines : aligned.across_lines;
}

}  // namespace

void plan_tiles(const AnyMatrix& a, const AnyMatrix& b, bool conjugate, const TilePolicy& policy,
                Plan& plan) {
  // Still one step, so that a graph node can be updated to and from an empty call.
  if (b.layout.empty()) return plan.launch(kernels().unaligned, {{0}}, Tiling{});

  const auto* lowest = static_cast<const unsigned char*>(a.data);
  Tiling t{.in = operand_of(a),
           .out = operand_of(b),
           .lowest = lowest,
           .end = lowest + a.layout.span() * a.element_bytes,
           .swap = a.layout.order == b.layout.order,
           .conjugate = conjugate,
           .element_shift = std::countr_zero(static_cast<unsigned>(b.element_bytes))};
  const Size size{b.layout.batch_count, b.layout.outer(), b.layout.inner()};

  // Short lines with gaps take far more shared memory than their elements, and get smaller tiles.
  std::int64_t shared_bytes = 0;
  for (int tile_bytes = policy.tile_bytes;; tile_bytes /= 2) {
    t.tile = choose_tile(t, size, tile_bytes, policy.line_bytes);
    shared_bytes = lay_out(t, size, policy.threads);
    if (shared_bytes <= std::min(2 * policy.tile_bytes, kMostSharedBytes)) break;
  }
  t.line_length = UnsignedDivisor::of(t.tile.element);
  t.entry_lines = UnsignedDivisor::of(t.tile.line);
  t.swizzle = swizzle_for(t.staged_steps.swapped(t.swap).element * kChunkBytes >> t.element_shift);
  plan.launch(kernel_for(t),
              {{count_tiles(t, size)},
               {static_cast<unsigned>(policy.threads)},
               static_cast<std::size_t>(shared_bytes)},
              t);
}

void plan_interleaved(const AnyMatrix& a, const AnyMatrix& b, bool conjugate, Plan& plan) {
  const auto unit = static_cast<int>(std::min(a.alignment, b.alignment));
  const InterleavedArgs args{{static_cast<const unsigned char*>(a.data), a.layout.transposed()},
                             {static_cast<unsigned char*>(b.data), b.layout},
                             b.element_bytes,
                             unit,
                             conjugate};
  const std::int64_t warps = divide_up(b.layout.batch_count, kWarpThreads) * b.layout.rows *
                             divide_up(b.layout.cols, InterleavedArgs::kCols);
  const std::int64_t blocks = divide_up(warps, InterleavedArgs::kThreads / kWarpThreads);
  plan.launch(kernels().interleaved,
              {{static_cast<unsigned>(std::min(blocks, kMostBlocks))}, {InterleavedArgs::kThreads}},
              args);
}

}  // namespace gbio::detail::transposition
