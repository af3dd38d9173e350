// Finds, for each seed of a layer, the rows in which a walk that spells it ends.
//
// A lane has a row, and a bit stands for each of 64 seeds. After round t, a row has the bits of the
// seeds whose first t + 1 bases some walk spells that ends in it. A round needs only the round
// before, so rows never wait for each other.
#pragma once

#include "kernels/poa/plans.cuh"
#include "kernels/poa/progress.cuh"

namespace gbio::detail::poa {

class SeedScan {
  using SeedSet = std::uint64_t;
  static constexpr int kSetBytes = sizeof(SeedSet);
  static constexpr int kRoundBytes = kScanRingRows * kSetBytes;
  static constexpr int kTableRowBytes = kScanLetters * kSetBytes;
  static constexpr unsigned kNoLetter = RowBrief::kNoLetter;

 public:
  // `shared` is the address of scan_bytes of shared memory.
  GBIO_DEVICE SeedScan(const Team& team, const Progress& progress, int shared)
      : team_(team), now_(progress), seeds_(progress.seeds), hit_rows_(shared) {}

  // Writes the hits of up to 64 seeds, and returns how many of them have none.
  GBIO_DEVICE int scan(int first_seed) const {
    make_table(first_seed);
    const int last_row = now_.matrix.rows.last;
    const RowBrief* briefs = team_.mine(&Scratch::briefs);
    RowBrief next = briefs[min(now_.matrix.rows.first + warp::lane(), last_row)];
#pragma unroll 1
    for (int chunk = now_.matrix.rows.first; chunk <= last_row; chunk += kLanes) {
      const int row = chunk + warp::lane();
      const RowBrief brief =
          row <= last_row ? next : RowBrief{kNoLetter << RowBrief::kDistanceBits};
      next = briefs[min(row + kLanes, last_row)];
      prefetch(briefs + min(row + 4 * kLanes, last_row));
      note_hits(seeds_ending_in(row, brief, row <= last_row), row);
    }
    warp::sync();
    return write_hits(first_seed);
  }

 private:
  template <class T = SeedSet>
  static GBIO_DEVICE T& at(int address) {
    return *at_shared_address<T>(address);
  }
  GBIO_DEVICE int& lowest_hit(int seed) const { return at<int>(hit_rows_ + 4 * seed); }
  GBIO_DEVICE int& highest_hit(int seed) const { return lowest_hit(kScanSeeds + seed); }
  // For each round and letter, the seeds that have this letter there.
  GBIO_DEVICE int table() const { return hit_rows_ + 2 * 4 * kScanSeeds; }
  // The first round's set of a row in this chunk or the one before.
  GBIO_DEVICE int in_ring(int row) const {
    return table() + seeds_.length * kTableRowBytes + (row & (kScanRingRows - 1)) * kSetBytes;
  }
  // The sets of a row with a far successor, by round.
  GBIO_DEVICE SeedSet* far(int row) const {
    const std::size_t slot = team_.mine(&Scratch::notes)[row].far_slot * team_.warps + team_.warp;
    return reinterpret_cast<SeedSet*>(team_.mine(&Scratch::distant_rows)) + slot * kLongestSeed;
  }

  GBIO_DEVICE void make_table(int first_seed) const {
    const unsigned letter = warp::lane();
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      const int seed = first_seed + half * kLanes + warp::lane();
      const unsigned seeds = warp::ballot(seed < seeds_.count);
      const std::uint8_t* bases =
          now_.matrix.bases(team_) + seeds_.end_column(min(seed, seeds_.count - 1) - 1);
      lowest_hit(half * kLanes + warp::lane()) = INT32_MAX;
      highest_hit(half * kLanes + warp::lane()) = 0;
      int place = table() + letter * kSetBytes + 4 * half;
#pragma unroll 2
      for (int round = 0; round < seeds_.length; ++round, place += kTableRowBytes) {
        const unsigned code = code_of(bases[round]);
        const unsigned odd = warp::ballot(code & 1);
        const unsigned high = warp::ballot(code & 2);
        const unsigned equal = (letter & 1 ? odd : ~odd) & (letter & 2 ? high : ~high) & seeds;
        if (letter < kScanLetters) at<unsigned>(place) = letter == kNoLetter ? 0 : equal;
      }
    }
    warp::sync();
  }

  GBIO_DEVICE SeedSet seeds_ending_in(int row, RowBrief brief, bool is_row) const {
    const int equal = table() + brief.letter() * kSetBytes;
    if (!warp::any(brief.needs_record())) return follow_three(row, brief.distances(), equal);
    return follow_any(row, is_row ? RowLinks{team_.mine(&Scratch::records)[row]} : RowLinks{},
                      equal);
  }

