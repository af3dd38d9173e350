// What the host needs to launch the kernels of pairwise alignment.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/pairwise/layout.hpp"

namespace gbio::detail::pairwise {

using Word = std::uint32_t;

// Both halves of a word stay within 15 bits. A plain sum with `both(x)` therefore adds x to each,
// and can run on the multiplier while the DPX instructions occupy the integer unit.
GBIO_HOST_DEVICE constexpr Word both(int amount) { return static_cast<Word>(amount) * 0x10001U; }
GBIO_HOST_DEVICE constexpr Word threshold(int bias) { return both(0x8000 + bias); }

// The rules as the operands of a step. Left to itself, the compiler derives them in every step.
struct StepConstants {
  Word open[2];         // For plain sums.
  Word open_halves[2];  // This and the next are for sums by halves.
  Word extend_halves[2];
  Word deletion_wins;  // This and the next two are thresholds.
  Word piece_wins;
  Word goes_on[2];
  Word minus_one;  // A product with it is a subtraction that runs on the multiplier.

  static StepConstants of(const Rules& rules) {
    const auto halves = [](int score) { return both(score & 0xFFFF); };
    return {{both(rules.open[0]), both(rules.open[1])},
            {halves(rules.open[0]), halves(rules.open[1])},
            {halves(rules.extend[0]), halves(rules.extend[1])},
            threshold(rules.deletion_bias()),
            threshold(rules.later_move_bias()),
            {threshold(rules.go_on_bias(0)), threshold(rules.go_on_bias(1))},
            ~0U};
  }
};

// What a kernel looks for while it fills a matrix.
enum class Search { edges, best_cell, tops };

// The matrix, with one more letter that pads both sequences. kPadByte stands for that letter.
constexpr int kPadByte = 256;
constexpr int kTableLetters = ScoreMatrix::kMaxLetters + 1;
constexpr int kCodeBytes = 272;
struct ScoreTable {
  std::uint8_t codes[kCodeBytes];
  // By target letter in fours, and then by query letter.
  alignas(4) std::int8_t scores[(kTableLetters + 3) / 4][kTableLetters][4];
};

// A warp's shared memory holds the codes, a profile for each letter, and for a local traceback the
// cells around each lane's best.
constexpr int kProfileBytes = 32 * kLaneRows;
using Snapshot = Word[kRunRows + 1];  // The odd size spreads the lanes over all banks.
constexpr int kSnapshotBytes = 32 * sizeof(Snapshot);
GBIO_HOST_DEVICE constexpr int shared_bytes(int letters, bool snapshots) {
  return kCodeBytes + letters * kProfileBytes + (snapshots ? kSnapshotBytes : 0);
}

// Pairs are sorted into classes by their queue and the size of their group. Each queue is one
// launch. Large pairs are those that need more than an equal share of the working memory.
constexpr int kQueues = 4;
GBIO_HOST_DEVICE constexpr int queue_of(bool tops, bool large) {
  return (tops ? 2 : 0) + (large ? 1 : 0);
}
constexpr int kClasses = kQueues * kGroupSizes;  // Also the class of pairs that need no cells.
constexpr int kSizeBits = 18;
constexpr int kKeyBits = kSizeBits + 6;

constexpr int kLineBytes = 128;

// All 0 at the start of a call.
struct Schedule {
  unsigned long long cigar_elements;
  unsigned long long largest_need[kQueues];
  unsigned next_task[kQueues];
  unsigned class_begin[kClasses + 2];
};

struct AlignArgs {
  Pairs pairs;
  Rules rules;
  StepConstants constants;
  const ScoreTable* table;
  int letters;      // With the padding letter.
  int most_lanes;   // Of a group whose scores stay within kReach.
  int fixed_lanes;  // Of every group, or 0 to choose by the pair.
  int most_groups;  // In a warp. It is low if there are few pairs.
  int warps;
  int queue;
  bool walks;  // The results need a traceback.

  unsigned char* memory;
  std::int64_t memory_bytes;
  Schedule* schedule;
  std::uint32_t* keys;
  std::uint32_t* order;
  // CIGARs are staged as they come, and then put in order.
  std::uint32_t* staged;
  std::int64_t* staged_at;

  GBIO_HOST_DEVICE int groups(int lanes, bool large) const {
    return large ? 1 : std::min(32 / lanes, most_groups);
  }
  // An odd number of cache lines, so that the parts do not compete for the same sets.
  static GBIO_HOST_DEVICE std::int64_t share(std::int64_t bytes, std::int64_t parts) {
    return (bytes / parts + kLineBytes) / (2 * kLineBytes) * (2 * kLineBytes) - kLineBytes;
  }
};

// A part of the table, which travels as an argument so that a graph holds its own copy.
struct TablePart {
  static constexpr int kWords = 124;
  std::uint32_t* to;
  std::uint32_t words[kWords];
};

// One block, with a thread for each word.
Kernel<TablePart> store_table_kernel();
// A thread for each pair. It writes `keys` and `order`, and finishes pairs that have no cells.
Kernel<AlignArgs> classify_kernel();
// A thread for each pair and one more, after the sort.
Kernel<AlignArgs> mark_classes_kernel();
// `warps` blocks of one warp.
Kernel<AlignArgs> align_kernel(int pieces, Search search);
// kGatherLanes threads for each pair.
constexpr int kGatherLanes = 8;
Kernel<AlignArgs> gather_cigars_kernel();

// The warps that the registers of a multiprocessor hold.
constexpr int resident_warps(int pieces, Search search) {
  return pieces == 1 && search != Search::tops ? 16 : 12;
}

}  // namespace gbio::detail::pairwise
