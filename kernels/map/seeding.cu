// From bases to anchors: minimizers, the index, and seeds.
//
// Work split: a thread sketches a stretch of a few hundred bases, once to count and once to write.
//   A thread looks up one minimizer. A warp chooses the seeds of one read, and makes its anchors.
// Memory: a sketching thread has its window in shared memory, interleaved with those of its block,
//   and reads eight letters at a time.
// Invariants: sequence s owns the stretches from bases_before[s] / length + s on, which are enough
//   for it whatever the remainders. Spare ones are empty.

#include "kernels/map/launch.hpp"
#include "kernels/map/team.cuh"

namespace gbio::detail::map {
namespace {

GBIO_DEVICE std::int64_t threads_in_grid() { return std::int64_t{gridDim.x} * blockDim.x; }

__global__ void check_offsets(OffsetArgs args) {
  __shared__ unsigned long long first_bad;
  if (threadIdx.x == 0) first_bad = args.status.size();
  __syncthreads();
  for (std::int64_t read = threadIdx.x; read < args.status.size(); read += blockDim.x) {
    if (!is_sound(args.offsets, read, args.size)) atomicMin(&first_bad, read);
  }
  __syncthreads();
  for (std::int64_t read = threadIdx.x; read < args.status.size(); read += blockDim.x) {
    args.status[read] = read < static_cast<std::int64_t>(first_bad) ? kEntryOk : kBadEntry;
  }
}

// The codes of a sequence's letters. It keeps the aligned word around the latest.
class WordReader {
 public:
  GBIO_DEVICE explicit WordReader(Span<const char> letters)
      : letters_(letters.data()), length_(static_cast<int>(letters.size())) {}

  GBIO_DEVICE int operator()(int position) {
    if (static_cast<unsigned>(position - first_) >= 8) load(position);
    return base_code(static_cast<unsigned>(word_ >> 8 * (position - first_)) & 0xFF);
  }

 private:
  GBIO_DEVICE void load(int position) {
    first_ = position - static_cast<int>(reinterpret_cast<std::uintptr_t>(letters_ + position) % 8);
    if (first_ >= 0 && first_ <= length_ - 8) {
      word_ = *reinterpret_cast<const std::uint64_t*>(letters_ + first_);
      return;
    }
    word_ = 0;
    for (int byte = max(-first_, 0); byte < 8 && first_ < length_ - byte; ++byte) {
      word_ |= std::uint64_t{static_cast<unsigned char>(letters_[first_ + byte])} << 8 * byte;
    }
  }

  const char* letters_;
  int length_;
  int first_ = -8;
  std::uint64_t word_ = 0;
};

// Sequences that overlap have more bases than the text, and then get longer stretches.
struct Stretches {
  const SketchArgs& args;
  std::int64_t length = max(std::int64_t{args.least_stretch},
                            args.bases_before[args.sequences.size()] / args.full_stretches + 1);

  GBIO_DEVICE std::int64_t first_of(std::int64_t sequence) const {
    return args.bases_before[sequence] / length + sequence;
  }

