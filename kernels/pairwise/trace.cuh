// The flags of a strip. Each step of a lane has a vector for each piece, in which every eight rows
// have two words. A word's bytes hold one flag of the low and the high half, and then the next.
#pragma once

#include "kernels/pairwise/lanes.cuh"

namespace gbio::detail::pairwise {

// Adds two flags of both halves to a word that holds them for eight rows.
GBIO_DEVICE void record(Word& flags, int row, Word first, Word second) {
  const Word bits = permute_with_signs(first, second, 0xFDB9);
  flags = row % 8 == 0 ? bits : select(0x01010101U << row % 8, bits, flags);
}

// A trace is read once, so it should not push the rows out of the cache.
GBIO_DEVICE void store_streaming(uint4* to, const uint4& value) {
#ifdef __CUDACC__
  __stcs(to, value);
#else
  *to = value;
#endif
}

// The flags of a cell, from the trace of its strip.
template <int kPieces>
GBIO_DEVICE unsigned flags_at(const uint4* trace, int lanes, int row_in_strip,
                              int column_in_strip) {
  const int run = row_in_strip / kRunRows;
  const uint4* const step =
      trace + (std::int64_t{column_in_strip + run} * lanes + run / 2) * kPieces;
  unsigned flags = 0;
#pragma unroll
  for (int piece = 0; piece < kPieces; ++piece) {
    const uint2 words = reinterpret_cast<const uint2*>(step + piece)[row_in_strip / 8 % 2];
    const int bit = run % 2 * 8 + row_in_strip % 8;
    const Word four = (words.x >> bit & 0x10001) | (words.y >> bit & 0x10001) << 2;
    flags |= ((four | four >> 15) & 15) << kFlagsPerPiece * piece;
  }
  return flags;
}

}  // namespace gbio::detail::pairwise
