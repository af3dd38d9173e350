/// @file
/// Mapping long reads from host memory, with the results of minimap2 2.24 without `-c` or `-a`.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/chains.hpp"
#include "gbio/context.hpp"

namespace gbio {

/// What a `Mapper` does. The defaults are `map-ont`, and the comments name minimap2's options.
struct MapOptions {
  /// `map-ont`, `map-hifi`, `map-pb`, `ava-ont` or `ava-pb`.
  /// @throws InvalidArgument for any other name.
  static MapOptions preset(std::string_view name);

  SketchOptions sketch;
  ChainOptions chain;

  /// `-f` below 1: this share of the targets' distinct minimizers are frequent.
  float frequent_share = 0.0002F;
  std::int32_t least_cutoff = 10;            ///< `-U`: bounds on the cutoff that follows from it.
  std::int32_t greatest_cutoff = 1'000'000;  ///< It counts only if it is above `least_cutoff`.
  std::int32_t cutoff = 0;          ///< `-f` of 1 or more: if not 0, it replaces those three.
  std::int32_t seed_spacing = 500;  ///< `-e`

  float mask_level = 0.5F;           ///< `-M`: a greater overlap makes a mapping secondary.
  float secondary_ratio = 0.8F;      ///< `-p`: a secondary's least share of its primary's score.
  std::int32_t max_secondaries = 5;  ///< `-N`
  bool secondaries = true;           ///< `--secondary`
  std::int32_t seed = 11;            ///< `--seed`: with a read's name, it orders equal mappings.
  bool all_pairs = false;            ///< As in the `ava` presets: every chain, and `AllPairs`.
  bool both_ways = false;            ///< `--dual`
  bool keep_anchors = false;         ///< Whether results hold the anchors of their chains.
  /// The most device memory that batches in flight take; 0 means most of what is free.
  std::int64_t device_budget = 0;
};

/// A read or a target that someone else owns.
struct NamedSequence {
  std::string_view name;
  std::string_view bases;
};

/// One line of PAF. Positions count from 0 on the forward strands, and ends are excluded.
struct Mapping {
  std::int32_t target = 0;  ///< Its number among the mapper's targets.
  bool reverse = false;
  bool primary = false;
  std::int32_t read_begin = 0, read_end = 0;
  std::int32_t target_begin = 0, target_end = 0;
  std::int32_t matches = 0;       ///< The bases under the chain's anchors.
  std::int32_t block_length = 0;  ///< The bases from end to end, gaps included.
  std::int32_t quality = 0;       ///< From 0 to 60.
  std::int32_t score = 0;
  std::int32_t secondary_score = 0;  ///< Of a primary's best secondary.
  float divergence = 0;              ///< An estimate of the differences for each base.
  std::int32_t anchor_count = 0;
  std::int32_t first_anchor = 0;  ///< In `MappedRead::anchors`, if those are kept.
};

/// The mappings of one read, best first.
struct MappedRead {
  std::vector<Mapping> mappings;
  std::vector<Anchor> anchors;     ///< Empty without `MapOptions::keep_anchors`.
  std::int32_t repeat_length = 0;  ///< The bases under seeds that were too frequent.
};

/// How much work a mapper has done, and where.
struct MapCounts {
  std::int64_t reads = 0;
  std::int64_t anchors = 0;
  std::int64_t tied_reads = 0;   ///< The GPU left their last step to the host.
  std::int64_t large_reads = 0;  ///< The host chained them, since they exceed the device's budget.

  MapCounts& operator+=(const MapCounts& other) {
    reads += other.reads;
    anchors += other.anchors;
    tied_reads += other.tied_reads;
    large_reads += other.large_reads;
    return *this;
  }
};

/// An index of targets in the memory of a context, against which batches of reads are mapped.
///
/// It is a handle: copies share the index. Every member is thread-safe, and calls of `map` from
/// several threads overlap on the GPU.
class Mapper {
 public:
  /// Builds the index. It keeps the targets' names and lengths, but not their bases. An index that
  /// the GPU has no room for is built on the host, and read from there.
  /// @throws InvalidArgument if an option is out of range, or the targets exceed `kMapMaxLength` or
  ///         `kIndexMaxMinimizers`.
  Mapper(const Context& ctx, Span<const NamedSequence> targets, const MapOptions& options = {});

  /// Maps any number of reads, and returns a result for each. The results do not depend on the back
  /// end, or on how reads are divided among calls.
  /// @throws InvalidArgument if a read is longer than `kMapMaxLength`.
  std::vector<MappedRead> map(Span<const NamedSequence> reads) const;

  /// Appends a read's lines of PAF to `text`. A read without a mapping has none, or one with
  /// `print_unmapped`.
  /// @throws InvalidArgument if a mapping names a target that this mapper does not have.
  void append_paf(const NamedSequence& read, const MappedRead& result, std::string& text,
                  bool print_unmapped = false) const;

  /// The options, with the `cutoff` that is in use.
  const MapOptions& options() const;
  const std::vector<std::string>& target_names() const;
  const std::vector<std::int32_t>& target_lengths() const;
  /// Whether a GPU reads the index from host memory, which is slower.
  bool index_is_on_host() const;
  /// The sums over all calls of `map` so far.
  MapCounts counts() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gbio
