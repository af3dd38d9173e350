/// @file
/// A batched pair hidden Markov model (HMM): how likely a read is, if a haplotype is its source.
///
/// The likelihood sums over all alignments of the whole read to the whole haplotype. Comparing it
/// between two short haplotypes tells which of them a read supports, even where the best single
/// alignment is a matter of chance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gbio/routine.hpp"
#include "gbio/sequences.hpp"
#include "gbio/span.hpp"
#include "gbio/status.hpp"

namespace gbio {

/// The alignments stay within so many diagonals, centred between the two corners of the matrix.
constexpr int kHmmDiagonals = 16;
/// The longest read or haplotype.
constexpr std::int64_t kHmmMaxLength = 1 << 20;
/// The Phred qualities that have weights of their own. Higher ones count as the highest.
constexpr int kHmmQualities = 64;

/// The status of a pair whose lengths differ by `kHmmDiagonals` or more.
constexpr std::int32_t kHmmOutsideBand = 1;

/// The chances that a sequencer errs at one base of a haplotype.
struct alignas(16) HmmRates {
  float mismatch = 0.01F;     ///< It reads another base. Each of three others has a third of this.
  float deletion = 0.01F;     ///< It skips the base.
  float repetition = 0.005F;  ///< It reads the base twice.
  float insertion = 0.005F;   ///< It adds another base after it. Each has a third of this.
};

/// What the pairs of one sequencing run share.
struct HmmModel {
  /// The chance that a deletion goes on, unless the next base's own `deletion` is greater.
  float deletion_extension = 0.2F;
  /// The chance that an insertion goes on. Half of it is for the haplotype's last base.
  float insertion_extension = 0.2F;
  /// For each quality, how much more often a wrong base has it than a right one. It multiplies the
  /// chance of a mismatch or an insertion. Both tables are unused for reads without qualities.
  float error_weights[kHmmQualities] = {};
  /// The same for the lower quality of the two bases beside a deletion.
  float deletion_weights[kHmmQualities] = {};
};

/// One read against one haplotype, as indices into the arrays of `HmmInput`.
struct HmmPair {
  std::int32_t read = 0;
  std::int32_t haplotype = 0;
  std::int32_t model = 0;
};

/// Bases are bytes, which match if they are equal.
struct HmmInput {
  SequenceBatch reads;
  Span<const char> qualities;  ///< Empty, or a Phred+33 byte for each byte of the reads' text.
  SequenceBatch haplotypes;
  Span<const HmmRates> rates;  ///< One for each byte of the haplotypes' text.
  Span<const HmmModel> models;
  Span<const HmmPair> pairs;
};

/// The call that `pair_hmm` makes, for graphs and tuning.
class PairHmm final : public Routine {
 public:
  PairHmm(const HmmInput& input, Span<float> log_likelihoods, Span<std::int32_t> statuses)
      : input_(input), log_likelihoods_(log_likelihoods), statuses_(statuses) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  HmmInput input_;
  Span<float> log_likelihoods_;
  Span<std::int32_t> statuses_;
};

/// Computes the natural logarithm of each pair's likelihood, by the forward algorithm.
///
/// Every back end gives the same bits. With a GPU context the call enqueues its work and returns,
/// and all views are of device memory. Neighbouring pairs should have similar lengths.
///
/// @param log_likelihoods  One for each pair; minus infinity if it has no possible alignment.
/// @param statuses         One for each pair: `kEntryOk`; `kHmmOutsideBand`; or `kBadEntry` if an
///                         index or a range is invalid, if a sequence is longer than
///                         `kHmmMaxLength`, or if the haplotype is empty.
/// @throws InvalidArgument if a view is malformed or has the wrong size, or if an output overlaps
///         another view.
void pair_hmm(const Context& ctx, const HmmInput& input, Span<float> log_likelihoods,
              Span<std::int32_t> statuses);

/// What `pair_hmm_batch` returns.
struct HmmResults {
  std::vector<float> log_likelihoods;  ///< Minus infinity for a pair outside the band, too.
  /// The pairs that the host scored: all on a CPU context, else those that exceed the budget.
  std::int64_t on_cpu = 0;
};

/// `pair_hmm` from host memory to host memory, for any number of pairs.
///
/// Only the sequences that pairs name are uploaded, and once for neighbouring pairs that share
/// them.
///
/// @param memory_budget  Bytes of a GPU's memory to stay within; 0 chooses from what is free.
/// @throws InvalidArgument if a view is malformed, or naming a pair that would be a bad entry.
HmmResults pair_hmm_batch(const Context& ctx, const HmmInput& input, std::size_t memory_budget = 0);

}  // namespace gbio
