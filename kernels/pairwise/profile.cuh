// A lane's profile: the scores of each letter against its rows, as a byte for each row.
#pragma once

#include "kernels/pairwise/lanes.cuh"

namespace gbio::detail::pairwise {

// The table has four letters to a word and the profile four rows, so blocks of them are transposed.
GBIO_DEVICE void build_profile(const AlignArgs& args, const StripJob& job, int first_row) {
#pragma unroll 1
  for (int half = 0; half < 2; ++half) {
    int codes[kRunRows];
#pragma unroll
    for (int row = 0; row < kRunRows; ++row) {
      const int at = first_row + half * kRunRows + row - 1;
      const bool real = job.active() && at >= 0;
      codes[row] = WarpTables::codes()[real ? static_cast<std::uint8_t>(job.query[at]) : kPadByte];
    }
#pragma unroll 1
    for (int letter = 0; letter < args.letters; letter += 4) {
      const auto* scores = reinterpret_cast<const Word*>(args.table->scores[letter / 4]);
      Word turned[4][kRunRows / 4];
#pragma unroll
      for (int row = 0; row < kRunRows; row += 4) {
        const Word four[] = {scores[codes[row]], scores[codes[row + 1]], scores[codes[row + 2]],
                             scores[codes[row + 3]]};
#pragma unroll
        for (int at = 0; at < 4; at += 2) {
          const Word upper = __byte_perm(four[0], four[1], at == 0 ? 0x5140 : 0x7362);
          const Word lower = __byte_perm(four[2], four[3], at == 0 ? 0x5140 : 0x7362);
          turned[at][row / 4] = __byte_perm(upper, lower, 0x5410);
          turned[at + 1][row / 4] = __byte_perm(upper, lower, 0x7632);
        }
      }
#pragma unroll
      for (int at = 0; at < 4; ++at) {
        if (letter + at >= args.letters) break;
        WarpTables::profile(letter + at, half) = {turned[at][0], turned[at][1], turned[at][2],
                                                  turned[at][3]};
      }
    }
  }
}

}  // namespace gbio::detail::pairwise
