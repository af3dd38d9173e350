// What the host hands to the POA kernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gbio/plan.hpp"
#include "gbio/poa_routine.hpp"
#include "host/poa/scoring.hpp"
#include "kernels/poa/storage.hpp"

namespace gbio::detail::poa {

// An array of which each thread block has its own.
template <class T>
struct PerBlock {
  std::size_t offset;  // In bytes, from the start of the block's memory.
};

// One that is known by its size, or has several parts of this size.
template <class T>
struct Sized : PerBlock<T> {
  std::size_t count;
};

// A block keeps its scratch memory from one window to the next.
struct Scratch {
  std::byte* memory;
  std::size_t block_bytes;
  Sized<Node> nodes;  // Two halves: each update of the graph writes the other one.
  Sized<Edge> edges;  // Likewise.
  PerBlock<NodeFacts> facts;
  PerBlock<int> backbone_rows;
  PerBlock<RowRecord> records;
  PerBlock<RowNotes> notes;
  PerBlock<int> end_rows;
  PerBlock<Boundary> boundaries;
  Sized<unsigned> bitmaps;  // kBitmaps of them.
  PerBlock<int> paired_rows;
  PerBlock<std::uint8_t> other_strand;
  PerBlock<int> row_map;
  PerBlock<int> stack;
  PerBlock<Visit> visits;
  PerBlock<Pick> picks;
  PerBlock<Word> distant_rows;  // A part for each warp.
  Sized<Word> band;
};

// What a window may grow to within the scratch memory.
struct Capacity {
  int length;
  int nodes;
  int edges;
  int far_rows;
};

struct Input {
  const std::int64_t* window_offsets;
  const std::int64_t* sequence_offsets;
  const std::uint8_t* bases;
  const std::uint8_t* qualities;
  const std::uint32_t* weights;
  const PoaSpan* spans;
  std::int64_t base_count;
  int sequence_count;
  int window_count;
};

struct Output {
  const std::int64_t* offsets;
  char* consensus;
  std::uint32_t* coverage;
  PoaOutcome* outcomes;
  std::int64_t size;
};

// The arrays of a GraphTrace, laid out like the bases, the consensus and the sequences. Null
// unless graphs are asked for. A consensus that does not fill its slot ends with -1.
struct TraceOutput {
  std::int32_t* nodes = nullptr;
  std::int32_t* partners = nullptr;
  std::int32_t* consensus = nullptr;
  std::uint8_t* reversed = nullptr;
};

// Gap scores in both halves of a word, so that the kernel need not make or keep them.
struct PackedGaps {
  Word open[2];
  Word extend[2];
};

struct Settings {
  Scoring scoring;
  PackedGaps packed;
  PoaMode mode;
  int max_sequences;
  int min_coverage;
  bool trim;
  bool plain;
  bool either_strand;
  bool banded;
  int ring_bytes;  // Shared memory for each warp's latest rows.
  int band_lanes;  // How many lanes' cells of a row are stored at the first attempt.
};

struct Job {
  Input input;
  Output output;
  TraceOutput trace;
  Settings settings;
  Capacity capacity;
  Scratch scratch;
  int* next_window;
};

// The recurrences that have a kernel. `tilted` serves global alignment with linear gaps.
enum class Recurrence { tilted, linear, affine, convex };

// The number of rows of gap scores that go with a row of H in each direction.
GBIO_HOST_DEVICE constexpr int gap_planes(Recurrence recurrence) {
  return recurrence == Recurrence::convex ? 2 : (recurrence == Recurrence::affine ? 1 : 0);
}

// Registers allow this many blocks of kMaxWarps on a multiprocessor.
GBIO_HOST_DEVICE constexpr int full_blocks_per_multiprocessor(Recurrence recurrence) {
  return gap_planes(recurrence) == 0 ? 3 : 2;
}

// Shared memory holds the block's progress, then for each warp the plans of 32 rows and its ring.
constexpr int kProgressBytes = 256;
GBIO_HOST_DEVICE constexpr int row_plan_bytes(Recurrence recurrence) {
  return recurrence == Recurrence::tilted ? 32 : 48;
}
GBIO_HOST_DEVICE constexpr int shared_bytes(Recurrence recurrence, int warps, int ring_bytes) {
  return kProgressBytes + warps * (32 * row_plan_bytes(recurrence) + ring_bytes);
}

Kernel<Job> consensus_kernel(Recurrence recurrence);
// Sets `next_window` to 0, with one thread.
Kernel<Job> rewind_kernel();

}  // namespace gbio::detail::poa
