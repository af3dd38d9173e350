// The two ways in which a word holds scores. A lane has a run of adjacent columns in a few words.
// On Hopper, add_max and the maximum of three are single DPX instructions.
#pragma once

#include "kernels/poa/team.cuh"

namespace gbio::detail::poa {

// Scores stay above this, so that a score and a lane fit into one integer.
constexpr int kNoScore = -(1 << 26);

// Like __byte_perm, but a selector with its top bit set gives the sign of its byte.
GBIO_DEVICE Word permute_with_signs(Word low, Word high, Word selectors) {
#ifdef __CUDACC__
  Word result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selectors));
  return result;
#else
  return emulator::permute(low, high, selectors);
#endif
}

// Stands for the base of column 0 and of the columns past the sequence's end.
constexpr unsigned kNoBase = 256;

// The selectors with which __byte_perm(a, b) makes a word of two of their halves.
enum Half : unsigned { kLowOfA = 0x10, kHighOfA = 0x32, kLowOfB = 0x54 };
template <Half kLow, Half kHigh>
GBIO_DEVICE Word halves(Word a, Word b = 0) {
  return __byte_perm(a, b, kHigh << 8 | kLow);
}

// Two cells of 16 bits, for a sequence of A, C, G and T. The low halves hold the first half of the
// lane's columns, so that a word's left neighbours are all in the word before it.
struct PackedCells {
  static constexpr int kPerWord = 2;
  // Leaves room for the two steps that may be added before a real score replaces it.
  static constexpr int kMinusInfinity = INT16_MIN + 256;
  static constexpr int kGreatest = INT16_MAX;
  static constexpr Word kNothing = (kMinusInfinity & 0xFFFF) * 0x10001U;  // In both cells.

  static GBIO_DEVICE Word pack(int low, int high) { return halves<kLowOfA, kLowOfB>(low, high); }
  static GBIO_DEVICE Word splat(int score) { return pack(score, score); }
  static GBIO_DEVICE int first(Word word) { return static_cast<std::int16_t>(word); }
  static GBIO_DEVICE int last(Word word) { return static_cast<int>(word) >> 16; }

  static GBIO_DEVICE Word add(Word a, Word b) { return __vadd2(a, b); }
  static GBIO_DEVICE Word larger(Word a, Word b) { return __vmaxs2(a, b); }
  // ptxas would fuse a sum in `a` with the first maximum, so a sum should be `c`.
  static GBIO_DEVICE Word largest(Word a, Word b, Word c) { return __vimax3_s16x2(a, b, c); }
  static GBIO_DEVICE Word add_max(Word a, Word b, Word rival) {
    return __viaddmax_s16x2(a, b, rival);
  }

  static GBIO_DEVICE Word splat_last(Word word) { return halves<kHighOfA, kHighOfA>(word); }
  static GBIO_DEVICE Word splat_larger(Word word, Word least) {
    return largest(word, halves<kHighOfA, kLowOfA>(word), least);
  }
  // The left neighbours of a lane's first word, from the last words of the lane below and itself.
  static GBIO_DEVICE Word entering(Word below, Word own) {
    return halves<kHighOfA, kLowOfB>(below, own);
  }

  // A pair's score is one permutation: a row has a table of four bytes, and a column the choice of
  // one with its sign. Columns without a base score -1.
  static GBIO_DEVICE Word row_key(unsigned base, int match, int mismatch) {
    return key_of_code(is_acgt(base) ? code_of(base) : RowBrief::kNoLetter, match, mismatch);
  }
  static GBIO_DEVICE Word key_of_code(unsigned code, int match, int mismatch) {
    constexpr Word kInEachByte = 0x01010101;
    return (mismatch & 0xFF) * kInEachByte ^
           __funnelshift_lc(0, (match ^ mismatch) & 0xFF, 8 * code);
  }
  static GBIO_DEVICE Word column_key(unsigned low, unsigned high) {
    constexpr unsigned kFirstBytes = 0x0040;
    constexpr unsigned kSecondBytes = 0x2251;  // These are 1 for kNoBase.
    constexpr unsigned kTwoCodes = 0x0303;
    constexpr unsigned kInBothSelectors = 0x11;
    constexpr unsigned kSignInHighBytes = 0x8080;
    const unsigned codes = __byte_perm(low, high, kFirstBytes) >> 1 & kTwoCodes;
    const unsigned absent = __byte_perm(low, high, kSecondBytes) << 2;
    return (codes | absent) * kInBothSelectors | kSignInHighBytes;
  }
  static GBIO_DEVICE Word pair_score(Word row, Word column, int /*match*/, int /*mismatch*/) {
    return permute_with_signs(row, ~0U, column);
  }
};

// One cell of 32 bits, for any bytes and scores.
struct WideCells {
  static constexpr int kPerWord = 1;
  static constexpr int kMinusInfinity = INT32_MIN / 2;
  static constexpr int kGreatest = INT32_MAX;
  static constexpr Word kNothing = static_cast<Word>(kMinusInfinity);

  static GBIO_DEVICE Word pack(int only, int /*unused*/) { return only; }
  static GBIO_DEVICE Word splat(int score) { return score; }
  static GBIO_DEVICE int first(Word word) { return static_cast<int>(word); }
  static GBIO_DEVICE int last(Word word) { return static_cast<int>(word); }

  static GBIO_DEVICE Word add(Word a, Word b) { return a + b; }
  static GBIO_DEVICE Word larger(Word a, Word b) { return max(first(a), first(b)); }
  static GBIO_DEVICE Word largest(Word a, Word b, Word c) { return larger(larger(a, b), c); }
  static GBIO_DEVICE Word add_max(Word a, Word b, Word rival) {
    return __viaddmax_s32(first(a), first(b), first(rival));
  }

  static GBIO_DEVICE Word splat_last(Word word) { return word; }
  static GBIO_DEVICE Word splat_larger(Word word, Word least) { return larger(word, least); }
  static GBIO_DEVICE Word entering(Word below, Word /*own*/) { return below; }

  static GBIO_DEVICE Word row_key(unsigned base, int /*match*/, int /*mismatch*/) { return base; }
  static GBIO_DEVICE Word column_key(unsigned only, unsigned /*unused*/) { return only; }
  static GBIO_DEVICE Word pair_score(Word row, Word column, int match, int mismatch) {
    return row == column ? match : mismatch;
  }
};

}  // namespace gbio::detail::poa
