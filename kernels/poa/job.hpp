// What the host hands to the POA kernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gbio/plan.hpp"
#include "gbio/poa_routine.hpp"
#include "kernels/poa/bases.hpp"
#include "kernels/poa/credit.hpp"
#include "kernels/poa/scoring.hpp"
#include "kernels/poa/storage.hpp"

namespace gbio::detail::poa {

// The place of an array, in bytes from the start of the scratch memory.
template <class T>
struct Offset {
  std::size_t bytes;
};

// A team keeps its scratch memory from one window to the next. This holds only offsets.
struct Scratch {
  Offset<Node> nodes[2];  // Each update of the graph writes the other half.
  Offset<Edge> edges[2];
  Offset<NodeFacts> facts;
  Offset<int> backbone_rows;
  Offset<RowRecord> records;
  Offset<RowBrief> briefs;
  Offset<RowNotes> notes;
  Offset<int> end_rows;
  Offset<Boundary> boundaries;
  Offset<unsigned> bitmaps[kBitmaps];
  Offset<int> hits;
  Offset<Anchor> anchors;
  Offset<Piece> pieces;
  Offset<int> paired_rows;
  Offset<int> deviations;
  Offset<std::uint8_t> rewritten_bases;  // The layer unpacked, or its other strand.
  Offset<int> row_map;
  Offset<int> stack;
  Offset<Visit> visits;
  Offset<Pick> picks;
  Offset<Word> distant_rows;  // A part for each warp.
  Offset<Word> band;
};

// What a window may grow to within the scratch memory.
struct Capacity {
  int length;
  int nodes;
  int edges;
  int far_rows;
  std::size_t band_words;
};

struct Input {
  const std::int64_t* window_offsets;
  const std::int64_t* sequence_offsets;  // Null if there are ranges.
  const std::uint8_t* bases;
  const std::uint8_t* qualities;  // Null if there are weights.
  const std::uint32_t* weights;
  const PoaSpan* spans;
  std::int64_t base_count;
  int sequence_count;
  int window_count;
  unsigned* next_window;
  const TextRange* ranges;
  const std::int64_t* min_coverages;  // Null, or one for each window.
};

struct Output {
  const std::int64_t* offsets;
  char* consensus;
  std::uint32_t* coverage;
  PoaOutcome* outcomes;
  std::int64_t size;
};

// Its arrays are null unless graphs are asked for.
using TraceOutput = PoaTrace;

// The widths of packed lanes that a launch chooses from. Each has its own code, so a launch has
// only those that its layers mostly need.
struct LaneWidths {
  static constexpr int kCount = 4;
  std::uint8_t words[kCount];
};
constexpr LaneWidths kForShortLayers{
    {kNarrowLaneWords, kNarrowLaneWords, kMediumLaneWords, kMediumLaneWords}};
constexpr LaneWidths kForLongLayers{
    {kNarrowLaneWords, kWideLaneWords, kWideLaneWords, kMaxLaneWords}};

// A substitution matrix, as the kernel reads it.
struct PairTable {
  // The letter of the columns without a base, which scores -1.
  static constexpr int kNoLetter = ScoreMatrix::kMaxLetters;
  static constexpr int kPitch = kNoLetter + 2;

  std::uint8_t letters[256];
  Word packed_keys[ScoreMatrix::kMaxLetters];             // As PackedCells::row_key has them.
  std::int8_t scores[ScoreMatrix::kMaxLetters * kPitch];  // A row for each letter of a node.
};

// The table is too large for a kernel's argument, and so is written in parts.
struct PairTablePart {
  static constexpr int kBytes = sizeof(PairTable) / 4;
  static_assert(4 * kBytes == sizeof(PairTable));

  std::byte* to;
  std::byte bytes[kBytes];
};

struct Settings {
  Scoring scoring;
  const PairTable* pairs;  // Null without a matrix.
  CoverageRule coverage;
  PoaMode mode;
  int max_sequences;
  bool trim;
  bool plain;
  bool either_strand;
  bool banded;
  bool is_crowded;  // Each multiprocessor has more than a few teams of one warp.
  bool has_convoys;
  bool has_packed_bases;  // Input::bases are then PackedBase, and only one strand is tried.
  int team_count;         // In the launch.
  int warps;              // In a team.
  int teams;              // In a block. Only teams of one warp share theirs.
  int team_shared_bytes;
  LaneWidths lane_widths;
  int ring_bytes;  // Shared memory for each warp's latest rows.
  int band_lanes;  // How many lanes' cells of a row are stored at the first attempt.
  int credit;      // Of the shortest seeds.
};

struct Job {
  Input input;
  Output output;
  TraceOutput trace;
  Settings settings;
  Capacity capacity;
  std::byte* memory;
  Scratch scratch;         // Of the first team.
  std::size_t team_bytes;  // From one team's scratch memory to the next.
};

// The recurrences that have a kernel. `tilted` serves global alignment with linear gaps.
enum class Recurrence { tilted, linear, affine, convex };

// The number of rows of gap scores that go with a row of H in each direction.
GBIO_HOST_DEVICE constexpr int gap_planes(Recurrence recurrence) {
  return recurrence == Recurrence::convex ? 2 : (recurrence == Recurrence::affine ? 1 : 0);
}

// What the fill adds to the score of each pair. LaneRow::advance_tilted says why.
GBIO_HOST_DEVICE inline int pair_lift(Recurrence recurrence, const Scoring& scoring) {
  return recurrence == Recurrence::tilted ? -2 * scoring.open[0] : 0;
}

// Registers allow this many warps on a multiprocessor. More would leave each too small a ring and
// too little of the L1 cache.
GBIO_HOST_DEVICE constexpr int resident_warps(Recurrence recurrence) {
  return gap_planes(recurrence) == 0 ? 20 : 16;
}

// Shared memory holds the team's Scratch and its progress, then for each warp the plans of 32 rows
// and its ring.
constexpr int kProgressBytes = 528;
GBIO_HOST_DEVICE constexpr int row_plan_bytes(Recurrence recurrence) {
  return recurrence == Recurrence::tilted ? 32 : 48;
}
// The fill reads the start of one plan past the last.
GBIO_HOST_DEVICE constexpr int plans_bytes(Recurrence recurrence) {
  return 32 * row_plan_bytes(recurrence) + 16;
}
GBIO_HOST_DEVICE constexpr int shared_bytes(Recurrence recurrence, int warps, int ring_bytes) {
  return kProgressBytes + warps * (plans_bytes(recurrence) + ring_bytes);
}

// The scan for seeds uses a warp's plans and ring: for two rows of each seed, a set of seeds for
// each letter and round, and one for each of the latest rows and each round but the last.
constexpr int kScanLetters = RowBrief::kNoLetter + 1;
constexpr int kScanRingRows = 64;
GBIO_HOST_DEVICE constexpr int scan_bytes(int seed_length) {
  return 8 * (kScanSeeds + seed_length * kScanLetters + (seed_length - 1) * kScanRingRows);
}

Kernel<Job> consensus_kernel(Recurrence recurrence);
Kernel<PairTablePart> pair_table_kernel();

}  // namespace gbio::detail::poa
