// The error rates of a set of reads, learned from their alignments to their own consensus.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "gbio/pair_hmm.hpp"
#include "host/rescore/locus.hpp"

namespace gbio::detail::rescore {

// A rate is that of the homopolymer's base and length, times a factor for the 5-mer around the
// base. Both are taken on the strand that was sequenced. Rare contexts lean on commoner ones, so a
// few thousand bases are enough to learn from.
class ErrorModel {
 public:
  ErrorModel() = default;
  // The loci have been aligned.
  ErrorModel(Span<const Locus> loci, const ReadText& text, Effort effort);

  const HmmModel& shared() const { return shared_; }
  // Writes one entry for each base, for reads from that strand.
  void rates_of(std::string_view haplotype, bool reverse, HmmRates* rates) const;

  enum Kind { kMismatch, kDeletion, kRepetition, kInsertion, kKinds };
  using ByKind = std::array<float, kKinds>;

  static constexpr int kLongestRun = 16;
  static constexpr int kRunContexts = 4 * kLongestRun;
  static constexpr int kKmerContexts = 1024 + 1;  // The last is for bases near an end.

 private:
  HmmModel shared_;
  std::array<ByKind, kRunContexts> by_run_{};
  std::vector<ByKind> by_kmer_;  // Empty after a quick effort.
};

}  // namespace gbio::detail::rescore