  GBIO_DEVICE std::int64_t owner_of(std::int64_t stretch) const {
    std::int64_t low = 0;
    for (std::int64_t high = args.sequences.size(); high - low > 1;) {
      const std::int64_t middle = (low + high) / 2;
      const bool is_past = args.bases_before[middle] >= (stretch - middle + 1) * length;
      (is_past ? high : low) = middle;
    }
    return low;
  }
};

__global__ void measure_sequences(SketchArgs args) {
  const std::int64_t index = thread_in_grid();
  if (index > args.sequences.size()) return;
  args.bases_before[index] = can_sketch(args.sequences, index) ? args.sequences[index].size() : 0;
}

GBIO_DEVICE WindowMemory own_window(int w) {
  const int slots = w * static_cast<int>(blockDim.x);
  auto* const values = dynamic_shared<std::uint64_t>();
  auto* const places = reinterpret_cast<std::uint32_t*>(values + slots);
  auto* const tails = reinterpret_cast<std::uint16_t*>(places + slots);
  return {values + threadIdx.x, places + threadIdx.x, tails + threadIdx.x,
          static_cast<int>(blockDim.x)};
}

template <bool kWrites>
__global__ void sketch(SketchArgs args) {
  const std::int64_t own = thread_in_grid();
  if (own > args.full_stretches + args.sequences.size()) return;
  const Stretches stretches{args};
  const std::int64_t sequence = stretches.owner_of(own);
  const std::int64_t length = args.bases_before[sequence + 1] - args.bases_before[sequence];
  const std::int64_t begin = (own - stretches.first_of(sequence)) * stretches.length;
  int picks = 0;
  if (begin < length && (!kWrites || args.status[sequence] == kEntryOk)) {
    Minimizer* const out = kWrites ? args.minimizers.data() + args.picks_before[own] : nullptr;
    const Stretch stretch{static_cast<int>(begin),
                          static_cast<int>(min(begin + stretches.length, length)),
                          static_cast<int>(length)};
    sketch_stretch(static_cast<int>(sequence), stretch, WordReader{args.sequences[sequence]},
                   args.options, own_window(args.options.w), [&](const Minimizer& minimizer) {
                     if constexpr (kWrites) out[picks] = minimizer;
                     ++picks;
                   });
  }
  if constexpr (!kWrites) args.picks_before[own] = picks;
}

__global__ void report_minimizers(SketchArgs args) {
  const std::int64_t index = thread_in_grid();
  if (index > args.sequences.size()) return;
  const Stretches stretches{args};
  args.offsets[index] = args.picks_before[stretches.first_of(index)];
  if (index == args.sequences.size()) return;
  const bool fits = args.picks_before[stretches.first_of(index + 1)] <= args.minimizers.size();
  args.status[index] = !can_sketch(args.sequences, index) ? kBadEntry
                       : fits                             ? kEntryOk
                                                          : kMapNoRoom;
}

__global__ void split_minimizers(IndexArgs args) {
  for (auto row = thread_in_grid(); row < args.index.keys.size(); row += threads_in_grid()) {
    const Minimizer minimizer = args.minimizers[row];
    args.keys[row] = args.index.key_of(minimizer.hash());
    args.places[row] = minimizer.place;
  }
}

__global__ void fill_directory(IndexArgs args) {
  for (auto row = thread_in_grid(); row <= args.index.keys.size(); row += threads_in_grid()) {
    enter_row(args.index, row);
  }
}

// Nearly all hashes are rare, so a block counts those by itself.
__global__ void count_hashes(IndexArgs args) {
  __shared__ unsigned rare[kFlatThreads];
  rare[threadIdx.x] = 0;
  __syncthreads();
  const std::int64_t last = args.histogram.size() - 1;
  for (auto row = thread_in_grid(); row < args.index.keys.size(); row += threads_in_grid()) {
    const std::int64_t rows = rows_from(args.index, static_cast<std::uint32_t>(row));
    if (rows == 0) continue;
    if (min(rows, last) < kFlatThreads) {
      atomicAdd(rare + min(rows, last), 1U);
    } else {
      atomicAdd(&args.histogram[min(rows, last)], 1U);
    }
  }
  __syncthreads();
  if (rare[threadIdx.x] > 0) atomicAdd(&args.histogram[threadIdx.x], rare[threadIdx.x]);
}

__global__ void look_up_minimizers(SeedArgs args) {
  const std::int64_t index = thread_in_grid();
  if (index < args.minimizers.size())
    args.seeds[index] = look_up(args.index, args.minimizers[index]);
}

__global__ void choose_read_seeds(SeedArgs args) {
  __shared__ int counters[kBlockWarps][kSeedCounters];
  const std::int64_t read = warp_in_grid();
  if (read >= args.reads.size() || args.status[read] != kEntryOk) return;
  const std::int64_t begin = args.offsets[read];
  const ReadSeeds summary =
      choose_seeds<WarpTeam>(args.minimizers.data() + begin, args.seeds + begin,
                             static_cast<int>(args.offsets[read + 1] - begin),
                             args.reads[read].length, args.options, counters[warp_in_block()]);
  if (warp::lane() == 0) args.summaries[read] = summary;
}

__global__ void count_read_anchors(AnchorArgs args) {
  const std::int64_t read = warp_in_grid();
  if (read >= args.seeded.reads.size()) return;
  const bool is_usable = args.status[read] == kEntryOk && args.has_sound_count(read);
  const std::int64_t count = is_usable ? count_anchors<WarpTeam>(args.source(read)) : -1;
  warp::sync();
  if (warp::lane() != 0) return;
  args.offsets[read] = max(count, std::int64_t{0});
  if (count < 0) args.status[read] = kBadEntry;
}

__global__ void write_read_anchors(AnchorArgs args) {
  const std::int64_t read = warp_in_grid();
  if (read >= args.seeded.reads.size() || args.status[read] != kEntryOk) return;
  warp::sync();
  if (args.offsets[read + 1] > args.anchors.size()) {
    if (warp::lane() == 0) args.status[read] = kMapNoRoom;
    return;
  }
  expand_seeds<WarpTeam>(args.source(read), args.anchors.data() + args.offsets[read]);
}

__global__ void summarize_chains(SummaryArgs args) {
  const std::int64_t index = thread_in_grid();
  if (index >= args.chains.size()) return;
  const Chain chain = args.chains[index];
  if (chain.score > 0) return args.summarize_one(index);
  args.summaries[index] =
      {};  // Of a read with a tie, the host needs only the place of its anchors.
  args.summaries[index].first = chain.first;
  args.summaries[index].count = chain.count;
}

}  // namespace

Kernel<OffsetArgs> check_offsets_kernel() { return kernel_handle<check_offsets>(); }
Kernel<SketchArgs> measure_sequences_kernel() { return kernel_handle<measure_sequences>(); }
Kernel<SketchArgs> count_minimizers_kernel() { return kernel_handle<sketch<false>>(); }
Kernel<SketchArgs> write_minimizers_kernel() { return kernel_handle<sketch<true>>(); }
Kernel<SketchArgs> report_minimizers_kernel() { return kernel_handle<report_minimizers>(); }
Kernel<IndexArgs> split_minimizers_kernel() { return kernel_handle<split_minimizers>(); }
Kernel<IndexArgs> fill_directory_kernel() { return kernel_handle<fill_directory>(); }
Kernel<IndexArgs> count_hashes_kernel() { return kernel_handle<count_hashes>(); }
Kernel<SeedArgs> look_up_kernel() { return kernel_handle<look_up_minimizers>(); }
Kernel<SeedArgs> choose_seeds_kernel() { return kernel_handle<choose_read_seeds>(); }
Kernel<AnchorArgs> count_anchors_kernel() { return kernel_handle<count_read_anchors>(); }
Kernel<AnchorArgs> write_anchors_kernel() { return kernel_handle<write_read_anchors>(); }
Kernel<SummaryArgs> summarize_kernel() { return kernel_handle<summarize_chains>(); }

}  // namespace gbio::detail::map
