// What the host needs to launch the kernels of mapping.
#pragma once

#include "gbio/plan.hpp"
#include "kernels/map/chaining.hpp"
#include "kernels/map/seeds.hpp"
#include "kernels/map/summary.hpp"

namespace gbio::detail::map {

// Kernels whose warps work alone have this many in a block, and the others this many threads.
constexpr int kBlockWarps = 2;
constexpr int kFlatThreads = 256;

// Whether a read's offsets can be used, given that those of all reads before it can.
GBIO_HOST_DEVICE constexpr bool is_sound(const std::int64_t* offsets, std::int64_t read,
                                         std::int64_t size) {
  return offsets[read] >= 0 && offsets[read] <= offsets[read + 1] && offsets[read + 1] <= size &&
         offsets[read + 1] - offsets[read] <= INT32_MAX;
}

struct OffsetArgs {
  const std::int64_t* offsets;
  std::int64_t size;  // Of the array that they divide.
  Span<std::int32_t> status;
};
// One block, which sets each status to kEntryOk or kBadEntry.
Kernel<OffsetArgs> check_offsets_kernel();

GBIO_HOST_DEVICE constexpr bool can_sketch(const SequenceBatch& sequences, std::int64_t index) {
  return sequences.holds(index) && sequences.ranges[index].length <= kMapMaxLength;
}

struct SketchArgs {
  SequenceBatch sequences;
  SketchOptions options;
  int least_stretch;
  std::int64_t full_stretches;  // The most. Each sequence may add a partial one.
  std::int64_t* bases_before;   // Each sequence, and the end.
  std::int64_t* picks_before;   // Each stretch, and the end.
  std::int64_t* offsets;
  Span<Minimizer> minimizers;
  std::int32_t* status;
};
// A thread for each sequence and one more, which write the lengths.
Kernel<SketchArgs> measure_sequences_kernel();
// A thread for each stretch and one more, with a window each in dynamic shared memory.
Kernel<SketchArgs> count_minimizers_kernel();
Kernel<SketchArgs> write_minimizers_kernel();
// A thread for each sequence and one more.
Kernel<SketchArgs> report_minimizers_kernel();

// Writes the directory's entries that lead to `row`, which may be the end.
GBIO_HOST_DEVICE inline void enter_row(const MinimizerIndex& index, std::int64_t row) {
  const std::int64_t last =
      row < index.keys.size() ? index.bucket_of(index.keys[row]) : index.directory.size() - 1;
  for (auto bucket = row > 0 ? index.bucket_of(index.keys[row - 1]) + 1 : 0; bucket <= last;
       ++bucket) {
    index.directory[bucket] = static_cast<std::uint32_t>(row);
  }
}

// The number of rows of the hash whose first is `row`, or 0 if it is not a first.
GBIO_HOST_DEVICE inline std::uint32_t rows_from(const MinimizerIndex& index, std::uint32_t row) {
  const std::uint64_t key = index.keys[row];
  if (row > 0 && index.keys[row - 1] == key) return 0;
  return index.first_row(key + 1, {row + 1, index.directory[index.bucket_of(key) + 1]}) - row;
}

struct IndexArgs {
  const Minimizer* minimizers;
  std::uint64_t* keys;  // These two are not yet sorted.
  KmerPlace* places;
  MinimizerIndex index;
  Span<std::uint32_t> histogram;
};
// Any number of blocks.
Kernel<IndexArgs> split_minimizers_kernel();
Kernel<IndexArgs> fill_directory_kernel();
Kernel<IndexArgs> count_hashes_kernel();

struct SeedArgs {
  MinimizerIndex index;
  Span<const SequenceInfo> reads;
  const std::int64_t* offsets;
  Span<const Minimizer> minimizers;
  SeedOptions options;
  Seed* seeds;
  ReadSeeds* summaries;
  const std::int32_t* status;
};
// A thread for each minimizer.
Kernel<SeedArgs> look_up_kernel();
// A warp for each read.
Kernel<SeedArgs> choose_seeds_kernel();

GBIO_HOST_DEVICE inline Span<const Seed> seeds_of(const SeededReads& seeded, std::int64_t read) {
  return seeded.seeds.subspan(seeded.offsets[read], seeded.summaries[read].count);
}

struct AnchorArgs {
  Span<const KmerPlace> places;
  SeededReads seeded;
  AllPairs pairs;
  std::int64_t* offsets;
  Span<Anchor> anchors;
  std::int32_t* status;

