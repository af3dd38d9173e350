/// @file
/// From the minimizers of reads to their seeds and anchors in an index, by minimap2's rules.
///
/// With a GPU context these routines enqueue their work and return, and all views are of device
/// memory. Both back ends give the same results.
///
/// Offsets must ascend and stay within the array that they divide, but need not start at 0, so a
/// call can take part of a batch. From the first read whose offsets do not, the status is
/// `kBadEntry`.
#pragma once

#include <cstdint>

#include "gbio/minimizers.hpp"

namespace gbio {

/// What the later steps of mapping know of a read or a target.
struct SequenceInfo {
  std::int32_t length = 0;
  /// Any number that compares with the others as the sequence's name does. Only `AllPairs` uses it.
  std::int32_t name_order = 0;
};

/// Which minimizers become seeds.
struct SeedOptions {
  /// A minimizer with more rows in the index than this is frequent.
  std::int32_t cutoff = INT32_MAX;
  /// Where only frequent minimizers are found, the rarest are kept, one for about this many bases.
  /// With 0, none is.
  std::int32_t spacing = 500;
};

/// A minimizer of a read that the index has too.
struct alignas(16) Seed {
  IndexRows rows;
  std::uint32_t strand : 1;
  std::uint32_t position : 31;  ///< Of its last base in the read.
  std::uint16_t span;
  std::uint16_t tandem;  ///< 1 if the read's minimizer before or after it has the same hash.
};

/// The seeds that one read keeps.
struct ReadSeeds {
  std::int32_t count = 0;
  std::int32_t repeat_length = 0;  ///< The bases under frequent seeds that were dropped.
  std::int64_t span_sum = 0;
};

/// Looks up each read's minimizers, and drops those that are too frequent in the read or the index.
class FindSeeds final : public Routine {
 public:
  /// @param offsets    Divides `minimizers` among the reads, as `FindMinimizers` writes it.
  /// @param seeds      As many as `minimizers`. Read r gets `summaries[r].count` of them from
  ///                   `offsets[r]` on, in order of position; the rest are overwritten too.
  /// @param summaries  One for each read, as are `reads` and `status`.
  FindSeeds(const MinimizerIndex& index, Span<const SequenceInfo> reads,
            Span<const std::int64_t> offsets, Span<const Minimizer> minimizers,
            const SeedOptions& options, Span<Seed> seeds, Span<ReadSeeds> summaries,
            Span<std::int32_t> status)
      : index_(index),
        reads_(reads),
        offsets_(offsets),
        minimizers_(minimizers),
        options_(options),
        seeds_(seeds),
        summaries_(summaries),
        status_(status) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  MinimizerIndex index_;
  Span<const SequenceInfo> reads_;
  Span<const std::int64_t> offsets_;
  Span<const Minimizer> minimizers_;
  SeedOptions options_;
  Span<Seed> seeds_;
  Span<ReadSeeds> summaries_;
  Span<std::int32_t> status_;
};

/// The arguments and results of `FindSeeds` that describe the seeds of a batch.
struct SeededReads {
  Span<const SequenceInfo> reads;
  Span<const std::int64_t> offsets;
  Span<const Seed> seeds;
  Span<const ReadSeeds> summaries;

  /// The `count` reads from `first` on.
  SeededReads subset(std::int64_t first, std::int64_t count) const {
    return {reads.subspan(first, count), offsets.subspan(first, count + 1), seeds,
            summaries.subspan(first, count)};
  }
};

/// A seed at one place in a target. The two words are those of minimap2's anchors.
struct alignas(16) Anchor {
  std::uint64_t target_word;  ///< Reverse in bit 63, the target from bit 32, and x.
  std::uint64_t read_word;    ///< Self in bit 43, tandem in bit 42, the span from bit 32, and y.

  GBIO_HOST_DEVICE constexpr bool reverse() const { return target_word >> 63 != 0; }
  GBIO_HOST_DEVICE constexpr int target() const {
    return static_cast<int>(target_word >> 32 & INT32_MAX);
  }
  /// The position of its last base in the target.
  GBIO_HOST_DEVICE constexpr int x() const { return static_cast<int>(target_word & INT32_MAX); }
  /// The same in the read, or in the read's reverse complement if the anchor is reverse.
  GBIO_HOST_DEVICE constexpr int y() const { return static_cast<int>(read_word & INT32_MAX); }
  GBIO_HOST_DEVICE constexpr int span() const { return static_cast<int>(read_word >> 32 & 0xFF); }
};

/// The filters for mapping reads against themselves. With no `targets` there are none.
///
/// A read gets no anchor with its own place in a target of the same name and length.
struct AllPairs {
  Span<const SequenceInfo> targets;
  /// Whether a read also gets anchors in targets whose names are less than its own, so that each
  /// pair is found twice.
  bool both_ways = false;
};

/// Makes an anchor for each row of each seed, in that order. With an empty `anchors` the call only
/// counts them, which tells how to cut a batch that would have too many.
class MakeAnchors final : public Routine {
 public:
  /// @param offsets  One more than there are reads. Read r gets the anchors from `offsets[r]` up to
  ///                 `offsets[r + 1]`.
  /// @param status   For each read: `kEntryOk`, `kMapNoRoom`, or `kBadEntry` if its seeds reach
  ///                 outside their array or the index.
  MakeAnchors(const MinimizerIndex& index, const SeededReads& seeded, const AllPairs& pairs,
              Span<std::int64_t> offsets, Span<Anchor> anchors, Span<std::int32_t> status)
      : index_(index),
        seeded_(seeded),
        pairs_(pairs),
        offsets_(offsets),
        anchors_(anchors),
        status_(status) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  MinimizerIndex index_;
  SeededReads seeded_;
  AllPairs pairs_;
  Span<std::int64_t> offsets_;
  Span<Anchor> anchors_;
  Span<std::int32_t> status_;
};

}  // namespace gbio