  // For rows with up to three predecessors, all of them near. A row without any has no letter after
  // the first round. The ring's size divides 256, so a distance need not be parted from the bytes
  // above it. Shared memory limits this loop, so no lane loads a set that it lacks.
  GBIO_DEVICE SeedSet follow_three(int row, unsigned distances, int equal) const {
    SeedSet ending = at(equal);
    if (distances == 0) equal = table() + kNoLetter * kSetBytes;
    const int own = in_ring(row);
    const int first = in_ring(row - distances);
    const int second = in_ring(row - (distances >> 8));
    const int third = in_ring(row - (distances >> 16));
    SeedSet of_second = 0;
    SeedSet of_third = 0;
#pragma unroll
    for (int round = 1; round < kLongestSeed; ++round) {
      if (round >= kShortestSeed && round == seeds_.length) break;
      const int offset = (round - 1) * kRoundBytes;
      at(own + offset) = ending;
      const SeedSet letter = at(equal + round * kTableRowBytes);
      warp::sync();
      if (distances >> 8 != 0) of_second = at(second + offset);
      if (distances >> 16 != 0) of_third = at(third + offset);
      ending = (at(first + offset) | of_second | of_third) & letter;
    }
    return ending;
  }

  GBIO_DEVICE SeedSet follow_any(int row, const RowLinks& record, int equal) const {
    SeedSet ending = at(equal);
    unsigned near = record.near();
    const int first = near != 0 ? in_ring(row - take_distance(near)) : 0;
    const int second = near != 0 ? in_ring(row - take_distance(near)) : 0;
    const bool has_rest =
        near != 0 || record.has(RowLinks::kHasFarPredecessor | RowLinks::kReadFromFar);
#pragma unroll 1
    for (int round = 0; round != (seeds_.length - 1) * kRoundBytes; round += kRoundBytes) {
      at(in_ring(row) + round) = ending;
      equal += kTableRowBytes;
      warp::sync();
      SeedSet before =
          (first != 0 ? at(first + round) : 0) | (second != 0 ? at(second + round) : 0);
      if (has_rest) before |= exchange_rest(row, record, near, round, ending);
      ending = before & at(equal);
    }
    return ending;
  }

  // Keeps the row's own set for its far successors, and returns those of its other predecessors.
  GBIO_DEVICE SeedSet exchange_rest(int row, const RowLinks& record, unsigned near, int round,
                                    SeedSet own) const {
    SeedSet before = 0;
#pragma unroll 1
    while (near != 0) before |= at(in_ring(row - take_distance(near)) + round);
    if (record.has(RowLinks::kReadFromFar)) far(row)[round / kRoundBytes] = own;
    if (!record.has(RowLinks::kHasFarPredecessor)) return before;
    for_each_far_predecessor(team_, now_.graph, now_.matrix.rows, row, [&](int tail) {
      before |= row - tail <= kLanes ? at(in_ring(tail) + round) : far(tail)[round / kRoundBytes];
    });
    return before;
  }

  GBIO_DEVICE void note_hits(SeedSet seeds, int row) const {
#pragma unroll 1
    for (; seeds != 0; seeds &= seeds - 1) {
      const int seed = __popcll(~seeds & (seeds - 1));
      atomicMin(&lowest_hit(seed), row);
      atomicMax(&highest_hit(seed), row);
    }
  }

  GBIO_DEVICE int write_hits(int first_seed) const {
    int without = 0;
    for_each_index(0, min(kScanSeeds, seeds_.count - first_seed), [&](int seed) {
      const int row = highest_hit(seed);
      without += row == kNoHit ? 1 : 0;
      team_.mine(&Scratch::hits)[first_seed + seed] = lowest_hit(seed) < row ? kManyHits : row;
    });
    return warp::sum(without);
  }

  const Team& team_;
  const Progress& now_;
  Seeds seeds_;
  int hit_rows_;
};

// The team's warps take the seeds in turn, 64 at a time. One that finds too many without a hit says
// that the layer is too noisy for skipping.
GBIO_DEVICE void scan_seeds(const Team& team, Progress& progress, int shared) {
  const SeedScan scan(team, progress, shared);
  const int count = progress.seeds.count;
  int without_hit = 0;
  int scanned = 0;
#pragma unroll 1
  for (int seed = team.warp * kScanSeeds; seed < count; seed += team.warps * kScanSeeds) {
    without_hit += scan.scan(seed);
    scanned += min(count, kScanSeeds);
    if (!progress.seeds.are_too_noisy(without_hit, scanned)) continue;
    if (warp::lane() == 0) atomicOr(&progress.is_noisy, 1);
    return;
  }
}

}  // namespace gbio::detail::poa