  GBIO_HOST_DEVICE bool has_sound_count(std::int64_t read) const {
    const int count = seeded.summaries[read].count;
    return count >= 0 && count <= seeded.offsets[read + 1] - seeded.offsets[read];
  }
  GBIO_HOST_DEVICE AnchorSource source(std::int64_t read) const {
    return {places, pairs, seeded.reads[read], seeds_of(seeded, read)};
  }
};
// A warp for each read. The first writes the counts to `offsets`, which the second finds summed.
Kernel<AnchorArgs> count_anchors_kernel();
Kernel<AnchorArgs> write_anchors_kernel();

// A range of an array that one warp or block works on.
struct alignas(16) Task {
  int begin, size;
  int read;
  // A large piece in which many anchors share their x, which a block scores. Of a read's ends: the
  // read is as large as such a piece, and has leaps.
  int is_dense;  // A bool would leave padding, which a load of the whole task would read unset.
};

// Disjoint tasks, which one kernel adds and a later one takes, the largest first. They are kept in
// classes of sizes from 0, 256, 1,024 and so on.
struct Queue {
  static constexpr int kClasses = 8;

  Task* tasks;
  int* counts;  // For each class.
  int* taken;   // By warps, and by blocks.
  int items;    // In the array.

  static constexpr std::int64_t capacity(int items, std::int64_t tasks) {
    return (items >> 7) + tasks;
  }
  GBIO_HOST_DEVICE static constexpr int class_of(int size) {
    int size_class = 0;
    while (size_class < kClasses - 1 && size >= 256 << 2 * size_class) ++size_class;
    return size_class;
  }
  GBIO_HOST_DEVICE Task* of_class(int size_class) const {
    return tasks + (items >> (7 + 2 * size_class));
  }
};

// One level of the sort. Anchors are sorted by their `target_word`, and words by their bits from
// `key_shift` up.
template <class Item>
struct SortArgs {
  Item* items;
  Item* spare;
  std::uint8_t* digits;  // These have two elements for each item.
  int* strays;
  int least_block_class;  // Of the ranges that a whole block sorts.
  int key_shift;
  bool has_ties;  // If not, any order of dealing gives the same result.
  Queue ranges;
  Queue buckets;  // Those that need a further level.
};
constexpr int kSortWarps = 4;
// Any number of blocks, as for all kernels below that take from a queue.
Kernel<SortArgs<Anchor>> sort_anchors_kernel();
Kernel<SortArgs<std::uint64_t>> sort_words_kernel();

// Arrays have an element for each anchor, but those of chains one for each `min_anchors`.
struct ChainArgs {
  Rules rules;
  bool joining;     // This is the second round.
  bool will_join;   // One follows.
  int least_dense;  // The least size of a dense piece.
  Span<const SequenceInfo> reads;
  const std::int64_t* offsets;
  Anchor* anchors;
  std::int32_t* status;
  std::int64_t* chain_offsets;  // The counts, until they are summed.
  Chain* chains;

  Anchor* spare;         // Also the room of `words`, `diagonals` and `tree`.
  std::uint64_t* words;  // The ends of chains, or in scoring each anchor's y and index.
  int* diagonals;        // Of the first round: x less y.
  Link* links;
  int* stamps;  // For each anchor, the latest scan that met a child of it. Later the chains' paths.
  Chain* kept;  // Each read's chains, before they are packed.
  Chain* found;
  Anchor* order;
  int* leaps;  // As `Backtrack` takes them.

  // For the second round's scoring.
  int* tree;  // Two for each anchor.
  int* ranks;
  double* priorities;
  std::uint64_t* near;

  Queue from, to;
};
// A thread for each read and one more. It queues the reads.
Kernel<ChainArgs> enlist_reads_kernel();
// From reads to pieces that no chain leaves.
Kernel<ChainArgs> cut_pieces_kernel();
// The least size of a piece of the first round, but for a read's last.
constexpr int kLeastPiece = 128;
// These two have up to so many warps in a block, each with dynamic shared memory.
constexpr int kMostCrewWarps = 16;
constexpr int kScoreBytesPerWarp = 2688, kRescoreBytesPerWarp = 2560;
Kernel<ChainArgs> score_kernel();
Kernel<ChainArgs> rescore_kernel();
// A block for each large read.
Kernel<ChainArgs> find_leaps_kernel();
// From reads to their ends, to their chains, and to the reads of the next round.
Kernel<ChainArgs> list_ends_kernel();
Kernel<ChainArgs> backtrack_kernel();
Kernel<ChainArgs> gather_kernel();
// A warp for each read.
Kernel<ChainArgs> pack_chains_kernel();

struct SummaryArgs {
  SeededReads seeded;
  const Anchor* anchors;
  Span<const Chain> chains;
  ChainSummary* summaries;

  GBIO_HOST_DEVICE void summarize_one(std::int64_t index) const {
    const Chain chain = chains[index];
    summaries[index] = summarize(chain, anchors + chain.first, seeds_of(seeded, chain.read),
                                 seeded.reads[chain.read].length);
  }
};
// A thread for each chain.
Kernel<SummaryArgs> summarize_kernel();

}  // namespace gbio::detail::map
