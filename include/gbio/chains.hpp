/// @file
/// Chaining the anchors of a batch of reads, with exactly minimap2's result.
#pragma once

#include <cstdint>
#include <vector>

#include "gbio/anchors.hpp"

namespace gbio {

/// The most anchors in one call of `ChainAnchors`.
constexpr std::int64_t kChainMaxAnchors = std::int64_t{1} << 30;

/// The status of a read whose chains depend on a tie that only `finish_chains` can settle.
constexpr std::int32_t kChainTie = 2;

/// How anchors are chained. The comments name minimap2's options.
struct ChainOptions {
  std::int32_t max_gap = 5000;     ///< `-g`: the most bases between two anchors of a chain.
  std::int32_t band = 500;         ///< `-r`: the longest insertion or deletion.
  std::int32_t long_band = 20000;  ///< `-r`: the same in a second round, which joins chains.
  bool long_join = true;           ///< Whether there is a second round.
  std::int32_t min_score = 40;     ///< `-m`
  std::int32_t min_anchors = 3;    ///< `-n`
  std::int32_t max_skip = 25;      ///< `--max-chain-skip`
  std::int32_t max_scan = 5000;    ///< `--max-chain-iter`
};

/// Anchors of one read, strand and target that ascend in both sequences.
struct alignas(16) Chain {
  std::int32_t read;
  std::int32_t first;  ///< Its anchors are the `count` from this one on.
  std::int32_t count;
  std::int32_t score;
};

/// Finds each read's chains, in order of their first anchors' `target_word`.
///
/// With a GPU context the call enqueues its work and returns, and all views are of device memory.
/// Both back ends give the same chains, except that the GPU leaves a few reads in tandem repeats to
/// `finish_chains`. Such a read has the status `kChainTie`, and one chain with a score of 0.
class ChainAnchors final : public Routine {
 public:
  /// @param k        The length of the seeds' k-mers, on which the cost of a gap depends.
  /// @param offsets  Divides `anchors` among the reads. From the first read whose offsets descend
  ///                 or leave that array, the status is `kBadEntry`.
  /// @param anchors  In any order, which decides between equally good chains. Each read's are
  ///                 overwritten, so that they start with those of its chains.
  /// @param chain_offsets  One more than there are reads. Read r gets the chains from
  ///                 `chain_offsets[r]` up to `chain_offsets[r + 1]`.
  /// @param chains   At least `anchors.size() / options.min_anchors` elements.
  ChainAnchors(int k, const ChainOptions& options, Span<const SequenceInfo> reads,
               Span<const std::int64_t> offsets, Span<Anchor> anchors,
               Span<std::int64_t> chain_offsets, Span<Chain> chains, Span<std::int32_t> status)
      : k_(k),
        options_(options),
        reads_(reads),
        offsets_(offsets),
        anchors_(anchors),
        chain_offsets_(chain_offsets),
        chains_(chains),
        status_(status) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  int k_;
  ChainOptions options_;
  Span<const SequenceInfo> reads_;
  Span<const std::int64_t> offsets_;
  Span<Anchor> anchors_;
  Span<std::int64_t> chain_offsets_;
  Span<Chain> chains_;
  Span<std::int32_t> status_;
};

/// The chains of a read with the status `kChainTie`.
///
/// @param anchors  A copy in host memory of the anchors of its one chain. They are rearranged, and
///                 the results' `first` counts from their start. The results' `read` is 0.
/// @throws InvalidArgument if an option is out of range, or the anchors are not as the GPU left
///         them.
std::vector<Chain> finish_chains(int k, const ChainOptions& options, Span<Anchor> anchors);

}  // namespace gbio
