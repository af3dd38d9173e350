// How a transposition is cut into tiles. The host works it out, and the kernel follows it.
//
// Each side is seen as it is stored: entries of lines of adjacent elements. A *run* is a stretch of
// a tile without gaps: a line, an entry, or all of it. Runs move in aligned *chunks*.
#pragma once

#include <cstdint>

#include "gbio/batch.hpp"
#include "gbio/plan.hpp"
#include "gbio/span.hpp"
#include "kernels/common/divisor.hpp"

namespace gbio::detail::transposition {

constexpr int kChunkBytes = 16;
// Memory is written in sectors, and one that two tiles share costs several times its share.
constexpr int kSectorBytes = 32;
constexpr int kMostThreads = 512;

// A size, a place or a step along each axis of one side.
template <class T>
struct Axes {
  T entry, line, element;

  GBIO_HOST_DEVICE Axes swapped(bool swap) const {
    return {entry, swap ? element : line, swap ? line : element};
  }
  template <class U>
  GBIO_HOST_DEVICE T offset(const Axes<U>& place) const {
    return entry * place.entry + line * place.line + element * place.element;
  }
};

// What one run of a tile spans.
enum class Run { line, entry, tile };

// One operand, and how threads share the chunks of its tiles. Each group of `width` threads takes
// a run, so that `groups` runs are under way at once.
struct Operand {
  unsigned char* origin;          // Element 0 of line 0 of entry 0.
  Axes<std::int64_t> steps;       // In bytes.
  Axes<std::int64_t> tile_steps;  // From tile to tile, along the axes of the output.
  Run run;
  UnsignedDivisor width;
  unsigned groups;
  UnsignedDivisor runs_per_entry;
};

// Spreads over the banks of shared memory the chunks that adjacent threads read.
struct Swizzle {
  unsigned shift, mask;

  GBIO_HOST_DEVICE unsigned operator()(unsigned at) const { return at ^ (at >> shift & mask); }
};

// Sizes are in elements and along the axes of the output, unless a comment says otherwise.
struct Tiling {
  Operand in, out;
  const unsigned char *lowest, *end;  // Of the input. Nothing outside them is read.
  bool swap;  // Lines of the output run across those of the input. Otherwise this is a copy.
  bool conjugate;
  int element_shift;  // Log2 of an element's bytes.

  Axes<unsigned> tiles;
  Axes<int> tile;
  Axes<int> last_tile;  // `element` is not positive if that tile has nothing but its halo.
  // How many elements before its own a tile also loads, so that each of its lines can begin and end
  // on a sector.
  int halo;
  UnsignedDivisor line_length, entry_lines;  // The tile's, once more.

  Axes<int> staged_steps;  // In bytes of shared memory, along the axes of the input.
  Swizzle swizzle;
};

// A copy from `in` to `out`, of the same shape. The layouts count elements of `element_bytes`.
struct InterleavedArgs {
  static constexpr int kThreads = 256;
  static constexpr int kCols = 8;  // That a thread moves at once.

  MatrixBatch<const unsigned char> in;
  MatrixBatch<unsigned char> out;
  int element_bytes, alignment;
  bool conjugate;
};

// The kernels for one size of element.
struct ElementKernels {
  Kernel<Tiling> by_lines;  // For Run::line in the output.
  Kernel<Tiling> across_lines;
};

struct Kernels {
  ElementKernels aligned[5];  // By `element_shift`.
  // For elements at addresses that are no multiple of their size, which chunks cut in two.
  Kernel<Tiling> unaligned;
  Kernel<InterleavedArgs> interleaved;
};

// All null in a build without CUDA.
const Kernels& kernels();

}  // namespace gbio::detail::transposition
