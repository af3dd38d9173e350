/// @file
/// The minimizers of a batch of sequences, exactly as minimap2 picks them, and an index of them.
///
/// With a GPU context these routines enqueue their work and return, and all views are of device
/// memory. Both back ends give the same results.
#pragma once

#include <cstdint>

#include "gbio/routine.hpp"
#include "gbio/sequences.hpp"
#include "gbio/span.hpp"
#include "gbio/status.hpp"

namespace gbio {

/// The most bases in a read or a target.
constexpr std::int64_t kMapMaxLength = INT32_MAX;
/// The most minimizers in one index.
constexpr std::int64_t kIndexMaxMinimizers = UINT32_MAX;

/// The status of an entry whose results end beyond the output. Its offsets are still right.
constexpr std::int32_t kMapNoRoom = 1;

/// Which k-mers are minimizers.
struct SketchOptions {
  int k = 15;                          ///< Bases in a k-mer, from 1 to 28.
  int w = 10;                          ///< K-mers in a window, from 1 to 255.
  bool compress_homopolymers = false;  ///< A run of equal bases counts as one.
};

/// Where a k-mer lies.
struct alignas(8) KmerPlace {
  std::uint32_t strand : 1;     ///< 1 if its reverse complement is the smaller, and was hashed.
  std::uint32_t position : 31;  ///< Of its last base.
  std::int32_t sequence;
};

/// A k-mer that has the least hash in some window.
struct alignas(16) Minimizer {
  std::uint64_t value;  ///< The hash times 256, plus the span.
  KmerPlace place;

  GBIO_HOST_DEVICE constexpr std::uint64_t hash() const { return value >> 8; }
  /// The bases under the k-mer: k, or more with compressed homopolymers.
  GBIO_HOST_DEVICE constexpr int span() const { return static_cast<int>(value & 0xFF); }
};

/// Finds the minimizers of each sequence, in order of position.
///
/// A, C, G and T or U count in either case, and no minimizer covers another letter. About 2 in
/// w + 1 bases give one. With an empty `minimizers` the call only counts them.
class FindMinimizers final : public Routine {
 public:
  /// @param offsets  One more than there are sequences. Sequence s gets the minimizers from
  ///                 `offsets[s]` up to `offsets[s + 1]`.
  /// @param status   For each sequence: `kEntryOk`, `kMapNoRoom`, or `kBadEntry` if it reaches
  ///                 outside the text or is longer than `kMapMaxLength`.
  FindMinimizers(SequenceBatch sequences, const SketchOptions& options, Span<std::int64_t> offsets,
                 Span<Minimizer> minimizers, Span<std::int32_t> status)
      : sequences_(sequences),
        options_(options),
        offsets_(offsets),
        minimizers_(minimizers),
        status_(status) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  SequenceBatch sequences_;
  SketchOptions options_;
  Span<std::int64_t> offsets_;
  Span<Minimizer> minimizers_;
  Span<std::int32_t> status_;
};

/// The rows of an index from `begin` up to `end`.
struct IndexRows {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

/// A view of an index, which `BuildIndex` fills. It has a row for each minimizer, and the rows of
/// one hash are adjacent and keep the order of the input.
struct MinimizerIndex {
  int k = 0;
  /// `directory` has 2 to this power, plus 1, elements. It is from 0 to the lesser of 2k and 30.
  int directory_bits = 0;
  Span<KmerPlace> places;    ///< One for each row.
  Span<std::uint64_t> keys;  ///< One for each row, ascending.
  /// For each value of a key's highest bits, the first row that has it or a greater one.
  Span<std::uint32_t> directory;

  /// A good `directory_bits`, with which a search looks at one or two keys.
  static constexpr int directory_bits_for(std::int64_t minimizers, int k) {
    int bits = 0;
    while (bits < 2 * k && bits < 30 && (std::int64_t{2} << bits) <= minimizers) ++bits;
    return bits;
  }

  /// Minimizers have small hashes. Their keys, which are as distinct, spread evenly.
  GBIO_HOST_DEVICE constexpr std::uint64_t key_of(std::uint64_t hash) const {
    return hash * 0x9E3779B97F4A7C15 & ((std::uint64_t{1} << 2 * k) - 1);
  }
  /// The element of `directory` for a key.
  GBIO_HOST_DEVICE constexpr std::int64_t bucket_of(std::uint64_t key) const {
    return static_cast<std::int64_t>(key >> (2 * k - directory_bits));
  }

  /// The rows of a hash. Call it where the index's memory can be read.
  GBIO_HOST_DEVICE constexpr IndexRows find(std::uint64_t hash) const {
    const std::uint64_t key = key_of(hash);
    const std::uint32_t end = directory[bucket_of(key) + 1];
    const std::uint32_t first = first_row(key, {directory[bucket_of(key)], end});
    return {first, first_row(key + 1, {first, end})};
  }

  /// The first of `rows` whose key is not below `key`, or their end.
  GBIO_HOST_DEVICE constexpr std::uint32_t first_row(std::uint64_t key, IndexRows rows) const {
    while (rows.begin < rows.end) {
      const std::uint32_t middle = rows.begin + (rows.end - rows.begin) / 2;
      if (keys[middle] < key) {
        rows.begin = middle + 1;
      } else {
        rows.end = middle;
      }
    }
    return rows.begin;
  }
};

/// Fills an index with minimizers, and counts how often their hashes occur.
class BuildIndex final : public Routine {
 public:
  /// @param histogram  May be empty. Element c becomes the number of hashes that have c rows, and
  ///                   the last element also counts those with more.
  BuildIndex(Span<const Minimizer> minimizers, const MinimizerIndex& index,
             Span<std::uint32_t> histogram = {})
      : minimizers_(minimizers), index_(index), histogram_(histogram) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  Span<const Minimizer> minimizers_;
  MinimizerIndex index_;
  Span<std::uint32_t> histogram_;
};

}  // namespace gbio
